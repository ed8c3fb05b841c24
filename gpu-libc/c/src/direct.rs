//! The C functions that are one system call each.

use crate::errno::long;
use crate::syscall::dispatch;

type Pointer = *mut libc::c_void;

/// The call gets the function's parameters, unless other arguments follow its name.
macro_rules! direct {
    ($($name:ident $parameters:tt -> $result:ty = $number:ident $(($($arg:expr),*))?;)*) => {
        $(direct!(@ $name $parameters $result, $number $(($($arg),*))?);)*
    };
    (@ $name:ident ($($parameter:ident: $type:ty),*) $result:ty, $number:ident) => {
        direct!(@ $name ($($parameter: $type),*) $result, $number ($($parameter),*));
    };
    (@ $name:ident ($($parameter:ident: $type:ty),*) $result:ty, $number:ident ($($arg:expr),*)) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $type),*) -> $result {
            let [a, b, c, d, e, f, ..] = [$($arg as usize,)* 0, 0, 0, 0, 0, 0];
            long(dispatch(libc::$number, [a, b, c, d, e, f])) as $result
        }
    };
}

// Descriptors.
direct! {
    read(fd: i32, to: Pointer, length: usize) -> isize = SYS_read;
    write(fd: i32, data: Pointer, length: usize) -> isize = SYS_write;
    pread(fd: i32, to: Pointer, length: usize, offset: i64) -> isize = SYS_pread64;
    pwrite(fd: i32, data: Pointer, length: usize, offset: i64) -> isize = SYS_pwrite64;
    readv(fd: i32, pieces: Pointer, count: i32) -> isize = SYS_readv;
    writev(fd: i32, pieces: Pointer, count: i32) -> isize = SYS_writev;
    preadv(fd: i32, pieces: Pointer, count: i32, offset: i64) -> isize = SYS_preadv;
    pwritev(fd: i32, pieces: Pointer, count: i32, offset: i64) -> isize = SYS_pwritev;
    lseek(fd: i32, offset: i64, whence: i32) -> i64 = SYS_lseek;
    close(fd: i32) -> i32 = SYS_close;
    dup(fd: i32) -> i32 = SYS_dup;
    dup2(fd: i32, target: i32) -> i32 = SYS_dup2;
    dup3(fd: i32, target: i32, flags: i32) -> i32 = SYS_dup3;
    pipe(ends: Pointer) -> i32 = SYS_pipe;
    pipe2(ends: Pointer, flags: i32) -> i32 = SYS_pipe2;
    fcntl(fd: i32, command: i32, argument: usize) -> i32 = SYS_fcntl;
    ioctl(fd: i32, command: usize, argument: usize) -> i32 = SYS_ioctl;
    sendfile(to: i32, from: i32, offset: Pointer, length: usize) -> isize = SYS_sendfile;
    splice(from: i32, from_offset: Pointer, to: i32, to_offset: Pointer, length: usize, flags: u32) -> isize = SYS_splice;
    tee(from: i32, to: i32, length: usize, flags: u32) -> isize = SYS_tee;
    copy_file_range(from: i32, from_offset: Pointer, to: i32, to_offset: Pointer, length: usize, flags: u32) -> isize = SYS_copy_file_range;
    tcdrain(fd: i32) -> i32 = SYS_ioctl(fd, libc::TCSBRK, 1);
    tcsendbreak(fd: i32, _duration: i32) -> i32 = SYS_ioctl(fd, libc::TCSBRK, 0);
    tcflow(fd: i32, action: i32) -> i32 = SYS_ioctl(fd, libc::TCXONC, action);
    tcflush(fd: i32, queue: i32) -> i32 = SYS_ioctl(fd, libc::TCFLSH, queue);
}

