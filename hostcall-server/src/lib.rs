//! Host threads that serve a device's calls.
//!
//! One thread polls the ring, writes output and serves quick calls. A call that can block gets a
//! worker thread. Nothing that the device sends is trusted.
//!
//! This crate depends on the protocol crate and Linux. It knows nothing of CUDA: a [`Device`] moves
//! bulk data and serves the calls that launch kernels.

mod bulk;
mod calls;
mod device;
mod linux;
mod output;
mod poller;
mod requests;
mod server;
mod workers;

pub use device::{Device, Ending, Transfer};
pub use linux::{Descriptor, Linux, Pace, Process};
pub use server::Server;
