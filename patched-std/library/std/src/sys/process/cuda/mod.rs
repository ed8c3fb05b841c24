//! Child processes, which run on the host.

mod command;
mod status;

pub use command::{Command, CommandArgs, Stdio};
pub use status::{ExitCode, ExitStatus, ExitStatusError};

pub use crate::ffi::OsString as EnvKey;
use crate::io;
use crate::os::fd::AsRawFd;
use crate::sys::host::abi::FOREVER;
use crate::sys::host::abi::io::{POLLIN, PollFd};
use crate::sys::host::abi::process::SIGKILL;
use crate::sys::host::{Errno, Op, Record, call, is, os_error};

pub type ChildPipe = crate::sys::pipe::Pipe;

pub struct Process {
    pid: u32,
    /// Set once the child has been waited for, after which its id may be another process's.
    status: Option<ExitStatus>,
}

impl Process {
    pub fn id(&self) -> u32 {
        self.pid
    }

    pub fn kill(&self) -> io::Result<()> {
        self.send_signal(SIGKILL as i32)
    }

    pub(crate) fn send_signal(&self, signal: i32) -> io::Result<()> {
        match self.status {
            Some(_) => Ok(()),
            None => call(Op::Kill, [self.pid.into(), signal as u64]).run(),
        }
    }

    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        self.reap(true)?.ok_or_else(|| os_error(Errno::EPROTO))
    }

    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.reap(false)
    }

    fn reap(&mut self, block: bool) -> io::Result<Option<ExitStatus>> {
        if self.status.is_none() {
            let status =
                call(Op::Wait, [self.pid.into(), block.into()]).optional_record::<i32>()?;
            self.status = status.map(ExitStatus::from);
        }
        Ok(self.status)
    }
}

/// Reads both pipes to their ends, never waiting on one while the child waits on the other.
pub fn read_output(
    out: ChildPipe,
    stdout: &mut Vec<u8>,
    err: ChildPipe,
    stderr: &mut Vec<u8>,
) -> io::Result<()> {
    out.set_nonblocking(true)?;
    err.set_nonblocking(true)?;
    let mut waiting =
        [&out, &err].map(|pipe| PollFd { fd: pipe.as_raw_fd(), events: POLLIN, revents: 0 });
    let mut streams = [(out, stdout), (err, stderr)];

    while waiting.iter().any(|entry| entry.fd >= 0) {
        waiting = call(Op::Poll, [FOREVER]).with(waiting.as_bytes()).record()?;
        for (entry, (pipe, bytes)) in waiting.iter_mut().zip(&mut streams) {
            if entry.revents != 0 {
                match pipe.read_to_end(bytes) {
                    Ok(_) => entry.fd = -1,
                    Err(error) if is(&error, Errno::EAGAIN) => {}
                    Err(error) => return Err(error),
                }
            }
        }
    }
    Ok(())
}
