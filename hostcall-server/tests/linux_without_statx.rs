//! A program of its own, since rustix remembers for the whole process that `statx` is missing.

mod linux_support;

use std::os::unix::fs::{MetadataExt, symlink};

use gpustd_hostcall_protocol::os::fs::{AT_EMPTY_PATH, AT_SYMLINK_NOFOLLOW, CWD, Stat, UTIME_OMIT};
use gpustd_hostcall_protocol::{Errno, Op};
use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W, sock_filter};
use linux_support::{Program, bytes};

/// Makes `statx` fail on this thread as it does on an old kernel.
fn remove_statx() {
    let step = |code: u32, skip_if_not: u8, k: u32| sock_filter {
        code: code as u16,
        jt: 0,
        jf: skip_if_not,
        k,
    };
    let mut steps: [sock_filter; 4] = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JEQ, 1, libc::SYS_statx as u32),
        step(BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
        step(BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let filter = libc::sock_fprog {
        len: steps.len() as u16,
        filter: steps.as_mut_ptr(),
    };
    // SAFETY: the filter is valid during the call, and only takes a system call away.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
        assert_eq!(
            libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &filter),
            0
        );
    }
}

#[test]
fn metadata_comes_from_stat_but_for_the_time_of_birth() {
    let folder = tempfile::tempdir().unwrap();
    let [file, link, absent] = ["file", "link", "absent"].map(|name| folder.path().join(name));
    std::fs::write(&file, "seven b").unwrap();
    symlink("file", &link).unwrap();
    let real = std::fs::metadata(&file).unwrap();
    remove_statx();

    let program = Program::new();
    let stat = |args: &[u64], path: &[u8]| program.record::<Stat>(Op::Stat, args, path);
    let opened: u64 = program.open(&file, 0).unwrap();
    for found in [
        stat(&[CWD], bytes(&link)),
        stat(&[opened, AT_EMPTY_PATH], b""),
    ] {
        let found: Stat = found.unwrap();
        assert_eq!(
            (found.size, found.device, found.inode, found.mode),
            (7, real.dev(), real.ino(), real.mode())
        );
        assert_eq!(
            (found.modified.seconds, found.modified.nanoseconds),
            (real.mtime(), real.mtime_nsec())
        );
        assert_eq!(found.created.nanoseconds, UTIME_OMIT);
    }
    let of_link: Stat = stat(&[CWD, AT_SYMLINK_NOFOLLOW], bytes(&link)).unwrap();
    assert_eq!(of_link.mode & libc::S_IFMT, libc::S_IFLNK);
    assert_eq!(stat(&[CWD], bytes(&absent)).err(), Some(Errno::ENOENT));
}
