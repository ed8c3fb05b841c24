//! The file from which cargo learns what a crate was made of, and so when to build it again.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use crate::Error;
use crate::args::Args;

#[derive(Debug)]
pub struct DepInfo(PathBuf);

impl DepInfo {
    /// None unless this is a compilation by cargo.
    pub fn of(args: &Args) -> Option<Self> {
        let is_cargos: bool =
            env::var_os("CARGO_CRATE_NAME").is_some() && args.value("-o").is_none();
        if !(is_cargos && args.emits("dep-info")) {
            return None;
        }
        let name = format!("{}{}.d", args.value("--crate-name")?, args.file_suffix());
        Some(Self(Path::new(args.value("--out-dir")?).join(name)))
    }

    /// Adds to what rustc has recorded, as if the source had read these.
    pub fn add(&self, files: &[PathBuf], variables: &[&str]) -> Result<(), Error> {
        let extend = || -> io::Result<()> {
            let mut text: String = fs::read_to_string(&self.0)?;
            for file in files {
                // cargo reads only the first rule.
                let file: String = file.to_string_lossy().replace(' ', "\\ ");
                text = text.replacen('\n', &format!(" {file}\n"), 1);
            }
            for name in variables {
                let escape = |value: String| value.replace('\\', "\\\\").replace('\n', "\\n");
                let value = env::var(name).map(|value| format!("={}", escape(value)));
                text += &format!("# env-dep:{name}{}\n", value.unwrap_or_default());
            }
            fs::write(&self.0, text)
        };
        extend().map_err(|source| Error::DepInfo {
            path: self.0.clone(),
            source,
        })
    }
}
