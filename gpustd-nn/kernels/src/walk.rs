//! Going through several strided tensors together.

use gpustd::DeviceCopy;

use crate::run::{each, split};

pub const MAX_RANK: usize = 8;

/// Axes from the innermost out, with the stride that each of three tensors has on them.
#[derive(Clone, Copy, Default, DeviceCopy)]
#[repr(C)]
pub struct Walk {
    pub rank: u32,
    pub sizes: [u32; MAX_RANK],
    pub strides: [[u32; 3]; MAX_RANK],
}

impl Walk {
    /// Where each tensor has the element with this number.
    #[inline(always)]
    pub fn offsets(&self, mut index: u32) -> [usize; 3] {
        if self.rank <= 1 {
            let along = |tensor: usize| index.wrapping_mul(self.strides[0][tensor]) as usize;
            return [along(0), along(1), along(2)];
        }
        let mut offsets: [u32; 3] = [0; 3];
        each::<()>(|axis| {
            if (axis as u32) < self.rank {
                let mut place: u32 = index;
                if axis as u32 + 1 < self.rank {
                    (index, place) = split(index, self.sizes[axis]);
                }
                let moved = |tensor: usize| {
                    offsets[tensor].wrapping_add(place.wrapping_mul(self.strides[axis][tensor]))
                };
                offsets = [moved(0), moved(1), moved(2)];
            }
        });
        [
            offsets[0] as usize,
            offsets[1] as usize,
            offsets[2] as usize,
        ]
    }

    /// A tensor's stride within a run.
    #[inline(always)]
    pub fn step(&self, tensor: usize) -> usize {
        self.strides[0][tensor] as usize
    }
}
