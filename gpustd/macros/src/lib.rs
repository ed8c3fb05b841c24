//! The macros of the `gpustd` crate, which documents them.
//!
//! When rustc generates a host crate's code, the first kernel that it expands builds the image of all
//! of them with `cargo gpustd`, and embeds it. So a project needs no build script.
//!
//! A host crate has code that a GPU cannot build, so the image is made from part of its source:
//!
//! | module | step |
//! |---|---|
//! | `slice` | guesses, by spelling, which items the kernels need |
//! | `proof` | has the host's compiler check that the guess means what the whole crate does, and adds to it until so |
//! | `package` | builds the result for the GPU, with the host's settings |
//! | `embed` | puts the image into the program, and tells cargo what it was made from |
//!
//! It depends on syn, serde_json and toml, and runs the installed toolchain. It is not a public interface.

mod any_bits;
mod compilation;
mod device_copy;
mod embed;
mod inputs;
mod kernel;
mod mirror;
mod package;
mod proof;
mod record;
mod slice;
mod tools;

use proc_macro::TokenStream;
use syn::parse::Nothing;
use syn::parse_macro_input;

fn finish(result: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    result.unwrap_or_else(syn::Error::into_compile_error).into()
}

#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    finish(kernel::expand(options.into(), parse_macro_input!(item)))
}

#[proc_macro_attribute]
pub fn gpu_test(options: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(options as Nothing);
    finish(kernel::expand_test(parse_macro_input!(item)))
}

#[proc_macro_derive(DeviceCopy)]
pub fn derive_device_copy(item: TokenStream) -> TokenStream {
    finish(device_copy::expand(parse_macro_input!(item)))
}

#[proc_macro_derive(AnyBits)]
pub fn derive_any_bits(item: TokenStream) -> TokenStream {
    finish(any_bits::expand(parse_macro_input!(item)))
}

#[proc_macro]
pub fn embed(folder: TokenStream) -> TokenStream {
    finish(embed::other_crate(&parse_macro_input!(folder)))
}
