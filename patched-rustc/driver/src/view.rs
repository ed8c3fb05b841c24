//! Decides whether a crate is told that it runs on Linux.
//!
//! Most crates know nothing of GPUs, and their code for Linux is the code that works here. A crate that does single
//! the GPU out may have other code for Linux, which is meant for the host. So it sees only the GPU, unless it asks.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;
use toml::{Table, Value};
use walkdir::{DirEntry, WalkDir};

use crate::Error;
use crate::args::Args;
use crate::package::Package;

/// What Linux adds to the target's own conditions.
pub const LINUX: [(&str, &str); 3] = [
    ("target_family", "unix"),
    ("target_os", "linux"),
    ("target_env", "gnu"),
];

/// These crates describe Linux's interface, which the C library has as it is on x86-64.
const BINDINGS: [&str; 3] = ["libc", "linux-raw-sys", "rustix"];

/// The name under which cargo asks what a target is. It must hear of Linux to find the dependencies for it.
pub const CARGOS_PROBE: &str = "___";

const NAMES_CUDA: &str = r#"target_os\s*=\s*\\?"cuda"#;
/// Published crates list architectures for many reasons, but a user's own does so to find the GPU.
const NAMES_GPU: &str = r#"(?s)target_(os|arch|vendor)\s*=\s*\\?"(cuda|nvptx64|nvidia)|(CARGO_CFG_TARGET_|"TARGET").*("cuda"|nvptx)"#;

/// Whether the package in `folder` does.
pub fn sees_linux(name: &str, folder: &Path) -> Result<bool, Error> {
    let package = Package {
        name: name.to_owned(),
        version: String::new(),
        folder: folder.to_owned(),
        is_primary: false,
    };
    View::of(&package).map(|view| view.is_linux)
}

#[derive(Debug)]
pub struct View {
    pub is_linux: bool,
    /// The files that decided it, beside the crate's own.
    pub evidence: Vec<PathBuf>,
}

impl View {
    /// Takes `--linux` out of `args`. Without it, the package decides, or else the source.
    pub fn take(package: Option<&Package>, args: &mut Args) -> Result<Self, Error> {
        let plain = |is_linux: bool| {
            Ok(Self {
                is_linux,
                evidence: Vec::new(),
            })
        };
        match (args.take_all("--linux")?.last(), package) {
            (Some(word), _) if word == "true" || word == "false" => plain(word == "true"),
            (Some(_), _) => Err(Error::NotBoolean("--linux".to_owned())),
            _ if args.value("--crate-name") == Some(CARGOS_PROBE) => plain(true),
            (None, Some(package)) if package.builds(args) => Self::of(package),
            _ => plain(
                find(
                    &args.source().map(modules_of).unwrap_or_default(),
                    NAMES_GPU,
                )
                .is_none(),
            ),
        }
    }

    pub fn of(package: &Package) -> Result<Self, Error> {
        let path: PathBuf = package.folder.join("Cargo.toml");
        let unreadable = |reason: String| Error::Manifest {
            path: path.clone(),
            reason,
        };
        let text: String =
            fs::read_to_string(&path).map_err(|error| unreadable(error.to_string()))?;
        let manifest: Value = text
            .parse::<Table>()
            .map_err(|error| unreadable(error.to_string()))?
            .into();
        let asked = ["package", "metadata", "gpustd", "linux"]
            .iter()
            .try_fold(&manifest, |table, key| table.get(key));
        let mut evidence: Vec<PathBuf> = vec![path.clone()];
        let is_linux: bool = match asked {
            Some(asked) => asked
                .as_bool()
                .ok_or_else(|| Error::NotBoolean(format!("`linux` in {}", path.display())))?,
            None => {
                let pattern: &str = if package.is_published() {
                    NAMES_CUDA
                } else {
                    NAMES_GPU
                };
                evidence.extend(find(&places_of(&package.folder, &manifest), pattern));
                evidence.len() == 1
            }
        };
        Ok(Self { is_linux, evidence })
    }

    pub fn flags(&self, package: Option<&Package>, args: &Args) -> Vec<OsString> {
        let mut flags: Vec<String> = vec!["--cfg=gpustd".to_owned()];
        // The first of these turns the check on.
        if args.value("--check-cfg").is_some() {
            flags.push("--check-cfg=cfg(gpustd)".to_owned());
        }
        if self.is_linux {
            let is_binding: bool =
                package.is_some_and(|package| BINDINGS.contains(&package.name.as_str()));
            let conditions = LINUX
                .into_iter()
                .chain(is_binding.then_some(("target_arch", "x86_64")));
            flags.extend(conditions.map(|(name, value)| format!("--cfg={name}={value:?}")));
            flags.extend(["--cfg=unix", "-Aexplicit_builtin_cfgs_in_flags"].map(str::to_owned));
        }
        flags.into_iter().map(OsString::from).collect()
    }
}

