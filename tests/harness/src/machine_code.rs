//! Copies of a kit's images, with machine code from a chosen ptxas.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, anyhow};
use gpustd_assembler::{Assembler, Error};
use gpustd_image::Arch;
use tempfile::TempDir;

use crate::kit::{Built, Case, Kit};

pub struct Assembled {
    /// By the name of the case.
    images: HashMap<String, Result<PathBuf, Error>>,
    _folder: TempDir,
}

impl Assembled {
    /// Assembles the images of `cases` on every core. The kit stays as it is.
    pub fn new<'a>(
        kit: &Kit,
        cases: impl Iterator<Item = &'a Case>,
        ptxas: &Path,
        arch: Arch,
    ) -> Result<Self> {
        let (start, folder) = (Instant::now(), tempfile::tempdir()?);
        let assembler = Assembler::new(ptxas, &[arch], None)?;
        let copies = Kit::at(folder.path())?;
        let (mut names, mut files) = (Vec::new(), Vec::new());
        for case in cases.filter(|case| matches!(case.built, Built::Image(_))) {
            let copy = copies.image(&case.name);
            fs::create_dir_all(copy.parent().expect("an image is inside the kit"))?;
            names.push(case.name.clone());
            files.push((kit.image(&case.name), copy));
        }
        let results = assembler.add_code_to_files(&files);
        println!(
            "assembled {} of {} images for {arch} with {} in {:.1} s",
            results.iter().flatten().count(),
            results.len(),
            ptxas.display(),
            start.elapsed().as_secs_f64()
        );
        let results = results.into_iter().zip(files);
        let results = results.map(|(result, (_, copy))| result.map(|()| copy));
        Ok(Self {
            images: names.into_iter().zip(results).collect(),
            _folder: folder,
        })
    }

    /// The copy for one of the cases that has an image.
    pub fn image(&self, case_name: &str) -> Result<&Path> {
        let image = self.images[case_name].as_deref();
        image.map_err(|error| anyhow!("did not assemble: {error}"))
    }
}
