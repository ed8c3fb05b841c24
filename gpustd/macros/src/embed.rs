//! Building an image and putting it into the host program.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use proc_macro2::{Literal, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Error, Ident, LitStr};

use crate::compilation::Compilation;
use crate::inputs::Inputs;
use crate::package::{Package, TREE};
use crate::proof::{self, Failure, Proved};
use crate::tools::{self, Built, Tools, failed, hash};
use crate::{record, slice};

struct Image {
    /// A hash of the bytes, by which a kernel finds its image at run time.
    id: u64,
    bytes: Vec<u8>,
    crate_name: String,
    inputs: Inputs,
}

impl Image {
    fn read(built: &Built, tools: &Tools) -> Result<Self, String> {
        let bytes = fs::read(&built.image).map_err(failed("read", &built.image))?;
        Ok(Self {
            id: hash(&bytes),
            bytes,
            crate_name: built.crate_name.clone(),
            inputs: Inputs::of(built, tools)?,
        })
    }

    /// Registers the image.
    fn items(&self) -> TokenStream {
        let Self { id, crate_name, .. } = self;
        let (bytes, inputs) = (Literal::byte_string(&self.bytes), self.inputs.items());
        quote! {
            const _: () = {
                extern "C" fn register() {
                    static IMAGE: ::gpustd::__private::Embedded =
                        ::gpustd::__private::Embedded { id: #id, crate_name: #crate_name, bytes: #bytes };
                    unsafe { IMAGE.register() };
                }
                #[used]
                #[unsafe(link_section = ".init_array")]
                static BEFORE_MAIN: extern "C" fn() = register;
            };
            #inputs
        }
    }
}

fn manifest_folder() -> Result<PathBuf, String> {
    std::env::var_os("CARGO_MANIFEST_DIR")
        .map(PathBuf::from)
        .ok_or_else(|| "kernels must be built by cargo".to_owned())
}

/// Crates of one name write their images to one place, so each is read before the next is built.
fn lock(work: &Path) -> Result<File, String> {
    let path = work.join("lock");
    let locked = fs::create_dir_all(work).and_then(|()| File::create(&path));
    (locked.and_then(|file| file.lock().map(|()| file))).map_err(failed("lock", &path))
}

/// One kernel's share of the image of the crate that is being compiled.
pub struct Own {
    pub id: u64,
    /// For the first kernel, the image or the reason that there is none.
    pub items: TokenStream,
    /// The symbol and the PTX of each entry that has the kernel's name. Empty without an image.
    pub entries: Vec<(&'static str, &'static str)>,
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
        Err(failure) => {
            items = report(failure, span);
            None
        }
    });
    let parts = built.iter().flat_map(|(_, parts)| parts);
    let entries: Vec<(&str, &str)> = parts
        .flat_map(|part| {
            let symbols = part.split(".entry ").skip(1);
            symbols.filter_map(move |rest| Some((rest.split_once('(')?.0, part.as_str())))
        })
        .filter(|(symbol, _)| symbol.rsplit('$').next() == Some(kernel))
        .collect();
    if built.is_some() && entries.is_empty() {
        let advice = "the device build did not find this kernel; give it an ASCII name, put it in a module rather than in a function, and do not rename the attribute";
        items.extend(Error::new(span, advice).into_compile_error());
    }
    Own {
        id: built.as_ref().map_or(0, |(image, _)| image.id),
        items,
        entries,
    }
}

/// cargo hides an error that ends in "warning emitted", as the compiler's own output can.
fn explain(what: &str, errors: &str) -> String {
    format!("{what}:\n{errors}\n")
}

fn report(failure: Failure, span: Span) -> TokenStream {
    match failure {
        Failure::Other(reason) => {
            let message: String = explain("the kernels did not build for the GPU", &reason);
            quote!(::core::compile_error!(#message);)
        }
        // This error comes when code is generated, so the compiler's own come instead if it has any.
        Failure::Host(errors) => {
            let message: String = explain(
                "the crate did not compile when its kernels were checked",
                &errors,
            );
            let fail = Ident::new("fail", Span::mixed_site());
            quote_spanned! {span=>
                const _: () = {
                    fn #fail<T>() {
                        const { ::core::assert!(::core::mem::size_of::<T>() > 0, "{}", #message) }
                    }
                    #[used]
                    static __FAIL: fn() = #fail::<()>;
                };
            }
        }
    }
}

fn build_own(compilation: &Compilation) -> Result<(Image, Vec<String>), Failure> {
    let (tools, work) = (Tools::find()?, compilation.work_folder()?);
    let name = format!("{}-{}", compilation.crate_name(), compilation.suffix());
    let (folder, manifest) = (
        work.join("crates").join(name),
        manifest_folder()?.join("Cargo.toml"),
    );
    let package = Package::new(&tools, compilation, &manifest, &folder)?;
    let crates = (&package.main, package.library.as_ref());
    let source = slice::read(crates.0, crates.1)?;
    let Proved { cut, restored } =
        proof::find_cut(&source, compilation, crates, &folder.join("proof"))?;

    let _lock = lock(&work)?;
    let built = package.build(&tools, &cut, &work).map_err(|errors| {
        let note =
            |&piece: &usize| format!("\nnote: the kernels' code needs {}", source.describe(piece));
        errors + &restored.iter().map(note).collect::<String>()
    })?;
    let mut image = Image::read(&built, &tools)?;
    image.inputs.unmirror(&folder, &folder.join(TREE));
    let workspace = ["Cargo.toml", "Cargo.lock"].map(|name| package.workspace.join(name));
    image
        .inputs
        .files
        .extend(workspace.into_iter().chain([manifest]));
    Ok((image, tools.entries(&built.image, &folder.join("ptx"))?))
}

/// `embed!`
pub fn other_crate(folder: &LitStr) -> syn::Result<TokenStream> {
    let Some(compilation) = Compilation::current() else {
        return Ok(TokenStream::new());
    };
    let build = || -> Result<Image, String> {
        let (tools, work) = (Tools::find()?, compilation.work_folder()?);
        let manifest = manifest_folder()?.join(folder.value()).join("Cargo.toml");
        let mut cargo = tools.cargo(&manifest, &record::global_cfgs(&compilation)?, &work);
        let _lock = lock(&work)?;
        let mut image = Image::read(&tools::build(cargo.arg("--lib"))?, &tools)?;
        let workspace = PathBuf::from(tools::text(&tools.metadata(&manifest)?["workspace_root"]));
        image.inputs.files.insert(workspace.join("Cargo.toml"));
        Ok(image)
    };
    let failed = |reason: String| {
        Error::new(
            folder.span(),
            explain("the kernel crate did not build for the GPU", &reason),
        )
    };
    build().map(|image| image.items()).map_err(failed)
}

#[cfg(test)]
mod tests {
    #[test]
    fn cargo_does_not_take_a_failure_for_a_count_of_warnings() {
        let errors = "error: could not compile `app` due to 1 previous error; 1 warning emitted";
        let message = super::explain("the kernels did not build", errors);
        assert!(message.contains(errors) && !message.ends_with("emitted"));
    }
}
