//! `#[derive(DeviceCopy)]`

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Field, parse_quote};

/// Rust's own layout may differ between two compilations.
const FIXED_LAYOUTS: [&str; 14] = [
    "C",
    "transparent",
    "u8",
    "u16",
    "u32",
    "u64",
    "u128",
    "usize",
    "i8",
    "i16",
    "i32",
    "i64",
    "i128",
    "isize",
];

/// The words of a type's `repr` attributes.
pub fn layout(input: &DeriveInput) -> Vec<String> {
    input
        .attrs
        .iter()
        .filter(|attribute| attribute.path().is_ident("repr"))
        .filter_map(|attribute| attribute.meta.require_list().ok())
        .flat_map(|list| list.tokens.clone())
        .map(|token| token.to_string())
        .collect()
}

pub fn expand(mut input: DeriveInput) -> syn::Result<TokenStream> {
    let (name, layout): (&syn::Ident, Vec<String>) = (&input.ident, layout(&input));
    if !layout
        .iter()
        .any(|word| FIXED_LAYOUTS.contains(&word.as_str()))
    {
        let advice =
            "a `DeviceCopy` type needs one layout on the host and the device; add `#[repr(C)]`";
        return Err(Error::new(name.span(), advice));
    }

    let mut outline = format!("{name}{}", layout.concat());
    let fields: Vec<&Field> = match &input.data {
        Data::Struct(data) => data.fields.iter().collect(),
        Data::Union(data) => {
            outline += " union";
            data.fields.named.iter().collect()
        }
        Data::Enum(data) => {
            for variant in &data.variants {
                let value = variant
                    .discriminant
                    .as_ref()
                    .map(|(_, value)| value.to_token_stream().to_string());
                outline += &format!(
                    " {}/{}={}",
                    variant.ident,
                    variant.fields.len(),
                    value.unwrap_or_default()
                );
            }
            data.variants
                .iter()
                .flat_map(|variant| &variant.fields)
                .collect()
        }
    };
    outline.extend(
        fields
            .iter()
            .filter_map(|field| Some(format!(" {}", field.ident.as_ref()?))),
    );
    // Naming each field's fingerprint is also what requires it to be `DeviceCopy`.
    let parts = fields.iter().map(|Field { ty, .. }| {
        quote_spanned!(ty.span()=> .number(<#ty as ::gpustd::DeviceCopy>::FINGERPRINT))
    });
    let inner = fields.iter().map(|Field { ty, .. }| {
        quote_spanned!(ty.span()=> .number(<#ty as ::gpustd::DeviceCopy>::DISCRIMINANTS))
    });
    let own = discriminants(&input.data, &layout);
    for parameter in input.generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(::gpustd::DeviceCopy));
    }
    let (generics, arguments, bounds) = input.generics.split_for_impl();
    Ok(quote! {
        #[automatically_derived]
        unsafe impl #generics ::gpustd::DeviceCopy for #name #arguments #bounds {
            const FINGERPRINT: u64 = ::gpustd::__private::signature::Fingerprint::of::<Self>(#outline) #(#parts)* .finish();
            const DISCRIMINANTS: u64 = ::gpustd::__private::signature::Fingerprint::of::<Self>("") #own #(#inner)* .finish();
        }
    })
}

/// Adds the values of an enum's discriminants to a fingerprint. One spelling may stand for several.
fn discriminants(data: &Data, layout: &[String]) -> TokenStream {
    let Data::Enum(data) = data else {
        return TokenStream::new();
    };
    let integer = (layout.iter()).find(|word| FIXED_LAYOUTS[2..].contains(&word.as_str()));
    let integer = format_ident!("{}", integer.map_or("isize", String::as_str));
    let values = data
        .variants
        .iter()
        .filter_map(|variant| variant.discriminant.as_ref());
    let values = values.map(|(_, value)| value);
    quote!(#(.bytes(&::core::primitive::#integer::to_le_bytes(#values)))*)
}
