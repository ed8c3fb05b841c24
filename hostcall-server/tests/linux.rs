//! What the server promises beyond passing calls on to Linux. The differential programs in
//! `tests/programs` check the calls themselves, through std.

mod linux_support;

use std::collections::BTreeSet;
use std::os::fd::{AsFd, AsRawFd};
use std::sync::Arc;
use std::thread;

use gpustd_hostcall_protocol::os::fs::*;
use gpustd_hostcall_protocol::os::io::*;
use gpustd_hostcall_protocol::os::net::*;
use gpustd_hostcall_protocol::os::process::*;
use gpustd_hostcall_protocol::os::{FOREVER, Record};
use gpustd_hostcall_protocol::{Errno, Op};
use gpustd_hostcall_server::{Linux, Pace, Process};
use linux_support::{Program, bytes, padded};

fn shell(program: &Program, script: &str, stdio: [i32; 3]) -> Result<Spawned, Errno> {
    let head = Spawn {
        stdio,
        arguments: 3,
        ..Spawn::default()
    };
    let list = format!("/bin/sh\0sh\0-c\0{script}\0");
    program.record(Op::Spawn, &[], &[head.as_bytes(), list.as_bytes()].concat())
}

fn shell_output(program: &Program, script: &str) -> String {
    let child = shell(program, script, [STDIO_NULL, STDIO_PIPE, STDIO_NULL]).unwrap();
    assert_eq!(program.record(Op::Wait, &[child.pid.into(), 1], b""), Ok(0));
    let output = program.output(Op::Read, &[child.pipes[1] as u64], b"");
    String::from_utf8(output.unwrap()).unwrap()
}

#[test]
fn numbers_are_the_lowest_free() {
    let program = Program::new();
    assert_eq!(program.pipe(), [3, 4]);
    assert_eq!(program.pipe(), [5, 6]);
    for fd in [5, 0] {
        program.value(Op::Close, &[fd], b"").unwrap();
    }
    assert_eq!(program.value(Op::Duplicate, &[3], b""), Ok(5));
    assert_eq!(program.pipe(), [0, 7]);
}

#[test]
fn the_hosts_descriptors_are_out_of_reach() {
    let file = tempfile::tempfile().unwrap();
    let number = file.as_raw_fd() as u64;
    let program = Program::new();
    for fd in [number, number + (1 << 32), 1 << 32, u64::MAX - 1] {
        assert_eq!(program.value(Op::Write, &[fd], b"x"), Err(Errno::EBADF));
        assert_eq!(program.value(Op::Close, &[fd], b""), Err(Errno::EBADF));
        let stat = program.output(Op::Stat, &[fd, AT_EMPTY_PATH], b"");
        assert_eq!(stat, Err(Errno::EBADF));
    }
    let stdio = [STDIO_NULL, number as i32, STDIO_NULL];
    assert_eq!(shell(&program, "echo x", stdio), Err(Errno::EBADF));
    assert_eq!(file.metadata().unwrap().len(), 0);
}

#[test]
fn closing_a_standard_stream_leaves_the_hosts_open() {
    let program = Program::new();
    assert_eq!(program.value(Op::Close, &[1], b""), Ok(0));
    assert_eq!(program.value(Op::Write, &[1], b"x"), Err(Errno::EBADF));
    drop(program);
    assert!(std::io::stdout().as_fd().try_clone_to_owned().is_ok());
}

#[test]
fn a_blocked_read_keeps_its_pipe_when_the_number_is_reused() {
    let program = Program::new();
    let [reader, writer] = program.pipe();
    let held = program.0.descriptor(reader).unwrap();
    thread::scope(|scope| {
        let read = scope.spawn(|| program.output(Op::Read, &[reader], b""));
        // The table, this test and the read.
        while Arc::strong_count(&held) < 3 {
            thread::yield_now();
        }
        drop(held);
        program.value(Op::Close, &[reader], b"").unwrap();
        let [reused, other_writer] = program.pipe();
        assert_eq!(reused, reader);
        program.value(Op::Write, &[other_writer], b"new").unwrap();
        program.value(Op::Write, &[writer], b"old").unwrap();
        assert_eq!(read.join().unwrap().unwrap(), b"old");
    });
}

