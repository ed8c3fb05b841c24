use libc::{STDERR_FILENO, STDOUT_FILENO};

use super::{ChildPipe, Process};
use crate::ffi::{OsStr, OsString};
use crate::os::fd::{AsRawFd, FromRawFd, RawFd};
use crate::os::unix::ffi::OsStrExt;
use crate::path::Path;
use crate::process::StdioPipes;
use crate::sys::IntoInner;
use crate::sys::fd::FileDesc;
use crate::sys::fs::File;
use crate::sys::host::abi::process::{
    SPAWN_CLEAR_ENV, SPAWN_SET_DIR, SPAWN_SET_GID, SPAWN_SET_GROUP, SPAWN_SET_UID, STDIO_INHERIT,
    STDIO_NULL, STDIO_PIPE, Spawn, Spawned,
};
use crate::sys::host::{Op, Record, call};
use crate::sys::process::env::{CommandEnv, CommandEnvs};
use crate::{fmt, io, slice};

pub struct Command {
    program: OsString,
    /// Starts with the name that the child sees as its own.
    args: Vec<OsString>,
    env: CommandEnv,
    cwd: Option<OsString>,
    uid: Option<u32>,
    gid: Option<u32>,
    pgroup: Option<i32>,
    stdin: Option<Stdio>,
    stdout: Option<Stdio>,
    stderr: Option<Stdio>,
    /// Whether it was asked for something that the host does not offer, which makes `spawn` fail.
    unsupported: bool,
}

#[derive(Debug)]
pub enum Stdio {
    Inherit,
    Null,
    MakePipe,
    Fd(FileDesc),
    StaticFd(RawFd),
}

impl Command {
    pub fn new(program: &OsStr) -> Command {
        Command {
            program: program.to_owned(),
            args: vec![program.to_owned()],
            env: CommandEnv::default(),
            cwd: None,
            uid: None,
            gid: None,
            pgroup: None,
            stdin: None,
            stdout: None,
            stderr: None,
            unsupported: false,
        }
    }

    pub fn arg(&mut self, arg: &OsStr) {
        self.args.push(arg.to_owned());
    }

    pub fn set_arg_0(&mut self, arg: &OsStr) {
        self.args[0] = arg.to_owned();
    }

    pub fn env_mut(&mut self) -> &mut CommandEnv {
        &mut self.env
    }

    pub fn cwd(&mut self, dir: &OsStr) {
        self.cwd = Some(dir.to_owned());
    }

    pub fn uid(&mut self, id: u32) {
        self.uid = Some(id);
    }

    pub fn gid(&mut self, id: u32) {
        self.gid = Some(id);
    }

    pub fn pgroup(&mut self, pgroup: i32) {
        self.pgroup = Some(pgroup);
    }

    pub fn groups(&mut self, _groups: &[u32]) {
        self.unsupported = true;
    }

    pub fn chroot(&mut self, _dir: &Path) {
        self.unsupported = true;
    }

    pub fn setsid(&mut self, setsid: bool) {
        self.unsupported |= setsid;
    }

    /// The closure is device code, which cannot run in the child.
    pub unsafe fn pre_exec(&mut self, _f: Box<dyn FnMut() -> io::Result<()> + Send + Sync>) {
        self.unsupported = true;
    }

    pub fn exec(&mut self, _default: Stdio) -> io::Error {
        io::Error::UNSUPPORTED_PLATFORM
    }

    pub fn stdin(&mut self, stdin: Stdio) {
        self.stdin = Some(stdin);
    }

    pub fn stdout(&mut self, stdout: Stdio) {
        self.stdout = Some(stdout);
    }

    pub fn stderr(&mut self, stderr: Stdio) {
        self.stderr = Some(stderr);
    }

    pub fn get_program(&self) -> &OsStr {
        &self.program
    }

