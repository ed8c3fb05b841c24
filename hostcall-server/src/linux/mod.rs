//! Serves the operating-system calls with Linux's.
//!
//! Nothing in a request is trusted. Descriptors and children are looked up in the program's own
//! tables, flags and options are checked against lists, and no buffer is larger than the request
//! and reply. Beyond that the program has its user's rights, as any process does.

mod descriptors;
mod environment;
mod fs;
mod io;
mod net;
mod pace;
mod process;
mod runner;
mod signals;
mod system;
mod system_call;
mod trace;
mod wire;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use gpustd_hostcall_protocol::{Errno, Op};

pub use descriptors::Descriptor;
use descriptors::Descriptors;
use environment::Environment;
pub use pace::Pace;
use process::Children;
pub use runner::Runner;
use signals::Signals;
use wire::{Error, Result, done, put_bytes, put_list, put_path, put_record};

/// What the program is told about itself.
#[derive(Clone, Debug, Default)]
pub struct Process {
    /// The arguments, starting with the program's name.
    pub args: Vec<OsString>,
    /// What `env::current_exe` returns.
    pub executable: PathBuf,
    /// Without one, the program cannot start an image.
    pub runner: Option<Runner>,
}

/// One program's view of the operating system.
pub struct Linux {
    process: Process,
    descriptors: Descriptors,
    environment: Environment,
    children: Children,
    signals: Signals,
}

impl Linux {
    /// Starts a program whose descriptors 0, 1 and 2 are the host's own.
    pub fn new(process: Process) -> Linux {
        Linux {
            process,
            descriptors: Descriptors::with_standard_streams(),
            environment: Environment::default(),
            children: Children::default(),
            signals: Signals::default(),
        }
    }

    /// The program's descriptor of this number. It stays open while the result is held.
    pub fn descriptor(&self, fd: u64) -> Result<Arc<Descriptor>, Errno> {
        self.descriptors.get(fd).map_err(to_errno)
    }

    pub(crate) fn open_descriptors(&self) -> u64 {
        self.descriptors.count() as u64
    }

    /// Serves one call. If `output` is not empty, the result is how much of it was filled.
    pub fn serve(
        &self,
        op: Op,
        args: [u64; 4],
        input: &[u8],
        output: &mut [u8],
    ) -> Result<usize, Errno> {
        // The caller would take the number for a length, and copy that much back.
        if returns_number(op) && !output.is_empty() {
            return Err(Errno::EINVAL);
        }
        self.dispatch(op, args, input, output).map_err(to_errno)
    }

