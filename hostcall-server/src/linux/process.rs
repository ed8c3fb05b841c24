//! The program's children. It can wait for these, and for none of the host's own.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use gpustd_hostcall_protocol::os::Record;
use gpustd_hostcall_protocol::os::process::{self as abi, Spawn, Spawned};
use rustix::fs::FileType;
use rustix::io::fcntl_dupfd_cloexec;
use rustix::process::{Pid, WaitId, WaitIdOptions};

use super::descriptors::Descriptors;
use super::environment::Environment;
use super::runner::Runner;
use super::wire::{self, Error, Result, check, narrow, retry};

/// A child leaves the map, under its lock, as it is reaped. So an id in the map is never one that
/// Linux has given to some other process.
#[derive(Default)]
pub struct Children(Mutex<HashMap<u64, Child>>);

impl Children {
    fn lock(&self) -> MutexGuard<'_, HashMap<u64, Child>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn spawn(
        &self,
        table: &Descriptors,
        environment: &Environment,
        runner: Option<&Runner>,
        input: &[u8],
    ) -> Result<Spawned> {
        let (request, list) = wire::take_record::<Spawn>(input)?;
        let mut command: Command = command(request, list, environment, runner)?;
        pass_on(table, &mut command)?;
        let mut child = command
            .stdin(stream(table, 0, request.stdio[0])?)
            .stdout(stream(table, 1, request.stdio[1])?)
            .stderr(stream(table, 2, request.stdio[2])?)
            .spawn()
            .map_err(wire::from_io)?;
        drop(command);

        let pipes: [Option<OwnedFd>; 3] = [
            child.stdin.take().map(Into::into),
            child.stdout.take().map(Into::into),
            child.stderr.take().map(Into::into),
        ];
        let pid = child.id();
        self.lock().insert(pid.into(), child);
        Ok(Spawned {
            pid,
            pipes: pipes.map(|end| end.map_or(-1, |end| table.insert(end, FileType::Fifo) as i32)),
        })
    }

    pub fn wait(&self, pid: u64, block: bool, output: &mut [u8]) -> Result<usize> {
        if output.len() < i32::SIZE {
            return Err(Error::RANGE);
        }
        loop {
            let mut children = self.lock();
            let child = children.get_mut(&pid).ok_or(Error::CHILD)?;
            if let Some(status) = child.try_wait().map_err(wire::from_io)? {
                children.remove(&pid);
                return wire::put_bytes(output, status.into_raw().as_bytes());
            }
            if !block {
                return Ok(0);
            }
            let child = Pid::from_child(child);
            drop(children);
            // This waits without reaping, so that it need not hold the lock.
            let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
            retry(|| rustix::process::waitid(WaitId::Pid(child), options))?;
        }
    }

    pub fn kill(&self, pid: u64, signal: u64) -> Result<()> {
        let signal = narrow(signal)?;
        let children = self.lock();
        let child = children.get(&pid).ok_or(Error::SRCH)?;
        // SAFETY: `kill` touches no memory.
        check(unsafe { libc::kill(child.id().cast_signed(), signal) }).map(drop)
    }

    /// `waitid`, as if the host had no children but the program's.
    pub fn wait_id(&self, kind: libc::idtype_t, id: i32, options: i32) -> Result<Change> {
        /// Linux cannot wait for some of a process's children and leave the others.
        const NAP: Duration = Duration::from_millis(1);
        let group = |pid: i32| rustix::process::getpgid(Pid::from_raw(pid.max(0))).ok();
        loop {
            let mut children = self.lock();
            let mut wanted: Vec<i32> = children.keys().map(|&pid| pid as i32).collect();
            match kind {
                libc::P_ALL => {}
                libc::P_PID => wanted.retain(|&pid| pid == id),
                libc::P_PGID if id == 0 => wanted.retain(|&pid| group(pid) == group(0)),
                libc::P_PGID => wanted.retain(|&pid| Pid::as_raw(group(pid)) == id),
                _ => return Err(Error::INVAL),
            }
            for &pid in &wanted {
                let change = Change::of(pid, options | libc::WNOHANG)?;
                if let [libc::SIGCHLD, _, code, ..] = change.info {
                    let has_ended =
                        matches!(code, libc::CLD_EXITED | libc::CLD_KILLED | libc::CLD_DUMPED);
                    if has_ended && options & libc::WNOWAIT == 0 {
                        children.remove(&(pid as u64));
                    }
                    return Ok(change);
                }
            }
            drop(children);
            match wanted[..] {
                [] => return Err(Error::CHILD),
                _ if options & libc::WNOHANG != 0 => return Ok(Change::default()),
                [pid] if kind == libc::P_PID => _ = Change::of(pid, options | libc::WNOWAIT)?,
                _ => thread::sleep(NAP),
            }
        }
    }
}

