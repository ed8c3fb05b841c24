//! Adds machine code to an image, so that the driver has nothing to assemble when it first runs.
//!
//! NVIDIA's ptxas assembles each part of the PTX with the register limits that the launcher would
//! give the driver. The nvlink of the same release links them, since an older driver can load what a
//! newer release has linked, but may not be able to link it.
//!
//! The library depends on the image and cache crates. `gpustd-assemble` also uses the driver, for the
//! layout of an installation. Neither needs LLVM or a GPU.

mod error;
mod tools;

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::Path;
use std::{env, fs};

pub use error::Error;
use gpustd_cache::Cache;
use gpustd_image::{Arch, Image, MachineCode, Selection, Target};
use rayon::prelude::*;
use tempfile::TempDir;
use tools::Tools;

/// A release of ptxas, and the kinds of GPU to use it for.
pub struct Assembler {
    tools: Tools,
    archs: Vec<Arch>,
    cache: Cache,
    /// Holds the cache, if the caller has no folder for it.
    _scratch: Option<TempDir>,
}

impl Assembler {
    /// nvlink must lie beside `ptxas`. Assembled parts are kept in the folder `cache` or, without
    /// one, for as long as this lives.
    pub fn new(ptxas: &Path, archs: &[Arch], cache: Option<&Path>) -> Result<Self, Error> {
        let tools = Tools::find(ptxas)?;
        let mut archs = archs.to_vec();
        archs.sort();
        archs.dedup();
        archs.iter().try_for_each(|&arch| tools.require(arch))?;
        let scratch = cache.is_none().then(scratch_folder).transpose()?;
        let folder = cache.or(scratch.as_ref().map(TempDir::path));
        Ok(Self {
            cache: Cache::open(folder.expect("there is one or the other"), &tools.version),
            tools,
            archs,
            _scratch: scratch,
        })
    }

    /// Replaces the image's machine code, using every core.
    pub fn add_code(&self, image: &mut Image) -> Result<(), Error> {
        image.machine_code = self
            .archs
            .par_iter()
            .map(|&arch| self.machine_code(image, arch))
            .collect::<Result<_, _>>()?;
        Ok(())
    }

    /// Writes each pair's first file, with machine code, to its second, which may be the same file.
    /// A part that several images hold is assembled once. The results are in the order of the pairs.
    pub fn add_code_to_files<P: AsRef<Path> + Sync>(
        &self,
        files: &[(P, P)],
    ) -> Vec<Result<(), Error>> {
        // Enough to keep every core busy, and few enough to fit in memory.
        const BATCH: usize = 64;
        let mut results = Vec::new();
        for batch in files.chunks(BATCH) {
            let images: Vec<_> = batch
                .par_iter()
                .map(|(from, _)| read(from.as_ref()))
                .collect();
            self.fill_cache(images.iter().flatten());
            results.par_extend(images.into_par_iter().zip(batch).map(|(image, (_, to))| {
                let mut image = image?;
                self.add_code(&mut image)?;
                write(&image, to.as_ref())
            }));
        }
        self.cache.trim();
        results
    }

    /// A part that fails here fails again for each image that holds it, and is reported then.
    fn fill_cache<'a>(&self, images: impl Iterator<Item = &'a Image> + Clone) {
        for &arch in &self.archs {
            let mut parts: HashSet<Job<'_>> = HashSet::new();
            for image in images.clone() {
                let limits = image.manifest.parts.iter().map(|part| part.max_registers);
                parts.extend(
                    image
                        .select(arch)
                        .iter()
                        .flat_map(|code| jobs(code, limits.clone(), arch)),
                );
            }
            self.assemble(&Vec::from_iter(parts));
        }
    }

    fn machine_code(&self, image: &Image, arch: Arch) -> Result<MachineCode, Error> {
        if let Some(name) = image.imports.first() {
            return Err(Error::Import(name.clone()));
        }
        let floor: Target = image.manifest.floor;
        let code: Selection<'_> = image
            .select(arch)
            .ok_or(Error::BelowFloor { arch, floor })?;
        let link = |limits: &[Option<u32>]| {
            let parts: Vec<Job<'_>> = jobs(&code, limits.iter().copied(), arch);
            let objects: Result<Vec<_>, _> = self.assemble(&parts).into_iter().collect();
            self.tools.link(&objects?, target(&code, arch))
        };
        let linked = image
            .manifest
            .fit_registers(link, |linked, kernel| linked.usage(&kernel.symbol))?;
        Ok(MachineCode {
            arch,
            assembler: self.tools.release,
            cubin: linked.cubin,
        })
    }

    /// The object of each.
    fn assemble(&self, parts: &[Job<'_>]) -> Vec<Result<Vec<u8>, Error>> {
        // The longest first, so that no core is left with one at the end.
        let mut order: Vec<usize> = (0..parts.len()).collect();
        order.sort_by_key(|&index| Reverse(parts[index].0.len()));
        let object = |index: usize| {
            let (text, limit, target) = parts[index];
            let kind = format!("{target}.{}.cubin", limit.unwrap_or(0));
            let make = || self.tools.assemble(text, limit, target);
            (index, self.cache.get_or_make(text.as_bytes(), &kind, make))
        };
        let mut objects: Vec<_> = order.into_iter().par_bridge().map(object).collect();
        objects.sort_by_key(|&(index, _)| index);
        objects.into_iter().map(|(_, object)| object).collect()
    }
}

/// A text, the most registers that it may have, and what to assemble it for.
type Job<'a> = (&'a str, Option<u32>, Target);

/// If one part needs its GPU exactly, all are assembled so.
fn target(code: &Selection<'_>, arch: Arch) -> Target {
    code.target.max(arch.into())
}

fn jobs<'a>(
    code: &Selection<'a>,
    limits: impl Iterator<Item = Option<u32>>,
    arch: Arch,
) -> Vec<Job<'a>> {
    let job = |(&text, limit): (&&'a str, Option<u32>)| (text, limit, target(code, arch));
    code.ptx.iter().zip(limits).map(job).collect()
}

fn scratch_folder() -> Result<TempDir, Error> {
    tempfile::tempdir().map_err(Error::io("make a folder in", &env::temp_dir()))
}

fn read(path: &Path) -> Result<Image, Error> {
    let file = fs::read(path).map_err(Error::io("read", path))?;
    Image::decode(&file).map_err(Error::image(path))
}

fn write(image: &Image, path: &Path) -> Result<(), Error> {
    let file = image.encode().map_err(Error::image(path))?;
    gpustd_cache::write_atomically(path, &file).map_err(Error::io("write", path))
}