    fn dispatch(&self, op: Op, args: [u64; 4], input: &[u8], output: &mut [u8]) -> Result<usize> {
        let [a, b, c, d] = args;
        let table = &self.descriptors;
        let fd = || table.get(a);
        let target = |path| fs::Target::new(table, a, b, path);

        match op {
            Op::Nop
            | Op::Exit
            | Op::StartWorkers
            | Op::Launch
            | Op::Flush
            | Op::User
            | Op::Collect
            | Op::Mark
            | Op::Unwind
            | Op::Describe
            | Op::Backtrace
            | Op::Frame => Err(Error::NOSYS),

            Op::Read => io::read(&*fd()?, output),
            Op::Write => io::write(&*fd()?, input),
            Op::ReadAt => io::read_at(&*fd()?, b, output),
            Op::WriteAt => io::write_at(&*fd()?, b, input),
            Op::Seek => put_record(output, || io::seek(&*fd()?, b, c)),
            Op::Close => done(table.close(a)),
            Op::Duplicate => table.duplicate(a),
            Op::Pipe => put_record(output, || io::pipe(table)),
            Op::IsTerminal => Ok(io::is_terminal(&*fd()?).into()),
            Op::SetNonblocking => done(io::set_nonblocking(&*fd()?, b != 0)),
            Op::Poll => io::poll(table, a, input, output),
            Op::AccessMode => io::access_mode(&*fd()?),
            Op::DescriptorPath => put_path(output, io::path_of(&*fd()?)),

            Op::Open => fs::open(table, a, b, c, input),
            Op::Stat => put_record(output, || target(input)?.stat()),
            Op::SetMode => done(target(input)?.set_mode(c)),
            Op::SetOwner => done(target(input)?.set_owner(c, d)),
            Op::SetTimes => {
                let (times, path) = wire::take_record(input)?;
                done(target(path)?.set_times(times))
            }
            Op::Truncate => done(fs::truncate(&*fd()?, b)),
            Op::Sync => done(fs::sync(&*fd()?, b != 0)),
            Op::Lock => done(fs::lock(&*fd()?, b)),
            Op::ReadDir => fs::read_dir(&*fd()?, output),
            Op::MakeDir => done(fs::make_dir(input, a)),
            Op::MakeFifo => done(fs::make_fifo(input, a)),
            Op::Unlink => done(wire::on_path(input, std::fs::remove_file)),
            Op::RemoveDir => done(wire::on_path(input, std::fs::remove_dir)),
            Op::RemoveDirAll => done(wire::on_path(input, std::fs::remove_dir_all)),
            Op::Rename => done(wire::on_paths(input, a, std::fs::rename)),
            Op::Link => done(wire::on_paths(input, a, std::fs::hard_link)),
            Op::Symlink => done(wire::on_paths(input, a, std::os::unix::fs::symlink)),
            Op::ReadLink => put_path(output, wire::on_path(input, std::fs::read_link)),
            Op::Canonicalize => put_path(output, wire::on_path(input, std::fs::canonicalize)),
            Op::Copy => put_record(output, || wire::on_paths(input, a, std::fs::copy)),

            Op::Socket => net::socket(table, a, b, c),
            Op::Bind => done(net::bind(&*fd()?, input)),
            Op::Listen => done(net::listen(&*fd()?, b)),
            Op::Connect => done(net::connect(&*fd()?, b, input)),
            Op::Accept => put_record(output, || net::accept(table, &*fd()?)),
            Op::Receive => net::receive(&*fd()?, b, output),
            Op::ReceiveFrom => net::receive_from(&*fd()?, b, output),
            Op::Send => net::send(&*fd()?, b, input),
            Op::Shutdown => done(net::shutdown(&*fd()?, b)),
            Op::LocalAddress => put_record(output, || net::local_address(&*fd()?)),
            Op::PeerAddress => put_record(output, || net::peer_address(&*fd()?)),
            Op::GetOption => net::get_option(&*fd()?, b, c, output),
            Op::SetOption => done(net::set_option(&*fd()?, b, c, input)),
            Op::LookUp => put_bytes(output, &net::look_up(input)?),
            Op::Hostname => put_bytes(output, rustix::system::uname().nodename().to_bytes()),

            Op::Spawn => put_record(output, || {
                let runner: Option<&Runner> = self.process.runner.as_ref();
                self.children.spawn(table, &self.environment, runner, input)
            }),
            Op::Wait => self.children.wait(a, b != 0, output),
            Op::Kill => done(self.children.kill(a, b)),

            Op::Args => put_list(output, &self.process.args),
            Op::Environment => put_list(output, &self.environment.pairs()),
            Op::GetEnv => put_path(output, self.environment.get(input)),
            Op::SetEnv => {
                let (name, value) = wire::split(input, a)?;
                done(self.environment.change(name, Some(value)))
            }
            Op::UnsetEnv => done(self.environment.change(input, None)),
            Op::CurrentDir => put_path(output, std::env::current_dir().map_err(wire::from_io)),
            Op::SetCurrentDir => done(wire::on_path(input, std::env::set_current_dir)),
            Op::CurrentExe => put_path(output, Ok(&self.process.executable)),
            Op::HomeDir => put_path(output, system::home_dir()),
            Op::ProcessId => Ok(system::process_id(a != 0) as usize),
            Op::Now => put_record(output, || Ok(system::now())),
            Op::Random => system::random(output),
            Op::ErrorMessage => put_bytes(output, system::error_message(a as i32).as_bytes()),

            Op::System => {
                let state = system_call::State {
                    table,
                    environment: &self.environment,
                    children: &self.children,
                    signals: &self.signals,
                };
                system_call::serve(&state, args, input, output)
            }
        }
    }
}

/// Whether the call's result is a number, as opposed to the length of its output.
fn returns_number(op: Op) -> bool {
    matches!(
        op,
        Op::Write
            | Op::WriteAt
            | Op::Duplicate
            | Op::IsTerminal
            | Op::AccessMode
            | Op::Open
            | Op::Socket
            | Op::Send
            | Op::ProcessId
    )
}

fn to_errno(error: Error) -> Errno {
    Errno(error.raw_os_error())
}
