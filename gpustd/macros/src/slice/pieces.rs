//! Reads a crate's files into pieces that can each be left out.

use std::collections::BTreeSet;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::{Attribute, Expr, ExprLit, ImplItem, Item, Lit, TraitItem, UseTree, Visibility};

use super::mentions::{KNOWN_CRATES, Mentions};
use crate::tools::failed;

/// A reason for a piece to stay.
#[derive(Clone)]
pub enum Rule {
    Always,
    /// The name is in some path.
    Named(String),
    /// The name starts some path.
    Head(String),
    /// A method or associated item of this name is used.
    Member(String),
    /// Of these names, all the crate's own types and traits are used, and there is one.
    Impl(BTreeSet<String>),
    /// This is another crate, and is used. What is imported from it may be a trait, which goes unnamed.
    Foreign(String),
    /// A `*` import from one of the crate's modules, or from an enum that is used.
    Glob {
        root: String,
        last: String,
    },
    /// The macro of this name defines kernels.
    Expands(String),
}

pub struct Piece {
    pub file: usize,
    pub bytes: Range<usize>,
    /// It stays only if this piece does.
    pub parent: Option<usize>,
    pub rules: Vec<Rule>,
    pub mentions: Mentions,
}

#[derive(Default)]
pub struct Source {
    pub files: Vec<(PathBuf, String)>,
    pub pieces: Vec<Piece>,
    pub modules: BTreeSet<String>,
    /// Structs, enums, unions, aliases and traits.
    pub types: BTreeSet<String>,
    pub kernel_macros: BTreeSet<String>,
}

#[derive(Clone)]
struct Place {
    file: usize,
    /// Where the files of this module's modules are, and what `#[path]` starts from.
    folder: PathBuf,
    path_base: PathBuf,
    keeps_kernels: bool,
    is_test: bool,
}

fn condition(attribute: &Attribute) -> Option<String> {
    let list = attribute
        .meta
        .require_list()
        .ok()
        .filter(|list| list.path.is_ident("cfg"))?;
    Some(list.tokens.to_string().replace(' ', ""))
}

fn is_kernel(attribute: &Attribute) -> bool {
    attribute
        .path()
        .segments
        .last()
        .is_some_and(|last| last.ident == "kernel" || last.ident == "gpu_test")
}

fn words(tokens: TokenStream) -> Vec<String> {
    let of_token = |token| match token {
        TokenTree::Ident(ident) => vec![ident.to_string()],
        TokenTree::Group(group) => words(group.stream()),
        _ => Vec::new(),
    };
    tokens.into_iter().flat_map(of_token).collect()
}

/// The variables that some code binds.
#[derive(Default)]
struct Locals(BTreeSet<String>);

impl Visit<'_> for Locals {
    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        let name = pattern.ident.to_string();
        // A pattern in capitals is a constant or a variant.
        if !name.starts_with(char::is_uppercase) {
            self.0.insert(name);
        }
        syn::visit::visit_pat_ident(self, pattern);
    }
}

fn attributes(item: &impl ToTokens) -> Vec<Attribute> {
    let leading = |input: syn::parse::ParseStream<'_>| {
        let attributes = input.call(Attribute::parse_outer)?;
        input.parse::<TokenStream>().map(|_| attributes)
    };
    syn::parse::Parser::parse2(leading, item.to_token_stream()).unwrap_or_default()
}

impl Source {
    pub fn add_crate(
        &mut self,
        root: &Path,
        keeps_kernels: bool,
        is_test: bool,
    ) -> Result<(), String> {
        let place = Place {
            file: 0,
            folder: PathBuf::new(),
            path_base: PathBuf::new(),
            keeps_kernels,
            is_test,
        };
        self.add_file(root, true, place)
    }

