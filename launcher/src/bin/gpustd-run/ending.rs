//! Ends the process as the program would have ended on Linux. Ending it frees the GPU.

use std::fmt::Display;
use std::io::{self, Write};
use std::time::Duration;

use gpustd_hostcall_protocol::{Fault, Stream};
use gpustd_hostcall_server::Ending;
use gpustd_launcher::{Failure, Plan, Session, Size};

use crate::signals;

/// How long a dying program's output may take to be written.
const PATIENCE: Duration = Duration::from_millis(500);

/// Standard error may be closed or full, which must not change how the process ends.
pub fn say(message: impl Display) {
    let _ = io::stderr().write_all(format!("gpustd-run: {message}\n").as_bytes());
}

pub fn finish(ending: Ending, plan: &Plan) -> ! {
    match ending {
        Ending::Exit {
            mut code,
            lost_output,
        } => {
            if let Some((stream, error)) = lost_output {
                say(format_args!(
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
            say(advice(fault, plan));
            signals::die(if fault == Fault::InlinePtx {
                libc::SIGILL
            } else {
                libc::SIGABRT
            })
        }
        Ending::Corrupt => {
            say("segmentation fault: the program overwrote its channel to the host");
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
    session.drain(Some(PATIENCE));
    say(failure);
    signals::die(match failure {
        Failure::InvalidAddress(_) => libc::SIGSEGV,
        Failure::Trap(_) => libc::SIGILL,
        Failure::Watchdog | Failure::Lost(_) => libc::SIGKILL,
    })
}

pub fn signalled(session: &Session, signal: libc::c_int) -> ! {
    session.drain(Some(PATIENCE));
    match signal {
        libc::SIGINT => say("interrupted by SIGINT"),
        libc::SIGTERM => say("terminated by SIGTERM"),
        libc::SIGHUP => say("terminated by SIGHUP"),
        libc::SIGILL => say(Failure::Trap("on the cpu device".to_owned())),
        _ => say(Failure::InvalidAddress("on the cpu device".to_owned())),
    }
    signals::die(signal)
}
