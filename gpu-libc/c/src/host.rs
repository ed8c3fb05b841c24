//! Calls to the host.

use gpustd_libc::hostcall;
use gpustd_libc::protocol::Op;
use gpustd_libc::protocol::os::Record;
use gpustd_libc::protocol::os::system::{self, Arg, MAX_ARGS, MAX_BYTES, Size};
use libc::{c_int, c_void};

use crate::errno::{Errno, Result};
use crate::storage::{List, bytes, list, text};

/// Makes a call of the protocol's table, with arguments of any integer or pointer type.
macro_rules! ask {
    ($number:expr $(, $arg:expr)*) => {
        $crate::host::call($number as u64, &[$($arg as usize),*])
    };
}
pub(crate) use ask;

/// Sends what the pointers among `given` lead to, and writes back what the call left there.
#[inline(never)]
pub unsafe fn call(number: u64, given: &[usize]) -> Result {
    let mut args: [usize; MAX_ARGS] = [0; MAX_ARGS];
    args.iter_mut()
        .zip(given)
        .for_each(|(to, from)| *to = *from);
    let kinds: &[Arg] = system::signature([number, 0, args[1] as u64, 0])?.args;

    // For each argument, the size of its buffer.
    let mut sizes: [usize; MAX_ARGS] = [0; MAX_ARGS];
    for (index, &kind) in kinds.iter().enumerate() {
        sizes[index] = match kind {
            _ if args[index] == 0 => 0,
            Arg::Text => text(args[index] as *const _).len() + 1,
            Arg::In(size) | Arg::Out(size) | Arg::Both(size) => measure(size, &mut args)?,
            _ => 0,
        };
    }
    let total: usize = sizes.iter().sum();
    let mut input: List = list(MAX_ARGS * u64::SIZE + total)?;
    let mut numbers: [u64; 4] = [number, 0, 0, 0];
    for (index, (kind, &arg)) in kinds.iter().zip(&args).enumerate() {
        let word: u64 = if kind.is_pointer() {
            (arg != 0).into()
        } else {
            arg as u64
        };
        match numbers.get_mut(index + 1) {
            Some(place) => *place = word,
            None => input.extend_from_slice(word.as_bytes()),
        }
    }
    let mut needed: usize = u64::SIZE;
    for (kind, (&arg, &size)) in kinds.iter().zip(args.iter().zip(&sizes)) {
        if matches!(kind, Arg::Text | Arg::In(_) | Arg::Both(_)) {
            input.extend_from_slice(bytes(arg as *const c_void, size));
        }
        if matches!(kind, Arg::Out(_) | Arg::Both(_)) {
            needed += u32::SIZE + size;
        }
    }

    let output: List = fetch(Op::System, numbers, &input, needed)?;
    let (result, mut rest) = u64::split_from(&output).ok_or(Errno::EPROTO)?;
    for (kind, &arg) in kinds.iter().zip(&args) {
        if matches!(kind, Arg::Out(_) | Arg::Both(_)) {
            let (length, after) = u32::split_from(rest).ok_or(Errno::EPROTO)?;
            let written: &[u8];
            (written, rest) = after
                .split_at_checked(length as usize)
                .ok_or(Errno::EPROTO)?;
            (arg as *mut u8).copy_from_nonoverlapping(written.as_ptr(), written.len());
        }
    }
    Ok(result as usize)
}

/// Cuts a count down to what one call can carry, as Linux may too.
unsafe fn measure(size: Size, args: &mut [usize; MAX_ARGS]) -> Result {
    const MOST: usize = MAX_BYTES as usize;
    match size {
        Size::Bytes(bytes) => Ok(bytes.into()),
        Size::Items(index, unit) => {
            let count: &mut usize = &mut args[usize::from(index)];
            isize::try_from(*count).map_err(|_| Errno::EINVAL)?;
            *count = (*count).min(MOST / usize::from(unit));
            Ok(*count * usize::from(unit))
        }
        Size::Behind(index) => match (args[usize::from(index)] as *const u32).as_ref() {
            Some(&length) => Ok((length as usize).min(MOST)),
            None => Err(Errno::EFAULT),
        },
    }
}

/// Makes a call that outputs up to `capacity` bytes.
pub fn fetch(op: Op, args: [u64; 4], input: &[u8], capacity: usize) -> Result<List> {
    let mut output: List = list(capacity)?;
    let length: usize = hostcall::call(
        op,
        args,
        input,
        &mut output.spare_capacity_mut()[..capacity],
    )?;
    // SAFETY: the call initialised that many bytes.
    unsafe { output.set_len(length.min(capacity)) };
    Ok(output)
}

/// Makes a call whose output may have any length.
pub fn fetch_all(op: Op, first: u64, input: &[u8]) -> Result<List> {
    let mut capacity: usize = 1 << 10;
    loop {
        match fetch(op, [first, 0, 0, 0], input, capacity) {
            Err(Errno::ERANGE) if capacity < 16 << 20 => capacity *= 4,
            result => return result,
        }
    }
}

/// Makes a call on a descriptor that has no output.
pub fn on_fd(op: Op, fd: c_int, second: usize, input: &[u8]) -> Result {
    hostcall::call(op, [fd as u64, second as u64, 0, 0], input, &mut [])
}

/// Takes `FD_CLOEXEC` off a new descriptor, unless its flags asked for that.
pub fn with_flags(fd: usize, flags: c_int) -> Result {
    if flags & libc::O_CLOEXEC == 0 {
        // SAFETY: the command takes no pointer.
        unsafe { ask!(libc::SYS_fcntl, fd, libc::F_SETFD, 0) }?;
    }
    Ok(fd)
}
