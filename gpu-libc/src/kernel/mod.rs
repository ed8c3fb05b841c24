//! Kernels: giving lanes a context, ending their panics, and launching them from the device.

mod lane;
mod launch;
mod share;

pub use lane::position;
pub use launch::{Status, launch_and_wait, par_lanes};
pub use share::{Job, MAX_SHARES, Slot};
