//! Hostcalls, in the few shapes that std needs and with `io::Error` for their errors.

pub use gpustd_libc::protocol::os::{self as abi, Record};
pub use gpustd_libc::protocol::{Errno, Op};

use crate::ffi::OsString;
use crate::io::{self, BorrowedCursor};
use crate::mem::MaybeUninit;
use crate::os::unix::ffi::OsStringExt;
use crate::path::{Path, PathBuf};
use crate::slice;

/// The most that one call may carry either way, plain reads and writes apart.
pub const MAX_TRANSFER: usize = 16 << 20;

/// Converts an error code, and leaves it for `io::Error::last_os_error` as a system call would.
#[cold]
pub(crate) fn os_error(Errno(code): Errno) -> io::Error {
    crate::sys::io::set_errno(code);
    io::Error::from_raw_os_error(code)
}

pub(crate) fn is(error: &io::Error, Errno(code): Errno) -> bool {
    error.raw_os_error() == Some(code)
}

/// Names the cause of an error if it is a zero byte in `name`.
///
/// The host refuses such names with `EINVAL`, which spares the device a scan of every path.
#[cold]
pub fn blame_nul(error: io::Error, name: &[u8]) -> io::Error {
    if is(&error, Errno::EINVAL) && name.contains(&0) {
        io::const_error!(io::ErrorKind::InvalidInput, "file name contained an unexpected NUL byte")
    } else {
        error
    }
}

pub fn path_bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

/// The items of a list.
pub fn items(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split_inclusive(|&byte| byte == 0).map(|item| &item[..item.len() - 1])
}

/// A hostcall that is ready to be made. Each way of making it takes the output differently.
#[derive(Clone, Copy)]
#[must_use]
pub struct Call<'a> {
    op: Op,
    args: [u64; 4],
    input: &'a [u8],
}

#[inline]
pub(crate) fn call<const N: usize>(op: Op, args: [u64; N]) -> Call<'static> {
    let mut all = [0; 4];
    all[..N].copy_from_slice(&args);
    Call { op, args: all, input: &[] }
}

impl Call<'_> {
    #[inline]
    pub fn with<'a>(self, input: &'a [u8]) -> Call<'a> {
        Call { op: self.op, args: self.args, input }
    }

    /// Returns how many bytes at the start of `output` are now initialised.
    #[inline]
    pub fn fill_uninit(self, output: &mut [MaybeUninit<u8>]) -> io::Result<usize> {
        gpustd_libc::hostcall::call(self.op, self.args, self.input, output).map_err(os_error)
    }

    #[inline]
    pub fn fill(self, output: &mut [u8]) -> io::Result<usize> {
        // SAFETY: the types have one layout, and a hostcall writes only initialised bytes.
        self.fill_uninit(unsafe { &mut *(output as *mut [u8] as *mut [MaybeUninit<u8>]) })
    }

    #[inline]
    pub fn fill_cursor(self, mut cursor: BorrowedCursor<'_>) -> io::Result<()> {
        // SAFETY: a hostcall writes only initialised bytes.
        let length = self.fill_uninit(unsafe { cursor.as_mut() })?;
        // SAFETY: the call initialised that many.
        unsafe { cursor.advance_unchecked(length) };
        Ok(())
    }

    /// Replaces the contents of `buffer` with output of up to its capacity.
    pub fn refill(self, buffer: &mut Vec<u8>) -> io::Result<()> {
        buffer.clear();
        let length = self.fill_uninit(buffer.spare_capacity_mut())?;
        // SAFETY: the call initialised that many bytes.
        unsafe { buffer.set_len(length) };
        Ok(())
    }

    /// Makes a call that returns a number.
    #[inline]
    pub fn value(self) -> io::Result<usize> {
        self.fill_uninit(&mut [])
    }

    #[inline]
    pub fn run(self) -> io::Result<()> {
        self.value().map(drop)
    }

    /// Makes a call that outputs a record or nothing.
    #[inline]
    pub(crate) fn optional_record<T: Record>(self) -> io::Result<Option<T>> {
        let mut record = MaybeUninit::<T>::uninit();
        // SAFETY: these are the record's own bytes, which may hold anything.
        let bytes = unsafe { slice::from_raw_parts_mut(record.as_mut_ptr().cast(), T::SIZE) };
        let length = self.fill_uninit(bytes)?;
        // SAFETY: the call initialised every byte, and any bytes make a valid record.
        Ok((length == T::SIZE).then(|| unsafe { record.assume_init() }))
    }

    #[inline]
    pub(crate) fn record<T: Record>(self) -> io::Result<T> {
        self.optional_record()?.ok_or_else(|| os_error(Errno::EPROTO))
    }

    /// Makes a call whose output may have any length.
    pub fn bytes(self) -> io::Result<Vec<u8>> {
        let mut small = [MaybeUninit::uninit(); 256];
        match self.fill_uninit(&mut small) {
            // SAFETY: the call initialised that many bytes.
            Ok(length) => return Ok(unsafe { small[..length].assume_init_ref() }.to_vec()),
            Err(error) if is(&error, Errno::ERANGE) => {}
            Err(error) => return Err(error),
        }
        let mut capacity = 16 << 10;
        loop {
            let mut buffer = Vec::try_with_capacity(capacity)?;
            match self.refill(&mut buffer) {
                Err(error) if is(&error, Errno::ERANGE) && capacity < MAX_TRANSFER => capacity *= 4,
                result => return result.map(|()| buffer),
            }
        }
    }

    pub fn os_string(self) -> io::Result<OsString> {
        self.bytes().map(OsString::from_vec)
    }

    pub fn path(self) -> io::Result<PathBuf> {
        self.os_string().map(PathBuf::from)
    }
}
