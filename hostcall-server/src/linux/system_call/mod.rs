//! Serves `Op::System`. Most calls go to Linux as they are, once their [`Frame`] is made.

mod calendar;
mod frame;
mod messages;
mod names;
mod options;

use std::os::fd::{FromRawFd, OwnedFd};
use std::time::Instant;

use gpustd_hostcall_protocol::os::system::{self as abi, Signature};

use super::descriptors::{Descriptors, kind_of};
use super::environment::Environment;
use super::process::Children;
use super::signals::Signals;
use super::wire::{self, Error, Result, check, retry};
use frame::Frame;

/// What the calls act on, beside Linux.
pub struct State<'a> {
    pub table: &'a Descriptors,
    pub environment: &'a Environment,
    pub children: &'a Children,
    pub signals: &'a Signals,
}

pub fn serve(state: &State<'_>, args: [u64; 4], input: &[u8], output: &mut [u8]) -> Result<usize> {
    // The table has that architecture's numbers and layouts.
    if !cfg!(target_arch = "x86_64") {
        return Err(Error::NOSYS);
    }
    let signature: Signature =
        abi::signature(args).map_err(|error| Error::from_raw_os_error(error.0))?;
    let mut frame = Frame::new(state.table, signature.args, args, input, output.len())?;
    let result: u64 = match args[0] {
        abi::SEND_MESSAGE => messages::send(state.table, &mut frame),
        abi::RECEIVE_MESSAGE => messages::receive(state.table, &mut frame),
        abi::WAIT_FOR_EVENTS => wait_for_events(&frame),
        abi::WAIT_FOR_CHILD => {
            let found = state
                .children
                .wait_id(frame.int(0) as u32, frame.int(2), frame.int(1))?;
            frame.set(3, found.info);
            frame.set(4, found.usage);
            Ok(0)
        }
        abi::ROUTE_SIGNALS => {
            let ignored: u64 =
                state
                    .signals
                    .route(frame.words[0], frame.words[1], frame.words[2])?;
            frame.set(3, ignored);
            Ok(0)
        }
        abi::NEXT_SIGNAL => state.signals.next(frame.bytes(0)).map(|()| 0),
        abi::SYSCONF => sysconf(frame.int(0)),
        abi::ACCOUNT => names::account(&mut frame),
        abi::ADDRESS_INFO => names::address_info(&mut frame),
        abi::TO_CALENDAR => calendar::from_seconds(state.environment, &mut frame),
        abi::FROM_CALENDAR => calendar::to_seconds(state.environment, &mut frame),
        number => linux(state.table, number as libc::c_long, args[1], &mut frame),
    }?;
    frame.reply(result, output)
}

/// One of Linux's own calls. `first` is its first argument as the program gave it.
fn linux(table: &Descriptors, number: libc::c_long, first: u64, frame: &mut Frame) -> Result<u64> {
    let fd = u64::from(first as u32);
    match (number, frame.int(1)) {
        (libc::SYS_fcntl, command @ (libc::F_DUPFD | libc::F_DUPFD_CLOEXEC)) => {
            let copy: usize = table.duplicate_from(fd, frame.int(2), command == libc::F_DUPFD)?;
            return Ok(copy as u64);
        }
        (libc::SYS_fcntl, libc::F_GETFD) => return Ok((!table.get(fd)?.is_inherited()).into()),
        (libc::SYS_fcntl, libc::F_SETFD) => {
            table
                .get(fd)?
                .set_inherited(frame.int(2) & libc::FD_CLOEXEC == 0);
            return Ok(0);
        }
        (libc::SYS_dup3, target) => {
            if target == fd as i32 || frame.int(2) & !libc::O_CLOEXEC != 0 {
                return Err(Error::INVAL);
            }
            table.duplicate_onto(fd, target, frame.int(2) == 0)?;
            return Ok(target as u64);
        }
        (libc::SYS_getsockopt | libc::SYS_setsockopt, level)
            if !options::is_plain(level, frame.int(2)) =>
        {
            return Err(Error::NOPROTOOPT);
        }
        (libc::SYS_socketpair, _) if frame.int(0) != libc::AF_UNIX => return Err(Error::OPNOTSUPP),
        _ => {}
    }
    let [a, b, c, d, e, f, ..] = frame.words;
    // SAFETY: each pointer that the call takes is null, or leads to a buffer of the size that Linux will use.
    let result: u64 = retry(|| check(unsafe { libc::syscall(number, a, b, c, d, e, f) }))?;
    let Some(inherits) = frame.inherits else {
        return Ok(result);
    };
    // SAFETY: the call has just made the descriptors that this is given.
    let adopt = |fd: i32| unsafe { adopt(table, fd, inherits) };
    let pair: usize = match number {
        libc::SYS_pipe2 => 0,
        libc::SYS_socketpair => 3,
        _ => return Ok(adopt(result as i32) as u64),
    };
    let ends: [i32; 2] = frame.get(pair)?;
    frame.set(pair, ends.map(adopt));
    Ok(result)
}

/// Gives the program a number for one of the host's descriptors.
///
/// # Safety
///
/// Nothing else owns `fd`.
unsafe fn adopt(table: &Descriptors, fd: i32, inherits: bool) -> i32 {
    // SAFETY: the caller's promise.
    let fd: OwnedFd = unsafe { OwnedFd::from_raw_fd(fd) };
    let kind = kind_of(&fd);
    table.insert_from(0, fd, kind, inherits) as i32
}

fn wait_for_events(frame: &Frame) -> Result<u64> {
    let deadline: Option<Instant> = wire::deadline(frame.words[1]);
    retry(|| {
        let milliseconds: i32 = deadline.map_or(-1, |deadline| {
            let left = deadline.saturating_duration_since(Instant::now());
            left.as_nanos()
                .div_ceil(1_000_000)
                .try_into()
                .unwrap_or(i32::MAX)
        });
        // SAFETY: the buffer is null, or has room for that many events.
        check(unsafe {
            libc::epoll_wait(frame.int(0), frame.pointer(2), frame.int(3), milliseconds)
        })
    })
}

/// The value is -1 for a limit that does not exist.
fn sysconf(name: i32) -> Result<u64> {
    // SAFETY: `errno` is this thread's, and `sysconf` takes any number.
    unsafe {
        *libc::__errno_location() = 0;
        match libc::sysconf(name) {
            -1 if *libc::__errno_location() != 0 => Err(Error::INVAL),
            value => Ok(value as u64),
        }
    }
}
