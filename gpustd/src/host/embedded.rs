//! The images in the program, and finding a kernel in them by name.

use std::sync::Mutex;

use gpustd_image::{Image, Manifest, plain_name};

use super::{Error, Result, lock};

/// An image that a macro put into the program.
pub struct Embedded {
    pub id: u64,
    /// The crate that it was built from.
    pub crate_name: &'static str,
    pub bytes: &'static [u8],
}

/// The crate behind a buffer's own methods. A launch by name never means one of its kernels.
pub(super) const ALGORITHMS: &str = "gpustd_algorithms";

static EMBEDDED: Mutex<Vec<&Embedded>> = Mutex::new(Vec::new());

impl Embedded {
    /// Called before `main`.
    ///
    /// # Safety
    ///
    /// The toolchain made the image, and no other has its id.
    pub unsafe fn register(&'static self) {
        lock(&EMBEDDED).push(self);
    }

    /// The [`names`] of its kernels. Decoding takes milliseconds, so they are kept.
    pub(crate) fn names(&self) -> Result<Vec<String>> {
        static KNOWN: Mutex<Vec<(u64, Vec<String>)>> = Mutex::new(Vec::new());
        let mut known = lock(&KNOWN);
        if let Some((_, names)) = known.iter().find(|(id, _)| *id == self.id) {
            return Ok(names.clone());
        }
        let names = names(&decode(self.bytes)?.manifest);
        known.push((self.id, names.clone()));
        Ok(names)
    }
}

pub fn embedded() -> impl Iterator<Item = &'static Embedded> {
    lock(&EMBEDDED).clone().into_iter()
}

pub(crate) fn decode(bytes: &[u8]) -> Result<Image> {
    Image::decode(bytes).map_err(|error| Error::Load(format!("the image {error}")))
}

/// The names in a manifest that a user may launch. A `#[kernel]` has its path for a name. Any other
/// path is that of a kernel which the image launches itself, as `par` does.
pub(crate) fn names(manifest: &Manifest) -> Vec<String> {
    (manifest.kernels.iter())
        .filter(|kernel| kernel.signature.is_some() || !kernel.name.contains("::"))
        .map(|kernel| kernel.name.clone())
        .collect()
}

/// A kernel of an embedded image.
pub(crate) struct Listed {
    pub image: &'static Embedded,
    /// Its name in the image.
    pub name: String,
    /// That name, from the crate on.
    pub path: String,
}

/// The kernels of the embedded images.
pub(crate) fn list() -> Result<Vec<Listed>> {
    let mut all: Vec<Listed> = Vec::new();
    for image in embedded().filter(|image| image.crate_name != ALGORITHMS) {
        if all.iter().any(|known| known.image.id == image.id) {
            continue;
        }
        all.extend(image.names()?.into_iter().map(|name| Listed {
            path: match name.contains("::") {
                true => name.clone(),
                false => format!("{}::{name}", image.crate_name),
            },
            name,
            image,
        }));
    }
    // An image also has the kernels of its crate's dependencies. Their own images come first.
    let is_own = |kernel: &Listed| kernel.path.split("::").next() == Some(kernel.image.crate_name);
    let (mut listed, copies): (Vec<Listed>, Vec<Listed>) = all.into_iter().partition(is_own);
    for copy in copies {
        if !listed.iter().any(|known| known.path == copy.path) {
            listed.push(copy);
        }
    }
    Ok(listed)
}

/// The index of the one path that is `name`, or else that ends in it.
pub(crate) fn choose(name: &str, paths: &[&str]) -> Result<usize> {
    let is_whole = paths.contains(&name);
    let fits = |path: &str| match path.strip_suffix(name) {
        Some(start) if is_whole => start.is_empty(),
        start => start.is_some_and(|start| start.ends_with("::")),
    };
    let found: Vec<usize> = (0..paths.len())
        .filter(|&index| fits(paths[index]))
        .collect();
    match found[..] {
        [index] => Ok(index),
        [] => {
            let mut known: Vec<String> = paths
                .iter()
                .map(|path| plain_name(path).to_owned())
                .collect();
            known.sort();
            known.dedup();
            Err(Error::UnknownKernel {
                name: name.to_owned(),
                known,
            })
        }
        _ => {
            let mut candidates: Vec<&str> = found.iter().map(|&index| paths[index]).collect();
            candidates.sort_unstable();
            let advice = match is_whole {
                true => "they are in crates of one name, so rename one, or launch it by its type",
                false => "launch one by its path",
            };
            Err(Error::Load(format!(
                "{} kernels are called `{name}`: {}; {advice}",
                found.len(),
                candidates.join(", ")
            )))
        }
    }
}
