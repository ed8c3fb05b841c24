//! Tells the calls that return at once from those that may wait.

use gpustd_hostcall_protocol::os::{FOREVER, fs, net, system};
use gpustd_hostcall_protocol::{Errno, Op};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::OFlags;
use rustix::net::sockopt::{self, Timeout};

use super::Linux;
use super::descriptors::Descriptor;
use super::wire::Result;

/// How long a call can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// It waits for nothing but the file system.
    Quick,
    /// It may wait for another thread, process or machine, or do work without bound.
    MayBlock,
}

impl Linux {
    /// Whether a call needs a thread of its own.
    pub fn pace(&self, op: Op, args: [u64; 4]) -> Pace {
        let [first, second, ..] = args;
        let descriptor =
            |test: fn(&Descriptor) -> bool| self.descriptors.get(first).is_ok_and(|fd| test(&fd));
        let may_block = match op {
            Op::Read | Op::Write | Op::ReadAt | Op::WriteAt => {
                descriptor(|fd| !fd.is_regular_file())
            }
            Op::Close => descriptor(lingers),
            Op::Poll => first != 0,
            Op::Open => could_open_fifo(second as u32),
            Op::Lock => second & (fs::LOCK_NB | fs::LOCK_UN) == 0,
            Op::Receive | Op::ReceiveFrom => second & net::MSG_DONTWAIT as u64 == 0,
            Op::Wait => second != 0,
            Op::Sync | Op::RemoveDirAll | Op::Copy => true,
            Op::Connect | Op::Accept | Op::Send | Op::LookUp => true,
            Op::Spawn | Op::HomeDir => true,
            Op::System => match system::signature(args).map(|call| call.pace) {
                Ok(system::Pace::Quick) | Err(_) => false,
                Ok(system::Pace::SlowUnless(bits)) => args[2] as u32 & bits == 0,
                Ok(system::Pace::Polls) => args[2] != 0,
                Ok(_) => true,
            },
            _ => false,
        };
        if may_block {
            Pace::MayBlock
        } else {
            Pace::Quick
        }
    }

    /// False only if the call would now wait, with no timeout, for its descriptor to be ready or
    /// for a lock. A lock that is free is taken, so that making the call then changes nothing.
    pub fn is_ready(&self, op: Op, args: [u64; 4]) -> bool {
        let event = match op {
            Op::Read | Op::Receive | Op::ReceiveFrom | Op::Accept => PollFlags::IN,
            Op::Write | Op::Send => PollFlags::OUT,
            Op::Lock if self.pace(op, args) == Pace::MayBlock => {
                let attempt = self.serve(op, [args[0], args[1] | fs::LOCK_NB, 0, 0], &[], &mut []);
                return attempt != Err(Errno::EAGAIN);
            }
            Op::System => return self.is_system_call_ready(args),
            _ => return true,
        };
        let waits = |fd: &Descriptor| would_wait(fd, op, event);
        self.pace(op, args) == Pace::Quick
            || self.descriptors.get(args[0]).and_then(|fd| waits(&fd)) != Ok(true)
    }

    fn is_system_call_ready(&self, args: [u64; 4]) -> bool {
        let [_, fd, second, _] = args;
        let has_no_event = |fd: &Descriptor| {
            rustix::event::poll(
                &mut [PollFd::new(fd, PollFlags::IN)],
                Some(&Timespec::default()),
            ) == Ok(0)
        };
        let like: Op = match system::signature(args).map(|call| call.pace) {
            Ok(system::Pace::Accepts) => Op::Accept,
            Ok(system::Pace::Receives) => Op::Receive,
            Ok(system::Pace::Sends) if second & net::MSG_DONTWAIT as u64 == 0 => Op::Send,
            Ok(system::Pace::Polls) if second == FOREVER => {
                return !self.descriptors.get(fd).is_ok_and(|fd| has_no_event(&fd));
            }
            _ => return true,
        };
        self.is_ready(like, [fd, second, 0, 0])
    }
}

/// Opening a FIFO waits for its other end, unless one of these flags rules that out.
fn could_open_fifo(flags: u32) -> bool {
    const NEW_FILE: u32 = fs::O_CREAT | fs::O_EXCL;
    flags & (fs::O_DIRECTORY | fs::O_NONBLOCK | fs::O_PATH) == 0 && flags & NEW_FILE != NEW_FILE
}

/// Whether closing waits for unsent data.
fn lingers(fd: &Descriptor) -> bool {
    fd.is_socket() && matches!(sockopt::socket_linger(fd), Ok(Some(_)))
}

fn would_wait(fd: &Descriptor, op: Op, event: PollFlags) -> Result<bool> {
    if rustix::event::poll(&mut [PollFd::new(fd, event)], Some(&Timespec::default()))? > 0 {
        return Ok(false);
    }
    // The descriptor is not ready, but the call may still fail at once, or time out.
    let flags = rustix::fs::fcntl_getfl(fd)?;
    let (wrong_end, timeout) = match event {
        PollFlags::IN => (OFlags::WRONLY, Timeout::Recv),
        _ => (OFlags::RDONLY, Timeout::Send),
    };
    if flags.contains(OFlags::NONBLOCK) || flags & OFlags::RWMODE == wrong_end {
        return Ok(false);
    }
    if !fd.is_socket() {
        return Ok(matches!(op, Op::Read | Op::Write));
    }
    Ok(sockopt::socket_acceptconn(fd)? == (op == Op::Accept)
        && sockopt::socket_timeout(fd, timeout)?.is_none())
}
