//! Builds Rust's libraries for the GPU, and installs them.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clap::Args;
use fs_err as fs;

use super::{patches, rust_src};
use crate::checkout::{Checkout, TARGET};
use crate::command::{Artifact, Run};
use crate::{files, home};

/// Our crates that are built beside std: where each is, and its name in the library.
const RUNTIME: [(&str, &str); 4] = [
    ("gpu-libc/c/src", "gpustd-c"),
    ("gpu-libc/src", "gpustd-libc"),
    ("rayon-engine/src", "gpustd-rayon"),
    ("hostcall-protocol/src", "gpustd-hostcall-protocol"),
];

#[derive(Args)]
#[group(multiple = false)]
pub struct Options {
    /// Every library. This is the default
    #[arg(long)]
    std: bool,
    /// Only core, alloc and gpu-libc
    #[arg(long)]
    quick: bool,
    /// Compile every library without generating code, and install nothing
    #[arg(long)]
    type_check: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Libraries {
    All,
    WithoutStd,
}

impl Options {
    pub fn run(self, checkout: &Checkout) -> Result<()> {
        let _claim = checkout.home.claim()?;
        let upstream: PathBuf = rust_src::fetch(checkout)?;
        if self.type_check {
            compile(checkout, &upstream, "check", Libraries::All).map(drop)
        } else if self.quick {
            install(checkout, &upstream, Libraries::WithoutStd)
        } else {
            install(checkout, &upstream, Libraries::All)
        }
    }
}

pub fn install(checkout: &Checkout, upstream: &Path, libraries: Libraries) -> Result<()> {
    let built: Vec<Artifact> = compile(checkout, upstream, "build", libraries)?;
    let (new, old) = (
        checkout.home.join("build/sysroot"),
        checkout.home.join("build/sysroot.old"),
    );
    let folder: PathBuf = new.join("lib/rustlib").join(TARGET);
    files::remove(&new)?;
    files::remove(&old)?;
    files::copy(&spec(checkout), &folder.join("target.json"))?;
    // cargo's folder also holds the libraries of older builds. For a package that was asked for by name, it lists
    // only the .rmeta under its hashed name.
    let deps: PathBuf = Path::new(TARGET).join("gpustd/deps");
    for file in built.iter().flat_map(|artifact| &artifact.filenames) {
        if file.with_file_name("").ends_with(&deps) && file.extension() == Some("rmeta".as_ref()) {
            files::copy_into(&file.with_extension("rlib"), &folder.join("lib"))?;
        }
    }
    // cargo-gpustd rebuilds projects when this changes.
    let stamp: String = files::digest(&folder, &files::under(&folder)?)?;
    fs::write(new.join("stamp"), stamp + "\n")?;
    let installed: PathBuf = checkout.home.join("sysroot");
    if installed.exists() {
        fs::rename(&installed, &old)?;
    }
    fs::rename(new, installed)?;
    files::remove(&old)
}

fn spec(checkout: &Checkout) -> PathBuf {
    checkout.join(format!("patched-rustc/{TARGET}.json"))
}

/// Upstream's library, then our new files, our patches and the runtime.
fn assemble(checkout: &Checkout, upstream: &Path) -> Result<PathBuf> {
    let stage: PathBuf = checkout.home.join("build/stage");
    let library: PathBuf = stage.join("library");
    files::remove(&stage)?;
    files::copy_tree(upstream, &library)?;
    files::copy_tree(&checkout.join("patched-std/library"), &library)?;
    patches::apply(checkout, &stage)?;
    // These files work as they are on the C library, once their code for Linux is chosen.
    for name in fs::read_to_string(checkout.join("patched-std/as-linux.txt"))?.split_whitespace() {
        let text: String = fs::read_to_string(library.join(name))?.replace(
            r#"target_os = "linux""#,
            r#"any(target_os = "linux", target_os = "cuda")"#,
        );
        fs::write(library.join(name), text)?;
    }
    for (source, name) in RUNTIME {
        files::copy_tree(&checkout.join(source), &library.join(name).join("src"))?;
    }
    let assembled: PathBuf = checkout.home.join("build/library");
    files::mirror_tree(&library, &assembled)?;
    files::remove(&stage)?;
    Ok(assembled)
}

fn compile(
    checkout: &Checkout,
    upstream: &Path,
    verb: &str,
    libraries: Libraries,
) -> Result<Vec<Artifact>> {
    let library: PathBuf = assemble(checkout, upstream)?;
    let target_dir: PathBuf = checkout.home.join("build/libs");
    // cargo does not notice a change to a target that it knows only by name.
    if !files::are_equal(&spec(checkout), &target_dir.join(format!("{TARGET}.json"))) {
        files::remove(&target_dir)?;
        files::copy_into(&spec(checkout), &target_dir)?;
    }
    let mut cargo: Command = checkout.cargo(verb);
    cargo.args(match libraries {
        Libraries::All => &["--package=sysroot"][..],
        Libraries::WithoutStd => &["--package=alloc", "--package=gpustd-libc"],
    });
    cargo.args(["--locked", "--profile=gpustd", "--target", TARGET]);
    cargo.arg("--target-dir").arg(&target_dir);
    cargo.env("CARGO_ENCODED_RUSTFLAGS", flags(checkout, &library)?);
    cargo.env("RUST_TARGET_PATH", &target_dir);
    cargo.envs([("RUSTC_BOOTSTRAP", "1"), ("CARGO_INCREMENTAL", "0")]);
    (cargo.current_dir(library).artifacts()).context("the libraries did not compile")
}

/// They give the sources the paths that they have in Rust's own libraries.
fn flags(checkout: &Checkout, library: &Path) -> Result<String> {
    let version: String = checkout.rustc().arg("-vV").read()?;
    let commit: &str = (version.lines())
        .find_map(|line| line.strip_prefix("commit-hash: "))
        .context("rustc did not name its commit")?;
    let remap = |from: &Path, to: &str| format!("--remap-path-prefix={}={to}", from.display());
    let upstream: String = format!("/rustc/{commit}/library");
    let mut flags: Vec<String> = vec![
        "-Zunstable-options".to_owned(),
        // The empty prefix matches the relative paths that cargo passes. Later rules win.
        remap(Path::new(""), &upstream),
        remap(library, &upstream),
    ];
    let registries: PathBuf = home::folder_from(&["CARGO_HOME"], ".cargo")?.join("registry/src");
    // With vendored sources there is no such folder.
    for registry in files::entries(&registries).unwrap_or_default() {
        flags.push(remap(&registry, "/rust/deps"));
    }
    Ok(flags.join("\x1f"))
}
