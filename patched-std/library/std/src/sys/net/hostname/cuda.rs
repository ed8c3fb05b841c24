use crate::ffi::OsString;
use crate::io;
use crate::sys::host::{Op, call};

pub fn hostname() -> io::Result<OsString> {
    call(Op::Hostname, []).os_string()
}