#[test]
fn a_reply_that_cannot_fit_has_no_effect() {
    let program = Program::new();
    let result = program.0.serve(Op::Pipe, [0; 4], b"", &mut [0; 7]);
    assert_eq!(result, Err(Errno::ERANGE));
    let result = program.0.serve(Op::Duplicate, [0; 4], b"", &mut [0; 1]);
    assert_eq!(result, Err(Errno::EINVAL));
    assert_eq!(program.pipe(), [3, 4]);
}

#[test]
fn unlisted_flags_families_and_options_are_refused() {
    let dir = tempfile::tempdir().unwrap();
    let program = Program::new();
    let asynchronous = libc::O_ASYNC as u32;
    assert_eq!(
        program.open(dir.path(), asynchronous),
        Err(Errno::EOPNOTSUPP)
    );

    let socket = |family, kind| program.value(Op::Socket, &[family as u64, kind as u64], b"");
    assert_eq!(
        socket(libc::AF_NETLINK, SOCK_STREAM),
        Err(Errno::EAFNOSUPPORT)
    );
    assert_eq!(socket(AF_INET, libc::SOCK_RAW), Err(Errno::ESOCKTNOSUPPORT));

    let fd = program.socket(SOCK_DGRAM);
    let set =
        |name, value| program.value(Op::SetOption, &[fd, SOL_SOCKET as u64, name as u64], value);
    // This option's value holds a pointer.
    assert_eq!(
        set(libc::SO_ATTACH_FILTER, &[0; 16]),
        Err(Errno::ENOPROTOOPT)
    );
    assert_eq!(set(SO_BROADCAST, &[0; 16]), Err(Errno::EINVAL));
    assert_eq!(set(SO_BROADCAST, &[0; 4]), Ok(0));
}

#[test]
fn directories_are_listed_whole_in_batches_of_any_size() {
    let dir = tempfile::tempdir().unwrap();
    let names: BTreeSet<_> = (1..=255).map(|length| "n".repeat(length)).collect();
    for name in &names {
        std::fs::write(dir.path().join(name), "").unwrap();
    }
    let program = Program::new();
    for size in [DirEntry::MAX_LENGTH, 1001, 1 << 20] {
        let fd = program.open(dir.path(), O_DIRECTORY).unwrap();
        let mut listed = Vec::new();
        let mut output = vec![0; size];
        loop {
            let args = padded(&[fd]);
            let length = program
                .0
                .serve(Op::ReadDir, args, b"", &mut output)
                .unwrap();
            if length == 0 {
                break;
            }
            let mut batch = &output[..length];
            while let Some((entry, rest)) = DirEntry::split_from(batch) {
                listed.push(String::from_utf8(rest[..entry.name_length as usize].into()).unwrap());
                batch = &batch[entry.length()..];
            }
        }
        listed.sort();
        assert!(listed.iter().eq(&names), "batches of {size}");
    }
}

#[test]
fn poll_answers_for_each_entry() {
    let program = Program::new();
    let [reader, writer] = program.pipe().map(|fd| fd as i32);
    let entry = |fd, events| PollFd {
        fd,
        events,
        revents: 0xffff,
    };
    let entries = [
        entry(reader, POLLIN),
        entry(-1, POLLIN),
        entry(99, POLLIN),
        entry(writer, POLLOUT),
    ];
    let answer: [PollFd; 4] = program
        .record(Op::Poll, &[FOREVER], entries.as_bytes())
        .unwrap();
    assert_eq!(answer.map(|entry| entry.revents), [0, 0, POLLNVAL, POLLOUT]);

    let start = std::time::Instant::now();
    let answer: PollFd = program
        .record(Op::Poll, &[20_000_000], entries[0].as_bytes())
        .unwrap();
    assert_eq!(answer.revents, 0);
    assert!(start.elapsed().as_millis() >= 20);
}

