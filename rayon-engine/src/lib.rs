//! Runs rayon's parallel iterators, collects and sorts on lanes.
//!
//! It is part of the sysroot, and depends on std and the runtime alone. It knows nothing of rayon's
//! types: the driver adds a little code to rayon and rayon-core that calls it. It is not a public
//! interface.
//!
//! Lanes cannot steal work from each other as rayon's threads do, and need not. The work is split ahead
//! of time into a `tree` with a leaf or more for each lane, and lanes claim the leaves in order.
//!
//! The section `.gpustd.thread` tells the linker that none of the pool's lanes runs a function. Otherwise
//! one closure that needs a thread would seem to be reached from every other.
#![feature(abi_gpu_kernel, specialization)]
#![allow(incomplete_features, reason = "it only tests for auto traits")]
#![allow(
    missing_gpu_kernel_export_name,
    reason = "kernels are launched by address"
)]
#![deny(unsafe_op_in_unsafe_fn)]

mod auto;
mod drive;
mod grid;
mod outcome;
mod pieces;
mod pool;
mod sort;
mod supervise;
mod tree;
mod weight;

pub use drive::drive;
pub use gpustd_libc::company::Pace;
pub use gpustd_libc::kernel::pool::{bind_all_to_threads, bind_to_thread, is_pool_lane};
pub use gpustd_libc::profile::Span;
pub use outcome::join_in_turn;
pub use pieces::Pieces;
pub use pool::{Pool, offer, shared_index};
pub use sort::sort;
pub use tree::Part;
pub use weight::{Weight, weigh};