    /// `owns_folder` is true of a file like `mod.rs`, whose modules lie beside it.
    fn add_file(&mut self, path: &Path, owns_folder: bool, mut place: Place) -> Result<(), String> {
        let mut normal = PathBuf::new();
        path.components().for_each(|part| match part {
            std::path::Component::ParentDir => _ = normal.pop(),
            part => normal.push(part),
        });
        if self.files.iter().any(|(known, _)| *known == normal) {
            return Ok(());
        }
        let text = fs::read_to_string(path).map_err(failed("read", path))?;
        let text = text.trim_start_matches('\u{feff}').to_owned();
        let file = syn::parse_file(&text).map_err(|error| {
            format!("{}:{}: {error}", path.display(), error.span().start().line)
        })?;
        place.file = self.files.len();
        place.path_base = normal.parent().unwrap_or(&normal).to_owned();
        place.folder = if owns_folder {
            place.path_base.clone()
        } else {
            normal.with_extension("")
        };
        self.files.push((normal, text));
        // What is left has unused imports, and the host's build reports the lints.
        let is_lint = |attribute: &&Attribute| {
            ["deny", "forbid", "warn"]
                .iter()
                .any(|level| attribute.path().is_ident(level))
        };
        file.attrs
            .iter()
            .filter(is_lint)
            .for_each(|attribute| self.drop(&place, attribute));
        if self.is_for_device(&place, &file.attrs) {
            file.items
                .iter()
                .try_for_each(|item| self.add_item(item, &place))?;
        } else {
            file.items.iter().for_each(|item| self.drop(&place, item));
        }
        Ok(())
    }

    fn push(
        &mut self,
        place: &Place,
        code: &impl Spanned,
        parent: Option<usize>,
        rules: Vec<Rule>,
        mentions: Mentions,
    ) -> usize {
        self.pieces.push(Piece {
            file: place.file,
            bytes: code.span().byte_range(),
            parent,
            rules,
            mentions,
        });
        self.pieces.len() - 1
    }

    fn drop(&mut self, place: &Place, code: &impl Spanned) {
        self.push(place, code, None, Vec::new(), Mentions::default());
    }

    /// Settles the conditions that the device build cannot: it is never a test.
    fn is_for_device(&mut self, place: &Place, attributes: &[Attribute]) -> bool {
        attributes
            .iter()
            .all(|attribute| match condition(attribute).as_deref() {
                Some("test") if place.is_test => {
                    self.drop(place, attribute);
                    true
                }
                Some("not(test)") => !place.is_test,
                Some(
                    "test" | "unix" | "windows" | "not(target_os=\"cuda\")" | "target_os=\"linux\"",
                ) => false,
                _ => true,
            })
    }

    fn add_item(&mut self, item: &Item, place: &Place) -> Result<(), String> {
        let attributes = attributes(item);
        if !self.is_for_device(place, &attributes) {
            self.drop(place, item);
            return Ok(());
        }
        let is_forced = attributes.iter().any(|attribute| {
            place.keeps_kernels && is_kernel(attribute)
                || condition(attribute).is_some_and(|text| text == "target_os=\"cuda\"")
        });
        let mut rules: Vec<Rule> = is_forced.then_some(Rule::Always).into_iter().collect();
        let mut locals = Locals::default();
        locals.visit_item(item);
        let mut mentions = Mentions::of(item.to_token_stream(), &locals.0);
        let name = match item {
            Item::Mod(module) => return self.add_module(module, place),
            Item::Use(import) => {
                let piece = self.push(place, item, None, Vec::new(), Mentions::default());
                let is_public = !matches!(import.vis, Visibility::Inherited);
                self.pieces[piece].rules = self.add_import(
                    &import.tree,
                    Vec::new(),
                    (is_public, is_forced),
                    piece,
                    place,
                );
                return Ok(());
            }
            Item::Impl(block) => {
                self.add_impl(block, rules, mentions, place);
                return Ok(());
            }
            Item::Macro(call) if call.ident.is_none() => {
                rules.extend(macro_rules(&call.mac, place));
                None
            }
            Item::Macro(definition) => {
                let name = definition.ident.as_ref().map(ToString::to_string);
                if words(definition.mac.tokens.clone())
                    .iter()
                    .any(|word| word == "kernel" || word == "gpu_test")
                {
                    self.kernel_macros.extend(name.clone());
                }
                name
            }
            Item::ExternCrate(import) => Some(
                import
                    .rename
                    .as_ref()
                    .map_or(&import.ident, |(_, name)| name)
                    .to_string(),
            ),
            Item::ForeignMod(block) => {
                rules.extend(
                    declared(block.to_token_stream())
                        .into_iter()
                        .map(Rule::Named),
                );
                None
            }
            Item::Fn(function) => Some(function.sig.ident.to_string()),
            Item::Const(syn::ItemConst { ident, .. })
            | Item::Static(syn::ItemStatic { ident, .. }) => {
                Some(ident.to_string()).filter(|name| name != "_")
            }
            Item::Struct(syn::ItemStruct { ident, .. })
            | Item::Enum(syn::ItemEnum { ident, .. })
            | Item::Union(syn::ItemUnion { ident, .. })
            | Item::Type(syn::ItemType { ident, .. })
            | Item::Trait(syn::ItemTrait { ident, .. }) => {
                self.types.insert(ident.to_string());
                mentions.heads.insert(ident.to_string());
                Some(ident.to_string())
            }
            _ => None,
        };
        if let Item::Trait(definition) = item {
            rules.extend(definition.items.iter().filter_map(|member| match member {
                TraitItem::Fn(method) => Some(Rule::Member(method.sig.ident.to_string())),
                TraitItem::Const(constant) => Some(Rule::Member(constant.ident.to_string())),
                _ => None,
            }));
        }
        rules.extend(name.map(Rule::Named));
        self.push(place, item, None, rules, mentions);
        Ok(())
    }

