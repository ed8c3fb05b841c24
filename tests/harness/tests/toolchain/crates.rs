//! Crates that need an adjustment, and crates that cannot be built for the GPU.

use std::fs;

use crate::cargo::{gpustd, project};
use crate::support::Expect;

#[test]
fn an_adjusted_crate_is_built_once_and_the_project_is_not_written_to() {
    let dependencies = "[dependencies]\ngetrandom = \"0.4\"\n";
    let dir = project(dependencies, &[("src/lib.rs", "pub use getrandom::fill;")]);
    gpustd(&dir, "build").succeeds().lacks("warning");
    let manifest = fs::read_to_string(dir.path().join("Cargo.toml")).unwrap();
    assert!(manifest.ends_with(dependencies));
    let lock = fs::read_to_string(dir.path().join("Cargo.lock")).unwrap();
    assert!(lock.contains("registry+") && !lock.contains("gpustd"));
    gpustd(&dir, "build --locked").succeeds().lacks("Compiling");
}

/// What the build of a project says, whose one dependency has these files.
fn failure(manifest: &str, build: &str, library: &str) -> crate::support::Said {
    let manifest = format!(
        "[package]\nname = \"culprit\"\nversion = \"1.2.3\"\nedition = \"2024\"\n{manifest}"
    );
    let dir = project(
        "[dependencies]\nculprit.path = \"culprit\"\n",
        &[
            ("src/lib.rs", ""),
            ("culprit/Cargo.toml", &manifest),
            ("culprit/build.rs", &format!("fn main() {{ {build} }}")),
            ("culprit/src/lib.rs", library),
            ("culprit/one.c", "int one(void) { return 1; }"),
        ],
    );
    let said = gpustd(&dir, "build").exits(101);
    said.has("cargo tree -i culprit@1.2.3")
}

#[test]
fn a_crate_that_needs_c_is_named() {
    let compile = r#"cc::Build::new().file("one.c").compile("one")"#;
    failure("[build-dependencies]\ncc = \"1\"\n", compile, "")
        .has("the crate `culprit` 1.2.3 needs C or C++ code");
    failure("", r#"println!("cargo::rustc-link-lib=static=z")"#, "")
        .has("the crate `culprit` 1.2.3 needs the native library `z`");
}

#[test]
fn a_crate_that_needs_unix_is_named() {
    let message = "the crate `culprit` 1.2.3 needs a Unix-only interface";
    failure("", "", "pub use std::os::unix::net::UnixStream;").has(message);
    let call = "pub fn user() -> u32 { unsafe { libc::getuid() } }";
    failure("[dependencies]\nlibc = \"0.2\"\n", "", call).has(message);
}