// Files.
direct! {
    open(path: Pointer, flags: i32, mode: u32) -> i32 = SYS_open;
    openat(at: i32, path: Pointer, flags: i32, mode: u32) -> i32 = SYS_openat;
    creat(path: Pointer, mode: u32) -> i32 = SYS_open(path, libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC, mode);
    memfd_create(name: Pointer, flags: u32) -> i32 = SYS_memfd_create;
    stat(path: Pointer, to: Pointer) -> i32 = SYS_stat;
    lstat(path: Pointer, to: Pointer) -> i32 = SYS_lstat;
    fstat(fd: i32, to: Pointer) -> i32 = SYS_fstat;
    fstatat(at: i32, path: Pointer, to: Pointer, flags: i32) -> i32 = SYS_newfstatat;
    statx(at: i32, path: Pointer, flags: i32, wanted: u32, to: Pointer) -> i32 = SYS_statx;
    statfs(path: Pointer, to: Pointer) -> i32 = SYS_statfs;
    fstatfs(fd: i32, to: Pointer) -> i32 = SYS_fstatfs;
    access(path: Pointer, mode: i32) -> i32 = SYS_access;
    chmod(path: Pointer, mode: u32) -> i32 = SYS_chmod;
    fchmod(fd: i32, mode: u32) -> i32 = SYS_fchmod;
    chown(path: Pointer, user: u32, group: u32) -> i32 = SYS_chown;
    lchown(path: Pointer, user: u32, group: u32) -> i32 = SYS_lchown;
    fchown(fd: i32, user: u32, group: u32) -> i32 = SYS_fchown;
    fchownat(at: i32, path: Pointer, user: u32, group: u32, flags: i32) -> i32 = SYS_fchownat;
    utime(path: Pointer, times: Pointer) -> i32 = SYS_utime;
    utimes(path: Pointer, times: Pointer) -> i32 = SYS_utimes;
    utimensat(at: i32, path: Pointer, times: Pointer, flags: i32) -> i32 = SYS_utimensat;
    futimens(fd: i32, times: Pointer) -> i32 = SYS_utimensat(fd, 0, times, 0);
    truncate(path: Pointer, length: i64) -> i32 = SYS_truncate;
    ftruncate(fd: i32, length: i64) -> i32 = SYS_ftruncate;
    fallocate(fd: i32, mode: i32, offset: i64, length: i64) -> i32 = SYS_fallocate;
    flock(fd: i32, how: i32) -> i32 = SYS_flock;
    fsync(fd: i32) -> i32 = SYS_fsync;
    fdatasync(fd: i32) -> i32 = SYS_fdatasync;
    syncfs(fd: i32) -> i32 = SYS_syncfs;
    umask(mask: u32) -> u32 = SYS_umask;
    getxattr(path: Pointer, name: Pointer, to: Pointer, length: usize) -> isize = SYS_getxattr;
    lgetxattr(path: Pointer, name: Pointer, to: Pointer, length: usize) -> isize = SYS_lgetxattr;
    fgetxattr(fd: i32, name: Pointer, to: Pointer, length: usize) -> isize = SYS_fgetxattr;
    setxattr(path: Pointer, name: Pointer, value: Pointer, length: usize, flags: i32) -> i32 = SYS_setxattr;
    lsetxattr(path: Pointer, name: Pointer, value: Pointer, length: usize, flags: i32) -> i32 = SYS_lsetxattr;
    fsetxattr(fd: i32, name: Pointer, value: Pointer, length: usize, flags: i32) -> i32 = SYS_fsetxattr;
    listxattr(path: Pointer, to: Pointer, length: usize) -> isize = SYS_listxattr;
    llistxattr(path: Pointer, to: Pointer, length: usize) -> isize = SYS_llistxattr;
    flistxattr(fd: i32, to: Pointer, length: usize) -> isize = SYS_flistxattr;
    removexattr(path: Pointer, name: Pointer) -> i32 = SYS_removexattr;
    lremovexattr(path: Pointer, name: Pointer) -> i32 = SYS_lremovexattr;
    fremovexattr(fd: i32, name: Pointer) -> i32 = SYS_fremovexattr;
}