    /// A module always stays, though it may end up empty.
    fn add_module(&mut self, module: &syn::ItemMod, place: &Place) -> Result<(), String> {
        let name = module.ident.unraw().to_string();
        self.modules.insert(module.ident.to_string());
        let given = module
            .attrs
            .iter()
            .filter(|attribute| attribute.path().is_ident("path"))
            .find_map(
                |attribute| match &attribute.meta.require_name_value().ok()?.value {
                    Expr::Lit(ExprLit {
                        lit: Lit::Str(path),
                        ..
                    }) => Some(place.path_base.join(path.value())),
                    _ => None,
                },
            );
        if let Some((_, items)) = &module.content {
            let folder = given.unwrap_or_else(|| place.folder.join(&name));
            let inner = Place {
                path_base: folder.clone(),
                folder,
                ..place.clone()
            };
            return items
                .iter()
                .try_for_each(|item| self.add_item(item, &inner));
        }
        let candidates = match given {
            Some(path) => vec![(path, true)],
            None => vec![
                (place.folder.join(format!("{name}.rs")), false),
                (place.folder.join(name).join("mod.rs"), true),
            ],
        };
        match candidates.iter().find(|(path, _)| path.is_file()) {
            Some((path, owns_folder)) => self.add_file(path, *owns_folder, place.clone())?,
            None => self.drop(place, module),
        }
        Ok(())
    }

    /// A trait's implementation stays whole. Of a type's own, only the members that are used stay.
    fn add_impl(
        &mut self,
        block: &syn::ItemImpl,
        mut rules: Vec<Rule>,
        whole: Mentions,
        place: &Place,
    ) {
        let header = syn::ItemImpl {
            items: Vec::new(),
            ..block.clone()
        }
        .to_token_stream();
        let mut subjects = words(block.self_ty.to_token_stream());
        subjects.extend(
            block
                .trait_
                .iter()
                .flat_map(|(_, path, _)| words(path.to_token_stream())),
        );
        rules.push(Rule::Impl(subjects.into_iter().collect()));
        if block.trait_.is_some() {
            self.push(place, block, None, rules, whole);
            return;
        }
        let parent = self.push(
            place,
            block,
            None,
            rules,
            Mentions::of(header, &BTreeSet::new()),
        );
        for member in &block.items {
            let rule = match member {
                ImplItem::Fn(method) => Rule::Member(method.sig.ident.to_string()),
                ImplItem::Const(constant) => Rule::Member(constant.ident.to_string()),
                _ => Rule::Always,
            };
            let rules = self
                .is_for_device(place, &attributes(member))
                .then_some(rule)
                .into_iter()
                .collect();
            let mut locals = Locals::default();
            locals.visit_impl_item(member);
            self.push(
                place,
                member,
                Some(parent),
                rules,
                Mentions::of(member.to_token_stream(), &locals.0),
            );
        }
    }