    pub fn get_args(&self) -> CommandArgs<'_> {
        CommandArgs(self.args[1..].iter())
    }

    pub fn get_envs(&self) -> CommandEnvs<'_> {
        self.env.iter()
    }

    pub fn get_env_clear(&self) -> bool {
        self.env.does_clear()
    }

    pub fn get_current_dir(&self) -> Option<&Path> {
        self.cwd.as_deref().map(Path::new)
    }

    pub fn spawn(
        &mut self,
        default: Stdio,
        needs_stdin: bool,
    ) -> io::Result<(Process, StdioPipes)> {
        if self.unsupported {
            return crate::sys::unsupported();
        }
        let request = self.request(if needs_stdin { &default } else { &Stdio::Null }, &default)?;
        let Spawned { pid, pipes } = call(Op::Spawn, []).with(&request).record()?;
        // SAFETY: the descriptors are new, so nothing else owns them.
        let pipe = |fd| (fd >= 0).then(|| unsafe { ChildPipe::from_raw_fd(fd) });
        let [stdin, stdout, stderr] = pipes.map(pipe);
        Ok((Process { pid, status: None }, StdioPipes { stdin, stdout, stderr }))
    }

    fn request(&self, default_input: &Stdio, default_output: &Stdio) -> io::Result<Vec<u8>> {
        let bit = |wanted, flag| if wanted { flag } else { 0 };
        let head = Spawn {
            stdio: [
                self.stdin.as_ref().unwrap_or(default_input).encode(),
                self.stdout.as_ref().unwrap_or(default_output).encode(),
                self.stderr.as_ref().unwrap_or(default_output).encode(),
            ],
            flags: bit(self.env.does_clear(), SPAWN_CLEAR_ENV)
                | bit(self.cwd.is_some(), SPAWN_SET_DIR)
                | bit(self.uid.is_some(), SPAWN_SET_UID)
                | bit(self.gid.is_some(), SPAWN_SET_GID)
                | bit(self.pgroup.is_some(), SPAWN_SET_GROUP),
            arguments: self.args.len() as u32,
            uid: self.uid.unwrap_or(0),
            gid: self.gid.unwrap_or(0),
            process_group: self.pgroup.unwrap_or(0),
        };

        let mut request = head.as_bytes().to_vec();
        let mut push = |prefix: &[u8], item: &OsStr| {
            if item.as_bytes().contains(&0) {
                return Err(io::const_error!(
                    io::ErrorKind::InvalidInput,
                    "nul byte found in provided data",
                ));
            }
            request.extend_from_slice(prefix);
            request.extend_from_slice(item.as_bytes());
            request.push(0);
            Ok(())
        };
        for item in [&self.program].into_iter().chain(&self.cwd).chain(&self.args) {
            push(b"", item)?;
        }
        for (name, value) in self.get_envs() {
            push(b"", name)?;
            match value {
                Some(value) => push(b"=", value)?,
                None => push(b"", OsStr::new(""))?,
            }
        }
        Ok(request)
    }

    fn fmt_fields(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn set<T: fmt::Debug>(field: &Option<T>) -> Option<&dyn fmt::Debug> {
            field.is_some().then_some(field)
        }

        let mut fields = f.debug_struct("Command");
        fields.field("program", &self.program).field("args", &self.args);
        if !self.env.is_unchanged() {
            fields.field("env", &self.env);
        }
        for (name, value) in [
            ("cwd", set(&self.cwd)),
            ("uid", set(&self.uid)),
            ("gid", set(&self.gid)),
            ("stdin", set(&self.stdin)),
            ("stdout", set(&self.stdout)),
            ("stderr", set(&self.stderr)),
            ("pgroup", set(&self.pgroup)),
        ] {
            if let Some(value) = value {
                fields.field(name, value);
            }
        }
        fields.finish()
    }

    /// Shows the shell command that would do the same.
    fn fmt_shell(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(cwd) = &self.cwd {
            write!(f, "cd {cwd:?} && ")?;
        }
        if self.env.does_clear() {
            f.write_str("env -i ")?;
        }
        let removed = self.get_envs().filter(|(_, value)| value.is_none());
        for (index, (name, _)) in removed.enumerate() {
            write!(f, "{}-u {} ", if index == 0 { "env " } else { "" }, name.display())?;
        }
        for (name, value) in self.get_envs() {
            if let Some(value) = value {
                write!(f, "{}={value:?} ", name.display())?;
            }
        }
        if self.program != self.args[0] {
            write!(f, "[{:?}] ", self.program)?;
        }
        write!(f, "{:?}", self.args[0])?;
        self.get_args().try_for_each(|arg| write!(f, " {arg:?}"))
    }
}

impl fmt::Debug for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if f.alternate() { self.fmt_fields(f) } else { self.fmt_shell(f) }
    }
}

impl Stdio {
    fn encode(&self) -> i32 {
        match self {
            Stdio::Inherit => STDIO_INHERIT,
            Stdio::Null => STDIO_NULL,
            Stdio::MakePipe => STDIO_PIPE,
            Stdio::Fd(fd) => fd.as_raw_fd(),
            Stdio::StaticFd(fd) => *fd,
        }
    }
}

impl From<FileDesc> for Stdio {
    fn from(fd: FileDesc) -> Stdio {
        Stdio::Fd(fd)
    }
}

impl From<File> for Stdio {
    fn from(file: File) -> Stdio {
        Stdio::Fd(file.into_inner())
    }
}

impl From<io::Stdout> for Stdio {
    fn from(_: io::Stdout) -> Stdio {
        Stdio::StaticFd(STDOUT_FILENO)
    }
}

impl From<io::Stderr> for Stdio {
    fn from(_: io::Stderr) -> Stdio {
        Stdio::StaticFd(STDERR_FILENO)
    }
}

pub struct CommandArgs<'a>(slice::Iter<'a, OsString>);

impl<'a> Iterator for CommandArgs<'a> {
    type Item = &'a OsStr;

    fn next(&mut self) -> Option<&'a OsStr> {
        self.0.next().map(OsString::as_os_str)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl ExactSizeIterator for CommandArgs<'_> {}

impl fmt::Debug for CommandArgs<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.as_slice().fmt(f)
    }
}
