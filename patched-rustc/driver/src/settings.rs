//! Decides which of a project's codegen options reach the GPU build.
//!
//! Profiles and `RUSTFLAGS` are written with the host in mind, and a project must build unchanged.

use std::ffi::OsString;

use crate::args::codegen_option;

/// Whether the last word on debug information asks for any.
pub fn asks_for_debug_info(words: &[OsString]) -> bool {
    let level = |word: &OsString| match codegen_option(word) {
        Some((name, value)) if name == "debuginfo" => Some(!matches!(value, "0" | "none")),
        _ => (word == "-g").then_some(true),
    };
    words.iter().rev().find_map(level).unwrap_or(false)
}

/// The kind of GPU that the last `-Ctarget-cpu` names. It goes to the linker alone, so rustc's code is the same for all.
pub fn target_cpu(words: &[OsString]) -> Option<&str> {
    let mut options = words.iter().rev().filter_map(|word| codegen_option(word));
    let found = options.find(|(name, value)| name == "target-cpu" && value.starts_with("sm_"));
    found.map(|(_, value)| value)
}

/// Whether `-Cname=value` is left out of a GPU compilation.
pub fn is_dropped(name: &str, value: &str) -> bool {
    match name {
        // The linker always sees the whole program, and every object is bitcode.
        "lto" | "linker-plugin-lto" | "embed-bitcode" => true,
        // An image has no symbol table, separate debug file, shared libraries or native code model.
        "strip"
        | "split-debuginfo"
        | "prefer-dynamic"
        | "rpath"
        | "relocation-model"
        | "code-model"
        | "relro-level"
        | "link-self-contained"
        | "linker"
        | "linker-flavor"
        | "force-frame-pointers" => true,
        "target-cpu" => value != "help",
        "target-feature" => !value.split(',').all(is_gpu_feature),
        "link-arg" | "link-args" => is_for_a_c_compiler(value),
        _ => false,
    }
}

fn is_gpu_feature(feature: &str) -> bool {
    let name = feature.trim_start_matches(['+', '-']);
    name.starts_with("sm_") || name.starts_with("ptx")
}

/// Such as `-fuse-ld=mold` or `-Wl,-z,now`. gpustd-link's own options all start with `--`.
fn is_for_a_c_compiler(argument: &str) -> bool {
    (argument.starts_with('-') && !argument.starts_with("--")) || argument.starts_with("--ld-path")
}
