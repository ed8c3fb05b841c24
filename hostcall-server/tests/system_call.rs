//! `Op::System` hands Linux nothing that came from the device unchecked.

mod linux_support;

use std::os::fd::AsRawFd;

use gpustd_hostcall_protocol::os::Record;
use gpustd_hostcall_protocol::os::system::{
    MAX_BYTES, RECEIVE_MESSAGE, SEND_MESSAGE, WAIT_FOR_CHILD, signature,
};
use gpustd_hostcall_protocol::{Errno, Op};
use gpustd_hostcall_server::Linux;
use libc::*;
use linux_support::Program;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// Returns the result, and what follows it in the output.
fn call(
    program: &Program,
    number: c_long,
    args: &[u64],
    buffers: &[u8],
) -> Result<(u64, Vec<u8>), Errno> {
    let (first, rest) = args.split_at(args.len().min(3));
    let input: Vec<u8> = rest
        .iter()
        .flat_map(|word| word.to_le_bytes())
        .chain(buffers.iter().copied())
        .collect();
    let output = program.output(Op::System, &[&[number as u64], first].concat(), &input)?;
    let (result, rest) = u64::split_from(&output).unwrap();
    Ok((result, rest.to_vec()))
}

fn socket_pair(program: &Program) -> [u64; 2] {
    let kind = SOCK_DGRAM | SOCK_NONBLOCK;
    let (_, written) = call(
        program,
        SYS_socketpair,
        &[AF_UNIX as u64, kind as u64, 0, 1],
        b"",
    )
    .unwrap();
    let ([_, a, b], _) = <[u32; 3]>::split_from(&written).unwrap();
    [a.into(), b.into()]
}

#[test]
fn a_descriptor_of_the_host_is_out_of_reach() {
    let program = Program::new();
    let [near, _far] = socket_pair(&program);
    let file = tempfile::tempfile().unwrap();
    let hidden = rustix::io::fcntl_dupfd_cloexec(&file, 100).unwrap();
    let fd = hidden.as_raw_fd();
    assert_eq!(
        call(&program, SYS_ftruncate, &[fd as u64, 9], b""),
        Err(Errno::EBADF)
    );
    assert_eq!(
        call(&program, SYS_dup3, &[fd as u64, 9, 0], b""),
        Err(Errno::EBADF)
    );
    let send = |length: i32, fd: i32| {
        let control = [length, 0, SOL_SOCKET, SCM_RIGHTS, fd, 0];
        call(
            &program,
            SEND_MESSAGE as _,
            &[near, 0, 0, 0, 0, 0, 1, 24],
            control.as_bytes(),
        )
    };
    assert_eq!(send(20, fd), Err(Errno::EBADF));
    assert_eq!(
        (send(3, fd), send(99, fd)),
        (Err(Errno::EINVAL), Err(Errno::EINVAL))
    );
    assert!(send(20, near as i32).is_ok());
}

#[test]
fn a_child_of_the_host_is_not_waited_for() {
    let mut child = std::process::Command::new("true").spawn().unwrap();
    for (kind, id) in [(P_ALL, 0), (P_PID, child.id())] {
        let args = [kind.into(), WEXITED as u64, id.into(), 1, 0];
        assert_eq!(
            call(&Program::new(), WAIT_FOR_CHILD as _, &args, b""),
            Err(Errno::ECHILD)
        );
    }
    assert!(child.wait().unwrap().success());
}

#[test]
fn sizes_are_checked_before_anything_is_done() {
    let program = Program::new();
    assert_eq!(
        call(&program, SYS_getcwd, &[1, MAX_BYTES + 1], b""),
        Err(Errno::EINVAL)
    );
    assert_eq!(
        call(&program, SYS_getcwd, &[1, MAX_BYTES], b""),
        Err(Errno::ERANGE)
    );
    assert_eq!(
        call(&program, SYS_getcwd, &[0, 4096], b""),
        Err(Errno::EFAULT)
    );
    assert_eq!(
        call(&program, SYS_access, &[1, 0], b"no end"),
        Err(Errno::EINVAL)
    );
    assert_eq!(
        call(&program, SYS_fcntl, &[0, F_DUPFD as u64, 1 << 30], b""),
        Err(Errno::EINVAL)
    );
    let pipe = [SYS_pipe2 as u64, 1, 0, 0];
    assert_eq!(
        program.0.serve(Op::System, pipe, b"", &mut [0; 19]),
        Err(Errno::ERANGE)
    );
    assert_eq!(program.pipe(), [3, 4]);
}

#[test]
fn arbitrary_arguments_get_an_answer() {
    // None of these changes anything outside the program's own descriptors, or waits.
    let harmless = [
        SYS_fstat,
        SYS_getsockname,
        SYS_getsockopt,
        SYS_getcwd,
        SYS_getgroups,
        SYS_readlinkat,
        SYS_statx,
        SYS_uname,
        SYS_epoll_ctl,
        SYS_getdents64,
        RECEIVE_MESSAGE as _,
    ];
    let number = prop_oneof![8 => 0..8_u64, 1 => 0..300_u64, 1 => any::<u64>()];
    let requests = (
        select(harmless.to_vec()),
        vec(number, 9),
        select(vec![0, 0, 1, 4, 8, 12]).prop_flat_map(|length| vec(0..40_u8, length)),
    );
    let program = Program::new();
    (0..3).for_each(|fd| _ = program.value(Op::Close, &[fd], b""));
    let _pairs = [(); 3].map(|()| socket_pair(&program));
    let (config, successes) = (
        Config {
            cases: 5000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        },
        std::cell::Cell::new(0),
    );
    let check = |(number, args, buffers): (c_long, Vec<u64>, Vec<u8>)| {
        let count = signature([number as u64, 0, 0, 0]).unwrap().args.len();
        prop_assert!(
            !Linux::describe(
                Op::System,
                [number as u64, args[0], args[1], args[2]],
                &buffers
            )
            .is_empty()
        );
        successes.set(
            successes.get() + usize::from(call(&program, number, &args[..count], &buffers).is_ok()),
        );
        Ok(())
    };
    TestRunner::new(config).run(&requests, check).unwrap();
    assert!(successes.get() > 200, "{}", successes.get());
}
