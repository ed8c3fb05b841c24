//! The type through which the host launches a kernel. It is not a module, so that the parameters' types resolve
//! where they were written.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{GenericParam, Generics, Ident, ItemFn};

use super::entry::path;
use super::instances::{self, Instance};
use super::parameters::Argument;
use crate::embed;

pub fn items(function: &ItemFn, arguments: &[Argument], instances: &[Instance]) -> TokenStream {
    let (vis, name, unsafety) = (&function.vis, &function.sig.ident, function.sig.unsafety);
    let generics: Generics = instances::generics(&function.sig);
    let definition: TokenStream = definition(function, &generics);
    let instances = instances
        .iter()
        .map(|instance| find(name, instance, unsafety.is_none()));
    let (parameters, given, bounds) = generics.split_for_impl();
    let bounds: Vec<_> = bounds
        .iter()
        .flat_map(|bounds| &bounds.predicates)
        .collect();
    let names: Vec<&Ident> = arguments.iter().map(|argument| &argument.name).collect();
    let markers = arguments.iter().map(|argument| &argument.marker);
    let [shape, call] = ["shape", "call"].map(|name| Ident::new(name, Span::mixed_site()));
    let safety = unsafety.map(|_| quote!(#[doc = "\n# Safety\n\nThe kernel's own conditions hold for these arguments and this shape."]));
    let instance = quote!(::gpustd::host::Instance);
    let heading = quote! {
        /// Starts the kernel. Wait for the result, or on the host await it.
        #safety
        #vis #unsafety fn launch(
            #shape: ::gpustd::host::Shape,
            #(#names: impl ::gpustd::host::Argument<<#markers as ::gpustd::__private::parameter::Parameter>::Kind>),*
        ) -> ::gpustd::host::Launch where Self: #instance
    };
    let launcher = |start: TokenStream| {
        quote! {
            #[allow(dead_code, clippy::too_many_arguments)]
            impl #parameters #name #given where #(#bounds,)* {
                #heading {
                    #[allow(unused_mut)]
                    let mut #call = ::gpustd::__private::Call::new(#shape);
                    #(#call.push(#names);)*
                    unsafe { #start }
                }
            }
        }
    };
    let on_host: TokenStream = launcher(quote!(<Self as #instance>::__kernel().launch(#call)));
    let on_device: TokenStream = launcher(quote!(#call.launch::<Self>()));
    quote! {
        #definition
        #(#instances)*

        #[cfg(not(target_os = "cuda"))]
        #[allow(dead_code)]
        impl #parameters #name #given where #(#bounds,)* Self: #instance {
            /// The PTX of this kernel, without the parts of std that it calls.
            #vis const PTX_STR: &'static str = <Self as #instance>::__PTX;
        }

        #[cfg(not(target_os = "cuda"))]
        #on_host

        ::gpustd::__private::with_own_queue! { #on_device }
    }
}

/// An enum without values.
fn definition(function: &ItemFn, generics: &Generics) -> TokenStream {
    let (vis, name) = (&function.vis, &function.sig.ident);
    let docs = function
        .attrs
        .iter()
        .filter(|attribute| attribute.path().is_ident("doc"));
    let parameters = generics.params.iter().map(|parameter| match parameter {
        GenericParam::Type(syn::TypeParam { ident, .. }) => quote!(#ident),
        other => quote!(#other),
    });
    let types: Vec<&Ident> = generics
        .type_params()
        .map(|parameter| &parameter.ident)
        .collect();
    let variant = (!types.is_empty()).then(|| {
        quote! {
            #[doc(hidden)]
            __Never(::core::convert::Infallible, #(::core::marker::PhantomData<#types>),*)
        }
    });
    quote! {
        #(#docs)*
        #[allow(non_camel_case_types, dead_code)]
        #vis enum #name<#(#parameters),*> { #variant }
    }
}

/// Ties an instance to its entry in the crate's image.
fn find(name: &Ident, instance: &Instance, is_safe: bool) -> TokenStream {
    let embed::Own { id, items, entries } = embed::own_image(&instance.symbol, name.span());
    let (given, path) = (&instance.arguments, path(&instance.symbol));
    // Within a function, the path could be that of another kernel.
    let in_module = (!entries.is_empty()).then(|| {
        quote_spanned!(name.span()=> const _: fn(self::#name #given) -> #name #given = |kernel_of_a_module| kernel_of_a_module;)
    });
    let entries = entries.iter().map(|(symbol, ptx)| quote!((#symbol, #ptx)));
    quote! {
        #items
        #in_module

        #[cfg(not(target_os = "cuda"))]
        unsafe impl ::gpustd::host::Instance for #name #given {
            const __PTX: &'static str = ::gpustd::__private::ptx_of(::core::concat!(#path), &[#(#entries),*]);

            fn __kernel() -> &'static ::gpustd::__private::Typed {
                static __KERNEL: ::gpustd::__private::Typed = ::gpustd::__private::Typed::new(#id, ::core::concat!(#path), #is_safe);
                &__KERNEL
            }
        }
    }
}
