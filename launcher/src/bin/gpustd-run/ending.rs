//! Ends the process as the program would have ended on Linux. Ending it frees the GPU.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use gpustd_hostcall_protocol::{Fault, Stream};
use gpustd_hostcall_server::{Delay, Ending, MOST_EVENTS, Recording};
use gpustd_launcher::{Failure, Plan, Session, Settings, Size};

use crate::{profile, signals};

/// How long a dying program waits for a reader that one of its threads is blocked on.
const PATIENCE: Duration = Duration::from_secs(1);
/// How long it waits for any other reader that has stopped, if it was asked to end.
const SIGNAL_PATIENCE: Duration = Duration::from_secs(5);
/// Signals within this time count as one: `timeout` signals the process and then its group.
const ECHO: Duration = Duration::from_millis(200);

/// How long the end waits for threads and lanes that are still computing.
const STOP_PATIENCE: Duration = Duration::from_millis(200);

struct Running {
    session: Session,
    settings: Settings,
    /// For the profile's trace.
    trace_file: Option<File>,
}

static RUNNING: OnceLock<Running> = OnceLock::new();

/// Keeps the session for the rest of the process.
pub fn keep(session: Session, settings: Settings, trace_file: Option<File>) -> &'static Session {
    let running = Running {
        session,
        settings,
        trace_file,
    };
    &RUNNING.get_or_init(|| running).session
}

/// Under NVIDIA's Multi-Process Service, a process that ends beside its running kernels can harm the
/// other clients.
fn stop_kernels() {
    let stop = |running: &Running| (running.session.stop(STOP_PATIENCE), running.settings.trace);
    match RUNNING.get().map(stop) {
        Some((true, true)) => say_last("the kernels have stopped"),
        Some((false, true)) => say_last("a kernel did not stop, and ends with the process"),
        _ => {}
    }
}

fn show_profile() -> Option<()> {
    let running: &Running = RUNNING.get()?;
    let recording: Recording = running.settings.profile.as_ref()?.finish();
    say_last(profile::table(&recording));
    let file: &File = running.trace_file.as_ref()?;
    // A pipe has no length to set.
    let _ = file.set_len(0);
    match (
        profile::write_trace(&recording, file),
        recording.dropped_events,
    ) {
        (Err(error), _) => say_last(format_args!("cannot write the profile's trace: {error}")),
        (Ok(()), 0) => {}
        (Ok(()), dropped) => say_last(format_args!(
            "the trace has the first {MOST_EVENTS} calls, and lacks {dropped}"
        )),
    }
    Some(())
}

/// Standard error may be closed or full, which must not change how the process ends.
pub fn say(message: impl Display) {
    let _ = io::stderr().write_all(format!("gpustd-run: {message}\n").as_bytes());
}

/// As [`say`], unless standard error stays full.
fn say_last(message: impl Display) {
    let mut stderr = libc::pollfd {
        fd: libc::STDERR_FILENO,
        events: libc::POLLOUT,
        revents: 0,
    };
    // SAFETY: the array has one entry.
    if unsafe { libc::poll(&mut stderr, 1, 500) } > 0 {
        say(message);
    }
}

/// Writes what the program has printed. One more signal cuts that short.
fn halt(session: &Session, is_patient: impl Fn(Delay) -> bool) {
    let (start, mut signals): (Instant, u32) = (Instant::now(), signals::count());
    session.halt(|delay| {
        if start.elapsed() < ECHO {
            signals = signals::count();
        }
        signals == signals::count() && delay.is_within(PATIENCE) && is_patient(delay)
    });
}

pub fn finish(ending: Ending, plan: &Plan) -> ! {
    show_profile();
    stop_kernels();
    match ending {
        Ending::Exit {
            mut code,
            lost_output,
        } => {
            if let Some((stream, error)) = lost_output {
                say_last(format_args!(
                    "failed printing to {}: {error}",
                    if stream == Stream::Out {
                        "stdout"
                    } else {
                        "stderr"
                    }
                ));
                // As if that `println!` had panicked.
                code = if code == 0 { 101 } else { code };
            }
            // SAFETY: exiting is always sound. The driver's exit handlers would wait for running threads.
            unsafe { libc::_exit(code) }
        }
        Ending::Fault(fault) => {
            say_last(advice(fault, plan));
            signals::die(if fault == Fault::InlinePtx {
                libc::SIGILL
            } else {
                libc::SIGABRT
            })
        }
        Ending::Corrupt => {
            say_last("segmentation fault: the program overwrote its channel to the host");
            signals::die(libc::SIGSEGV)
        }
    }
}

fn advice(fault: Fault, plan: &Plan) -> String {
    match fault {
        Fault::Abort => "the program aborted".to_owned(),
        Fault::OutOfMemory => format!(
            "the program aborted with its heap of {} full; --heap-size raises that",
            Size(plan.heap_bytes)
        ),
        Fault::MainStackOverflow => format!(
            "the main thread's stack is {}; --stack-size raises that",
            Size(plan.main_stack_bytes)
        ),
        Fault::ThreadStackOverflow => format!(
            "a thread's stack is {} by default; --thread-stack-size or thread::Builder::stack_size raises that",
            Size(plan.thread_stack_bytes)
        ),
        Fault::LaneStackOverflow => format!(
            "a kernel lane's stack is {}; --lane-stack-size raises that",
            Size(plan.lane_stack_bytes)
        ),
        Fault::InlinePtx => {
            "the program reached inline PTX, which the cpu device cannot run; use --device cuda"
                .to_owned()
        }
    }
}

pub fn failed(session: &Session, failure: &Failure) -> ! {
    halt(session, |_| true);
    show_profile();
    say_last(failure);
    signals::die(match failure {
        Failure::InvalidAddress(_) => libc::SIGSEGV,
        Failure::Trap(_) => libc::SIGILL,
        Failure::Watchdog | Failure::Lost(_) => libc::SIGKILL,
    })
}

pub fn signalled(session: &Session, signal: libc::c_int) -> ! {
    let is_request: bool = signals::REQUESTS.contains(&signal);
    halt(session, |delay| {
        !is_request || delay.idle <= SIGNAL_PATIENCE
    });
    show_profile();
    stop_kernels();
    match signal {
        libc::SIGINT => say_last("interrupted by SIGINT"),
        libc::SIGTERM => say_last("terminated by SIGTERM"),
        libc::SIGHUP => say_last("terminated by SIGHUP"),
        libc::SIGILL => say_last(Failure::Trap("on the cpu device".to_owned())),
        _ => say_last(Failure::InvalidAddress("on the cpu device".to_owned())),
    }
    signals::die(signal)
}
