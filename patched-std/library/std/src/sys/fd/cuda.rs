#![unstable(reason = "not public", issue = "none", feature = "fd")]

use crate::io::{self, BorrowedCursor, IoSlice, IoSliceMut, Read};
use crate::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, IntoRawFd, OwnedFd, RawFd};
use crate::sys::host::{Call, MAX_TRANSFER, Op, call};
use crate::sys::{AsInner, FromInner, IntoInner};

/// How many buffers of a vectored call Linux looks at.
const MAX_BUFFERS: usize = 1024;

#[derive(Debug)]
pub struct FileDesc(OwnedFd);

impl FileDesc {
    /// Makes a call that returns a new descriptor.
    pub(crate) fn open(call: Call<'_>) -> io::Result<FileDesc> {
        // SAFETY: the descriptor is new, so nothing else owns it.
        call.value().map(|fd| unsafe { FileDesc::from_raw_fd(fd as RawFd) })
    }

    pub fn duplicate_of(fd: BorrowedFd<'_>) -> io::Result<FileDesc> {
        FileDesc::open(call(Op::Duplicate, [fd.as_raw_fd() as u64]))
    }

    /// The descriptor as an argument of a call.
    #[inline]
    pub fn arg(&self) -> u64 {
        self.as_raw_fd() as u64
    }

    pub fn read(&self, buf: &mut [u8]) -> io::Result<usize> {
        call(Op::Read, [self.arg()]).fill(buf)
    }

    pub fn read_buf(&self, cursor: BorrowedCursor<'_>) -> io::Result<()> {
        call(Op::Read, [self.arg()]).fill_cursor(cursor)
    }

    pub fn read_vectored(&self, bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        scatter(call(Op::Read, [self.arg()]), bufs)
    }

    #[inline]
    pub fn is_read_vectored(&self) -> bool {
        true
    }

    pub fn read_to_end(&self, buf: &mut Vec<u8>) -> io::Result<usize> {
        Read::read_to_end(&mut &*self, buf)
    }

    pub fn read_at(&self, buf: &mut [u8], offset: u64) -> io::Result<usize> {
        call(Op::ReadAt, [self.arg(), offset]).fill(buf)
    }

    pub fn read_buf_at(&self, cursor: BorrowedCursor<'_>, offset: u64) -> io::Result<()> {
        call(Op::ReadAt, [self.arg(), offset]).fill_cursor(cursor)
    }

    pub fn read_vectored_at(&self, bufs: &mut [IoSliceMut<'_>], offset: u64) -> io::Result<usize> {
        scatter(call(Op::ReadAt, [self.arg(), offset]), bufs)
    }

    pub fn write(&self, buf: &[u8]) -> io::Result<usize> {
        call(Op::Write, [self.arg()]).with(buf).value()
    }

    pub fn write_vectored(&self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
        gather(call(Op::Write, [self.arg()]), bufs)
    }

    #[inline]
    pub fn is_write_vectored(&self) -> bool {
        true
    }

    pub fn write_at(&self, buf: &[u8], offset: u64) -> io::Result<usize> {
        call(Op::WriteAt, [self.arg(), offset]).with(buf).value()
    }

    pub fn write_vectored_at(&self, bufs: &[IoSlice<'_>], offset: u64) -> io::Result<usize> {
        gather(call(Op::WriteAt, [self.arg(), offset]), bufs)
    }

    pub fn set_nonblocking(&self, nonblocking: bool) -> io::Result<()> {
        call(Op::SetNonblocking, [self.arg(), nonblocking.into()]).run()
    }

    pub fn duplicate(&self) -> io::Result<FileDesc> {
        FileDesc::duplicate_of(self.as_fd())
    }

    pub fn try_clone(&self) -> io::Result<FileDesc> {
        self.duplicate()
    }
}

/// How many bytes one call should move for buffers of these lengths, or `None` if it should move
/// just the first that is not empty, which needs no copy.
fn joined_length(lengths: impl Iterator<Item = usize>) -> Option<usize> {
    let mut lengths = lengths.take(MAX_BUFFERS).filter(|&length| length > 0);
    let first = lengths.next()?;
    let total = lengths.fold(first, usize::saturating_add).min(MAX_TRANSFER);
    (total > first).then_some(total)
}

/// Reads with one call, so that a read is as atomic as `readv`.
fn scatter(read: Call<'_>, bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
    let Some(length) = joined_length(bufs.iter().map(|buf| buf.len())) else {
        return io::default_read_vectored(|buf| read.fill(buf), bufs);
    };
    let mut joined = Vec::try_with_capacity(length)?;
    read.refill(&mut joined)?;
    joined.as_slice().read_vectored(bufs)
}

/// Writes with one call, so that a write is as atomic as `writev`.
fn gather(write: Call<'_>, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
    let Some(length) = joined_length(bufs.iter().map(|buf| buf.len())) else {
        return io::default_write_vectored(|buf| write.with(buf).value(), bufs);
    };
    let mut joined = Vec::try_with_capacity(length)?;
    for buf in bufs.iter().take(MAX_BUFFERS) {
        joined.extend_from_slice(&buf[..buf.len().min(length - joined.len())]);
    }
    write.with(&joined).value()
}

impl Read for &FileDesc {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        (**self).read(buf)
    }

    fn read_buf(&mut self, cursor: BorrowedCursor<'_>) -> io::Result<()> {
        (**self).read_buf(cursor)
    }
}

/// Implements the conversions of a tuple struct that holds a descriptor in an `$inner`.
macro_rules! wraps_descriptor {
    ($outer:ident($inner:ty)) => {
        impl AsInner<$inner> for $outer {
            #[inline]
            fn as_inner(&self) -> &$inner {
                &self.0
            }
        }

        impl IntoInner<$inner> for $outer {
            fn into_inner(self) -> $inner {
                self.0
            }
        }

        impl FromInner<$inner> for $outer {
            fn from_inner(inner: $inner) -> Self {
                Self(inner)
            }
        }

        impl AsFd for $outer {
            #[inline]
            fn as_fd(&self) -> BorrowedFd<'_> {
                self.0.as_fd()
            }
        }

        impl AsRawFd for $outer {
            #[inline]
            fn as_raw_fd(&self) -> RawFd {
                self.0.as_raw_fd()
            }
        }

        impl IntoRawFd for $outer {
            fn into_raw_fd(self) -> RawFd {
                self.0.into_raw_fd()
            }
        }

        impl FromRawFd for $outer {
            unsafe fn from_raw_fd(fd: RawFd) -> Self {
                // SAFETY: our caller hands the descriptor over.
                Self(unsafe { FromRawFd::from_raw_fd(fd) })
            }
        }
    };
}
pub(crate) use wraps_descriptor;

wraps_descriptor!(FileDesc(OwnedFd));
