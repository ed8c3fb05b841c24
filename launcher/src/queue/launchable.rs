//! What a launch of one kernel needs beside its arguments: a shape that suits it, shared memory and tensor maps.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};

use gpustd_image::Limits;

use super::function::{CPU_SHARED_BYTES, Function, FunctionOn, USUAL_SHARED_BYTES};
use crate::cuda::TensorMap;
use crate::{Device, Error};

/// A grid, a block and the bytes of dynamic shared memory, as a queue takes them.
pub type Shape = ([u32; 3], [u32; 3], u32);

/// What a GPU keeps for itself of each block's shared memory.
const RESERVED_BYTES: u32 = 1 << 10;
/// Blocks that work on tiles share a multiprocessor only if each still has this much.
const TILES_BYTES: u32 = 72 << 10;

/// CUDA's limits, which the cpu device keeps too.
pub(crate) fn is_valid_shape(grid: [u32; 3], block: [u32; 3]) -> bool {
    let within = |sizes: [u32; 3], limits: [u32; 3]| {
        std::iter::zip(sizes, limits).all(|(size, limit)| (1..=limit).contains(&size))
    };
    within(grid, [i32::MAX as u32, 65_535, 65_535])
        && within(block, [1024, 1024, 64])
        && block.iter().product::<u32>() <= 1024
}

/// Why a launch cannot have its shape.
#[derive(Debug)]
pub enum Misshape {
    Invalid(String),
    Device(Error),
}

impl From<Error> for Misshape {
    fn from(error: Error) -> Self {
        Self::Device(error)
    }
}

pub struct Launchable {
    pub function: Function,
    limits: Limits,
    /// The most dynamic shared memory that a launch has been allowed so far.
    allowed_bytes: AtomicUsize,
    /// What a block that works on tiles gets, unless its launch says.
    tiles_bytes: OnceLock<u32>,
}

impl Launchable {
    pub fn new(function: Function, limits: Limits) -> Self {
        Self {
            function,
            limits,
            allowed_bytes: AtomicUsize::new(0),
            tiles_bytes: OnceLock::new(),
        }
    }

    /// The shape of an ordinary launch, whose grid and block CUDA allows.
    pub fn shape(
        &self,
        device: &Device,
        grid: [u32; 3],
        block: [u32; 3],
        shared_bytes: usize,
    ) -> Result<Shape, Misshape> {
        if self.limits.has_tiles() {
            return Err(Misshape::Invalid(
                "the kernel takes a `Block`, so its shape is `Shape::tiles()`".to_owned(),
            ));
        }
        if self.limits.shared_bytes > USUAL_SHARED_BYTES {
            return Err(Misshape::Invalid(format!(
                "the kernel declares {} bytes of shared memory, and may declare {USUAL_SHARED_BYTES}; use dynamic shared memory",
                self.limits.shared_bytes
            )));
        }
        if let Some(reason) = self.limits.misshape(grid, block) {
            return Err(Misshape::Invalid(reason));
        }
        Ok((grid, block, self.allow(device, shared_bytes)?))
    }

    /// The shape with a block for each tile of an output that has those rows and columns.
    pub fn tiles(
        &self,
        device: &Device,
        output: [u32; 2],
        shared_bytes: usize,
    ) -> Result<Shape, Misshape> {
        let Limits {
            tile, max_lanes, ..
        } = self.limits;
        if !self.limits.has_tiles() {
            return Err(Misshape::Invalid(
                "`Shape::tiles()` is for a kernel that takes a `Block`".to_owned(),
            ));
        }
        let [down, across] = [0, 1].map(|axis| u64::from(output[axis].div_ceil(tile[axis])));
        let blocks: i32 = (down * across).max(1).try_into().map_err(|_| {
            Misshape::Invalid(format!(
                "the output has {down} by {across} tiles, and may have {} in all",
                i32::MAX
            ))
        })?;
        let bytes: usize = match (shared_bytes, self.tiles_bytes.get()) {
            (0, Some(&bytes)) => bytes as usize,
            (0, None) => {
                let bytes: u32 = self.share(device)?;
                *self.tiles_bytes.get_or_init(|| bytes) as usize
            }
            (1..1024, _) => {
                let reason: String = format!(
                    "a `Block` needs over 1024 bytes of shared memory, and has {shared_bytes}"
                );
                return Err(Misshape::Invalid(reason));
            }
            (bytes, _) => bytes,
        };
        Ok((
            [blocks as u32, 1, 1],
            [max_lanes, 1, 1],
            self.allow(device, bytes)?,
        ))
    }

    /// A multiprocessor's shared memory, divided among the blocks that its registers hold.
    fn share(&self, device: &Device) -> Result<u32, Error> {
        let (FunctionOn::Cuda(function), Device::Cuda(context)) = (&self.function.0, device) else {
            return Ok(CPU_SHARED_BYTES);
        };
        context.bind();
        let all: u32 = context.info.shared_bytes + RESERVED_BYTES;
        let blocks: u32 = function
            .resident_blocks(self.limits.max_lanes)?
            .min(all / TILES_BYTES)
            .max(1);
        Ok((all / blocks / RESERVED_BYTES - 1) * RESERVED_BYTES - function.shared_bytes()?)
    }

    /// Lets launches have this much dynamic shared memory.
    fn allow(&self, device: &Device, bytes: usize) -> Result<u32, Misshape> {
        if bytes <= self.allowed_bytes.load(Acquire) {
            return Ok(bytes as u32);
        }
        let mut room: u32 = CPU_SHARED_BYTES.saturating_sub(self.limits.shared_bytes);
        if let (FunctionOn::Cuda(function), Device::Cuda(context)) = (&self.function.0, device) {
            context.bind();
            let own: u32 = function.shared_bytes()?;
            room = context.info.shared_bytes.saturating_sub(own);
            if bytes > USUAL_SHARED_BYTES.saturating_sub(own) as usize {
                function.allow_shared_bytes(room)?;
            }
        }
        if bytes > room as usize {
            return Err(Misshape::Invalid(format!(
                "the block has {bytes} bytes of dynamic shared memory, and may have {room} with this kernel and device"
            )));
        }
        self.allowed_bytes.fetch_max(bytes, Release);
        Ok(bytes as u32)
    }
}

/// What a kernel takes for a row-major matrix whose elements have `size` bytes. It is zeros if the copy engine cannot
/// read the matrix, which the kernel works out for itself.
pub fn tensor_map(
    device: &Device,
    address: u64,
    sizes: [u32; 2],
    size: u32,
) -> Result<TensorMap, Error> {
    let is_aligned: bool = (address | (u64::from(sizes[1]) * u64::from(size))).is_multiple_of(16);
    match device {
        Device::Cuda(context)
            if context.info.capability >= 90 && is_aligned && !sizes.contains(&0) =>
        {
            TensorMap::new(context, address, sizes, size)
        }
        _ => Ok(TensorMap([0; 128])),
    }
}
