//! `#[kernel]` and `#[gpu_test]`: an entry for the device, and a way to launch it for the host.

mod entry;
mod instances;
mod launcher;
mod options;
mod parameters;

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, ItemFn, ReturnType, parse_quote};

use crate::embed;
use instances::Instance;
use options::Options;

fn check_signature(signature: &syn::Signature) -> syn::Result<()> {
    let (span, advice) = if let Some(word) = signature.asyncness {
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

pub fn expand(options: TokenStream, function: ItemFn) -> syn::Result<TokenStream> {
    check_signature(&function.sig)?;
    if let ReturnType::Type(_, ty) = &function.sig.output {
        return Err(Error::new_spanned(
            ty,
            "a kernel returns nothing; write its results to an argument",
        ));
    }
    let options: Options = Options::read(options)?;
    let instances: Vec<Instance> = instances::read(&options.instances, &function.sig)?;
    let arguments = parameters::arguments(&function.sig)?;
    let entries: TokenStream = entry::items(&function, &options, &arguments, &instances);
    let launcher: TokenStream = launcher::items(&function, &arguments, &instances);
    Ok(quote!(#entries #launcher))
}

pub fn expand_test(mut function: ItemFn) -> syn::Result<TokenStream> {
    check_signature(&function.sig)?;
    let is_generic: bool = !instances::generics(&function.sig).params.is_empty();
    if is_generic || !function.sig.inputs.is_empty() || function.sig.unsafety.is_some() {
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
    let embed::Own { id, items, .. } = embed::own_image(&symbol, name.span());
    let path: TokenStream = entry::path(&symbol);
    let entry: TokenStream = entry::items(
        &kernel,
        &Options {
            is_test: true,
            ..Options::default()
        },
        &[],
        &[Instance {
            symbol,
            arguments: TokenStream::new(),
        }],
    );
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
