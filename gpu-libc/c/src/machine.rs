//! What a program asks about its machine. The processors are the device's, and the rest is the host's.

use core::mem;

use gpustd_libc::protocol::Op;
use gpustd_libc::protocol::os::system::SYSCONF;
use gpustd_libc::{hostcall, thread};
use libc::{c_char, c_int, c_long, c_ulong, c_void};

use crate::errno::{self, Errno, Result, int, long, require};
use crate::host::ask;
use crate::mapping::PAGE;
use crate::storage::{put_text, room, text};

#[unsafe(no_mangle)]
unsafe extern "C" fn sysconf(name: c_int) -> c_long {
    long(match name {
        libc::_SC_PAGESIZE => Ok(PAGE),
        libc::_SC_NPROCESSORS_CONF | libc::_SC_NPROCESSORS_ONLN => {
            Ok(thread::available_parallelism())
        }
        _ => ask!(SYSCONF, name),
    }) as c_long
}

#[unsafe(no_mangle)]
extern "C" fn getpagesize() -> c_int {
    PAGE as c_int
}

/// The host's other entries describe its own processor and executable.
#[unsafe(no_mangle)]
extern "C" fn getauxval(kind: c_ulong) -> c_ulong {
    if kind == libc::AT_PAGESZ {
        return PAGE as c_ulong;
    }
    errno::set(libc::ENOENT);
    0
}

/// Writes a bit for each processor, and returns how many bytes that took.
pub unsafe fn affinity(length: usize, set: *mut u8) -> Result {
    let count: usize = thread::available_parallelism();
    require(length >= count.div_ceil(64) * 8, Errno::EINVAL)?;
    set.write_bytes(0, length);
    (0..count).for_each(|index| *set.add(index / 8) |= 1 << (index % 8));
    Ok(count.div_ceil(64) * 8)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sched_getaffinity(_thread: libc::pid_t, length: usize, set: *mut u8) -> c_int {
    int(affinity(length, set).map(|_| 0))
}

/// The main thread has the process's id, as on Linux. The others have ids that no process can.
pub unsafe fn thread_id() -> Result {
    const PID_LIMIT: usize = 1 << 22;
    match thread::is_main() {
        true => ask!(libc::SYS_getpid),
        false => Ok(PID_LIMIT + thread::os_id() as usize % (i32::MAX as usize - PID_LIMIT)),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn gethostname(name: *mut c_char, length: usize) -> c_int {
    let mut system: libc::utsname = mem::zeroed();
    int(ask!(libc::SYS_uname, &raw mut system).and_then(|_| {
        put_text(text(system.nodename.as_ptr()), name, length).map_err(|_| Errno::ENAMETOOLONG)?;
        Ok(0)
    }))
}

pub unsafe fn random(to: *mut c_void, length: usize, flags: u32) -> Result {
    require(
        flags & !(libc::GRND_NONBLOCK | libc::GRND_RANDOM | libc::GRND_INSECURE) == 0,
        Errno::EINVAL,
    )?;
    hostcall::call(Op::Random, [0; 4], &[], room(to, length.min(16 << 20)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn getentropy(to: *mut c_void, length: usize) -> c_int {
    int(require(length <= 256, Errno::EIO)
        .and_then(|()| random(to, length, 0))
        .map(|_| 0))
}