// Names.
direct! {
    mkdir(path: Pointer, mode: u32) -> i32 = SYS_mkdir;
    mkdirat(at: i32, path: Pointer, mode: u32) -> i32 = SYS_mkdirat;
    mknod(path: Pointer, mode: u32, device: u64) -> i32 = SYS_mknod;
    mknodat(at: i32, path: Pointer, mode: u32, device: u64) -> i32 = SYS_mknodat;
    mkfifo(path: Pointer, mode: u32) -> i32 = SYS_mknod(path, mode | libc::S_IFIFO, 0);
    mkfifoat(at: i32, path: Pointer, mode: u32) -> i32 = SYS_mknodat(at, path, mode | libc::S_IFIFO, 0);
    rmdir(path: Pointer) -> i32 = SYS_rmdir;
    unlink(path: Pointer) -> i32 = SYS_unlink;
    unlinkat(at: i32, path: Pointer, flags: i32) -> i32 = SYS_unlinkat;
    rename(from: Pointer, to: Pointer) -> i32 = SYS_rename;
    renameat(from_at: i32, from: Pointer, to_at: i32, to: Pointer) -> i32 = SYS_renameat;
    renameat2(from_at: i32, from: Pointer, to_at: i32, to: Pointer, flags: u32) -> i32 = SYS_renameat2;
    link(from: Pointer, to: Pointer) -> i32 = SYS_link;
    linkat(from_at: i32, from: Pointer, to_at: i32, to: Pointer, flags: i32) -> i32 = SYS_linkat;
    symlink(target: Pointer, path: Pointer) -> i32 = SYS_symlink;
    symlinkat(target: Pointer, at: i32, path: Pointer) -> i32 = SYS_symlinkat;
    readlink(path: Pointer, to: Pointer, length: usize) -> isize = SYS_readlink;
    readlinkat(at: i32, path: Pointer, to: Pointer, length: usize) -> isize = SYS_readlinkat;
    getdents64(fd: i32, to: Pointer, length: usize) -> isize = SYS_getdents64;
    chdir(path: Pointer) -> i32 = SYS_chdir;
    fchdir(fd: i32) -> i32 = SYS_fchdir;
}

// Sockets.
direct! {
    socket(family: i32, kind: i32, protocol: i32) -> i32 = SYS_socket;
    socketpair(family: i32, kind: i32, protocol: i32, ends: Pointer) -> i32 = SYS_socketpair;
    bind(fd: i32, address: Pointer, length: u32) -> i32 = SYS_bind;
    listen(fd: i32, backlog: i32) -> i32 = SYS_listen;
    connect(fd: i32, address: Pointer, length: u32) -> i32 = SYS_connect;
    accept(fd: i32, address: Pointer, length: Pointer) -> i32 = SYS_accept;
    accept4(fd: i32, address: Pointer, length: Pointer, flags: i32) -> i32 = SYS_accept4;
    shutdown(fd: i32, how: i32) -> i32 = SYS_shutdown;
    getsockname(fd: i32, address: Pointer, length: Pointer) -> i32 = SYS_getsockname;
    getpeername(fd: i32, address: Pointer, length: Pointer) -> i32 = SYS_getpeername;
    getsockopt(fd: i32, level: i32, name: i32, to: Pointer, length: Pointer) -> i32 = SYS_getsockopt;
    setsockopt(fd: i32, level: i32, name: i32, value: Pointer, length: u32) -> i32 = SYS_setsockopt;
    send(fd: i32, data: Pointer, length: usize, flags: i32) -> isize = SYS_sendto;
    sendto(fd: i32, data: Pointer, length: usize, flags: i32, address: Pointer, size: u32) -> isize = SYS_sendto;
    sendmsg(fd: i32, header: Pointer, flags: i32) -> isize = SYS_sendmsg;
    recv(fd: i32, to: Pointer, length: usize, flags: i32) -> isize = SYS_recvfrom;
    recvfrom(fd: i32, to: Pointer, length: usize, flags: i32, address: Pointer, size: Pointer) -> isize = SYS_recvfrom;
    recvmsg(fd: i32, header: Pointer, flags: i32) -> isize = SYS_recvmsg;
}

// Events.
direct! {
    poll(entries: Pointer, count: usize, timeout: i32) -> i32 = SYS_poll;
    ppoll(entries: Pointer, count: usize, timeout: Pointer, mask: Pointer) -> i32 = SYS_ppoll;
    epoll_create(size: i32) -> i32 = SYS_epoll_create;
    epoll_create1(flags: i32) -> i32 = SYS_epoll_create1;
    epoll_ctl(fd: i32, operation: i32, watched: i32, event: Pointer) -> i32 = SYS_epoll_ctl;
    epoll_wait(fd: i32, events: Pointer, most: i32, timeout: i32) -> i32 = SYS_epoll_wait;
    epoll_pwait(fd: i32, events: Pointer, most: i32, timeout: i32, mask: Pointer) -> i32 = SYS_epoll_pwait;
    eventfd(value: u32, flags: i32) -> i32 = SYS_eventfd2;
    timerfd_create(clock: i32, flags: i32) -> i32 = SYS_timerfd_create;
    timerfd_settime(fd: i32, flags: i32, new: Pointer, old: Pointer) -> i32 = SYS_timerfd_settime;
    timerfd_gettime(fd: i32, to: Pointer) -> i32 = SYS_timerfd_gettime;
    inotify_init() -> i32 = SYS_inotify_init1;
    inotify_init1(flags: i32) -> i32 = SYS_inotify_init1;
    inotify_add_watch(fd: i32, path: Pointer, mask: u32) -> i32 = SYS_inotify_add_watch;
    inotify_rm_watch(fd: i32, watch: i32) -> i32 = SYS_inotify_rm_watch;
}

