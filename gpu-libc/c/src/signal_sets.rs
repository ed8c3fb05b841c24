//! Sets of signals. Linux has 64, so only a set's first word counts.

use libc::{c_int, sigset_t};

use crate::errno::{Errno, Result, int};

pub const fn bit(signal: c_int) -> u64 {
    1 << (signal - 1)
}

pub fn checked_bit(signal: c_int) -> Result<u64> {
    matches!(signal, 1..=31 | 34..=64)
        .then(|| bit(signal))
        .ok_or(Errno::EINVAL)
}

pub unsafe fn read(set: *const sigset_t) -> u64 {
    set.cast::<u64>().read()
}

pub unsafe fn write(set: *mut sigset_t, bits: u64) -> c_int {
    set.write_bytes(0, 1);
    set.cast::<u64>().write(bits);
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigemptyset(set: *mut sigset_t) -> c_int {
    write(set, 0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigfillset(set: *mut sigset_t) -> c_int {
    write(set, !(bit(32) | bit(33)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigaddset(set: *mut sigset_t, signal: c_int) -> c_int {
    int(checked_bit(signal).map(|bit| write(set, read(set) | bit) as usize))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigdelset(set: *mut sigset_t, signal: c_int) -> c_int {
    int(checked_bit(signal).map(|bit| write(set, read(set) & !bit) as usize))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigismember(set: *const sigset_t, signal: c_int) -> c_int {
    int(checked_bit(signal).map(|bit| (read(set) & bit != 0).into()))
}

#[unsafe(no_mangle)]
extern "C" fn __libc_current_sigrtmin() -> c_int {
    34
}

#[unsafe(no_mangle)]
extern "C" fn __libc_current_sigrtmax() -> c_int {
    64
}
