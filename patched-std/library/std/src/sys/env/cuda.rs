//! The environment stays on the host, which searches it faster than the device could search a copy.

pub use super::common::Env;
use crate::ffi::{OsStr, OsString};
use crate::io;
use crate::os::unix::ffi::OsStrExt;
use crate::sys::host::{Op, blame_nul, call, items};

pub fn env() -> Env {
    let list = call(Op::Environment, []).bytes().expect("failed to get the environment");
    let owned = |bytes| OsStr::from_bytes(bytes).to_owned();
    let pairs = items(&list).filter_map(|pair| {
        // As in glibc, a name is never empty, so it may start with `=`.
        let split = 1 + pair.iter().skip(1).position(|&byte| byte == b'=')?;
        Some((owned(&pair[..split]), owned(&pair[split + 1..])))
    });
    Env::new(pairs.collect())
}

pub fn getenv(name: &OsStr) -> Option<OsString> {
    call(Op::GetEnv, []).with(name.as_bytes()).os_string().ok()
}

pub unsafe fn setenv(name: &OsStr, value: &OsStr) -> io::Result<()> {
    let both = [name.as_bytes(), value.as_bytes()].concat();
    call(Op::SetEnv, [name.len() as u64]).with(&both).run().map_err(|error| blame_nul(error, &both))
}

pub unsafe fn unsetenv(name: &OsStr) -> io::Result<()> {
    let name = name.as_bytes();
    call(Op::UnsetEnv, []).with(name).run().map_err(|error| blame_nul(error, name))
}