/// What became of a child: `siginfo_t` and `rusage`. It is all zeros if nothing did.
#[derive(Default)]
pub struct Change {
    pub info: [i32; 32],
    pub usage: [u64; 18],
}

impl Change {
    fn of(pid: i32, options: i32) -> Result<Self> {
        let mut change = Self::default();
        let (info, usage) = (&raw mut change.info, &raw mut change.usage);
        retry(|| {
            // SAFETY: the arrays have the sizes of the two structures.
            check(unsafe {
                libc::syscall(libc::SYS_waitid, libc::P_PID, pid, info, options, usage)
            })
        })?;
        Ok(change)
    }
}

/// Gives the child the descriptors that lack `FD_CLOEXEC`, under the program's numbers.
fn pass_on(table: &Descriptors, command: &mut Command) -> Result<()> {
    let inherited = table.inherited();
    let Some(&(highest, _)) = inherited.last() else {
        return Ok(());
    };
    let mut moves: Vec<(OwnedFd, RawFd, OwnedFd)> = Vec::new();
    for (number, descriptor) in inherited {
        // This takes the number if the host has it free. Otherwise std might use it to hear that `exec` failed.
        let placeholder: OwnedFd = fcntl_dupfd_cloexec(&descriptor, number)?;
        moves.push((
            fcntl_dupfd_cloexec(&descriptor, highest + 1)?,
            number,
            placeholder,
        ));
    }
    // SAFETY: `dup2` touches no memory, and may be called after `fork`.
    unsafe {
        command.pre_exec(move || {
            for (from, number, _) in &moves {
                check(libc::dup2(from.as_raw_fd(), *number))?;
            }
            Ok(())
        });
    }
    Ok(())
}

/// The items of a list.
pub fn items(list: &[u8]) -> Result<impl Iterator<Item = &[u8]>> {
    let items = list.strip_suffix(&[0]).ok_or(Error::INVAL)?;
    Ok(items.split(|&byte| byte == 0))
}

fn command(
    request: Spawn,
    list: &[u8],
    environment: &Environment,
    runner: Option<&Runner>,
) -> Result<Command> {
    const FLAGS: u32 = abi::SPAWN_CLEAR_ENV
        | abi::SPAWN_SET_DIR
        | abi::SPAWN_SET_UID
        | abi::SPAWN_SET_GID
        | abi::SPAWN_SET_GROUP;

    if request.flags & !FLAGS != 0 || request.arguments == 0 {
        return Err(Error::INVAL);
    }
    let has = |flag| request.flags & flag != 0;
    let mut items = items(list)?.map(OsStr::from_bytes);
    let mut next = || items.next().ok_or(Error::INVAL);

    let program: &OsStr = next()?;
    let folder: Option<&Path> = has(abi::SPAWN_SET_DIR)
        .then(&mut next)
        .transpose()?
        .map(Path::new);
    let name: &OsStr = next()?;
    let mut command: Command = match runner.and_then(|it| it.command(program.as_ref(), folder)) {
        // An image's first argument is always its path.
        Some(_) if name != program => return Err(Error::NOTSUP),
        Some(command) => command,
        None => {
            let mut command = Command::new(program);
            command.arg0(name);
            command
        }
    };
    if let Some(folder) = folder {
        command.current_dir(folder);
    }
    for _ in 1..request.arguments {
        command.arg(next()?);
    }
    if has(abi::SPAWN_SET_UID) {
        command.uid(request.uid);
    }
    if has(abi::SPAWN_SET_GID) {
        command.gid(request.gid);
    }
    if has(abi::SPAWN_SET_GROUP) {
        command.process_group(request.process_group);
    }
    if has(abi::SPAWN_CLEAR_ENV) {
        command.env_clear();
    } else {
        environment.apply(&mut command);
    }
    while let Ok(name) = next() {
        match next()?.as_bytes() {
            [] => command.env_remove(name),
            [b'=', value @ ..] => command.env(name, OsStr::from_bytes(value)),
            _ => return Err(Error::INVAL),
        };
    }
    Ok(command)
}

/// What the child's descriptor `number` is to be.
fn stream(table: &Descriptors, number: i32, choice: i32) -> Result<Stdio> {
    let descriptor = match choice {
        abi::STDIO_NULL => return Ok(Stdio::null()),
        abi::STDIO_PIPE => return Ok(Stdio::piped()),
        abi::STDIO_INHERIT => match table.get(number as u64) {
            Ok(descriptor) => descriptor,
            Err(_closed) => return Ok(Stdio::null()),
        },
        fd => table.get(fd as u64)?,
    };
    if descriptor.is_standard(number) {
        Ok(Stdio::inherit())
    } else {
        descriptor.duplicate().map(Stdio::from)
    }
}
