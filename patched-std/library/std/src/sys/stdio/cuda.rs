//! Output is appended to a ring that the host drains, so only `flush` waits for the host. An error
//! therefore comes from a later write or flush than the one that caused it.

use gpustd_libc::output::{self, Stream};
use libc::STDIN_FILENO;

use crate::alloc::System;
use crate::io::{self, BorrowedCursor, IoSlice, IoSliceMut};
use crate::mem::{ManuallyDrop, MaybeUninit};
use crate::os::fd::FromRawFd;
use crate::sys::fd::FileDesc;
use crate::sys::host::{Errno, is, os_error};

pub const STDIN_BUF_SIZE: usize = crate::sys::io::DEFAULT_BUF_SIZE;

pub struct Stdin;

impl Stdin {
    pub const fn new() -> Stdin {
        Stdin
    }

    fn fd(&self) -> ManuallyDrop<FileDesc> {
        // SAFETY: it is never dropped, so the descriptor is only borrowed.
        ManuallyDrop::new(unsafe { FileDesc::from_raw_fd(STDIN_FILENO) })
    }
}

impl io::Read for Stdin {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        self.fd().read(buf)
    }

    fn read_buf(&mut self, cursor: BorrowedCursor<'_>) -> io::Result<()> {
        self.fd().read_buf(cursor)
    }

    fn read_vectored(&mut self, bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        self.fd().read_vectored(bufs)
    }

    #[inline]
    fn is_read_vectored(&self) -> bool {
        true
    }
}

macro_rules! output_stream {
    ($name:ident, $stream:expr) => {
        pub struct $name;

        impl $name {
            pub const fn new() -> $name {
                $name
            }
        }

        impl io::Write for $name {
            fn write(&mut self, buf: &[u8]) -> io::Result<usize> {
                self.write_all(buf).map(|()| buf.len())
            }

            fn write_all(&mut self, buf: &[u8]) -> io::Result<()> {
                output::write($stream, buf).map_err(os_error)
            }

            fn write_vectored(&mut self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
                bufs.iter().map(|buf| self.write(buf)).sum()
            }

            #[inline]
            fn is_write_vectored(&self) -> bool {
                true
            }

            fn flush(&mut self) -> io::Result<()> {
                output::flush($stream).map_err(os_error)
            }
        }
    };
}

output_stream!(Stdout, Stream::Out);
output_stream!(Stderr, Stream::Err);

pub fn is_ebadf(error: &io::Error) -> bool {
    is(error, Errno::EBADF)
}

pub fn panic_output() -> Option<impl io::Write> {
    Some(Stderr::new())
}

/// Gathers text so that it can be written in one piece: on the stack while it is short, then on
/// the heap. It avoids the global allocator, which may itself print.
pub struct Gather {
    short: [MaybeUninit<u8>; Gather::SHORT],
    /// How much text there is. Past `SHORT`, all of it is in `long`.
    length: usize,
    long: Vec<u8, System>,
}

impl Gather {
    const SHORT: usize = 256;
    const LONG: usize = 16 << 10;

    #[inline]
    pub fn new() -> Gather {
        Gather {
            short: [const { MaybeUninit::uninit() }; Gather::SHORT],
            length: 0,
            long: Vec::new_in(System),
        }
    }

    /// Appends all of `text`, or nothing and returns false if there is no room.
    #[inline]
    pub fn push(&mut self, text: &[u8]) -> bool {
        let end = self.length + text.len();
        match self.short.get_mut(self.length..end) {
            Some(room) => {
                room.write_copy_of_slice(text);
                self.length = end;
                true
            }
            None => self.push_long(text),
        }
    }

    #[cold]
    fn push_long(&mut self, text: &[u8]) -> bool {
        let end = self.length + text.len();
        if end > Gather::LONG || self.long.try_reserve(end - self.long.len()).is_err() {
            return false;
        }
        if let Some(short) = self.short.get(..self.length) {
            // SAFETY: `push` initialised the first `length` bytes.
            self.long.extend_from_slice(unsafe { short.assume_init_ref() });
        }
        self.long.extend_from_slice(text);
        self.length = end;
        true
    }

    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        match self.short.get(..self.length) {
            // SAFETY: `push` initialised the first `length` bytes.
            Some(short) => unsafe { short.assume_init_ref() },
            None => &self.long,
        }
    }
}

impl io::Write for Gather {
    fn write(&mut self, buf: &[u8]) -> io::Result<usize> {
        Ok(if self.push(buf) { buf.len() } else { 0 })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