#[test]
fn calls_that_can_wait_are_not_quick() {
    let dir = tempfile::tempdir().unwrap();
    let program = Program::new();
    let file = program
        .open(&dir.path().join("f"), O_RDWR | O_CREAT)
        .unwrap();
    let [reader, _writer] = program.pipe();
    let socket = program.socket(SOCK_STREAM);
    let pace = |op, args: &[u64]| program.0.pace(op, padded(args));

    assert_eq!(pace(Op::Read, &[file]), Pace::Quick);
    assert_eq!(pace(Op::Read, &[reader]), Pace::MayBlock);
    assert_eq!(pace(Op::Open, &[CWD, O_RDONLY.into()]), Pace::MayBlock);
    assert_eq!(pace(Op::Open, &[CWD, O_DIRECTORY.into()]), Pace::Quick);
    assert_eq!(pace(Op::Lock, &[file, LOCK_EX]), Pace::MayBlock);
    assert_eq!(pace(Op::Lock, &[file, LOCK_EX | LOCK_NB]), Pace::Quick);
    assert_eq!(pace(Op::Close, &[socket]), Pace::Quick);
    let linger = [socket, SOL_SOCKET as u64, SO_LINGER as u64];
    program
        .value(Op::SetOption, &linger, [1, 5].as_bytes())
        .unwrap();
    assert_eq!(pace(Op::Close, &[socket]), Pace::MayBlock);
}

#[test]
fn only_a_call_that_would_wait_for_ever_is_not_ready() {
    let program = Program::new();
    let ready = |op, fd| program.0.is_ready(op, padded(&[fd]));

    let [reader, writer] = program.pipe();
    assert!(!ready(Op::Read, reader));
    assert!(ready(Op::Write, writer));
    assert!(ready(Op::Read, writer) && ready(Op::Accept, reader) && ready(Op::Read, 99));
    program
        .value(Op::SetNonblocking, &[reader, 1], b"")
        .unwrap();
    assert!(ready(Op::Read, reader));

    let (listener, address) = program.bound(SOCK_STREAM);
    program.value(Op::Listen, &[listener, 1], b"").unwrap();
    assert!(!ready(Op::Accept, listener));
    assert!(ready(Op::Receive, listener));
    let client = program.socket(SOCK_STREAM);
    program
        .value(Op::Connect, &[client, FOREVER], &address)
        .unwrap();
    assert!(!ready(Op::Receive, client));
    let timeout = [client, SOL_SOCKET as u64, SO_RCVTIMEO as u64];
    program
        .value(Op::SetOption, &timeout, [1_i64, 0].as_bytes())
        .unwrap();
    assert!(ready(Op::Receive, client));
}

#[test]
fn only_the_programs_own_children_can_be_waited_for_or_signalled() {
    let mut stranger = std::process::Command::new("sleep")
        .arg("60")
        .spawn()
        .unwrap();
    let program = Program::new();
    let pid = stranger.id().into();
    let killed = program.value(Op::Kill, &[pid, SIGKILL], b"");
    let waited = program.output(Op::Wait, &[pid, 0], b"");
    let alive = stranger.try_wait().unwrap().is_none();
    stranger.kill().unwrap();
    stranger.wait().unwrap();
    assert_eq!(
        (killed, waited, alive),
        (Err(Errno::ESRCH), Err(Errno::ECHILD), true)
    );

    let pid = shell(&program, "exec sleep 60", [STDIO_NULL; 3])
        .unwrap()
        .pid
        .into();
    assert_eq!(program.output(Op::Wait, &[pid, 0], b""), Ok(vec![]));
    thread::scope(|scope| {
        let status = scope.spawn(|| program.record::<i32>(Op::Wait, &[pid, 1], b""));
        assert_eq!(program.value(Op::Kill, &[pid, SIGKILL], b""), Ok(0));
        assert_eq!(status.join().unwrap(), Ok(SIGKILL as i32));
    });
    // Signal 0 only asks.
    assert_eq!(program.value(Op::Kill, &[pid, 0], b""), Err(Errno::ESRCH));
}

