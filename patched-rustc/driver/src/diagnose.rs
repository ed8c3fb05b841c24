//! Explains failures that the compiler reports badly or not at all.

use crate::package::Package;
use crate::view::View;
use crate::{Error, Home};

/// The status with which rustc exits after a panic of its own.
const COMPILER_PANIC: i32 = 101;

pub fn foreign_code(package: Option<&Package>, what: &str) -> Error {
    Error::ForeignCode {
        culprit: package.map_or("this program".to_owned(), Package::to_string),
        what: what.to_owned(),
        remedy: package.map_or("Write that part in Rust.".to_owned(), Package::remedy),
    }
}

/// Advice for a GPU compilation that ended with `status`, having written `stderr`.
pub fn advice(
    home: &Home,
    package: Option<&Package>,
    view: &View,
    status: Option<i32>,
    stderr: &str,
) -> Option<String> {
    if status == Some(COMPILER_PANIC) && stderr.contains("callconv/nvptx64.rs") {
        Some(
            "rustc cannot pass or return a value aligned to more than 16 bytes through an \
             `extern \"C\"` or `extern \"gpu-kernel\"` function on the GPU.\n  \
             Pass that value by reference, or give the function the Rust ABI."
                .to_owned(),
        )
    } else if stderr.contains("can't find crate for `std`") && !home.has_library("std") {
        Some(
            "this installation has only core and alloc.\n  Run scripts/setup.sh --std to add std."
                .to_owned(),
        )
    } else if status == Some(1) {
        portability(package?, view)
    } else {
        None
    }
}

/// A published crate compiles somewhere, so what it lacks is code for this target.
fn portability(package: &Package, view: &View) -> Option<String> {
    let known: &str = if view.is_linux {
        "processors"
    } else {
        "systems"
    };
    package.is_published().then(|| {
        format!(
            "{package} does not compile for the GPU, most likely because it has code only for \
             the {known} that it knows.\n  {}",
            package.remedy()
        )
    })
}
