//! The program's start and end, and waiting for its children.

use alloc::vec::Vec;
use core::{mem, ptr};

use gpustd_libc::process;
use gpustd_libc::protocol::Op;
use gpustd_libc::protocol::os::system::WAIT_FOR_CHILD;
use libc::{c_char, c_int, c_void, pid_t, rusage, siginfo_t};

use crate::errno::{Errno, Result, int};
use crate::host::{ask, fetch_all};
use crate::storage::{Heap, List, Locked, list, put};

type Handler = unsafe extern "C" fn(*mut c_void);

static HANDLERS: Locked<List<(Handler, *mut c_void)>> = Locked::new(Vec::new_in(Heap));

/// The linker keeps the call of [`gpustd_run_exit_handlers`] only in a program that calls this.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn __cxa_atexit(
    handler: Handler,
    argument: *mut c_void,
    _library: *mut c_void,
) -> c_int {
    HANDLERS.with(|handlers| {
        handlers.try_reserve(1).map_or(-1, |()| {
            handlers.push((handler, argument));
            0
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn atexit(handler: extern "C" fn()) -> c_int {
    unsafe extern "C" fn run(handler: *mut c_void) {
        mem::transmute::<*mut c_void, extern "C" fn()>(handler)();
    }
    __cxa_atexit(run, handler as *mut c_void, ptr::null_mut())
}

/// The runtime calls this as the program exits.
#[unsafe(no_mangle)]
unsafe extern "C" fn gpustd_run_exit_handlers() {
    while let Some((handler, argument)) = HANDLERS.with(|handlers| handlers.pop()) {
        handler(argument);
    }
}

#[unsafe(no_mangle)]
extern "C" fn exit(status: c_int) -> ! {
    process::exit(status)
}

#[unsafe(no_mangle)]
extern "C" fn _exit(status: c_int) -> ! {
    process::exit_at_once(status)
}

#[unsafe(no_mangle)]
extern "C" fn abort() -> ! {
    process::abort()
}

/// The strings of a list that lasts for good, and then null.
fn lasting_list(op: Op) -> Result<&'static [*const c_char]> {
    let strings: &[u8] = fetch_all(op, 0, &[])?.leak();
    let starts = strings
        .split_inclusive(|&byte| byte == 0)
        .map(|string| string.as_ptr().cast::<c_char>());
    let mut pointers: List<*const c_char> = list(starts.clone().count() + 1)?;
    pointers.extend(starts.chain([ptr::null()]));
    Ok(pointers.leak())
}

/// The linker passes the results of this and the next two to a constructor that has parameters.
#[unsafe(no_mangle)]
extern "C" fn gpustd_argc() -> c_int {
    fetch_all(Op::Args, 0, &[]).map_or(0, |strings| {
        strings.iter().filter(|&&byte| byte == 0).count() as c_int
    })
}

#[unsafe(no_mangle)]
extern "C" fn gpustd_argv() -> *const *const c_char {
    lasting_list(Op::Args)
        .unwrap_or_else(|_| process::abort())
        .as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn gpustd_envp() -> *const *const c_char {
    lasting_list(Op::Environment)
        .unwrap_or_else(|_| process::abort())
        .as_ptr()
}

/// `wait4`.
pub unsafe fn wait_for(
    pid: pid_t,
    status: *mut c_int,
    options: c_int,
    usage: *mut rusage,
) -> Result {
    let (kind, id): (libc::idtype_t, pid_t) = match pid {
        1.. => (libc::P_PID, pid),
        -1 => (libc::P_ALL, 0),
        _ => (libc::P_PGID, pid.checked_neg().ok_or(Errno::ESRCH)?),
    };
    let mut info: siginfo_t = mem::zeroed();
    ask!(
        WAIT_FOR_CHILD,
        kind,
        options | libc::WEXITED,
        id,
        &raw mut info,
        usage
    )?;
    let encoded: c_int = match info.si_code {
        libc::CLD_EXITED => (info.si_status() & 0xff) << 8,
        libc::CLD_KILLED => info.si_status(),
        libc::CLD_DUMPED => info.si_status() | 0x80,
        libc::CLD_STOPPED | libc::CLD_TRAPPED => info.si_status() << 8 | 0x7f,
        libc::CLD_CONTINUED => 0xffff,
        _ => return Ok(0),
    };
    put(status, encoded);
    Ok(info.si_pid() as usize)
}

/// No program forks, so the handlers are never due.
#[unsafe(no_mangle)]
extern "C" fn pthread_atfork(
    _prepare: *mut c_void,
    _parent: *mut c_void,
    _child: *mut c_void,
) -> c_int {
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn wait(status: *mut c_int) -> pid_t {
    int(wait_for(-1, status, 0, ptr::null_mut()))
}
