//! The test suites of core, alloc and std. See `docs/rust-suites.md`.
//!
//! A suite is built as several images, called *shards*. Beside `SHARD.gpu`, a kit has `SHARD.native`. That has a line
//! for each test that Linux has: its name, a tab, and `run` or `ignored`.

pub mod build;
mod report;
pub mod run;
mod shards;

/// Whether `name` is this shard's, or its suite's.
fn is_called(shard: &str, name: &str) -> bool {
    (shard.strip_prefix(name)).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
