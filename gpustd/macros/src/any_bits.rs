//! `#[derive(AnyBits)]`

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Member, Type, parse_quote};

/// The fields are moved one by one, so that padding is never read.
pub fn expand(mut input: DeriveInput) -> syn::Result<TokenStream> {
    let name = &input.ident;
    let Data::Struct(data) = &input.data else {
        return Err(Error::new(
            name.span(),
            "only a struct can derive `AnyBits`",
        ));
    };
    let members: Vec<Member> = data.fields.members().collect();
    let types: Vec<&Type> = data.fields.iter().map(|field| &field.ty).collect();
    for parameter in input.generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(::gpustd::AnyBits));
    }
    if crate::device_copy::layout(&input)
        .iter()
        .any(|word| word == "packed")
    {
        return Err(Error::new(
            input.ident.span(),
            "a packed struct cannot derive `AnyBits`, as its fields are not aligned",
        ));
    }
    let (generics, arguments, bounds) = input.generics.split_for_impl();
    Ok(quote! {
        #[automatically_derived]
        unsafe impl #generics ::gpustd::AnyBits for #name #arguments #bounds {
            #[inline(always)]
            unsafe fn __load(_address: *const Self) -> Self {
                Self { #(#members: unsafe { <#types as ::gpustd::AnyBits>::__load(&raw const (*_address).#members) }),* }
            }

            #[inline(always)]
            unsafe fn __store(_address: *mut Self, _value: Self) {
                #(unsafe { <#types as ::gpustd::AnyBits>::__store(&raw mut (*_address).#members, _value.#members) };)*
            }
        }
    })
}
