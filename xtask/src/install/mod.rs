//! Building gpustd and putting it in its home. See `docs/install.md`.

mod assembler;
mod conda;
pub mod package;
pub mod patches;
pub mod rust_src;
pub mod setup;
mod sources;
pub mod sysroot;
pub mod tools;