// Memory.
direct! {
    mmap(hint: Pointer, length: usize, rights: i32, flags: i32, fd: i32, offset: i64) -> Pointer = SYS_mmap;
    mremap(start: Pointer, length: usize, new_length: usize, flags: i32) -> Pointer = SYS_mremap;
    munmap(start: Pointer, length: usize) -> i32 = SYS_munmap;
    mprotect(start: Pointer, length: usize, rights: i32) -> i32 = SYS_mprotect;
    madvise(start: Pointer, length: usize, advice: i32) -> i32 = SYS_madvise;
    msync(start: Pointer, length: usize, flags: i32) -> i32 = SYS_msync;
    mlock(start: Pointer, length: usize) -> i32 = SYS_mlock;
    munlock(start: Pointer, length: usize) -> i32 = SYS_munlock;
}

// Time.
direct! {
    clock_gettime(clock: i32, to: Pointer) -> i32 = SYS_clock_gettime;
    clock_getres(clock: i32, to: Pointer) -> i32 = SYS_clock_getres;
    gettimeofday(to: Pointer, zone: Pointer) -> i32 = SYS_gettimeofday;
    nanosleep(time: Pointer, left: Pointer) -> i32 = SYS_nanosleep;
    alarm(seconds: u32) -> u32 = SYS_alarm;
    getitimer(timer: i32, to: Pointer) -> i32 = SYS_getitimer;
    setitimer(timer: i32, new: Pointer, old: Pointer) -> i32 = SYS_setitimer;
    times(to: Pointer) -> i64 = SYS_times;
}

// Processes, users and the machine.
direct! {
    getpid() -> i32 = SYS_getpid;
    getppid() -> i32 = SYS_getppid;
    gettid() -> i32 = SYS_gettid;
    getpgrp() -> i32 = SYS_getpgrp;
    getpgid(pid: i32) -> i32 = SYS_getpgid;
    setpgid(pid: i32, group: i32) -> i32 = SYS_setpgid;
    getsid(pid: i32) -> i32 = SYS_getsid;
    setsid() -> i32 = SYS_setsid;
    kill(pid: i32, signal: i32) -> i32 = SYS_kill;
    waitpid(pid: i32, status: Pointer, options: i32) -> i32 = SYS_wait4;
    wait4(pid: i32, status: Pointer, options: i32, usage: Pointer) -> i32 = SYS_wait4;
    waitid(kind: u32, id: u32, info: Pointer, options: i32) -> i32 = SYS_waitid;
    getuid() -> u32 = SYS_getuid;
    geteuid() -> u32 = SYS_geteuid;
    getgid() -> u32 = SYS_getgid;
    getegid() -> u32 = SYS_getegid;
    getresuid(real: Pointer, effective: Pointer, saved: Pointer) -> i32 = SYS_getresuid;
    getresgid(real: Pointer, effective: Pointer, saved: Pointer) -> i32 = SYS_getresgid;
    getgroups(most: i32, to: Pointer) -> i32 = SYS_getgroups;
    getrlimit(resource: u32, to: Pointer) -> i32 = SYS_getrlimit;
    setrlimit(resource: u32, limit: Pointer) -> i32 = SYS_setrlimit;
    prlimit(pid: i32, resource: u32, new: Pointer, old: Pointer) -> i32 = SYS_prlimit64;
    getrusage(who: i32, to: Pointer) -> i32 = SYS_getrusage;
    prctl(option: i32, first: usize, second: usize, third: usize, fourth: usize) -> i32 = SYS_prctl;
    sched_yield() -> i32 = SYS_sched_yield;
    uname(to: Pointer) -> i32 = SYS_uname;
    sysinfo(to: Pointer) -> i32 = SYS_sysinfo;
    getrandom(to: Pointer, length: usize, flags: u32) -> isize = SYS_getrandom;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sync() {
    let _ = dispatch(libc::SYS_sync, [0; 6]);
}
