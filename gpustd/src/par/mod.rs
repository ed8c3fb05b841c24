//! Running a closure on all of the GPU's lanes.
//!
//! The closure is ordinary safe Rust: it may borrow the caller's stack and heap and use all of std.
//! In a native build the same calls run on the host's cores.
//!
//! ```
//! use gpustd::par;
//!
//! let squares: Vec<u64> = par::map(0..1000_u64, |n| n * n);
//! assert_eq!(par::reduce(&squares, |&square| square, |a, b| a + b), Some(332_833_500));
//! ```
//!
//! # Order and progress
//!
//! Items run in any order, and any number of them at once, so one item must not wait for another. A
//! call finishes however many threads are alive: if the device has no room for lanes, the caller does
//! the work. A call from inside another runs on the lane that makes it.
//!
//! # Panics
//!
//! A panic in the closure cancels the rest of the work, but for a thousand items at most on each lane,
//! and goes on in the caller. If several items panic, the caller gets one of the panics. Results that were
//! already made are leaked.

mod each;
#[cfg_attr(target_os = "cuda", path = "on_device.rs")]
#[cfg_attr(not(target_os = "cuda"), path = "on_host.rs")]
mod engine;
mod filter;
mod grid;
mod group;
mod histogram;
mod items;
mod radix;
mod scan;
mod sort;
#[cfg(target_os = "cuda")]
mod tiles;
#[cfg(target_os = "cuda")]
mod zeros;

pub use each::{for_each, for_each_mut, map, reduce};
pub use filter::filter;
pub use grid::launch;
pub use group::group_by;
pub use histogram::histogram;
pub use items::{Chunks, ChunksMut, Items, ItemsMut, Lines, chunks, chunks_mut, lines};
pub use radix::radix_sort;
pub use scan::scan;
pub use sort::{sort, sort_by, sort_by_key};
