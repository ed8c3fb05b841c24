//! `#[kernel]` and `#[gpu_test]`: an entry for the device, and a way to launch it for the host.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{
    Error, FnArg, Ident, ItemFn, Lifetime, Pat, PathArguments, ReturnType, Type, parse_quote,
};

use crate::embed;

/// The parameter types whose lifetime may go unwritten.
const VIEWS: [&str; 4] = ["Disjoint", "Chunks", "Tiles", "PerBlock"];

/// A parameter that the host supplies.
struct Argument {
    name: Ident,
    /// The type that implements `Parameter`.
    marker: TokenStream,
    text: String,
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

fn check_signature(signature: &syn::Signature) -> syn::Result<()> {
    let generics = &signature.generics;
    let (span, advice) = if generics.type_params().count() + generics.const_params().count() > 0 {
        (
            generics.span(),
            "a kernel cannot be generic; call a generic function from a kernel for each type",
        )
    } else if let Some(word) = signature.asyncness {
        (
            word.span,
            "a kernel cannot be async; call `gpustd::task::block_on` inside it",
        )
    } else if let Some(abi) = &signature.abi {
        (
            abi.span(),
            "leave out `extern`; the macro adds the kernel's entry",
        )
    } else {
        return Ok(());
    };
    Err(Error::new(span, advice))
}

/// The path by which an image knows the kernel called `symbol`.
fn path(symbol: &str) -> TokenStream {
    quote!(::core::module_path!(), "::", #symbol)
}

/// The arguments, and the items that make `function` the kernel called `symbol`. The host compiles
/// them too, without exporting them, so that mistakes are reported as for any other code.
fn entry(function: &ItemFn, symbol: &str) -> syn::Result<(Vec<Argument>, TokenStream)> {
    let private = quote!(::gpustd::__private);
    let is_unsafe = function.sig.unsafety.is_some();
    let lane = Ident::new("lane", Span::mixed_site());
    let (mut arguments, mut parameters, mut receipts, mut passed) =
        (vec![], vec![], vec![], vec![]);
    for (index, input) in function.sig.inputs.iter().enumerate() {
        let FnArg::Typed(input) = input else {
            return Err(Error::new_spanned(input, "a kernel cannot be a method"));
        };
        if last_name(&input.ty).is_some_and(|name| name == "Lane") {
            passed.push(lane.clone());
            continue;
        }
        let marker = marker(&input.ty, is_unsafe)?;
        let [pointer, slot, value] =
            ["pointer", "slot", "value"].map(|word| format_ident!("__{word}{index}"));
        parameters.push(quote_spanned! {input.ty.span()=>
            #pointer: *mut u8,
            #slot: ::gpustd::__private::parameter::Slot<<#marker as ::gpustd::__private::parameter::Parameter>::Carried>
        });
        receipts.push(quote!(let #value = unsafe { #private::parameter::receive::<#marker>(&#lane, #pointer, #slot) };));
        let name = match &*input.pat {
            Pat::Ident(pattern) => pattern.ident.clone(),
            _ => format_ident!("argument{index}"),
        };
        arguments.push(Argument {
            text: format!("{name}: {}", written(&input.ty)),
            name,
            marker,
        });
        passed.push(value);
    }

    let mut body = function.clone();
    body.vis = syn::Visibility::Inherited;
    body.attrs
        .retain(|attribute| !attribute.path().is_ident("inline"));
    let name = &function.sig.ident;
    let (header, call) = match is_unsafe {
        true => (quote!(UNSAFE), quote!(unsafe { #name(#(#passed),*) })),
        false => (quote!(SAFE), quote!(#name(#(#passed),*))),
    };
    let described = arguments.iter().map(|Argument { marker, text, .. }| {
        quote!((<<#marker as #private::parameter::Parameter>::Kind as #private::kind::Kind>::FINGERPRINTS.current, #text))
    });
    let path = path(symbol);
    let statements = quote! {
        let #lane = unsafe { ::gpustd::device::Lane::new() };
        #(#receipts)*
        #call
    };
    let items = quote! {
        const _: () = {
            #[inline(always)]
            #[allow(clippy::too_many_arguments)]
            #body

            #[cfg(target_os = "cuda")]
            const _: () = {
                #[unsafe(export_name = ::core::concat!(#path))]
                #[unsafe(link_section = ".gpustd.kernel")]
                #[allow(improper_ctypes_definitions)]
                unsafe extern "gpu-kernel" fn __entry(#(#parameters),*) {
                    let __exit = unsafe { #private::Exit::new() };
                    { #statements };
                    ::core::mem::forget(__exit);
                }

                const __ARGUMENTS: &[(u64, &str)] = &[#(#described),*];
                #[unsafe(export_name = ::core::concat!("__gpustd_signature_", #path))]
                static __SIGNATURE: [u8; #private::signature::length(#private::signature::#header, __ARGUMENTS)] =
                    #private::signature::record(#private::signature::#header, __ARGUMENTS);
            };

            #[cfg(not(target_os = "cuda"))]
            #[allow(dead_code, clippy::too_many_arguments)]
            unsafe fn __entry(#(#parameters),*) { #statements }
        };
    };
    Ok((arguments, items))
}

pub fn expand(function: ItemFn) -> syn::Result<TokenStream> {
    check_signature(&function.sig)?;
    if let ReturnType::Type(_, ty) = &function.sig.output {
        return Err(Error::new_spanned(
            ty,
            "a kernel returns nothing; write its results to an argument",
        ));
    }
    let ItemFn {
        attrs, vis, sig, ..
    } = &function;
    let (name, unsafety, symbol) = (&sig.ident, sig.unsafety, sig.ident.unraw().to_string());
    let (arguments, entry) = entry(&function, &symbol)?;
    let embed::Own { id, items, entries } = embed::own_image(&symbol, name.span());
    let (path, is_safe) = (path(&symbol), unsafety.is_none());
    // Within a function, the path could be that of another kernel.
    let in_module = (!entries.is_empty()).then(|| {
        quote_spanned!(name.span()=> const _: fn(self::#name) -> #name = |kernel_of_a_module| kernel_of_a_module;)
    });
    let entries = entries.iter().map(|(symbol, ptx)| quote!((#symbol, #ptx)));

    let docs = attrs
        .iter()
        .filter(|attribute| attribute.path().is_ident("doc"));
    let names: Vec<&Ident> = arguments.iter().map(|argument| &argument.name).collect();
    let markers = arguments.iter().map(|argument| &argument.marker);
    let [shape, call] = ["shape", "call"].map(|name| Ident::new(name, Span::mixed_site()));
    let safety = unsafety.map(|_| quote!(#[doc = "\n# Safety\n\nThe kernel's own conditions hold for these arguments and this shape."]));
    // A type rather than a module, so that the parameters' types resolve where they were written.
    Ok(quote! {
        #entry
        #items

        #(#docs)*
        #[allow(non_camel_case_types, dead_code)]
        #vis enum #name {}
        #in_module

        #[cfg(not(target_os = "cuda"))]
        #[allow(dead_code, clippy::too_many_arguments)]
        impl #name {
            /// The PTX of this kernel, without the parts of std that it calls.
            #vis const PTX_STR: &'static str = ::gpustd::__private::ptx_of(::core::concat!(#path), &[#(#entries),*]);

            /// Starts the kernel. Wait for the result, or await it.
            #safety
            #vis #unsafety fn launch(
                #shape: ::gpustd::host::Shape,
                #(#names: impl ::gpustd::host::Argument<<#markers as ::gpustd::__private::parameter::Parameter>::Kind>),*
            ) -> ::gpustd::host::Launch {
                static __KERNEL: ::gpustd::__private::Typed = ::gpustd::__private::Typed::new(#id, ::core::concat!(#path), #is_safe);
                #[allow(unused_mut)]
                let mut #call = ::gpustd::__private::Call::new(#shape);
                #(#call.push(#names);)*
                unsafe { __KERNEL.launch(#call) }
            }
        }
    })
}

pub fn expand_test(mut function: ItemFn) -> syn::Result<TokenStream> {
    check_signature(&function.sig)?;
    if !function.sig.inputs.is_empty() || function.sig.unsafety.is_some() {
        return Err(Error::new_spanned(
            &function.sig,
            "a GPU test is a safe function without parameters",
        ));
    }
    let attrs = std::mem::take(&mut function.attrs);
    let name = &function.sig.ident;
    // A launch by name must not take a test for a kernel. The device's copy of the source keeps its lines.
    let place = name.span().unwrap();
    let file = place
        .local_file()
        .and_then(|path| Some(path.file_stem()?.to_string_lossy().into_owned()));
    let file = file
        .unwrap_or_default()
        .replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    let symbol = format!("test_{file}_{}_{}", place.line(), name.unraw());
    let lints = attrs
        .iter()
        .filter(|attribute| attribute.path().is_ident("allow"));
    let kernel = parse_quote! {
        fn #name() {
            #(#lints)*
            #function
            ::gpustd::__private::run_test_body(#name);
        }
    };
    let (_, entry) = entry(&kernel, &symbol)?;
    let embed::Own { id, items, .. } = embed::own_image(&symbol, name.span());
    let path = path(&symbol);
    Ok(quote! {
        #entry
        #items

        #[cfg(not(target_os = "cuda"))]
        #[test]
        #(#attrs)*
        fn #name() {
            ::gpustd::__private::run_test(#id, ::core::concat!(#path));
        }
    })
}
