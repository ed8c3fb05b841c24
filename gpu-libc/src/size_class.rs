//! Size classes: steps of 16 bytes up to 256, then eight steps for each doubling.

/// The unit in which the heap hands out slabs and large blocks.
pub const PAGE_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Class(pub u32);

impl Class {
    pub const LARGEST: usize = 256 << 10;
    pub const COUNT: usize = Self::of(Self::LARGEST).0 as usize + 1;

    /// The smallest class that holds `size`, which is from 1 to `LARGEST`.
    #[inline]
    pub const fn of(size: usize) -> Self {
        let last = size as u32 - 1;
        let shift = (last | 128).ilog2() - 3;
        Self((shift - 4) * 8 + (last >> shift))
    }

    #[inline]
    pub const fn size(self) -> u32 {
        if self.0 < 8 {
            (self.0 + 1) * 16
        } else {
            (self.0 % 8 + 9) << (self.0 / 8 + 3)
        }
    }

    /// The size and alignment of a slab: a power of two that holds at least eight blocks.
    #[inline]
    pub const fn slab_bytes(self) -> u32 {
        let bytes = (self.size() * 8).next_power_of_two();
        if bytes < PAGE_BYTES as u32 {
            PAGE_BYTES as u32
        } else {
            bytes
        }
    }

    /// The number of blocks in a slab.
    #[inline]
    pub const fn capacity(self) -> u32 {
        self.slab_bytes() / self.size()
    }
}
