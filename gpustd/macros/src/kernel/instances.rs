//! The list of arguments for which a generic kernel is built.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Error, GenericParam, Generics, Signature};

use super::options::Listed;

/// What the image has an entry for.
pub struct Instance {
    /// The kernel's name, and then each word of the arguments, as in `scale_f32_4`.
    pub symbol: String,
    /// As in `::<f32, 4>`. Empty if the kernel is not generic.
    pub arguments: TokenStream,
}

/// The kernel's types and constants, without its lifetimes.
pub fn generics(signature: &Signature) -> Generics {
    let mut generics: Generics = signature.generics.clone();
    let parameters = generics.params.into_iter();
    generics.params = parameters
        .filter(|parameter| !matches!(parameter, GenericParam::Lifetime(_)))
        .collect();
    generics
}

pub fn read(listed: &Listed, signature: &Signature) -> syn::Result<Vec<Instance>> {
    let (name, count): (String, usize) = (
        signature.ident.unraw().to_string(),
        generics(signature).params.len(),
    );
    if listed.is_empty() && count > 0 {
        let advice = "a generic kernel must list what to build, as in `#[kernel(instances(<f32, 4>, <u8, 16>))]`";
        return Err(Error::new_spanned(&signature.generics, advice));
    } else if listed.is_empty() {
        return Ok(vec![Instance {
            symbol: name,
            arguments: TokenStream::new(),
        }]);
    }
    let mut instances: Vec<Instance> = Vec::new();
    for arguments in listed {
        if arguments.args.len() != count || count == 0 {
            let message = format!(
                "`{name}` has {count} generic parameters, and this gives {}",
                arguments.args.len()
            );
            return Err(Error::new_spanned(arguments, message));
        }
        let text: String = arguments
            .to_token_stream()
            .to_string()
            .replace('-', "minus ");
        let words = text
            .split(|letter: char| !letter.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty());
        let symbol: String = words.fold(name.clone(), |symbol, word| format!("{symbol}_{word}"));
        if instances.iter().any(|other| other.symbol == symbol) {
            let message = format!(
                "two instances would be called `{symbol}`; list each once, or use an alias or a constant"
            );
            return Err(Error::new_spanned(arguments, message));
        }
        let arguments = &arguments.args;
        instances.push(Instance {
            symbol,
            arguments: quote!(::<#arguments>),
        });
    }
    Ok(instances)
}