    /// Adds the branches of a `use`, and returns the rules of all its leaves. `piece` holds the tree.
    fn add_import(
        &mut self,
        tree: &UseTree,
        mut path: Vec<String>,
        flags: (bool, bool),
        piece: usize,
        place: &Place,
    ) -> Vec<Rule> {
        let (is_public, is_forced) = flags;
        let (last, binding) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_import(&step.tree, path, flags, piece, place);
            }
            UseTree::Group(group) => {
                let mut rules: Vec<Rule> = Vec::new();
                for pair in group.items.pairs() {
                    let branch =
                        self.push(place, &pair, Some(piece), Vec::new(), Mentions::default());
                    self.pieces[branch].rules =
                        self.add_import(pair.value(), path.clone(), flags, branch, place);
                    rules.extend(self.pieces[branch].rules.clone());
                }
                return rules;
            }
            UseTree::Name(leaf) => (Some(&leaf.ident), Some(&leaf.ident)),
            UseTree::Rename(leaf) => (Some(&leaf.ident), Some(&leaf.rename)),
            UseTree::Glob(_) => (None, None),
        };
        path.extend(last.filter(|last| *last != "self").map(ToString::to_string));
        let (Some(root), Some(last)) = (path.first().cloned(), path.last().cloned()) else {
            return Vec::new();
        };
        let has = |name: &str| path.iter().any(|step| step == name);
        if root == "gpustd"
            && path
                .get(1)
                .is_some_and(|module| module == "host" || module == "gpu")
        {
            return Vec::new();
        }
        self.pieces[piece].mentions = Mentions::of(
            path.join("::").parse().unwrap_or_default(),
            &BTreeSet::new(),
        );

        let mut rules: Vec<Rule> = is_forced.then_some(Rule::Always).into_iter().collect();
        if binding.is_none() || last.starts_with(char::is_uppercase) {
            // The device's std has only these parts of `std::os`.
            let exists = !has("os") || has("fd") || has("ffi") || has("fs") && has("unix");
            let is_known = KNOWN_CRATES.contains(&root.as_str());
            rules.extend(if is_known {
                exists.then_some(Rule::Always)
            } else {
                Some(Rule::Foreign(root.clone()))
            });
        }
        rules.push(match binding.map(ToString::to_string) {
            None => Rule::Glob { root, last },
            Some(name) if name == "_" => Rule::Named(last),
            Some(name) => {
                let name = if name == "self" { last } else { name };
                if is_public {
                    Rule::Named(name)
                } else {
                    Rule::Head(name)
                }
            }
        });
        rules
    }
}

/// The names that follow the keywords of items.
fn declared(tokens: TokenStream) -> Vec<String> {
    const KEYWORDS: [&str; 9] = [
        "static", "ref", "mut", "const", "struct", "enum", "union", "type", "fn",
    ];
    let words = words(tokens);
    let pairs = words
        .windows(2)
        .filter(|pair| KEYWORDS.contains(&&*pair[0]) && !KEYWORDS.contains(&&*pair[1]));
    pairs.map(|pair| pair[1].clone()).collect()
}

/// A macro call stays if what it seems to define is used.
fn macro_rules(call: &syn::Macro, place: &Place) -> Vec<Rule> {
    let name = call
        .path
        .segments
        .last()
        .map(|last| last.ident.to_string())
        .unwrap_or_default();
    let mut names = declared(call.tokens.clone());
    if names.is_empty() {
        names = words(call.tokens.clone());
    }
    let mut rules: Vec<Rule> = names.into_iter().map(Rule::Named).collect();
    if name == "include" {
        rules.push(Rule::Always);
    } else if place.keeps_kernels {
        rules.push(Rule::Expands(name));
    }
    rules
}
