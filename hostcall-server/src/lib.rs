//! Host threads that serve a device's calls.
//!
//! One thread polls the ring, writes output and serves quick calls. A call that can block gets a
//! worker thread, and if the output blocks, another thread polls. Nothing that the device sends is
//! trusted.
//!
//! This crate depends on the protocol crate and Linux. It knows nothing of CUDA: a [`Device`] moves
//! bulk data and serves the calls that launch kernels.

mod admission;
mod backlog;
mod bulk;
mod calls;
mod detached;
mod device;
mod linux;
mod output;
mod poller;
mod profile;
mod relay;
mod requests;
mod server;
mod standby;
mod streams;
mod workers;

pub use backlog::Delay;
pub use device::{Device, Ending, Transfer};
pub use linux::{Descriptor, Linux, Pace, Process, Runner};
pub use profile::{Activity, Event, MOST_EVENTS, Profile, Recording, Total};
pub use server::Server;