#[test]
fn children_inherit_no_descriptor_but_their_streams() {
    let dir = tempfile::tempdir().unwrap();
    let program = Program::new();
    let list = "ls /proc/self/fd";
    let before = shell_output(&program, list);
    let file = program.open(dir.path(), O_RDONLY).unwrap();
    program.value(Op::Duplicate, &[file], b"").unwrap();
    program.pipe();
    program.socket(SOCK_STREAM);
    assert_eq!(shell_output(&program, list), before);
}

#[test]
fn the_environment_changes_for_the_program_and_its_children_but_not_the_host() {
    let program = Program::new();
    program.value(Op::SetEnv, &[10], b"GPUSTD_NEWa=b").unwrap();
    program.value(Op::UnsetEnv, &[], b"CARGO_PKG_NAME").unwrap();

    assert_eq!(
        program.output(Op::GetEnv, &[], b"GPUSTD_NEW").unwrap(),
        b"a=b"
    );
    assert_eq!(
        program.output(Op::GetEnv, &[], b"CARGO_PKG_NAME"),
        Err(Errno::ENOENT)
    );
    let all = program.output(Op::Environment, &[], b"").unwrap();
    assert!(all.ends_with(b"\0GPUSTD_NEW=a=b\0"));
    let script = "echo $GPUSTD_NEW ${CARGO_PKG_NAME-gone}";
    assert_eq!(shell_output(&program, script), "a=b gone\n");
    assert_eq!(std::env::var_os("GPUSTD_NEW"), None);

    for name in [&b""[..], b"A=B", b"A\0"] {
        assert_eq!(program.value(Op::UnsetEnv, &[], name), Err(Errno::EINVAL));
    }
}

#[test]
fn arguments_come_as_a_list() {
    let program = Program(Linux::new(Process {
        args: vec!["name".into(), "".into(), "two words".into()],
        executable: "/images/name.gpu".into(),
        runner: None,
    }));
    assert_eq!(
        program.output(Op::Args, &[], b"").unwrap(),
        b"name\0\0two words\0"
    );
    assert_eq!(
        program.output(Op::CurrentExe, &[], b"").unwrap(),
        b"/images/name.gpu"
    );
    let result = program.0.serve(Op::Args, [0; 4], b"", &mut [0; 15]);
    assert_eq!(result, Err(Errno::ERANGE));
}

#[test]
fn a_zero_byte_does_not_cut_a_path_short() {
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("kept");
    std::fs::write(&file, "").unwrap();
    let path = [bytes(&file), b"\0.tmp"].concat();
    assert_eq!(
        Program::new().value(Op::Unlink, &[], &path),
        Err(Errno::EINVAL)
    );
    assert!(file.exists());
}

#[test]
fn calls_are_described_as_strace_would() {
    let describe = |op, args: &[u64], input: &[u8]| Linux::describe(op, padded(args), input);
    assert_eq!(
        describe(Op::Open, &[CWD, 0o101, 0o666], b"a\n\xff"),
        r#"Open(CWD, "a\n\xff", 0o101, 0o666)"#
    );
    assert_eq!(
        describe(Op::Rename, &[3], b"oldnew"),
        r#"Rename("old", "new")"#
    );
    assert_eq!(
        describe(Op::Write, &[1], &[b'x'; 40]),
        format!("Write(1, \"{}\"..., 40)", "x".repeat(32))
    );
    assert_eq!(
        describe(Op::Connect, &[4, FOREVER], &linux_support::LOOPBACK),
        "Connect(4, 127.0.0.1:0, FOREVER)"
    );
}
