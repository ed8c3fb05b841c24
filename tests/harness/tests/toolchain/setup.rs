//! `scripts/setup.sh`. Each test has its own home and its own folder for links.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::{Expect, checkout, command, folder, home};

fn setup(checkout: &Path, dir: &Path, args: &str) -> Command {
    let mut setup = command(checkout.join("scripts/setup.sh"), dir, args);
    setup
        .env("GPUSTD_HOME", dir.join("the home"))
        .env("CARGO_INSTALL_ROOT", dir.join("cargo"));
    setup.env_remove("GPUSTD_RUST_SRC");
    setup
}

#[test]
fn a_wrong_option_shows_the_right_ones() {
    let dir = folder(&[]);
    for args in ["", "--sdt", "--std --quick"] {
        setup(&checkout(), dir.path(), args)
            .exits(2)
            .has("Usage: cargo xtask setup <--std|--quick");
    }
    setup(&checkout(), dir.path(), "--check")
        .exits(1)
        .has("not installed")
        .has("setup.sh --std");
    assert_eq!(fs::read_dir(&dir).unwrap().count(), 0);
}

#[test]
fn a_folder_of_the_users_is_neither_taken_nor_removed() {
    let dir = folder(&[("the home/src/thesis.txt", "years of work")]);
    setup(&checkout(), dir.path(), "--std")
        .exits(1)
        .has("files that gpustd did not put there");
    setup(&checkout(), dir.path(), "--uninstall")
        .succeeds()
        .has("nothing was removed");
    assert!(dir.path().join("the home/src/thesis.txt").exists());
}

#[test]
fn source_that_is_not_the_pinned_one_is_refused() {
    let dir = folder(&[("library/std/Cargo.toml", "[package]")]);
    let said = setup(&checkout(), dir.path(), "--std")
        .env("GPUSTD_RUST_SRC", dir.path())
        .exits(1);
    said.has("is not the unmodified source of Rust 1.95.0")
        .has("GPUSTD_RUST_SRC");
}

/// One test, because the installation that it starts with takes the time.
#[test]
fn the_life_of_an_installation_in_paths_with_spaces() {
    let dir = folder(&[
        ("cargo/bin/other-tool", ""),
        ("lib.rs", "#![no_std]"),
        ("main.rs", "fn main() {}"),
    ]);
    let dir = dir.path();
    let copy = dir.join("the checkout");
    fs::create_dir(&copy).unwrap();
    let sources = fs::read_dir(checkout())
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let sources = sources.filter(|path| {
        !["target", ".git", "dist"]
            .iter()
            .any(|name| path.ends_with(name))
    });
    command("cp", dir, "-Rp")
        .args(sources)
        .arg(&copy)
        .succeeds();
    let run = |args| {
        let mut setup = setup(&copy, dir, args);
        setup.env(
            "GPUSTD_RUST_SRC",
            home().root().join("build/rust-src-1.95.0"),
        );
        // The tools' dependencies need be compiled only once, however often this test runs.
        setup.env(
            "CARGO_TARGET_DIR",
            Path::new(env!("CARGO_TARGET_TMPDIR")).join("setup tools"),
        );
        setup
    };

    run("--quick")
        .succeeds()
        .has("[4/4]")
        .has("The kernel's PTX is in");
    run("--check").succeeds().has("core and alloc only");
    run("--quick")
        .succeeds()
        .lacks("Compiling core")
        .lacks("Compiling gpustd-libc");

    let runtime = copy.join("gpu-libc/src/lib.rs");
    fs::write(
        &runtime,
        fs::read_to_string(&runtime).unwrap() + "// An edit.\n",
    )
    .unwrap();
    run("--check").exits(1).has("other sources");
    run("--quick")
        .succeeds()
        .has("Compiling gpustd-libc")
        .lacks("Compiling core");

    let patch = "--- a/library/core/src/lib.rs\n+++ b/library/core/src/lib.rs\n@@ -1 +1 @@\n-absent\n+line\n";
    fs::write(copy.join("patched-std/patches/99-bad.patch"), patch).unwrap();
    run("--quick").exits(1).has("99-bad.patch does not apply");
    run("--check").exits(1).has("did not finish");

    fs::remove_dir_all(&copy).unwrap();
    let rustc = |args| command(dir.join("cargo/bin/gpustd-rustc"), dir, args);
    rustc("lib.rs --crate-type lib").succeeds();
    rustc("main.rs").exits(1).has("only core and alloc");

    fs::write(dir.join("the home/notes.txt"), "the user's").unwrap();
    setup(&checkout(), dir, "--uninstall").succeeds();
    for (folder, kept) in [("the home", "notes.txt"), ("cargo/bin", "other-tool")] {
        let left: Vec<_> = fs::read_dir(dir.join(folder))
            .unwrap()
            .map(|entry| entry.unwrap().file_name())
            .collect();
        assert_eq!(left, [kept]);
    }
    assert!(home().toolchain_program("rustc").exists());
}
