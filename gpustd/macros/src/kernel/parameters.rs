//! Reads a kernel's parameters.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Error, FnArg, Ident, Lifetime, Pat, PathArguments, Signature, Type, parse_quote};

/// The parameter types whose lifetime may go unwritten.
const VIEWS: [&str; 4] = ["Disjoint", "Chunks", "Tiles", "PerBlock"];

/// A parameter that the host supplies.
pub struct Argument {
    /// Its place among the parameters. The others are lanes.
    pub index: usize,
    pub name: Ident,
    /// The type that implements `Parameter`.
    pub marker: TokenStream,
    pub span: Span,
    pub text: String,
}

pub fn arguments(signature: &Signature) -> syn::Result<Vec<Argument>> {
    let mut arguments: Vec<Argument> = Vec::new();
    for (index, input) in signature.inputs.iter().enumerate() {
        let FnArg::Typed(input) = input else {
            return Err(Error::new_spanned(input, "a kernel cannot be a method"));
        };
        if last_name(&input.ty).is_some_and(|name| name == "Lane") {
            continue;
        }
        let name = match &*input.pat {
            Pat::Ident(pattern) => pattern.ident.clone(),
            _ => format_ident!("argument{index}"),
        };
        arguments.push(Argument {
            index,
            marker: marker(&input.ty, signature.unsafety.is_some())?,
            span: input.ty.span(),
            text: format!("{name}: {}", written(&input.ty)),
            name,
        });
    }
    Ok(arguments)
}

fn last_name(ty: &Type) -> Option<String> {
    match ty {
        Type::Path(path) => Some(path.path.segments.last()?.ident.to_string()),
        Type::Group(group) => last_name(&group.elem),
        _ => None,
    }
}

fn marker(ty: &Type, is_unsafe: bool) -> syn::Result<TokenStream> {
    struct Erase;
    impl VisitMut for Erase {
        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            *lifetime = parse_quote!('static);
        }
    }
    let mut erased = ty.clone();
    Erase.visit_type_mut(&mut erased);
    match &mut erased {
        Type::Group(group) => return marker(&group.elem, is_unsafe),
        Type::Reference(reference) if reference.mutability.is_some() => {
            let advice = "every lane would get the same `&mut`; write through `gpustd::device::Disjoint<T>`, another view, or atomics";
            return Err(Error::new_spanned(ty, advice));
        }
        Type::Reference(reference) => {
            let target = &reference.elem;
            return Ok(quote_spanned!(ty.span()=> ::gpustd::__private::parameter::Ref<#target>));
        }
        Type::Ptr(_) if !is_unsafe => {
            return Err(Error::new_spanned(
                ty,
                "a kernel that takes a raw pointer must be an `unsafe fn`",
            ));
        }
        Type::Path(path) => {
            if let Some(last) = path.path.segments.last_mut()
                && VIEWS.iter().any(|view| last.ident == view)
                && let PathArguments::AngleBracketed(given) = &mut last.arguments
                && !matches!(given.args.first(), Some(syn::GenericArgument::Lifetime(_)))
            {
                given.args.insert(0, parse_quote!('static));
            }
        }
        _ => {}
    }
    Ok(erased.into_token_stream())
}

/// A type as people write it, whichever way the compiler spaces its tokens.
fn written(ty: &Type) -> String {
    let text: String = ty
        .to_token_stream()
        .to_string()
        .split_whitespace()
        .collect();
    text.replace(',', ", ")
        .replace(';', "; ")
        .replace("*mut", "*mut ")
        .replace("*const", "*const ")
}
