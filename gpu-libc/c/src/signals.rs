//! Signals. Nothing can interrupt a GPU's thread, so the host forwards each to a thread that only runs handlers.
//!
//! The main thread's mask decides whether a signal from outside must wait. One that a thread sends to its own process
//! is handled before the call returns, unless that thread blocks it.

use core::cell::Cell;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{Acquire, Release};
use core::time::Duration;
use core::{mem, ptr};

use gpustd_libc::protocol::os::system::{NEXT_SIGNAL, ROUTE_SIGNALS};
use gpustd_libc::{futex, process, thread};
use libc::{SIG_DFL, SIG_IGN, c_int, c_void, pid_t, sighandler_t, siginfo_t, sigset_t};

use crate::errno::{Errno, Result, code, int, long, require};
use crate::host::ask;
use crate::signal_sets::{self as sets, bit, checked_bit};
use crate::storage::Locked;

/// What no mask holds back. A fault of the device ends the program, whatever it asks.
const UNBLOCKABLE: u64 = bit(libc::SIGKILL)
    | bit(libc::SIGSTOP)
    | bit(32)
    | bit(33)
    | bit(libc::SIGSEGV)
    | bit(libc::SIGBUS)
    | bit(libc::SIGILL)
    | bit(libc::SIGFPE);
/// Those whose default action lets the process live.
const HARMLESS: u64 = bit(libc::SIGCHLD)
    | bit(libc::SIGCONT)
    | bit(libc::SIGURG)
    | bit(libc::SIGWINCH)
    | bit(libc::SIGSTOP)
    | bit(libc::SIGTSTP)
    | bit(libc::SIGTTIN)
    | bit(libc::SIGTTOU);

#[derive(Clone, Copy)]
struct Action {
    handler: sighandler_t,
    mask: u64,
    flags: c_int,
}

struct State {
    /// By signal, less one.
    actions: [Action; 64],
    /// Whether `actions` has those that the process ignored from its start.
    is_known: bool,
    has_thread: bool,
    main_mask: u64,
    pending: u64,
}

static STATE: Locked<State> = Locked::new(State {
    actions: [Action {
        handler: SIG_DFL,
        mask: 0,
        flags: 0,
    }; 64],
    is_known: false,
    has_thread: false,
    main_mask: 0,
    pending: 0,
});

/// Changes when a signal becomes pending, and when a handler has run.
static ARRIVALS: AtomicU32 = AtomicU32::new(0);
static HANDLED: AtomicU32 = AtomicU32::new(0);

/// Until a thread sets its own, it has the main thread's.
#[thread_local]
static MASK: Cell<Option<u64>> = Cell::new(None);

fn with_state<T>(work: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
    STATE.with(|state| {
        if !state.is_known {
            let ignored: u64 = state.route(0)?;
            for (signal, action) in (1..).zip(&mut state.actions) {
                action.handler = if ignored & bit(signal) == 0 {
                    SIG_DFL
                } else {
                    SIG_IGN
                };
            }
            state.is_known = true;
        }
        work(state)
    })
}

impl State {
    fn action(&mut self, signal: c_int) -> &mut Action {
        &mut self.actions[(signal - 1) as usize % 64]
    }

    /// Tells the host what to do with these signals now. Returns those that it ignored before.
    fn route(&mut self, changed: u64) -> Result<u64> {
        let (mut forwarded, mut ignored, mut before): (u64, u64, u64) = (self.main_mask, 0, 0);
        for (signal, action) in (1..).zip(&self.actions) {
            match action.handler {
                SIG_DFL => {}
                SIG_IGN => ignored |= bit(signal),
                _ => forwarded |= bit(signal),
            }
        }
        // SAFETY: the thread takes no argument, and the pointer is to a local.
        unsafe {
            if forwarded & changed != 0 && !self.has_thread {
                drop(thread::spawn(0, listen, ptr::null_mut())?);
                self.has_thread = true;
            }
            ask!(ROUTE_SIGNALS, changed, forwarded, ignored, &raw mut before)?;
        }
        Ok(before)
    }
}

fn announce(counter: &AtomicU32) {
    counter.fetch_add(1, Release);
    futex::wake_all(counter);
}

unsafe fn listen(_: *mut u8) {
    let mut info: siginfo_t = mem::zeroed();
    while ask!(NEXT_SIGNAL, &raw mut info).is_ok() {
        let _ = deliver(&mut info, STATE.with(|state| state.main_mask));
    }
}

/// Acts on a signal, or leaves it pending if `mask` has it.
unsafe fn deliver(info: &mut siginfo_t, mask: u64) -> Result {
    let signal: c_int = info.si_signo;
    let action: Option<Action> = with_state(|state| {
        if mask & bit(signal) & !UNBLOCKABLE != 0 {
            state.pending |= bit(signal);
            return Ok(None);
        }
        let action: Action = *state.action(signal);
        if action.flags & libc::SA_RESETHAND != 0 && action.handler != SIG_IGN {
            *state.action(signal) = Action {
                handler: SIG_DFL,
                mask: 0,
                flags: 0,
            };
            state.route(bit(signal))?;
        }
        Ok(Some(action))
    })?;
    match action {
        None => announce(&ARRIVALS),
        Some(Action {
            handler: SIG_IGN, ..
        }) => {}
        Some(Action {
            handler: SIG_DFL, ..
        }) => act_by_default(signal)?,
        Some(Action { handler, flags, .. }) => {
            if flags & libc::SA_SIGINFO == 0 {
                mem::transmute::<sighandler_t, extern "C" fn(c_int)>(handler)(signal);
            } else {
                let handler = mem::transmute::<
                    sighandler_t,
                    extern "C" fn(c_int, *mut siginfo_t, *mut c_void),
                >(handler);
                handler(signal, info, ptr::null_mut());
            }
            announce(&HANDLED);
        }
    }
    Ok(0)
}

