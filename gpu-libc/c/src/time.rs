//! Clocks, sleeping and dates. The clocks are the host's, so their readings suit its timers.

use core::ffi::CStr;
use core::mem;
use core::time::Duration;

use gpustd_libc::protocol::os::system::{Calendar, FROM_CALENDAR, TO_CALENDAR};
use gpustd_libc::thread;
use libc::{c_int, c_uint, clockid_t, time_t, timespec, tm};

use crate::errno::{Errno, Result, code, long, pointer, require};
use crate::host::ask;
use crate::storage::{lasting, put};

pub fn duration(time: &timespec) -> Result<Duration> {
    require(
        time.tv_sec >= 0 && (0..1_000_000_000).contains(&time.tv_nsec),
        Errno::EINVAL,
    )?;
    Ok(Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

pub unsafe fn read_clock(clock: clockid_t, time: *mut timespec) -> Result {
    // It would be the time of whichever of the host's threads serves the call.
    require(clock != libc::CLOCK_THREAD_CPUTIME_ID, Errno::EINVAL)?;
    ask!(libc::SYS_clock_gettime, clock, time)
}

fn now(clock: clockid_t) -> Result<Duration> {
    let mut time = timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the pointer is to a local.
    unsafe { read_clock(clock, &raw mut time) }?;
    duration(&time)
}

/// How long it is until `clock` reads `deadline`.
pub fn until(clock: clockid_t, deadline: &timespec) -> Result<Duration> {
    let deadline = timespec {
        tv_sec: deadline.tv_sec.max(0),
        ..*deadline
    };
    Ok(duration(&deadline)?.saturating_sub(now(clock)?))
}

pub unsafe fn sleep_on(clock: clockid_t, flags: c_int, time: *const timespec) -> Result {
    let time: &timespec = time.as_ref().ok_or(Errno::EFAULT)?;
    require(
        matches!(
            clock,
            libc::CLOCK_REALTIME | libc::CLOCK_MONOTONIC | libc::CLOCK_BOOTTIME
        ),
        Errno::EINVAL,
    )?;
    if flags & libc::TIMER_ABSTIME == 0 {
        thread::sleep(duration(time)?);
        return Ok(0);
    }
    // The device's clock and the host's drift apart.
    loop {
        match until(clock, time)? {
            Duration::ZERO => return Ok(0),
            left => thread::sleep(left),
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clock_nanosleep(
    clock: clockid_t,
    flags: c_int,
    time: *const timespec,
    _left: *mut timespec,
) -> c_int {
    code(sleep_on(clock, flags, time))
}

#[unsafe(no_mangle)]
extern "C" fn sleep(seconds: c_uint) -> c_uint {
    thread::sleep(Duration::from_secs(seconds.into()));
    0
}

#[unsafe(no_mangle)]
extern "C" fn usleep(microseconds: c_uint) -> c_int {
    thread::sleep(Duration::from_micros(microseconds.into()));
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn time(place: *mut time_t) -> time_t {
    let seconds = long(now(libc::CLOCK_REALTIME).map(|now| now.as_secs() as usize)) as time_t;
    put(place, seconds);
    seconds
}

/// The host reads the zone when it converts a time.
#[unsafe(no_mangle)]
extern "C" fn tzset() {}

unsafe fn decode(calendar: &Calendar, date: *mut tm) -> Result<*mut tm> {
    let zone: &CStr = CStr::from_bytes_until_nul(&calendar.zone).unwrap_or_default();
    date.cast::<[i32; 10]>().write(calendar.fields);
    (*date).tm_gmtoff = calendar.offset;
    (*date).tm_zone = lasting(zone.to_bytes())?;
    Ok(date)
}

unsafe fn to_date(is_utc: bool, seconds: *const time_t, date: *mut tm) -> *mut tm {
    let mut calendar = Calendar::default();
    pointer(
        ask!(TO_CALENDAR, is_utc, *seconds, &raw mut calendar)
            .and_then(|_| decode(&calendar, date)),
    )
}

unsafe fn to_seconds(is_utc: bool, date: *mut tm) -> time_t {
    let (mut calendar, mut seconds): (Calendar, time_t) = (Calendar::default(), 0);
    calendar.fields[..9].copy_from_slice(&date.cast::<[i32; 9]>().read());
    let converted = ask!(FROM_CALENDAR, is_utc, &raw mut seconds, &raw mut calendar);
    long(
        converted
            .and_then(|_| decode(&calendar, date))
            .map(|_| seconds as usize),
    ) as time_t
}

// SAFETY: the structure is valid when zeroed.
static mut DATE: tm = unsafe { mem::zeroed() };

#[unsafe(no_mangle)]
unsafe extern "C" fn localtime_r(seconds: *const time_t, date: *mut tm) -> *mut tm {
    to_date(false, seconds, date)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn gmtime_r(seconds: *const time_t, date: *mut tm) -> *mut tm {
    to_date(true, seconds, date)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn localtime(seconds: *const time_t) -> *mut tm {
    to_date(false, seconds, &raw mut DATE)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn gmtime(seconds: *const time_t) -> *mut tm {
    to_date(true, seconds, &raw mut DATE)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mktime(date: *mut tm) -> time_t {
    to_seconds(false, date)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn timegm(date: *mut tm) -> time_t {
    to_seconds(true, date)
}
