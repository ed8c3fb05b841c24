//! What cargo wrote down about a dependency that it built for the host.
//!
//! A crate's own command line has neither its dependencies' features nor a mark on the options that
//! came from `RUSTFLAGS`. Cargo's fingerprint of the dependency has both.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::Value;

use crate::compilation::Compilation;
use crate::tools::{list, text};

pub struct Record {
    /// The library's own name, whatever its user calls it.
    pub library: String,
    path: PathBuf,
}

impl Record {
    /// None unless the compiled library `file` is of this package.
    pub fn find(file: &Path, package: &str) -> Option<Self> {
        let stem = file.file_stem()?.to_str()?;
        let (library, hash) = stem.strip_prefix("lib")?.rsplit_once('-')?;
        let unit = file.parent()?.parent()?;
        // Cargo has two layouts: one folder of all fingerprints, or one for each build of a package.
        let folder = match unit.ends_with(Path::new(package).join(hash)) {
            true => unit.join("fingerprint"),
            false => unit.join(".fingerprint").join(format!("{package}-{hash}")),
        };
        folder.is_dir().then(|| Self {
            library: library.to_owned(),
            path: folder.join(format!("lib-{library}.json")),
        })
    }

    /// Cargo may start a library while its dependencies still generate code, and records them after.
    fn read(&self) -> Result<Value, String> {
        let start = Instant::now();
        loop {
            let bytes = fs::read(&self.path).unwrap_or_default();
            match serde_json::from_slice(&bytes) {
                Ok(record) => return Ok(record),
                Err(_) if start.elapsed() > Duration::from_secs(600) => {
                    let path = self.path.display();
                    return Err(format!("cargo did not write {path}; build again"));
                }
                Err(_) => thread::sleep(Duration::from_millis(20)),
            }
        }
    }

    pub fn features(&self) -> Result<Vec<String>, String> {
        serde_json::from_str(text(&self.read()?["features"]))
            .map_err(|error| format!("cannot read features from {}: {error}", self.path.display()))
    }
}

/// The `--cfg` options that every crate of the host's build has.
pub fn global_cfgs(compilation: &Compilation) -> Result<Vec<String>, String> {
    let is_cargos = |cfg: &String| cfg == "test" || cfg.starts_with("feature=");
    if compilation.cfgs().iter().all(is_cargos) {
        return Ok(Vec::new());
    }
    let record = (compilation.externs())
        .find_map(|(_, file)| Record::find(file, "gpustd"))
        .ok_or(
            "cannot find cargo's record of gpustd; build with the cargo of gpustd's toolchain",
        )?;
    let flags = list(&record.read()?["rustflags"]).to_vec();
    Ok(Compilation::of(flags.iter().map(|flag| text(flag).to_owned()).collect()).cfgs())
}
