//! One thread's lists of freed blocks.

use core::mem::MaybeUninit;
use core::{iter, ptr};

use crate::size_class::Class;

const CLASSES: usize = 64;

/// A list for each class, linked through the blocks' first words.
#[repr(C)]
pub struct Cache {
    /// Bit `n` says that `lists[n]` has been written, so a new cache need not clear them all.
    started: u64,
    room: u32,
    capacity: u32,
    lists: [MaybeUninit<*mut u8>; CLASSES],
}

impl Cache {
    pub const LARGEST_BLOCK: usize = Class(CLASSES as u32 - 1).size() as usize;

    /// # Safety
    ///
    /// `this` is valid for writes.
    #[inline]
    pub unsafe fn create(this: *mut Self, for_lane: bool) {
        let capacity: u32 = if for_lane { 4 << 10 } else { 64 << 10 };
        // SAFETY: the caller's promise.
        unsafe { ((*this).started, (*this).room, (*this).capacity) = (0, capacity, capacity) };
    }

    /// Raises the capacity to this many bytes, unless it is more already.
    #[inline]
    pub fn widen(&mut self, bytes: u32) {
        let more: u32 = bytes.saturating_sub(self.capacity);
        (self.room, self.capacity) = (self.room + more, self.capacity + more);
    }

    #[inline(always)]
    fn head(&self, class: Class) -> *mut u8 {
        // Loading the list before testing its bit lets the two loads overlap.
        let head = self.lists[class.0 as usize % CLASSES];
        if self.started >> class.0 & 1 != 0 {
            // SAFETY: a started list is initialised.
            unsafe { head.assume_init() }
        } else {
            ptr::null_mut()
        }
    }

    #[inline(always)]
    pub fn pop(&mut self, class: Class) -> Option<*mut u8> {
        let block = self.head(class);
        if block.is_null() {
            return None;
        }
        // SAFETY: a listed block is ours and holds the next one's address.
        self.lists[class.0 as usize % CLASSES].write(unsafe { block.cast::<*mut u8>().read() });
        self.room += class.size();
        Some(block)
    }

    /// Returns false if there is no room.
    ///
    /// # Safety
    ///
    /// `block` is an unused block of this class.
    #[inline(always)]
    pub unsafe fn push(&mut self, class: Class, block: *mut u8) -> bool {
        let next = self.head(class);
        let Some(room) = self.room.checked_sub(class.size()) else {
            return false;
        };
        // SAFETY: the caller's promise; every block is aligned to 16 bytes.
        unsafe { block.cast::<*mut u8>().write(next) };
        self.lists[class.0 as usize % CLASSES].write(block);
        self.started |= 1 << class.0;
        self.room = room;
        true
    }

    #[inline]
    pub fn has_room(&self, bytes: u32) -> bool {
        self.room >= bytes
    }

    /// Whether blocks of this size are worth the cache's room.
    #[inline]
    pub fn could_hold(&self, size: usize) -> bool {
        size <= self.capacity as usize / 4
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.room == self.capacity
    }

    /// Removes every block.
    #[inline]
    pub fn drain(&mut self) -> impl Iterator<Item = (Class, *mut u8)> {
        iter::from_fn(|| {
            while self.started != 0 {
                let class = Class(self.started.trailing_zeros());
                match self.pop(class) {
                    Some(block) => return Some((class, block)),
                    None => self.started &= self.started - 1,
                }
            }
            None
        })
    }
}
