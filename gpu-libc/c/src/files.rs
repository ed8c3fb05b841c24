//! The functions on files that are more than one system call, or that report in their own way.

use core::mem::{self, MaybeUninit};

use gpustd_libc::hostcall;
use gpustd_libc::protocol::Op;
use gpustd_libc::protocol::os::fs::CWD;
use libc::{AT_FDCWD, c_char, c_int, c_long, mode_t, off_t};

use crate::errno::{Errno, Result, code, int, pointer, require};
use crate::host::{ask, fetch_all, with_flags};
use crate::machine::random;
use crate::malloc::allocate;
use crate::storage::{put_text, text};

const PATH_MAX: usize = libc::PATH_MAX as usize;

pub unsafe fn open_at(at: c_int, path: *const c_char, flags: c_int, mode: mode_t) -> Result {
    require(!path.is_null(), Errno::EFAULT)?;
    let at: u64 = if at == AT_FDCWD || *path == b'/' as c_char {
        CWD
    } else {
        (at as u32).into()
    };
    let fd: usize = hostcall::call(
        Op::Open,
        [at, (flags as u32).into(), mode.into(), 0],
        text(path),
        &mut [],
    )?;
    with_flags(fd, flags)
}

/// Writes a path into `to`, or into a new block if that is null.
unsafe fn put_path(path: &[u8], to: *mut c_char, length: usize) -> Result<*mut c_char> {
    if !to.is_null() {
        return put_text(path, to, length);
    }
    let length: usize = length.max(path.len() + 1);
    put_text(path, allocate(length, 1)?.cast(), length)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn getcwd(to: *mut c_char, length: usize) -> *mut c_char {
    let path = require(to.is_null() || length > 0, Errno::EINVAL)
        .and_then(|()| fetch_all(Op::CurrentDir, 0, &[]));
    pointer(path.and_then(|path| put_path(&path, to, length)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn realpath(path: *const c_char, to: *mut c_char) -> *mut c_char {
    let length: usize = if to.is_null() { 0 } else { PATH_MAX };
    pointer(fetch_all(Op::Canonicalize, 0, text(path)).and_then(|path| put_path(&path, to, length)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn remove(path: *const c_char) -> c_int {
    int(match ask!(libc::SYS_unlink, path) {
        Err(Errno::EISDIR) => ask!(libc::SYS_rmdir, path),
        result => result,
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn faccessat(at: c_int, path: *const c_char, mode: c_int, flags: c_int) -> c_int {
    let is_own_user = || {
        ask!(libc::SYS_getuid) == ask!(libc::SYS_geteuid)
            && ask!(libc::SYS_getgid) == ask!(libc::SYS_getegid)
    };
    // Linux before 5.8 has only the call without flags.
    int(
        match flags == 0 || flags == libc::AT_EACCESS && is_own_user() {
            true => ask!(libc::SYS_faccessat, at, path, mode),
            false => ask!(libc::SYS_faccessat2, at, path, mode, flags),
        },
    )
}

#[unsafe(no_mangle)]
unsafe extern "C" fn eaccess(path: *const c_char, mode: c_int) -> c_int {
    faccessat(AT_FDCWD, path, mode, libc::AT_EACCESS)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fchmodat(at: c_int, path: *const c_char, mode: mode_t, flags: c_int) -> c_int {
    let mut status = MaybeUninit::<libc::stat>::uninit();
    let allowed: Result<()> = match flags {
        0 => Ok(()),
        libc::AT_SYMLINK_NOFOLLOW => {
            ask!(libc::SYS_newfstatat, at, path, status.as_mut_ptr(), flags).and_then(|_| {
                require(
                    status.assume_init().st_mode & libc::S_IFMT != libc::S_IFLNK,
                    Errno::EOPNOTSUPP,
                )
            })
        }
        _ => Err(Errno::EINVAL),
    };
    int(allowed.and_then(|()| ask!(libc::SYS_fchmodat, at, path, mode)))
}

unsafe fn set_times(
    at: c_int,
    path: *const c_char,
    times: *const [libc::timeval; 2],
    flags: c_int,
) -> c_int {
    let finer = |time: libc::timeval| libc::timespec {
        tv_sec: time.tv_sec,
        tv_nsec: time.tv_usec.saturating_mul(1000),
    };
    let times: Option<[libc::timespec; 2]> = times.as_ref().map(|times| times.map(finer));
    int(ask!(
        libc::SYS_utimensat,
        at,
        path,
        times
            .as_ref()
            .map_or(core::ptr::null(), |times| times.as_ptr()),
        flags
    ))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn futimes(fd: c_int, times: *const [libc::timeval; 2]) -> c_int {
    set_times(fd, core::ptr::null(), times, 0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lutimes(path: *const c_char, times: *const [libc::timeval; 2]) -> c_int {
    set_times(AT_FDCWD, path, times, libc::AT_SYMLINK_NOFOLLOW)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn posix_fadvise(
    fd: c_int,
    offset: off_t,
    length: off_t,
    advice: c_int,
) -> c_int {
    code(ask!(libc::SYS_fadvise64, fd, offset, length, advice))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn posix_fallocate(fd: c_int, offset: off_t, length: off_t) -> c_int {
    code(ask!(libc::SYS_fallocate, fd, 0, offset, length))
}

/// `call` is `statfs` or `fstatfs`, and `file` its first argument.
unsafe fn describe_volume(call: c_long, file: usize, to: *mut libc::statvfs) -> c_int {
    /// Says that the flags are there, and is not one of them.
    const VALID: u64 = 0x20;
    let mut from: libc::statfs64 = mem::zeroed();
    int(ask!(call, file, &raw mut from).inspect(|_| {
        to.write_bytes(0, 1);
        let to: &mut libc::statvfs = &mut *to;
        (to.f_bsize, to.f_frsize) = (from.f_bsize as u64, from.f_frsize as u64);
        (to.f_blocks, to.f_bfree, to.f_bavail) = (from.f_blocks, from.f_bfree, from.f_bavail);
        (to.f_files, to.f_ffree, to.f_favail) = (from.f_files, from.f_ffree, from.f_ffree);
        to.f_fsid = mem::transmute::<libc::fsid_t, u64>(from.f_fsid);
        (to.f_flag, to.f_namemax) = (from.f_flags as u64 & !VALID, from.f_namelen as u64);
    }))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn statvfs(path: *const c_char, to: *mut libc::statvfs) -> c_int {
    describe_volume(libc::SYS_statfs, path as usize, to)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fstatvfs(fd: c_int, to: *mut libc::statvfs) -> c_int {
    describe_volume(libc::SYS_fstatfs, fd as usize, to)
}

/// Puts random letters in place of the template's last six until `create` finds the name free.
unsafe fn make_unique(template: *mut c_char, create: impl Fn() -> Result) -> Result {
    const MARK: &[u8; 6] = b"XXXXXX";
    let start: usize = text(template)
        .strip_suffix(MARK)
        .ok_or(Errno::EINVAL)?
        .len();
    let letters: *mut [u8; 6] = template.add(start).cast();
    loop {
        random(letters.cast(), MARK.len(), 0)?;
        letters.write(letters.read().map(|byte| b'a' + byte % 26));
        match create() {
            Err(Errno::EEXIST) => {}
            result => return result,
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mkostemp(template: *mut c_char, flags: c_int) -> c_int {
    let flags: c_int = flags & !libc::O_ACCMODE | libc::O_RDWR | libc::O_CREAT | libc::O_EXCL;
    int(make_unique(template, || {
        open_at(AT_FDCWD, template, flags, 0o600)
    }))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mkstemp(template: *mut c_char) -> c_int {
    mkostemp(template, 0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mkdtemp(template: *mut c_char) -> *mut c_char {
    pointer(make_unique(template, || ask!(libc::SYS_mkdir, template, 0o700)).map(|_| template))
}
