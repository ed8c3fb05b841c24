//! Runs the host's compiler on another text of the crate, as far as MIR.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use super::mir::{EXTERN_PREFIX, Mir};
use crate::compilation::Compilation;
use crate::mirror::{Mirror, place};
use crate::slice::{Crate, Files};
use crate::tools::{failed, output};

/// The options for the code generator that set conditions.
const CONDITIONS: [&str; 3] = ["panic=", "target-cpu=", "target-feature="];

pub struct Probe<'a> {
    pub compilation: &'a Compilation,
    pub main: &'a Crate,
    pub library: Option<&'a Crate>,
    pub folder: &'a Path,
}

impl Probe<'_> {
    /// The MIR of the crate and of `library`, or else the compiler's errors.
    pub fn translate(
        &self,
        mut files: Files,
        library: Option<&Crate>,
    ) -> Result<Result<Mir, String>, String> {
        let (tree, metadata) = (
            self.folder.join("tree"),
            self.folder.join("liblibrary.rmeta"),
        );
        let mut externs: Vec<(&str, &Path)> = self.compilation.externs().collect();
        externs.retain(|(name, _)| library.is_none_or(|library| library.name != *name));
        // MIR names an item by its shortest path through the crates that are loaded, so load them all.
        let loads: String = (externs.iter())
            .map(|(name, _)| format!("extern crate r#{name} as {EXTERN_PREFIX}{name};\n"))
            .collect();
        for (path, text) in &mut files {
            if *path == self.main.root || library.is_some_and(|library| *path == library.root) {
                *text += &loads;
            }
        }
        let _mirror = Mirror::write(&tree, &files)?;

        let (mut mir, text) = (Mir::default(), self.folder.join("mir"));
        for (krate, is_library) in library
            .map(|it| (it, true))
            .into_iter()
            .chain([(self.main, false)])
        {
            let mut rustc = self.rustc(krate, &externs, &tree)?;
            rustc.arg(format!("--emit=mir={}", text.display()));
            if is_library {
                rustc.arg(format!("--emit=metadata={}", metadata.display()));
                rustc.arg("-Cmetadata=gpustd-library");
                externs.push((&krate.name, &metadata));
            }
            if let Err(errors) = output(&mut rustc) {
                return Ok(Err(errors));
            }
            mir.add(&fs::read_to_string(&text).map_err(failed("read", &text))?);
        }
        Ok(Ok(mir))
    }

    fn rustc(
        &self,
        krate: &Crate,
        externs: &[(&str, &Path)],
        tree: &Path,
    ) -> Result<Command, String> {
        let compilation = self.compilation;
        let mut rustc = Command::new(env::current_exe().map_err(failed("find", "rustc".as_ref()))?);
        rustc
            .env("RUSTC_BOOTSTRAP", "1")
            .env("CARGO_CRATE_NAME", &krate.name)
            .env_remove("CARGO_MAKEFLAGS")
            .arg(place(tree, &krate.root))
            .args(["--crate-name", &krate.name, "--edition", &krate.edition])
            .args(["--crate-type=lib", "--cap-lints=allow", "-Cmetadata=gpustd"])
            .args([
                "-Zno-codegen",
                "-Ztrim-diagnostic-paths=no",
                "-Zmir-opt-level=0",
            ])
            .arg(format!(
                "-Cdebug-assertions={}",
                compilation.debug_assertions()
            ))
            .arg(format!("--remap-path-prefix={}=/", tree.display()))
            .arg("--out-dir")
            .arg(self.folder);
        for option in ["--target", "--sysroot", "-L", "-Z"] {
            rustc.args(compilation.values(option).flat_map(|value| [option, value]));
        }
        let is_condition = |value: &&str| CONDITIONS.iter().any(|name| value.starts_with(name));
        let conditions = compilation.values("-C").filter(is_condition);
        rustc.args(conditions.flat_map(|value| ["-C", value]));
        rustc.args(krate.cfgs.iter().flat_map(|cfg| ["--cfg", cfg]));
        for (name, file) in externs {
            rustc.arg(format!("--extern={name}={}", file.display()));
        }
        Ok(rustc)
    }
}
