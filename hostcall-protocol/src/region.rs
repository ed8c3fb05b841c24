//! The layout of the host memory that both sides map.

use core::slice;

use crate::{MAX_OUTPUT_BYTES, Port, Ring, Word};

/// The length of the ring.
pub const RING_WORDS: u64 = 1 << 19;

/// Ports below this number are claimed by kernel lanes for one call. Each port from this number on
/// belongs to one thread, so a blocked thread holds nothing that another needs.
pub const SHARED_PORTS: u32 = 1024;

const RING_AND_SPARE_WORDS: usize = RING_WORDS as usize + MAX_OUTPUT_BYTES / 8 + 512;
const PAGE: usize = 4096;

/// The words that the host writes and the device reads.
#[repr(C)]
pub struct Control<W> {
    retired: W,
    /// Bit `Stream as u32` is set once that stream may be written without waiting for the result.
    pub streaming: W,
}

/// A control page, the ring, the reply words and the ports, in that order. It starts zeroed.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Region {
    base: *mut u8,
    ports: u64,
}

// SAFETY: a region is an address. Its contents are shared by the rules of the handshake.
unsafe impl Send for Region {}
// SAFETY: as above.
unsafe impl Sync for Region {}

impl Region {
    const REPLIES: usize = PAGE + RING_AND_SPARE_WORDS * 8;

    /// The size of a region for `threads` threads.
    pub const fn bytes(threads: u32) -> usize {
        let ports = (SHARED_PORTS + threads) as usize;
        Self::first_port(ports) + ports * size_of::<Port>()
    }

    #[inline]
    const fn first_port(ports: usize) -> usize {
        Self::REPLIES + (ports * 8).next_multiple_of(PAGE)
    }

    /// # Safety
    ///
    /// `base` is page-aligned and valid for [`Self::bytes`] for as long as the region is used. Every
    /// `W` named in its methods has the layout of `AtomicU64`.
    pub const unsafe fn new(base: *mut u8, threads: u32) -> Self {
        Self {
            base,
            ports: (SHARED_PORTS + threads) as u64,
        }
    }

    /// The number of ports.
    #[inline]
    pub const fn ports(&self) -> usize {
        self.ports as usize
    }

    #[inline]
    pub fn control<W: Word>(&self) -> &Control<W> {
        // SAFETY: the first page holds the control words.
        unsafe { &*self.base.cast() }
    }

    #[inline]
    pub fn ring<W: Word>(&self) -> Ring<'_, W> {
        // SAFETY: the ring follows the first page.
        let words =
            unsafe { slice::from_raw_parts(self.base.add(PAGE).cast(), RING_AND_SPARE_WORDS) };
        Ring::new(words, RING_WORDS, &self.control().retired)
    }

    /// The reply word and the port numbered `index`, if there is one.
    #[inline]
    pub fn port<W: Word>(&self, index: u16) -> Option<(&W, *mut Port)> {
        let index = usize::from(index);
        // SAFETY: both arrays have `self.ports` entries.
        (index < self.ports()).then(|| unsafe {
            let replies: *const W = self.base.add(Self::REPLIES).cast();
            let ports: *mut Port = self.base.add(Self::first_port(self.ports())).cast();
            (&*replies.add(index), ports.add(index))
        })
    }
}
