//! What the program may ask about its process, its user and the machine.

use std::ffi::{CStr, OsStr, OsString};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::ptr;

use gpustd_hostcall_protocol::os::Timespec;
use rustix::rand::GetRandomFlags;
use rustix::time::ClockId;

use super::wire::{Error, Result, retry};

pub fn process_id(parent: bool) -> u32 {
    if parent {
        std::os::unix::process::parent_id()
    } else {
        std::process::id()
    }
}

pub fn now() -> Timespec {
    let now = rustix::time::clock_gettime(ClockId::Realtime);
    Timespec {
        seconds: now.tv_sec,
        nanoseconds: now.tv_nsec,
    }
}

pub fn random(output: &mut [u8]) -> Result<usize> {
    let mut filled = 0;
    while filled < output.len() {
        filled +=
            retry(|| rustix::rand::getrandom(&mut output[filled..], GetRandomFlags::empty()))?;
    }
    Ok(filled)
}

/// The text that std shows for an error code, less the number that it appends.
pub fn error_message(code: i32) -> String {
    let shown = std::io::Error::from_raw_os_error(code).to_string();
    let number = format!(" (os error {code})");
    shown.strip_suffix(&number).unwrap_or(&shown).to_owned()
}

/// The home directory in the user's account entry, whatever `HOME` says.
pub fn home_dir() -> Result<OsString> {
    let mut strings = vec![0; 16 << 10];
    let mut entry = MaybeUninit::uninit();
    let mut found = ptr::null_mut();
    // SAFETY: each pointer is to room of the size given or implied.
    unsafe {
        libc::getpwuid_r(
            libc::getuid(),
            entry.as_mut_ptr(),
            strings.as_mut_ptr(),
            strings.len(),
            &mut found,
        );
    }
    // SAFETY: `found` is null, or points to `entry` now that it is filled in.
    let entry = unsafe { found.as_ref() }.ok_or(Error::NOENT)?;
    // SAFETY: the entry's fields are C strings in `strings`.
    let dir = unsafe { CStr::from_ptr(entry.pw_dir) };
    Ok(OsStr::from_bytes(dir.to_bytes()).to_owned())
}
