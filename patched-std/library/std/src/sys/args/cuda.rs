pub use super::common::Args;
use crate::ffi::OsStr;
use crate::os::unix::ffi::OsStrExt;
use crate::sys::host::{Op, call, items};

pub fn args() -> Args {
    let list = call(Op::Args, []).bytes().expect("failed to get the program's arguments");
    Args::new(items(&list).map(|arg| OsStr::from_bytes(arg).to_owned()).collect())
}
