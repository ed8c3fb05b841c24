//! Setup on a machine that can fetch nothing.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

#[test]
fn missing_rust_src_names_the_ways_to_get_it() {
    // A toolchain without the component, and package managers that all fail.
    let dir = tempfile::tempdir().unwrap();
    let bin = dir.path().join("mock/bin");
    fs::create_dir_all(&bin).unwrap();
    fs::write(bin.join("rustc"), "#!/bin/sh\necho 'rustc 1.95.0 (mock)'\n").unwrap();
    fs::set_permissions(bin.join("rustc"), fs::Permissions::from_mode(0o755)).unwrap();
    for name in ["rustup", "micromamba", "mamba", "conda"] {
        symlink("/bin/false", bin.join(name)).unwrap();
    }
    let done = Command::new(env!("CARGO_BIN_EXE_xtask"))
        .args(["setup", "--std"])
        .env("PATH", &bin)
        .env("CARGO", bin.join("cargo"))
        .env("GPUSTD_HOME", dir.path().join("home"))
        .env_remove("GPUSTD_RUST_SRC")
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&done.stderr);
    assert_eq!(done.status.code(), Some(1), "{said}");
    for text in [
        "rust-src 1.95.0 is missing",
        "rustup component add rust-src",
        "GPUSTD_RUST_SRC",
    ] {
        assert!(said.contains(text), "{said}");
    }
}
