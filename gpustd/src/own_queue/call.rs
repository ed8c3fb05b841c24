//! A launch's arguments while they are gathered.

use std::mem::MaybeUninit;

use gpustd_libc::kernel::enqueue;
use gpustd_libc::protocol::queue::{MAX_WORDS, Queued};

use super::{Error, Launch, Result, Shape, queue};

const HEADER_WORDS: usize = size_of::<Queued>() / 8;

/// A kernel that is built for the device. A generic one is, with the arguments that its
/// `#[kernel(instances(..))]` lists. Generic code asks for that with `where scale<T>: Instance`.
///
/// # Safety
///
/// Only the macro implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not built for the device",
    note = "add its arguments to the kernel's `#[kernel(instances(..))]`"
)]
pub unsafe trait Instance {
    /// Its entry's address, which is its number.
    #[doc(hidden)]
    fn __kernel() -> *const ();
}

pub struct Call {
    pub(super) shape: Shape,
    /// The rows and columns of the argument that a `Block` is a tile of.
    pub(super) output: [u32; 2],
    pub(super) error: Option<Error>,
    len: usize,
    /// Room for the header, and then the parameters.
    words: [MaybeUninit<u64>; MAX_WORDS],
}

impl Call {
    #[inline(always)]
    pub fn new(shape: Shape) -> Self {
        Self {
            shape,
            output: [0; 2],
            error: None,
            len: HEADER_WORDS,
            words: [const { MaybeUninit::uninit() }; MAX_WORDS],
        }
    }

    /// Adds an argument's two parameters. The second takes at least one byte, as the kernel's slot does.
    #[inline(always)]
    pub(super) fn add<T: Copy>(&mut self, first: u64, carried: Result<T>) {
        let words: usize = 1 + size_of::<T>().max(align_of::<T>()).div_ceil(8);
        let too_many = || {
            Error::InvalidArguments(format!(
                "a kernel's arguments may have {} bytes",
                8 * (MAX_WORDS - HEADER_WORDS)
            ))
        };
        match (carried, self.words[self.len..].get_mut(..words)) {
            (Ok(value), Some(room)) => {
                room.fill(MaybeUninit::new(0));
                room[0].write(first);
                // SAFETY: there is room.
                unsafe { room[1..].as_mut_ptr().cast::<T>().write_unaligned(value) };
                self.len += words;
            }
            (carried, _) => {
                _ = self
                    .error
                    .get_or_insert(carried.err().unwrap_or_else(too_many))
            }
        }
    }

    /// # Safety
    ///
    /// The arguments are those of `K`, which was declared safe or whose conditions hold. They are those of one function
    /// call, so no buffer that it writes comes twice.
    #[inline(always)]
    pub unsafe fn launch<K: Instance>(&mut self) -> Launch {
        // SAFETY: the caller's promise.
        Launch(unsafe { self.queue(K::__kernel().addr() as u32) })
    }

    #[inline]
    unsafe fn queue(&mut self, kernel: u32) -> Result<u64> {
        if let Some(error) = self.error.take() {
            return Err(error);
        }
        let (grid, block) = match (self.shape.is_tiles, self.output) {
            (true, [rows, columns]) => ([rows, columns, 0], [0; 3]),
            (false, _) => self.shape.check()?,
        };
        let shared_bytes: u32 = self.shape.shared_bytes.try_into().unwrap_or(u32::MAX);
        let number: u64 = queue::reserve()?;
        let start: *mut u64 = self.words.as_mut_ptr().cast();
        // SAFETY: the caller's promise; a buffer lives until the queue has been joined. On this target `black_box` is
        // assembly that could write anything, so a value's padding is some number after it.
        unsafe {
            start.cast::<Queued>().write(Queued {
                number,
                kernel,
                shared_bytes,
                grid,
                block,
            });
            std::hint::black_box(start);
            enqueue(std::slice::from_raw_parts(start, self.len));
        }
        Ok(number)
    }
}
