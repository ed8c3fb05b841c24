//! Kernels: giving lanes a context, ending their panics, and launching them from the device.

mod item;
mod lane;
mod launch;
pub mod pool;
mod share;
mod slot;
mod status;

pub use item::{ItemScope, begin_item, current_item};
pub use lane::{at_exit, lane, on_failure, report_failure};
pub use launch::{enqueue, launch_and_wait, par_lanes, take_panic};
pub use share::{Job, MAX_SHARES, Width};
pub use slot::Slot;
pub use status::{Status, bequeath_capture, inherited_capture};
