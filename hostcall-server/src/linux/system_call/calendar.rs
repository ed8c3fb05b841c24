//! Converts between seconds and dates, with the host's C library.

use std::ffi::CStr;
use std::mem;

use gpustd_hostcall_protocol::os::system::Calendar;

use super::frame::Frame;
use crate::linux::environment::Environment;
use crate::linux::wire::{Error, Result, put_bytes};

/// Whether the call is for UTC. Otherwise the host's zone must be the program's.
fn is_utc(environment: &Environment, frame: &Frame) -> Result<bool> {
    let is_utc: bool = frame.words[0] == 1;
    (is_utc || environment.get(b"TZ").ok() == std::env::var_os("TZ"))
        .then_some(is_utc)
        .ok_or(Error::OPNOTSUPP)
}

fn fields(date: &mut libc::tm) -> [&mut i32; 9] {
    [
        &mut date.tm_sec,
        &mut date.tm_min,
        &mut date.tm_hour,
        &mut date.tm_mday,
        &mut date.tm_mon,
        &mut date.tm_year,
        &mut date.tm_wday,
        &mut date.tm_yday,
        &mut date.tm_isdst,
    ]
}

/// `date` is one that the C library has filled in. It has no zone if that failed.
fn encode(mut date: libc::tm) -> Result<Calendar> {
    if date.tm_zone.is_null() {
        return Err(Error::OVERFLOW);
    }
    let mut calendar = Calendar {
        offset: date.tm_gmtoff,
        ..Calendar::default()
    };
    // SAFETY: the C library keeps its zones' names for good.
    let zone: &CStr = unsafe { CStr::from_ptr(date.tm_zone) };
    put_bytes(&mut calendar.zone, zone.to_bytes_with_nul())?;
    std::iter::zip(&mut calendar.fields, fields(&mut date)).for_each(|(to, from)| *to = *from);
    Ok(calendar)
}

pub fn from_seconds(environment: &Environment, frame: &mut Frame) -> Result<u64> {
    let convert = if is_utc(environment, frame)? {
        libc::gmtime_r
    } else {
        libc::localtime_r
    };
    // SAFETY: the structure is valid when zeroed, and both pointers are to locals.
    let date: libc::tm = unsafe {
        let mut date: libc::tm = mem::zeroed();
        *convert(&frame.words[1].cast_signed(), &mut date)
            .as_ref()
            .ok_or(Error::OVERFLOW)?
    };
    frame.set(2, encode(date)?);
    Ok(0)
}

pub fn to_seconds(environment: &Environment, frame: &mut Frame) -> Result<u64> {
    let convert = if is_utc(environment, frame)? {
        libc::timegm
    } else {
        libc::mktime
    };
    // SAFETY: the structure is valid when zeroed.
    let mut date: libc::tm = unsafe { mem::zeroed() };
    let calendar: Calendar = frame.get(2)?;
    std::iter::zip(fields(&mut date), calendar.fields).for_each(|(to, from)| *to = from);
    // SAFETY: the pointer is to a local.
    let seconds: i64 = unsafe { convert(&mut date) };
    frame.set(2, encode(date)?);
    frame.set(1, seconds);
    Ok(0)
}
