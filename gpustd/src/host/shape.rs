//! How many lanes a launch has, and where it runs.

use super::{Error, Result, Stream};
use crate::Dim3;

/// The grid, block, dynamic shared memory and stream of a launch.
#[derive(Clone, Debug)]
pub struct Shape {
    grid: Dim3,
    block: Dim3,
    /// Whether the kernel's output decides the grid and the block.
    pub(crate) is_tiles: bool,
    pub(crate) shared_bytes: usize,
    #[cfg_attr(
        target_os = "cuda",
        allow(dead_code, reason = "a program on the device has one stream")
    )]
    pub(super) stream: Option<Stream>,
}

impl Shape {
    /// `grid` blocks of `block` lanes. Each is a number, a pair or a triple.
    pub fn new(grid: impl Into<Dim3>, block: impl Into<Dim3>) -> Self {
        Self {
            grid: grid.into(),
            block: block.into(),
            is_tiles: false,
            shared_bytes: 0,
            stream: None,
        }
    }

    /// Enough blocks of `block` lanes to give each of `elements` a lane, and at least one.
    pub fn cover(elements: usize, block: u32) -> Self {
        let blocks = elements.div_ceil(block.max(1) as usize).max(1);
        Self::new(u32::try_from(blocks).unwrap_or(u32::MAX), block)
    }

    /// The shape of a kernel that takes a [`Block`](crate::tile::Block): a block for each tile of the output, with a
    /// share of its multiprocessor's shared memory.
    pub fn tiles() -> Self {
        Self {
            is_tiles: true,
            ..Self::new(1, 1)
        }
    }

    /// Gives each block this much dynamic shared memory. With the kernel's own it may come to
    /// `DeviceInfo::shared_bytes`.
    #[must_use]
    pub fn shared_bytes(self, shared_bytes: usize) -> Self {
        Self {
            shared_bytes,
            ..self
        }
    }

    /// Runs on this stream. Otherwise a launch runs on the [`stream`](super::Device::stream) of its
    /// buffers' device or, with no buffers, of [`Device::get`](super::Device::get).
    #[must_use]
    pub fn on(self, stream: &Stream) -> Self {
        Self {
            stream: Some(stream.clone()),
            ..self
        }
    }

    #[cfg(not(target_os = "cuda"))]
    pub(crate) fn device(&self) -> Option<super::Device> {
        self.stream.as_ref().map(Stream::device)
    }

    /// The length of a run or a row of `Chunks` or `Tiles`, whose lanes tell their columns apart in 32 bits.
    pub(super) fn check_step(&self, step: usize) -> Result<u32> {
        let (lanes, most) = (u64::from(self.grid.x) * u64::from(self.block.x), u32::MAX);
        if lanes > most.into() {
            return Err(Error::InvalidShape(format!(
                "the grid has {lanes} lanes along x, and with `Chunks` or `Tiles` may have {most}; give it a y"
            )));
        }
        let too_long = |_| {
            Error::InvalidArguments(format!(
                "a run or a row has {step} elements, and may have {most}"
            ))
        };
        u32::try_from(step).map_err(too_long)
    }

    /// CUDA's limits, which the cpu device keeps too. That of shared memory depends on the kernel.
    pub(crate) fn check(&self) -> Result<([u32; 3], [u32; 3])> {
        let (grid, block): ([u32; 3], [u32; 3]) = (self.grid.into(), self.block.into());
        for (what, sizes, limits) in [
            ("grid", grid, [i32::MAX as u32, 65_535, 65_535]),
            ("block", block, [1024, 1024, 64]),
        ] {
            if let Some(axis) = (0..3).find(|&axis| !(1..=limits[axis]).contains(&sizes[axis])) {
                let (name, size, limit) = (["x", "y", "z"][axis], sizes[axis], limits[axis]);
                return Err(Error::InvalidShape(format!(
                    "the {what}'s {name} is {size}, and must be from 1 to {limit}"
                )));
            }
        }
        let lanes: u32 = block.iter().product();
        if lanes > 1024 {
            return Err(Error::InvalidShape(format!(
                "the block has {lanes} lanes, and may have 1024"
            )));
        }
        if !self.grid.can_number(self.block) {
            return Err(Error::InvalidShape(format!(
                "{grid:?} blocks of {lanes} lanes are 2^64 lanes or more; use a smaller grid"
            )));
        }
        Ok((grid, block))
    }
}
