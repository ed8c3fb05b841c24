//! Builds a crate's tests both ways, and runs the native ones.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use gpustd_driver::Home;
use serde_json::Value;

use super::bundles::Bundles;
use super::list::Entry;
use super::package;
use super::suite::{File, Folder, Suite};
use super::verdicts::{self, Outcome};
use crate::tail;

const NATIVE_TIMEOUT: Duration = Duration::from_secs(300);

/// The test programs that were built, by name.
type Programs = BTreeMap<String, PathBuf>;

#[derive(Clone, Copy)]
enum Side {
    Native,
    Gpu,
}

impl Side {
    fn log(self) -> &'static str {
        match self {
            Self::Native => "native.log",
            Self::Gpu => "build.log",
        }
    }
}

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
            .is_ok_and(|earlier| !earlier.entry.fetches_as(entry))
        {
            fs::remove_dir_all(&folder.0)?;
        }
        fs::create_dir_all(&folder.0)?;
        let cargo: PathBuf = self.home.toolchain_program("cargo");
        package::fetch(&cargo, name, entry, &folder.package())?;
        let mut bundles = Bundles::plan(&cargo, &folder.package())?;
        let (natives, native_errors, images) = loop {
            bundles.write()?;
            let (natives, native_errors) = self.build(&folder, entry, Side::Native)?;
            if bundles.split_unless(|name| natives.contains_key(name), &native_errors) {
                continue;
            }
            let (images, errors) = self.build(&folder, entry, Side::Gpu)?;
            if !bundles.split_unless(|name| images.contains_key(name), &errors) {
                break (natives, native_errors, images);
            }
        };
        ensure!(
            !natives.is_empty(),
            "no test builds natively: {}",
            tail(native_errors.as_bytes(), 2000)
        );
        if !native_errors.is_empty() {
            println!("{name}: not all of it builds natively; native.log says why");
        }

        let mut files: BTreeMap<String, File> = BTreeMap::new();
        for (program, native) in natives {
            // It may never have had one.
            let _ = fs::remove_file(folder.image(&program));
            let all: Vec<String> = verdicts::list(&mut Command::new(&native), &folder.package())?;
            for (name, prefix) in bundles.files_of(&program) {
                let own = all.iter().filter_map(|test| test.strip_prefix(&prefix));
                let mut file = File {
                    tests: own.map(str::to_owned).collect(),
                    program: program.clone(),
                    prefix,
                };
                let outcomes: Vec<Outcome> = verdicts::of(
                    &mut Command::new(&native),
                    &file.full_names(),
                    &folder.package(),
                    NATIVE_TIMEOUT,
                )?;
                ensure!(
                    !outcomes.contains(&Outcome::TimedOut),
                    "`{name}` did not end natively in {NATIVE_TIMEOUT:?}; mark the crate `exhaustive` in the list"
                );
                let mut outcomes = outcomes.into_iter();
                file.tests
                    .retain(|_| outcomes.next() == Some(Outcome::Passed));
                files.extend((!file.tests.is_empty()).then_some((name, file)));
            }
            let is_used: bool = files.values().any(|file| file.program == program);
            if let Some(image) = images.get(&program).filter(|_| is_used) {
                fs::copy(image, folder.image(&program))?;
            }
        }
        let suite = Suite {
            name: name.to_owned(),
            entry: entry.clone(),
            files,
        };
        folder.save(&suite)?;
        Ok(suite)
    }

    /// What was built, and the errors of the rest, which go to the side's log too.
    fn build(&self, folder: &Folder, entry: &Entry, side: Side) -> Result<(Programs, String)> {
        let mut flags: Vec<&str> = vec!["--cap-lints=allow"];
        let cargo: PathBuf = match side {
            Side::Native => self.home.toolchain_program("cargo"),
            Side::Gpu => self.home.program("cargo-gpustd"),
        };
        match side {
            Side::Native if entry.exhaustive => {}
            // The same conditions hold as on the GPU, and the build takes half the time.
            Side::Native => flags.extend(["-Copt-level=0", "-Cdebug-assertions=off"]),
            Side::Gpu if self.with_cpu => {}
            Side::Gpu => flags.push("-Clink-arg=--no-cpu"),
        }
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
            .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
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
        fs::write(folder.0.join(side.log()), &done.stderr)?;
        let programs = messages.map_while(Result::ok).filter_map(program).collect();
        Ok((programs, String::from_utf8_lossy(&done.stderr).into_owned()))
    }
}
