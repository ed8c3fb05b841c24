//! What a block does at a time, and the sizes that the host lays out the model for.

use gpustd::DeviceCopy;

pub const LANES: usize = 256;
pub const WARPS: usize = LANES / 32;
/// The widest model, to which narrower ones are padded, and the numbers of a head.
pub const WIDTH: usize = 768;
pub const HEAD: usize = 64;
/// A task's weights are a *slab*: this many rows of `WIDTH`, or a quarter as many of four times that.
pub const SLAB_ROWS: usize = 32;
/// The loads of a lane, for its share of a slab.
pub const LOADS: usize = SLAB_ROWS * WIDTH / 8 / LANES;

#[derive(Clone, Copy, PartialEq, DeviceCopy)]
#[repr(u32)]
pub enum Kind {
    Embed,
    /// The queries, keys and values.
    Project,
    Attend,
    Mix,
    Expand,
    Contract,
    Choose,
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Task {
    pub kind: Kind,
    pub layer: u32,
    /// Its number within the phase.
    pub index: u32,
    pub slab: u32,
    pub phase: u32,
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Job {
    pub width: u32,
    pub layers: u32,
    pub epsilon: f32,
    pub token: u32,
    pub position: u32,
    pub temperature: f32,
    pub seed: u64,
}
