use crate::os::fd::{AsFd, AsRawFd};
use crate::sys::host::{Op, call};

pub fn is_terminal(fd: &impl AsFd) -> bool {
    matches!(call(Op::IsTerminal, [fd.as_fd().as_raw_fd() as u64]).value(), Ok(1))
}
