//! Links to the LLVM that the Rust toolchain ships, which is the one that wrote the bitcode.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

fn main() {
    let rustc = env::var_os("RUSTC").expect("cargo sets RUSTC");
    let output = Command::new(rustc)
        .args(["--print", "sysroot"])
        .output()
        .expect("rustc runs");
    let sysroot = String::from_utf8(output.stdout).expect("the sysroot's path is UTF-8");
    let directory = PathBuf::from(sysroot.trim_end_matches('\n')).join("lib");
    let library = fs::read_dir(&directory)
        .expect("the toolchain has a lib folder")
        .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
        .find(|name| name.starts_with("libLLVM.so.22."))
        .expect("gpustd needs rustup's Rust 1.95.0, which ships LLVM 22 as a shared library");
    println!("cargo::rustc-link-search=native={}", directory.display());
    println!("cargo::rustc-link-lib=dylib:+verbatim={library}");
    // An installation links to its toolchain, which on another machine is somewhere else.
    let search_path = format!("$ORIGIN/../toolchain/lib:{}", directory.display());
    // Not -Wl, which would split a path at its commas.
    for argument in ["-Xlinker", "-rpath", "-Xlinker", &search_path] {
        println!("cargo::rustc-link-arg={argument}");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
