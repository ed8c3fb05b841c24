//! Building an image and putting it into the host program.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs};

use proc_macro2::{Literal, Span, TokenStream};
use quote::quote;
use syn::{Error, LitStr};

use crate::compilation::Compilation;
use crate::package;
use crate::tools::{Tools, failed};

struct Image {
    /// A hash of the bytes, by which a kernel finds its image at run time.
    id: u64,
    bytes: Vec<u8>,
    /// The files whose change makes it stale, beside those that the compiler reads anyway.
    inputs: Vec<PathBuf>,
}

impl Image {
    fn read(path: &Path, tools: &Tools) -> Result<Self, String> {
        let bytes = fs::read(path).map_err(failed("read", path))?;
        let mut hasher = DefaultHasher::new();
        bytes.hash(&mut hasher);
        Ok(Self {
            id: hasher.finish(),
            bytes,
            inputs: tools.fingerprint().into(),
        })
    }

    /// Registers the image. Reading a file or a variable makes cargo watch it.
    fn items(&self) -> TokenStream {
        let (id, bytes) = (self.id, Literal::byte_string(&self.bytes));
        let inputs = self.inputs.iter().filter_map(|path| path.to_str());
        quote! {
            const _: () = {
                extern "C" fn register() {
                    static IMAGE: ::gpustd::__private::Embedded = ::gpustd::__private::Embedded { id: #id, bytes: #bytes };
                    IMAGE.register();
                }
                #[used]
                #[unsafe(link_section = ".init_array")]
                static BEFORE_MAIN: extern "C" fn() = register;
            };
            const _: ::core::option::Option<&str> = ::core::option_env!("GPUSTD_HOME");
            #(const _: usize = ::core::include_bytes!(#inputs).len();)*
        }
    }
}

fn manifest_folder() -> Result<PathBuf, String> {
    env::var_os("CARGO_MANIFEST_DIR")
        .map(PathBuf::from)
        .ok_or_else(|| "kernels must be built by cargo".to_owned())
}

/// One kernel's share of the image of the crate that is being compiled.
pub struct Own {
    pub id: u64,
    /// For the first kernel, the image or the reason that there is none.
    pub items: TokenStream,
    pub ptx: &'static str,
}

pub fn own_image(kernel: &str, span: Span) -> Own {
    // The compiler runs once for each crate.
    static BUILT: OnceLock<Option<(Image, Vec<String>)>> = OnceLock::new();
    let mut items = TokenStream::new();
    let built = BUILT.get_or_init(|| match build_own(&Compilation::current()?) {
        Ok(built) => {
            items = built.0.items();
            Some(built)
        }
        Err(reason) => {
            let message = format!("the kernels did not build for the GPU:\n{reason}");
            items = quote!(::core::compile_error!(#message););
            None
        }
    });
    let entry = format!(".entry {kernel}(");
    let ptx = built
        .iter()
        .flat_map(|(_, parts)| parts)
        .find(|part| part.contains(&entry));
    if built.is_some() && ptx.is_none() {
        let advice = "the device build did not find this kernel; give it an ASCII name, put it in a module rather than in a function, and do not rename the attribute";
        items.extend(Error::new(span, advice).into_compile_error());
    }
    Own {
        id: built.as_ref().map_or(0, |(image, _)| image.id),
        items,
        ptx: ptx.map_or("", String::as_str),
    }
}

fn build_own(compilation: &Compilation) -> Result<(Image, Vec<String>), String> {
    let (tools, work) = (Tools::find()?, compilation.work_folder()?);
    let name = format!("{}-{}", compilation.crate_name(), compilation.suffix());
    let folder = work.join("crates").join(&name);
    let target = package::write(&tools, compilation, &manifest_folder()?, &folder, &name)?;
    let image = tools.build(&folder.join("Cargo.toml"), &["--example", &target], &work)?;
    Ok((
        Image::read(&image, &tools)?,
        tools.entries(&image, &folder.join("ptx"))?,
    ))
}

/// `embed!`
pub fn other_crate(folder: &LitStr) -> syn::Result<TokenStream> {
    let Some(compilation) = Compilation::current() else {
        return Ok(TokenStream::new());
    };
    let build = || -> Result<Image, String> {
        let (tools, manifest) = (
            Tools::find()?,
            manifest_folder()?.join(folder.value()).join("Cargo.toml"),
        );
        let path = tools.build(&manifest, &["--lib"], &compilation.work_folder()?)?;
        let mut image = Image::read(&path, &tools)?;
        let rule = fs::read_to_string(path.with_extension("d")).unwrap_or_default();
        image
            .inputs
            .extend(prerequisites(&rule).filter(|file| file.is_absolute() && file.is_file()));
        image.inputs.push(manifest);
        Ok(image)
    };
    let explain = |reason| {
        Error::new(
            folder.span(),
            format!("the kernel crate did not build for the GPU:\n{reason}"),
        )
    };
    build().map(|image| image.items()).map_err(explain)
}

/// The files after the colon of the make rule that cargo writes.
fn prerequisites(rule: &str) -> impl Iterator<Item = PathBuf> {
    let list = rule
        .split_once(": ")
        .map_or("", |(_, list)| list)
        .replace("\\ ", "\0");
    let files: Vec<PathBuf> = list
        .split_whitespace()
        .map(|file| file.replace('\0', " ").into())
        .collect();
    files.into_iter()
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    #[test]
    fn paths_in_a_rule_may_hold_spaces() {
        let files: Vec<_> =
            super::prerequisites("/t/a\\ b.gpu: /my\\ code/lib.rs /x.rs\n").collect();
        assert_eq!(files, [Path::new("/my code/lib.rs"), Path::new("/x.rs")]);
    }
}
