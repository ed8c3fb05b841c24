//! `gpustd-rustc`.

use std::fs;

use crate::support::{Expect, command, folder, home};

#[test]
fn it_uses_the_pinned_stable_compiler_whatever_the_folder_asks_for() {
    let dir = folder(&[("rust-toolchain.toml", "[toolchain]\nchannel = \"1.60.0\"\n")]);
    let mut rustc = command(home().program("gpustd-rustc"), &dir, "-vV");
    rustc
        .env("RUSTUP_TOOLCHAIN", "nightly")
        .succeeds()
        .has("release: 1.95.0\n");
}

#[test]
fn unstable_features_can_be_unlocked_for_the_gpu_only() {
    let dir = folder(&[("a.rs", "#![feature(never_type)]")]);
    let rustc = |args| {
        let mut rustc = command(home().program("gpustd-rustc"), &dir, args);
        rustc
            .args(["a.rs", "--crate-type=lib", "--emit=metadata"])
            .env("GPUSTD_ALL_FEATURES", "1");
        rustc
    };
    rustc("").succeeds();
    rustc("--target x86_64-unknown-linux-gnu")
        .exits(1)
        .has("may not be used on the stable release channel");
}

#[test]
fn stable_code_can_name_the_runtime() {
    let dir = folder(&[("a.rs", "extern crate gpustd_libc;")]);
    command(
        home().program("gpustd-rustc"),
        &dir,
        "a.rs --crate-type=lib",
    )
    .succeeds();
}

#[test]
fn outside_an_installation_it_says_how_to_make_one() {
    let dir = folder(&[("bin/a.rs", "fn main() {}")]);
    // Copied by another process: a file that this one holds open for writing cannot be run.
    command("cp", &dir, "-t bin")
        .arg(home().program("gpustd-rustc"))
        .succeeds();
    command(dir.path().join("bin/gpustd-rustc"), &dir, "bin/a.rs")
        .exits(1)
        .has("scripts/setup.sh --std");
    assert_eq!(fs::read_dir(&dir).unwrap().count(), 1);
}
