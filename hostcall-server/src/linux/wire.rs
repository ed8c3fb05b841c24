//! Checked conversions between a call's numbers and bytes and what they stand for.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, Instant};

use gpustd_hostcall_protocol::os::{FOREVER, Record};
pub use rustix::io::Errno as Error;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The errors that std makes up itself are all about bad input, such as a zero byte in a path.
pub fn from_io(error: std::io::Error) -> Error {
    Error::from_io_error(&error).unwrap_or(Error::INVAL)
}

/// Repeats a system call that a signal interrupted. The signal was the host's, not the program's.
pub use rustix::io::retry_on_intr as retry;

/// The result of a C function that fails with -1 and `errno`.
pub fn check(result: impl Into<i64>) -> Result<u64> {
    match result.into() {
        -1 => Err(from_io(std::io::Error::last_os_error())),
        value => Ok(value.cast_unsigned()),
    }
}

/// An argument that must fit a narrower type.
pub fn narrow<T: TryFrom<u64>>(number: u64) -> Result<T> {
    number.try_into().map_err(|_| Error::INVAL)
}

/// When a timeout that starts now ends, if ever.
pub fn deadline(timeout: u64) -> Option<Instant> {
    if timeout == FOREVER {
        return None;
    }
    Instant::now().checked_add(Duration::from_nanos(timeout))
}

pub fn split(input: &[u8], at: u64) -> Result<(&[u8], &[u8])> {
    input.split_at_checked(narrow(at)?).ok_or(Error::INVAL)
}

pub fn take_record<T: Record>(input: &[u8]) -> Result<(T, &[u8])> {
    T::split_from(input).ok_or(Error::INVAL)
}

pub fn os_str(bytes: &[u8]) -> Result<&OsStr> {
    if bytes.contains(&0) {
        return Err(Error::INVAL);
    }
    Ok(OsStr::from_bytes(bytes))
}

pub fn path(bytes: &[u8]) -> Result<&Path> {
    os_str(bytes).map(Path::new)
}

pub fn on_path<'a, T>(input: &'a [u8], f: fn(&'a Path) -> std::io::Result<T>) -> Result<T> {
    f(path(input)?).map_err(from_io)
}

pub fn on_paths<'a, T>(
    input: &'a [u8],
    at: u64,
    f: fn(&'a Path, &'a Path) -> std::io::Result<T>,
) -> Result<T> {
    let (first, second) = split(input, at)?;
    f(path(first)?, path(second)?).map_err(from_io)
}

/// The reply of a call that has nothing to say.
pub fn done(result: Result<()>) -> Result<usize> {
    result.map(|()| 0)
}

pub fn put_bytes(output: &mut [u8], bytes: &[u8]) -> Result<usize> {
    output
        .get_mut(..bytes.len())
        .ok_or(Error::RANGE)?
        .copy_from_slice(bytes);
    Ok(bytes.len())
}

pub fn put_path(output: &mut [u8], path: Result<impl AsRef<OsStr>>) -> Result<usize> {
    put_bytes(output, path?.as_ref().as_bytes())
}

pub fn put_list(output: &mut [u8], items: &[impl AsRef<OsStr>]) -> Result<usize> {
    let mut length = 0;
    for item in items {
        length += put_bytes(&mut output[length..], item.as_ref().as_bytes())?;
        length += put_bytes(&mut output[length..], &[0])?;
    }
    Ok(length)
}

/// Runs `make` only if its record will fit, so that nothing is done that cannot be reported.
pub fn put_record<T: Record>(output: &mut [u8], make: impl FnOnce() -> Result<T>) -> Result<usize> {
    if output.len() < T::SIZE {
        return Err(Error::RANGE);
    }
    put_bytes(output, make()?.as_bytes())
}