unsafe fn act_by_default(signal: c_int) -> Result<()> {
    /// The launcher takes a moment to notice, and the caller must not go on meanwhile.
    const DYING: Duration = Duration::from_secs(1);
    if signal == libc::SIGABRT {
        process::abort();
    }
    ask!(libc::SYS_kill, ask!(libc::SYS_getpid)?, signal)?;
    if bit(signal) & HARMLESS == 0 {
        thread::sleep(DYING);
    }
    Ok(())
}

fn own_mask() -> u64 {
    MASK.get()
        .unwrap_or_else(|| STATE.with(|state| state.main_mask))
}

/// Sends the calling thread a signal.
pub unsafe fn send_self(signal: c_int) -> Result {
    if signal == 0 {
        return Ok(0);
    }
    checked_bit(signal)?;
    let mut info: siginfo_t = mem::zeroed();
    info.si_signo = signal;
    let sender: [u32; 2] = [
        ask!(libc::SYS_getpid)? as u32,
        ask!(libc::SYS_getuid)? as u32,
    ];
    // The union that starts with `si_pid` and `si_uid` follows three `int`s and their padding.
    (&raw mut info).cast::<[u32; 2]>().add(2).write(sender);
    deliver(&mut info, own_mask())
}

pub unsafe fn send(pid: pid_t, signal: c_int) -> Result {
    if pid as usize == ask!(libc::SYS_getpid)?
        && checked_bit(signal).is_ok_and(|bit| own_mask() & bit == 0)
    {
        return send_self(signal);
    }
    ask!(libc::SYS_kill, pid, signal)
}

fn exchange(signal: c_int, new: Option<Action>) -> Result<Action> {
    let bit: u64 = checked_bit(signal)?;
    with_state(|state| {
        let old: Action = *state.action(signal);
        if let Some(new) = new {
            require(new.flags & libc::SA_NOCLDWAIT == 0, Errno::EINVAL)?;
            *state.action(signal) = new;
            state
                .route(bit)
                .inspect_err(|_| *state.action(signal) = old)?;
        }
        Ok(old)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigaction(
    signal: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    let decode = |new: &libc::sigaction| Action {
        handler: new.sa_sigaction,
        mask: sets::read(&new.sa_mask),
        flags: new.sa_flags,
    };
    int(exchange(signal, new.as_ref().map(decode)).map(|action| {
        if !old.is_null() {
            old.write(libc::sigaction {
                sa_sigaction: action.handler,
                sa_flags: action.flags,
                ..mem::zeroed()
            });
            sets::write(&raw mut (*old).sa_mask, action.mask);
        }
        0
    }))
}

#[unsafe(no_mangle)]
extern "C" fn signal(signal: c_int, handler: sighandler_t) -> sighandler_t {
    let action = Action {
        handler,
        mask: 0,
        flags: libc::SA_RESTART,
    };
    long(exchange(signal, Some(action)).map(|old| old.handler)) as sighandler_t
}

#[unsafe(no_mangle)]
unsafe extern "C" fn raise(signal: c_int) -> c_int {
    int(send_self(signal))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn killpg(group: pid_t, signal: c_int) -> c_int {
    int(require(group >= 0, Errno::EINVAL).and_then(|()| send(-group, signal)))
}

/// Takes the lowest pending signal of `wanted`.
fn take_pending(wanted: u64) -> Option<c_int> {
    STATE.with(|state| {
        let signal: c_int = (state.pending & wanted).trailing_zeros() as c_int + 1;
        state.pending &= !checked_bit(signal).ok()?;
        Some(signal)
    })
}

unsafe fn change_mask(how: c_int, set: *const sigset_t, old: *mut sigset_t) -> Result {
    let before: u64 = own_mask();
    let after: u64 = !(bit(libc::SIGKILL) | bit(libc::SIGSTOP))
        & match how {
            _ if set.is_null() => before,
            libc::SIG_BLOCK => before | sets::read(set),
            libc::SIG_UNBLOCK => before & !sets::read(set),
            libc::SIG_SETMASK => sets::read(set),
            _ => return Err(Errno::EINVAL),
        };
    if !old.is_null() {
        sets::write(old, before);
    }
    MASK.set(Some(after));
    if thread::is_main() && after != before {
        with_state(|state| {
            state.main_mask = after & !UNBLOCKABLE;
            state.route((before ^ after) & !UNBLOCKABLE)
        })?;
    }
    while let Some(signal) = take_pending(before & !after) {
        send_self(signal)?;
    }
    Ok(0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigprocmask(how: c_int, set: *const sigset_t, old: *mut sigset_t) -> c_int {
    int(change_mask(how, set, old))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_sigmask(
    how: c_int,
    set: *const sigset_t,
    old: *mut sigset_t,
) -> c_int {
    code(change_mask(how, set, old))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigpending(set: *mut sigset_t) -> c_int {
    sets::write(set, STATE.with(|state| state.pending))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigwait(set: *const sigset_t, signal: *mut c_int) -> c_int {
    loop {
        let seen: u32 = ARRIVALS.load(Acquire);
        if let Some(taken) = take_pending(sets::read(set)) {
            signal.write(taken);
            return 0;
        }
        futex::wait(&ARRIVALS, seen, None);
    }
}

#[unsafe(no_mangle)]
extern "C" fn pause() -> c_int {
    futex::wait(&HANDLED, HANDLED.load(Acquire), None);
    HANDLED.load(Acquire);
    int(Err(Errno::EINTR))
}
