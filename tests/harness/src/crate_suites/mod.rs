//! Runs the tests of published crates natively and on a device, and compares the two. See `docs/crates.md`.

mod bundles;
pub mod list;
pub mod pack;
mod package;
pub mod report;
pub mod runner;
pub mod suite;
mod verdicts;
