//! Packing kits of tests and benchmarks, and running the simpler ones.

pub mod benches;
pub mod crate_table;
pub mod host_tests;
pub mod rayon_suite;
pub mod tests;

/// Leaving out the cpu device's code halves an image's size, and the time to link it.
fn link_flags(with_cpu: bool) -> &'static str {
    if with_cpu { "" } else { "-Clink-arg=--no-cpu" }
}
