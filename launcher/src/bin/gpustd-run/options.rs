//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Parser;
use gpustd_launcher::{CodeChoice, DeviceChoice, Settings, Size};

/// Runs a Rust program that gpustd built.
#[derive(Parser)]
#[command(
    name = "gpustd-run",
    version,
    override_usage = "gpustd-run [OPTIONS] NAME.gpu [ARGS]..."
)]
pub struct Options {
    /// cuda, cuda:N or cpu [default: a GPU if there is one, else the cpu]
    #[arg(long, env = "GPUSTD_DEVICE")]
    pub device: Option<DeviceChoice>,

    /// What a GPU runs: machine (the image's machine code), ptx, auto (machine code if some fits), or an earlier GPU's PTX, as in sm_80
    #[arg(long, env = "GPUSTD_CODE", default_value_t)]
    pub code: CodeChoice,

    /// The heap, which also holds the threads' stacks [default: half the free memory, at most 32G]
    #[arg(long, env = "GPUSTD_HEAP_SIZE", value_name = "SIZE")]
    heap_size: Option<Size>,

    /// The main thread's stack [default: 8M]
    #[arg(long, env = "GPUSTD_STACK_SIZE", value_name = "SIZE")]
    stack_size: Option<Size>,

    /// The stack of a thread that does not choose its own [default: 2M, less with a small heap]
    #[arg(long, env = "GPUSTD_THREAD_STACK_SIZE", value_name = "SIZE")]
    thread_stack_size: Option<Size>,

    /// The stack of a kernel lane [default: 32K, less on a small GPU]
    #[arg(long, env = "GPUSTD_LANE_STACK_SIZE", value_name = "SIZE")]
    lane_stack_size: Option<Size>,

    /// The most threads alive at once, main included [default: all that the device can hold]
    #[arg(long, env = "GPUSTD_MAX_THREADS", value_name = "N")]
    max_threads: Option<u32>,

    /// Name the code that a GPU runs, and list each hostcall, on standard error
    #[arg(long, env = "GPUSTD_TRACE", value_parser = clap::builder::FalseyValueParser::new())]
    trace: bool,

    /// At the end, show the time on one thread, in each parallel call and in hostcalls, on standard error
    #[arg(long, env = "GPUSTD_PROFILE", value_parser = clap::builder::FalseyValueParser::new())]
    profile: bool,

    /// As --profile, and write each call to this file, as a trace that Perfetto opens
    #[arg(long, env = "GPUSTD_PROFILE_TRACE", value_name = "FILE")]
    pub profile_trace: Option<PathBuf>,

    /// Write the image's PTX to this folder instead of running it
    #[arg(long, value_name = "DIR")]
    pub emit_ptx: Option<PathBuf>,

    /// Write one executable that holds this launcher and the image, instead of running it
    #[arg(long, value_name = "FILE")]
    pub standalone: Option<PathBuf>,

    /// Print the image's size by crate, its machine code, each kernel's registers and then its PTX, instead of running it
    #[arg(long)]
    pub inspect: bool,

    /// List the GPUs
    #[arg(long, conflicts_with = "command")]
    list_devices: bool,

    /// The image, and the program's own arguments
    #[arg(
        value_name = "NAME.gpu",
        required_unless_present = "list_devices",
        trailing_var_arg = true
    )]
    pub command: Vec<OsString>,
}

impl Options {
    pub fn settings(&self) -> Settings {
        Settings {
            heap_size: self.heap_size,
            stack_size: self.stack_size,
            thread_stack_size: self.thread_stack_size,
            lane_stack_size: self.lane_stack_size,
            max_threads: self.max_threads,
            code: self.code,
            foreign: Vec::new(),
            trace: self.trace,
            profile: (self.profile || self.profile_trace.is_some()).then(Arc::default),
        }
    }
}
