//! Linux's system calls, by number.

use core::sync::atomic::AtomicU32;

use gpustd_libc::protocol::Op;
use gpustd_libc::protocol::os::system::{FIRST_OWN, WAIT_FOR_CHILD};
use gpustd_libc::thread;
use libc::c_long;

use crate::errno::{Errno, Result, long};
use crate::host::{self, ask, on_fd};
use crate::storage::{bytes, text};
use crate::{files, futex, io, machine, mapping, process, signals, sockets, time};

/// Where the number is a constant, only its arm is left.
#[inline(always)]
#[allow(non_upper_case_globals, reason = "the names are libc's")]
pub unsafe fn dispatch(number: c_long, args: [usize; 6]) -> Result {
    use libc::*;
    let [a, b, c, d, e, f] = args;
    let fd = a as c_int;
    match number {
        SYS_read => io::read_at(fd, b as _, c, None),
        SYS_write => io::write_at(fd, bytes(b as _, c), None),
        SYS_pread64 => io::read_at(fd, b as _, c, Some(d as i64)),
        SYS_pwrite64 => io::write_at(fd, bytes(b as _, c), Some(d as i64)),
        SYS_readv => io::read_pieces(fd, b as _, c, None),
        SYS_writev => io::write_pieces(fd, b as _, c, None),
        SYS_preadv => io::read_pieces(fd, b as _, c, Some(d as i64)),
        SYS_pwritev => io::write_pieces(fd, b as _, c, Some(d as i64)),
        SYS_lseek => io::seek(fd, b as i64, c as c_int),
        SYS_close => on_fd(Op::Close, fd, 0, &[]),
        SYS_fsync => on_fd(Op::Sync, fd, 0, &[]),
        SYS_fdatasync => on_fd(Op::Sync, fd, 1, &[]),
        SYS_flock => on_fd(Op::Lock, fd, b, &[]),
        SYS_open => files::open_at(AT_FDCWD, a as _, b as c_int, c as mode_t),
        SYS_openat => files::open_at(fd, b as _, c as c_int, d as mode_t),
        SYS_dup => ask!(SYS_fcntl, fd, F_DUPFD, 0),
        SYS_dup2 if fd == b as c_int => ask!(SYS_fcntl, fd, F_GETFD).map(|_| b),
        SYS_dup2 => ask!(SYS_dup3, fd, b, 0),
        SYS_pipe => ask!(SYS_pipe2, a, 0),
        SYS_ioctl if b as u64 == FIOCLEX => ask!(SYS_fcntl, fd, F_SETFD, FD_CLOEXEC),
        SYS_ioctl if b as u64 == FIONCLEX => ask!(SYS_fcntl, fd, F_SETFD, 0),

        SYS_poll => io::poll(a as _, b, io::milliseconds(c as c_int)),
        SYS_ppoll => io::ppoll(a as _, b, c as _, d as _),
        SYS_epoll_create if fd <= 0 => Err(Errno::EINVAL),
        SYS_epoll_create => ask!(SYS_epoll_create1, 0),
        SYS_epoll_pwait if e != 0 => Err(Errno::ENOSYS),
        SYS_epoll_wait | SYS_epoll_pwait => {
            io::wait_for_events(fd, b as _, c as c_int, io::milliseconds(d as c_int))
        }

        SYS_socket => sockets::create(fd, b as c_int, c as c_int),
        SYS_accept => ask!(SYS_accept4, fd, b, c, 0),
        SYS_sendto => sockets::send_to(fd, b as _, c, d as c_int, e, f as socklen_t),
        SYS_recvfrom => sockets::receive_from(fd, b as _, c, d as c_int, e, f),
        SYS_sendmsg => sockets::send_message(fd, b as _, c as c_int),
        SYS_recvmsg => sockets::receive_message(fd, b as _, c as c_int),

        SYS_mmap => mapping::map(b, c as c_int, d as c_int, e as c_int, f as i64),
        SYS_munmap => mapping::unmap(a, b),
        SYS_mremap => mapping::remap(a, b, c, d as c_int),
        SYS_mprotect => mapping::protect(a, b, c as c_int),
        SYS_msync => mapping::synchronise(a, b),
        SYS_madvise => mapping::advise(a, b, c as c_int),
        // A device's memory is never paged out.
        SYS_mlock | SYS_munlock => Ok(0),

        SYS_futex => futex::futex(a as *const AtomicU32, b as c_int, c as u32, d, f as u32),
        SYS_clock_gettime => time::read_clock(fd, b as _),
        SYS_nanosleep => time::sleep_on(CLOCK_MONOTONIC, 0, a as _),
        SYS_clock_nanosleep => time::sleep_on(fd, b as c_int, c as _),
        SYS_sched_yield => {
            thread::yield_now();
            Ok(0)
        }
        SYS_sched_getaffinity => machine::affinity(b, c as _),
        SYS_gettid => machine::thread_id(),
        SYS_getrandom => machine::random(a as *mut c_void, b, c as u32),
        SYS_prctl if fd == PR_SET_NAME => {
            thread::set_name(text(b as _));
            Ok(0)
        }
        SYS_prctl => Err(Errno::EINVAL),

        SYS_getrlimit => ask!(SYS_prlimit64, 0, a, 0, b),
        SYS_setrlimit => ask!(SYS_prlimit64, 0, a, b, 0),
        SYS_wait4 => process::wait_for(fd, b as _, c as c_int, d as _),
        SYS_waitid => ask!(WAIT_FOR_CHILD, a, d, b, c, e),
        SYS_kill => signals::send(fd, b as c_int),
        SYS_exit_group => gpustd_libc::process::exit_at_once(fd),

        _ if number as u64 >= FIRST_OWN => Err(Errno::ENOSYS),
        _ => host::call(number as u64, &[a, b, c, d, e, f]),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn syscall(
    number: c_long,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
) -> c_long {
    long(dispatch(number, [a, b, c, d, e, f])) as c_long
}
