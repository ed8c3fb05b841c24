//! Makes pieces of a module's items.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::{Attribute, Block, ImplItem, Item, Meta, Signature, TraitItem};

use super::cfg::{Sides, names_gpu, text_of};
use super::mentions::{Mentions, Patterns, words};
use super::read::Place;
use super::rules::Rule;
use super::{Kind, Source};

fn is_kernel_word(word: &str) -> bool {
    word == "kernel" || word == "gpu_test"
}

fn last_word(path: &syn::Path) -> String {
    let last = path.segments.last();
    last.map(|last| last.ident.to_string()).unwrap_or_default()
}

/// The outer attributes of an item or a member.
fn attributes(item: &impl ToTokens) -> Vec<Attribute> {
    let leading = |input: syn::parse::ParseStream<'_>| {
        let attributes = input.call(Attribute::parse_outer)?;
        input.parse::<TokenStream>().map(|_| attributes)
    };
    syn::parse::Parser::parse2(leading, item.to_token_stream()).unwrap_or_default()
}

fn mentions(code: &impl ToTokens, patterns: Patterns, place: &Place<'_>) -> Mentions {
    let mut mentions = Mentions::of(code.to_token_stream(), &patterns.variables);
    if place.sides == Sides::DEVICE || names_gpu(code) {
        let constants = patterns.constants.into_iter();
        mentions.device_patterns = constants.map(|name| (place.file, name)).collect();
    }
    mentions
}

/// The reasons for which an attribute makes its item stay.
fn attribute_rules(attribute: &Meta, place: &Place<'_>) -> Vec<Rule> {
    let listed = attribute.require_list().ok();
    match last_word(attribute.path()).as_str() {
        word if is_kernel_word(word) && place.keeps_kernels => vec![Rule::Always],
        "global_allocator" | "used" | "ctor" => vec![Rule::SharesStatic],
        "link_section" => text_of(attribute)
            .map(|section| Rule::Word(format!("__start_{section}")))
            .into_iter()
            .collect(),
        "unsafe" => listed
            .and_then(|list| list.parse_args::<Meta>().ok())
            .map_or_else(Vec::new, |inner| attribute_rules(&inner, place)),
        // It may add its item to a registry that it names, as `#[distributed_slice(LIST)]` does.
        _ => listed
            .iter()
            .flat_map(|list| words(list.tokens.clone()))
            .filter(|word| word.len() > 1 && !word.contains(char::is_lowercase))
            .map(Rule::Registers)
            .collect(),
    }
}

impl Source {
    pub(super) fn add_item(&mut self, item: &Item, outer: &Place<'_>) -> Result<(), String> {
        let attributes = match item {
            Item::Mod(module) => module.attrs.clone(),
            _ => attributes(item),
        };
        let place = &outer.under(&attributes);
        if place.sides == Sides::NEITHER {
            self.drop(place, item);
            return Ok(());
        }
        match item {
            Item::Mod(module) => return self.add_module(module, place),
            Item::Use(import) => self.add_import(import, place),
            _ => self.add_definition(item, &attributes, place),
        }
        Ok(())
    }

    fn add_definition(&mut self, item: &Item, attributes: &[Attribute], place: &Place<'_>) {
        let mut rules: Vec<Rule> = (place.cfgs.opened(attributes, true, true).iter())
            .flat_map(|attribute| attribute_rules(attribute, place))
            .collect();
        rules.extend(place.is_for_gpu.then_some(Rule::Always));
        let mut patterns = Patterns::default();
        patterns.visit_item(item);
        let mut mentions = mentions(item, patterns, place);
        let mut kind = Kind::Other;
        match item {
            Item::Impl(block) => return self.add_impl(block, rules, mentions, place),
            Item::Macro(syn::ItemMacro { ident, mac, .. }) => match ident {
                Some(name) => {
                    if words(mac.tokens.clone())
                        .iter()
                        .any(|word| is_kernel_word(word))
                    {
                        self.kernel_macros.insert(name.to_string());
                    }
                    rules.push(Rule::Named(name.to_string()));
                }
                None => {
                    kind = Kind::Opaque;
                    self.statics
                        .extend(declared(mac.tokens.clone(), &["static"]));
                    rules.extend(call_rules(mac, place));
                }
            },
            Item::ExternCrate(import) => {
                kind = Kind::Import;
                let name = (import.rename.as_ref()).map_or(&import.ident, |(_, name)| name);
                rules.push(Rule::Named(name.to_string()));
            }
            Item::ForeignMod(block) => {
                let names = declared(block.to_token_stream(), &["static", "fn", "type"]);
                rules.extend(names.into_iter().map(Rule::Named));
            }
            Item::Fn(function) => {
                kind = Kind::Function;
                // Another attribute may make a module of the function's name.
                let is_plain = |attribute: &syn::Attribute| {
                    ["doc", "cfg", "inline", "test"]
                        .iter()
                        .any(|name| attribute.path().is_ident(name))
                };
                let name: String = function.sig.ident.to_string();
                rules.push(match function.attrs.iter().all(is_plain) {
                    true => Rule::Function(name),
                    false => Rule::Named(name),
                });
                if self.stub(&function.sig, &function.block, place) {
                    mentions = Mentions::of(function.sig.to_token_stream(), &mentions.variables);
                }
            }
            Item::Const(constant) if constant.ident == "_" => kind = Kind::Opaque,
            Item::Const(constant) => {
                self.values.insert(constant.ident.to_string());
                rules.push(Rule::Word(constant.ident.to_string()));
            }
            Item::Static(variable) => {
                self.statics.insert(variable.ident.to_string());
                rules.push(Rule::Named(variable.ident.to_string()));
            }
            Item::Struct(syn::ItemStruct { ident, .. })
            | Item::Enum(syn::ItemEnum { ident, .. })
            | Item::Union(syn::ItemUnion { ident, .. })
            | Item::Type(syn::ItemType { ident, .. })
            | Item::Trait(syn::ItemTrait { ident, .. }) => {
                self.types.insert(ident.to_string());
                self.values.insert(ident.to_string());
                mentions.heads.insert(ident.to_string());
                rules.push(Rule::Named(ident.to_string()));
            }
            _ => {}
        }
        if let Item::Enum(definition) = item {
            let variants = definition.variants.iter();
            self.values
                .extend(variants.map(|variant| variant.ident.to_string()));
        }
        if let Item::Trait(definition) = item {
            rules.extend(definition.items.iter().filter_map(|member| match member {
                TraitItem::Fn(method) => Some(Rule::Member(method.sig.ident.to_string())),
                TraitItem::Const(constant) => Some(Rule::Member(constant.ident.to_string())),
                _ => None,
            }));
        }
        self.push(place, item, kind, rules, mentions);
    }

