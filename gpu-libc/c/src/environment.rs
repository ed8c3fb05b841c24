//! Environment variables. The host keeps them, so std sees the same ones.

use core::ptr;

use gpustd_libc::protocol::Op;
use libc::{c_char, c_int};

use crate::errno::{Errno, Result, int};
use crate::host::{fetch, fetch_all};
use crate::storage::{List, lasting, list, text};

#[unsafe(no_mangle)]
unsafe extern "C" fn getenv(name: *const c_char) -> *mut c_char {
    fetch_all(Op::GetEnv, 0, text(name))
        .and_then(|value| lasting(&value))
        .unwrap_or(ptr::null_mut())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn secure_getenv(name: *const c_char) -> *mut c_char {
    getenv(name)
}

fn set(name: &[u8], value: &[u8], replaces: bool) -> Result {
    if replaces || matches!(fetch_all(Op::GetEnv, 0, name), Err(Errno::ENOENT)) {
        let mut both: List = list(name.len() + value.len())?;
        both.extend(name.iter().chain(value));
        fetch(Op::SetEnv, [name.len() as u64, 0, 0, 0], &both, 0)?;
    }
    Ok(0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn setenv(name: *const c_char, value: *const c_char, replaces: c_int) -> c_int {
    int(set(text(name), text(value), replaces != 0))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn unsetenv(name: *const c_char) -> c_int {
    int(fetch(Op::UnsetEnv, [0; 4], text(name), 0).map(|_| 0))
}
