//! Builds a crate's tests both ways, and runs the native ones.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use gpustd_driver::Home;
use serde_json::Value;

use super::list::Entry;
use super::suite::{Folder, Suite};
use super::{package, verdicts};
use crate::tail;

const NATIVE_TIMEOUT: Duration = Duration::from_secs(300);

pub struct Packer<'a> {
    pub home: &'a Home,
    pub kit: &'a Path,
    pub target_dir: &'a Path,
    pub with_cpu: bool,
}

impl Packer<'_> {
    /// A program that builds natively but not for the GPU is packed without an image. `build.log` says why.
    pub fn pack(&self, name: &str, entry: &Entry) -> Result<Suite> {
        let folder = Folder(self.kit.join(name));
        if folder
            .load()
            .is_ok_and(|earlier| earlier.entry.version != entry.version)
        {
            fs::remove_dir_all(&folder.0)?;
        }
        fs::create_dir_all(&folder.0)?;
        let cargo: PathBuf = self.home.toolchain_program("cargo");
        package::fetch(&cargo, name, &entry.version, &folder.package())?;
        let (natives, native_errors) = self.build(&cargo, &folder, entry, "")?;
        ensure!(
            !natives.is_empty(),
            "no test builds natively: {}",
            tail(native_errors.as_bytes(), 2000)
        );
        if !native_errors.is_empty() {
            println!("{name}: not all of it builds natively; native.log says why");
        }
        fs::write(folder.0.join("native.log"), native_errors)?;
        let flags: &str = if self.with_cpu {
            ""
        } else {
            "\x1f-Clink-arg=--no-cpu"
        };
        let (images, said) =
            self.build(&self.home.program("cargo-gpustd"), &folder, entry, flags)?;
        fs::write(folder.0.join("build.log"), said)?;

        let mut programs: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for (program, native) in natives {
            let verdicts =
                verdicts::of(&mut Command::new(native), &folder.package(), NATIVE_TIMEOUT)?;
            let passed: Vec<String> = verdicts
                .into_iter()
                .filter_map(|(test, passed)| passed.then_some(test))
                .collect();
            // It may never have had one.
            let _ = fs::remove_file(folder.image(&program));
            if !passed.is_empty() {
                images
                    .get(&program)
                    .map(|image| fs::copy(image, folder.image(&program)))
                    .transpose()?;
                programs.insert(program, passed);
            }
        }
        let suite = Suite {
            name: name.to_owned(),
            entry: entry.clone(),
            programs,
        };
        folder.save(&suite)?;
        Ok(suite)
    }

    /// The test programs that were built, by name, and the errors of the others.
    fn build(
        &self,
        cargo: &Path,
        folder: &Folder,
        entry: &Entry,
        flags: &str,
    ) -> Result<(BTreeMap<String, PathBuf>, String)> {
        let done = Command::new(cargo)
            .args([
                "build",
                "--quiet",
                "--release",
                "--tests",
                "--keep-going",
                "--message-format=json-render-diagnostics",
            ])
            .args(["--features", &entry.features.join(",")])
            .current_dir(folder.package())
            .env("CARGO_TARGET_DIR", self.target_dir)
            .env("RUSTC", self.home.toolchain_program("rustc"))
            .env(
                "CARGO_ENCODED_RUSTFLAGS",
                format!("--cap-lints=allow{flags}"),
            )
            .output()?;
        let program = |message: Value| {
            let path: &str = message["executable"]
                .as_str()
                .filter(|_| message["profile"]["test"] == true)?;
            let name: &str = match message["target"]["kind"][0].as_str()? {
                "test" | "bin" => message["target"]["name"].as_str()?,
                _ => "unit",
            };
            Some((name.to_owned(), PathBuf::from(path)))
        };
        let messages = serde_json::Deserializer::from_slice(&done.stdout).into_iter::<Value>();
        let programs = messages.map_while(Result::ok).filter_map(program).collect();
        Ok((programs, String::from_utf8_lossy(&done.stderr).into_owned()))
    }
}
