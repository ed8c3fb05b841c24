//! A lane's place in its grid, and what it does together with its warp and block.

use core::marker::PhantomData;

use super::{Word, primitive};
use crate::Dim3;

/// The number of lanes in a warp.
pub const WARP_SIZE: u32 = 32;

/// Proof that this code runs on a lane of a kernel. It has no size, and cannot go to another thread.
///
/// A barrier, shuffle or vote waits for every lane of the block or warp that has not ended, so all of
/// those must reach it. A lane that returned or panicked does not hold the others up.
#[derive(Clone, Copy, Debug)]
pub struct Lane(PhantomData<*const ()>);

impl Lane {
    /// The token for a hand-written `extern "gpu-kernel"` function.
    ///
    /// # Safety
    ///
    /// The caller is a lane of a kernel: not the host, `main` or a spawned thread.
    #[inline(always)]
    pub const unsafe fn new() -> Self {
        Self(PhantomData)
    }

    #[inline(always)]
    pub(super) fn register(self, which: u32) -> u32 {
        // SAFETY: `self` proves that this is a lane.
        unsafe { primitive::register(which) }
    }

    #[inline(always)]
    fn registers(self, first: u32) -> Dim3 {
        Dim3 {
            x: self.register(first),
            y: self.register(first + 1),
            z: self.register(first + 2),
        }
    }

    /// This lane's place in its block: CUDA's `threadIdx`.
    #[inline(always)]
    pub fn thread_idx(self) -> Dim3 {
        self.registers(0)
    }

    /// The size of a block: CUDA's `blockDim`.
    #[inline(always)]
    pub fn block_dim(self) -> Dim3 {
        self.registers(3)
    }

    /// The block's place in the grid: CUDA's `blockIdx`.
    #[inline(always)]
    pub fn block_idx(self) -> Dim3 {
        self.registers(6)
    }

    /// The size of the grid in blocks: CUDA's `gridDim`.
    #[inline(always)]
    pub fn grid_dim(self) -> Dim3 {
        self.registers(9)
    }

    /// This lane's number in the whole grid, from 0 to [`count`](Self::count), block after block.
    #[inline(always)]
    pub fn index(self) -> usize {
        self.block_index() * self.block_len() + self.index_in_block()
    }

    /// The number of lanes in the grid.
    #[inline(always)]
    pub fn count(self) -> usize {
        let grid = self.grid_dim();
        grid.x as usize * grid.y as usize * grid.z as usize * self.block_len()
    }

    /// This lane's number in its block, with x varying fastest.
    #[inline(always)]
    pub fn index_in_block(self) -> usize {
        // SAFETY: `self` proves that this is a lane.
        unsafe { primitive::lane_in_block() as usize }
    }

    /// This lane's number in its warp.
    #[inline(always)]
    pub fn index_in_warp(self) -> u32 {
        self.index_in_block() as u32 % WARP_SIZE
    }

    /// The block's number in the grid, with x varying fastest.
    #[inline(always)]
    pub fn block_index(self) -> usize {
        // SAFETY: `self` proves that this is a lane.
        unsafe { primitive::block_in_grid() as usize }
    }

    /// The number of lanes in a block.
    #[inline(always)]
    pub fn block_len(self) -> usize {
        let block = self.block_dim();
        (block.x * block.y * block.z) as usize
    }

    /// Waits for the block, and makes its lanes' earlier writes visible: CUDA's `__syncthreads`.
    #[inline(always)]
    pub fn sync_block(self) {
        // SAFETY: `self` proves that this is a lane.
        unsafe { primitive::block_barrier() }
    }

    /// Waits for the warp, and makes its lanes' earlier writes visible: CUDA's `__syncwarp`.
    #[inline(always)]
    pub fn sync_warp(self) {
        // SAFETY: `self` proves that this is a lane.
        unsafe { primitive::warp_barrier() }
    }

    /// A bit for each lane of the warp that votes true.
    #[inline(always)]
    pub fn ballot(self, vote: bool) -> u32 {
        // SAFETY: `self` proves that this is a lane.
        unsafe { primitive::ballot(vote) }
    }

    /// Whether any lane of the warp votes true.
    #[inline(always)]
    pub fn any(self, vote: bool) -> bool {
        self.ballot(vote) != 0
    }

    /// Whether no lane of the warp votes false.
    #[inline(always)]
    pub fn all(self, vote: bool) -> bool {
        self.ballot(!vote) == 0
    }

    /// The `value` of the warp's lane `source`. In every shuffle, a source that has ended or that the
    /// block lacks gives an arbitrary number.
    #[inline(always)]
    pub fn shuffle<T: Word>(self, value: T, source: u32) -> T {
        // SAFETY: `self` proves that this is a lane.
        by_halves(value, |half| unsafe { primitive::shuffle(half, source) })
    }

    /// The `value` of the lane whose number differs from this one's in the bits of `mask`.
    #[inline(always)]
    pub fn shuffle_xor<T: Word>(self, value: T, mask: u32) -> T {
        // SAFETY: `self` proves that this is a lane.
        by_halves(value, |half| unsafe { primitive::shuffle_xor(half, mask) })
    }

    /// The `value` of the lane `by` places later, or this one's own if that is past the warp's end.
    #[inline(always)]
    pub fn shuffle_down<T: Word>(self, value: T, by: u32) -> T {
        // SAFETY: `self` proves that this is a lane.
        by_halves(value, |half| unsafe { primitive::shuffle_down(half, by) })
    }

    /// The `value` of the lane `by` places earlier, or this one's own if there is none.
    #[inline(always)]
    pub fn shuffle_up<T: Word>(self, value: T, by: u32) -> T {
        // SAFETY: `self` proves that this is a lane.
        by_halves(value, |half| unsafe { primitive::shuffle_up(half, by) })
    }
}

/// The hardware shuffles 32 bits at a time.
#[inline(always)]
fn by_halves<T: Word>(value: T, shuffle: impl Fn(u32) -> u32) -> T {
    let bits = value.into_bits();
    let mut result = u64::from(shuffle(bits as u32));
    if size_of::<T>() > 4 {
        result |= u64::from(shuffle((bits >> 32) as u32)) << 32;
    }
    T::from_bits(result)
}