    /// Takes the body from a function that only the host has, so that what it uses need not stay.
    fn stub(&mut self, signature: &Signature, body: &Block, place: &Place<'_>) -> bool {
        let hides_type = words(signature.output.to_token_stream()).contains(&"impl".to_owned());
        let can = !place.sides.device && signature.constness.is_none() && !hides_type;
        if can {
            self.host_bodies
                .push((place.file, body.span().byte_range()));
        }
        can
    }

    /// A trait's implementation stays whole. Of a type's own, only the members that are used stay.
    fn add_impl(
        &mut self,
        block: &syn::ItemImpl,
        mut rules: Vec<Rule>,
        whole: Mentions,
        place: &Place<'_>,
    ) {
        let header = syn::ItemImpl {
            items: Vec::new(),
            ..block.clone()
        };
        let mut subjects = words(block.self_ty.to_token_stream());
        subjects
            .extend((block.trait_.iter()).flat_map(|(_, path, _)| words(path.to_token_stream())));
        rules.push(Rule::Impl(subjects.into_iter().collect()));
        let header = Mentions::of(header.to_token_stream(), &BTreeSet::new());
        let parent = self.push(place, block, Kind::Other, rules, header);
        if block.trait_.is_some() && place.sides.device {
            self.pieces[parent].mentions = whole;
            return;
        }
        for member in &block.items {
            let place = &place.under(&attributes(member));
            let mut patterns = Patterns::default();
            patterns.visit_impl_item(member);
            let mut mentions = mentions(member, patterns, place);
            if let ImplItem::Fn(method) = member
                && self.stub(&method.sig, &method.block, place)
            {
                mentions = Mentions::of(method.sig.to_token_stream(), &mentions.variables);
            }
            if block.trait_.is_some() {
                self.pieces[parent].mentions.add(&mentions);
                continue;
            }
            let (kind, rule) = match member {
                ImplItem::Fn(method) if method.sig.ident == "drop" => {
                    (Kind::Function, Rule::Always)
                }
                ImplItem::Fn(method) => {
                    (Kind::Function, Rule::Member(method.sig.ident.to_string()))
                }
                ImplItem::Const(constant) => {
                    (Kind::Other, Rule::Member(constant.ident.to_string()))
                }
                _ => (Kind::Other, Rule::Always),
            };
            let piece = self.push(place, member, kind, vec![rule], mentions);
            self.pieces[piece].parent = Some(parent);
        }
    }
}

/// The names that follow these keywords.
fn declared(tokens: TokenStream, keywords: &[&str]) -> Vec<String> {
    let mut words = words(tokens);
    words.retain(|word| word != "ref" && word != "mut");
    let is_keyword = |word: &String| keywords.contains(&word.as_str());
    let pairs = words.windows(2);
    pairs
        .filter(|pair| is_keyword(&pair[0]) && !is_keyword(&pair[1]))
        .map(|pair| pair[1].clone())
        .collect()
}

/// A macro call stays if what it seems to define is used.
fn call_rules(call: &syn::Macro, place: &Place<'_>) -> Vec<Rule> {
    const KEYWORDS: [&str; 7] = ["static", "const", "struct", "enum", "union", "type", "fn"];
    let name = last_word(&call.path);
    let mut names = declared(call.tokens.clone(), &KEYWORDS);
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
