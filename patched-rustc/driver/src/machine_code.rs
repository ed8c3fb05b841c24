//! Asks the linker for machine code, and has cargo link again when that request changes.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use crate::args::{Args, codegen_option, joined};
use crate::{ARCH_VARIABLE, Error, Home, PTXAS_VARIABLE};

#[derive(Debug)]
pub struct MachineCode {
    /// The kinds of GPU, which the linker checks. There may be none.
    archs: Vec<String>,
    ptxas: PathBuf,
    /// The file from which cargo learns what an image was made of.
    dep_info: Option<PathBuf>,
}

impl MachineCode {
    /// Takes `--arch` out of `args`. Without it, the environment decides.
    pub fn take(home: &Home, args: &mut Args) -> Result<Self, Error> {
        let mut lists = args.take_all("--arch")?;
        if lists.is_empty() {
            lists.extend(env::var_os(ARCH_VARIABLE).filter(|list| !list.is_empty()));
        }
        let lists = lists.join(",".as_ref());
        let archs = lists.to_string_lossy();
        let archs = archs
            .split_terminator(',')
            .map(|arch| arch.trim().to_owned());
        Ok(Self {
            archs: archs.collect(),
            ptxas: home.ptxas(),
            dep_info: dep_info_of_image(args),
        })
    }

    pub fn link_args(&self) -> Vec<OsString> {
        let archs = self
            .archs
            .iter()
            .map(|arch| joined("-Clink-arg=--arch=", arch));
        let ptxas = joined("-Clink-arg=--ptxas=", &self.ptxas);
        archs
            .chain((!self.archs.is_empty()).then_some(ptxas))
            .collect()
    }

    /// Adds the variables and ptxas to what rustc has recorded, as if the source had read them.
    pub fn record(&self) -> Result<(), Error> {
        let Some(path) = &self.dep_info else {
            return Ok(());
        };
        let extend = || -> io::Result<()> {
            let mut text = fs::read_to_string(path)?;
            let mut variables = vec![ARCH_VARIABLE];
            if !self.archs.is_empty() {
                variables.push(PTXAS_VARIABLE);
                // cargo reads only the first rule.
                let ptxas = self.ptxas.to_string_lossy().replace(' ', "\\ ");
                text = text.replacen('\n', &format!(" {ptxas}\n"), 1);
            }
            for name in variables {
                let escape = |value: String| value.replace('\\', "\\\\").replace('\n', "\\n");
                let value = env::var(name).map(|value| format!("={}", escape(value)));
                text += &format!("# env-dep:{name}{}\n", value.unwrap_or_default());
            }
            fs::write(path, text)
        };
        extend().map_err(|source| Error::DepInfo {
            path: path.clone(),
            source,
        })
    }
}

/// Where rustc writes its dependencies, if this is cargo's way of linking an image.
fn dep_info_of_image(args: &Args) -> Option<PathBuf> {
    let emits = |kind| {
        args.value("--emit")
            .is_some_and(|list| list.split(',').any(|one| one == kind))
    };
    let is_image = args.0.iter().any(|word| word == "--test")
        || args
            .0
            .windows(2)
            .any(|pair| pair[0] == "--crate-type" && (pair[1] == "bin" || pair[1] == "cdylib"));
    let is_cargos = env::var_os("CARGO_CRATE_NAME").is_some() && args.value("-o").is_none();
    if !(is_cargos && is_image && emits("link") && emits("dep-info")) {
        return None;
    }
    let mut options = args.0.iter().filter_map(|word| codegen_option(word));
    let suffix = options.find(|(name, _)| name == "extra-filename");
    let name = format!(
        "{}{}.d",
        args.value("--crate-name")?,
        suffix.map_or("", |(_, suffix)| suffix)
    );
    Some(Path::new(args.value("--out-dir")?).join(name))
}
