use crate::io;
use crate::os::fd::FromRawFd;
use crate::sys::fd::FileDesc;
use crate::sys::host::{Op, call};

pub type Pipe = FileDesc;

pub fn pipe() -> io::Result<(Pipe, Pipe)> {
    let [reader, writer]: [i32; 2] = call(Op::Pipe, []).record()?;
    // SAFETY: both descriptors are new, so nothing else owns them.
    unsafe { Ok((Pipe::from_raw_fd(reader), Pipe::from_raw_fd(writer))) }
}
