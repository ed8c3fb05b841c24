//! The names in a piece of code, by how they are used. It reads tokens, so it sees into macro calls.

use std::collections::BTreeSet;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::visit::Visit;

/// Crates whose paths never lead to the user's items.
pub const KNOWN_CRATES: [&str; 4] = ["std", "core", "alloc", "gpustd"];

#[derive(Clone, Default)]
pub struct Mentions {
    /// Looked up in a module's scope: `a` in `a::b`, `a()` or `super::a`.
    pub heads: BTreeSet<String>,
    /// `b` in `a::b`.
    pub tails: BTreeSet<String>,
    /// The names that end a path and are no macro's, so that they may be a function's.
    pub ends: BTreeSet<String>,
    /// `b` in `a.b()`.
    pub methods: BTreeSet<String>,
    /// What patterns seem to bind.
    pub variables: BTreeSet<String>,
    /// The patterns in capitals of code that differs on the device, each with its file.
    pub device_patterns: BTreeSet<(usize, String)>,
}

/// The names that stand alone in some code's patterns.
#[derive(Default)]
pub struct Patterns {
    pub variables: BTreeSet<String>,
    /// Those in capitals, which are constants or variants.
    pub constants: BTreeSet<String>,
}

impl Visit<'_> for Patterns {
    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        let name = pattern.ident.to_string();
        match name.starts_with(char::is_uppercase) {
            true => self.constants.insert(name),
            false => self.variables.insert(name),
        };
        syn::visit::visit_pat_ident(self, pattern);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        if call.path.is_ident("matches") {
            let is_constant = |word: &String| !word.contains(char::is_lowercase);
            self.constants
                .extend(words(call.tokens.clone()).into_iter().filter(is_constant));
        }
    }
}

pub fn words(tokens: TokenStream) -> Vec<String> {
    let of_token = |token: TokenTree| match token {
        TokenTree::Ident(ident) => vec![ident.to_string()],
        TokenTree::Group(group) => words(group.stream()),
        _ => Vec::new(),
    };
    tokens.into_iter().flat_map(of_token).collect()
}

impl Mentions {
    /// `locals` are variables, which hide items of their names.
    pub fn of(tokens: TokenStream, locals: &BTreeSet<String>) -> Self {
        let mut this = Self {
            variables: locals.clone(),
            ..Self::default()
        };
        this.read(tokens, locals, "");
        this
    }

    pub fn add(&mut self, other: &Self) {
        self.heads.extend(other.heads.iter().cloned());
        self.tails.extend(other.tails.iter().cloned());
        self.ends.extend(other.ends.iter().cloned());
        self.methods.extend(other.methods.iter().cloned());
        self.variables.extend(other.variables.iter().cloned());
        self.device_patterns
            .extend(other.device_patterns.iter().cloned());
    }

    /// Whether the name is in some path.
    pub fn names(&self, name: &str) -> bool {
        self.heads.contains(name) || self.tails.contains(name)
    }

    /// `outer` is the head of the path whose braces these tokens are in, if any.
    fn read(&mut self, tokens: TokenStream, locals: &BTreeSet<String>, outer: &str) {
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        let (mut head, mut previous) = (outer.to_owned(), String::new());
        for (index, token) in tokens.iter().enumerate() {
            let at = |offset: isize| tokens.get(index.checked_add_signed(offset)?);
            let is = |offset, mark| matches!(at(offset), Some(TokenTree::Punct(found)) if found.as_char() == mark);
            let continues = is(-1, ':')
                && is(-2, ':')
                && matches!(at(-3), Some(TokenTree::Ident(_))) | is(-3, '>');
            match token {
                TokenTree::Group(group) => {
                    self.read(group.stream(), locals, if continues { &head } else { "" })
                }
                TokenTree::Literal(literal) => self.read_format(&literal.to_string(), locals),
                TokenTree::Punct(_) => {}
                TokenTree::Ident(ident) => {
                    let name = ident.to_string();
                    let is_called = matches!(at(1), Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Parenthesis);
                    let leads = is(1, ':') && is(2, ':');
                    let is_macro = is(1, '!') && !is(2, '=');
                    if !is_macro && (!leads || is(3, '<')) {
                        self.ends.insert(name.clone());
                    }
                    if is(-1, '.') && !is(-2, '.') {
                        self.methods.insert(name.clone());
                    } else if continues && ["crate", "self", "super"].contains(&previous.as_str()) {
                        self.heads.insert(name.clone());
                    } else if continues || !outer.is_empty() {
                        let is_known = KNOWN_CRATES.contains(&head.as_str());
                        if is_known {
                            &mut self.methods
                        } else {
                            &mut self.tails
                        }
                        .insert(name.clone());
                    } else {
                        head.clone_from(&name);
                        let is_declared = is(1, ':') && !leads
                            || is(-1, '\'')
                            || previous == "fn" && matches!(at(-1), Some(TokenTree::Ident(_)));
                        if !is_declared
                            && (leads || is_called || is_macro || !locals.contains(&name))
                        {
                            self.heads.insert(name.clone());
                        }
                    }
                    previous = name;
                }
            }
        }
    }

    /// A format string may capture a constant.
    fn read_format(&mut self, literal: &str, locals: &BTreeSet<String>) {
        let fields = literal
            .split('{')
            .skip(1)
            .filter_map(|rest| Some(rest.split_once('}')?.0));
        let words = fields.flat_map(|field| {
            field.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        });
        let constants =
            words.filter(|word| word.starts_with(char::is_uppercase) && !locals.contains(*word));
        self.heads.extend(constants.map(str::to_owned));
    }
}