/// The files and folders that hold a package's code. Its other folders may hold any amount of data.
fn places_of(folder: &Path, manifest: &Value) -> Vec<PathBuf> {
    let lists = ["bin", "example", "test", "bench"]
        .map(|kind| manifest.get(kind).and_then(Value::as_array));
    let targets = lists
        .into_iter()
        .flatten()
        .flatten()
        .chain(manifest.get("lib"));
    let named = targets.filter_map(|target| target.get("path")?.as_str());
    let script: Option<&str> = manifest
        .get("package")
        .and_then(|package| package.get("build")?.as_str());
    let roots = named
        .chain(script)
        .chain(["build.rs"])
        .flat_map(|root| modules_of(&folder.join(root)));
    let usual = ["Cargo.toml", "src", "examples", "tests", "benches"].map(|name| folder.join(name));
    let outside: Vec<PathBuf> = roots
        .filter(|path| !usual.iter().any(|place| path.starts_with(place)))
        .collect();
    usual.into_iter().chain(outside).collect()
}

/// A crate's root, and the files and folders that it names.
fn modules_of(root: &Path) -> Vec<PathBuf> {
    let text: String = fs::read_to_string(root).unwrap_or_default();
    let pattern = Regex::new(r#"\bmod\s+(\w+)\s*;|"([^"\n]+)\.rs""#).expect("the pattern is valid");
    let names = pattern
        .captures_iter(&text)
        .map(|found| found.extract::<1>().1[0]);
    let named = names.flat_map(|name| {
        [name.to_owned(), format!("{name}.rs")].map(|name| root.with_file_name(name))
    });
    [root.to_owned()].into_iter().chain(named).collect()
}

/// The first source file or manifest in these places that has the pattern, outside any other package.
fn find(places: &[PathBuf], pattern: &str) -> Option<PathBuf> {
    let pattern = Regex::new(pattern).expect("the pattern is valid");
    let is_own = |entry: &DirEntry| !entry.path().join("Cargo.toml").exists();
    let is_code = |path: &PathBuf| {
        path.extension()
            .is_some_and(|end| end == "rs" || end == "toml")
    };
    // The pattern is slow on a large file, and few have any of these words.
    let matches = |text: String| {
        ["cuda", "nvptx", "nvidia"]
            .iter()
            .any(|word| text.contains(word))
            && pattern.is_match(&text)
    };
    (places.iter())
        .flat_map(|place| {
            WalkDir::new(place)
                .follow_links(true)
                .into_iter()
                .filter_entry(is_own)
        })
        .filter_map(|entry| Some(entry.ok()?.into_path()).filter(is_code))
        .find(|path| fs::read_to_string(path).is_ok_and(matches))
}

#[cfg(test)]
mod tests {
    use super::*;

    const CUDA: &str = "#[cfg(target_os =\n\"cuda\")] fn f() {}";
    const ARCH: &str = "#[cfg(target_arch = \"nvptx64\")] fn f() {}";

    fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
        let dir = tempfile::tempdir().unwrap();
        for (name, text) in [("Cargo.toml", "")].iter().chain(files) {
            let path = dir.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        dir
    }

    fn sees_linux(files: &[(&str, &str)]) -> Result<bool, Error> {
        super::sees_linux("p", folder(files).path())
    }

    #[test]
    fn a_package_that_singles_the_gpu_out_sees_linux_only_if_it_asks() {
        let asks = |word: &str| format!("\u{feff}[package.metadata.gpustd]\r\nlinux = {word}\r\n");
        assert!(sees_linux(&[("src/lib.rs", "// cuda"), ("data/a.rs", CUDA)]).unwrap());
        assert!(sees_linux(&[("tests/own/Cargo.toml", ""), ("tests/own/a.rs", CUDA)]).unwrap());
        assert!(sees_linux(&[("Cargo.toml.orig", ""), ("src/a.rs", ARCH)]).unwrap());
        assert!(sees_linux(&[("Cargo.toml", &asks("true")), ("src/a.rs", CUDA)]).unwrap());
        for files in [
            &[("src/deep/er.rs", CUDA)][..],
            &[("tests/a.rs", ARCH)],
            &[("Cargo.toml.orig", ""), ("src/a.rs", CUDA)],
            &[(
                "build.rs",
                r#"var("CARGO_CFG_TARGET_OS").unwrap() == "cuda""#,
            )],
            &[(
                "Cargo.toml",
                r#"[target."cfg(not(target_os = \"cuda\"))".dependencies]"#,
            )],
            &[
                ("Cargo.toml", "lib.path = 'code/a.rs'"),
                ("code/a.rs", "mod b;"),
                ("code/b/c.rs", CUDA),
            ],
            &[("Cargo.toml", &asks("false"))],
        ] {
            assert!(!sees_linux(files).unwrap(), "{files:?}");
        }
        let error = sees_linux(&[("Cargo.toml", &asks("'yes'"))])
            .unwrap_err()
            .to_string();
        assert!(error.contains("Cargo.toml must be true or false"));
    }

    #[test]
    fn a_file_is_judged_with_its_modules_and_not_its_neighbours() {
        let dir = folder(&[("a.rs", "mod gpu;"), ("gpu.rs", CUDA), ("b.rs", "")]);
        let sees_linux = |name: &str, flags: &[&str]| {
            let mut args = Args(
                flags
                    .iter()
                    .map(Into::into)
                    .chain([dir.path().join(name).into()])
                    .collect(),
            );
            View::take(None, &mut args).map(|view| view.is_linux).ok()
        };
        assert_eq!(
            (sees_linux("a.rs", &[]), sees_linux("b.rs", &[])),
            (Some(false), Some(true))
        );
        assert_eq!(sees_linux("a.rs", &["--linux=true"]), Some(true));
        assert_eq!(sees_linux("a.rs", &["--linux", "yes"]), None);
    }
}
