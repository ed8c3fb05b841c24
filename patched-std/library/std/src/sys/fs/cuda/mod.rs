//! The host's file system. Work that takes many system calls, such as copying a file or removing
//! a tree, is one hostcall.

mod dir;
mod file;
mod metadata;

pub use dir::{Dir, DirBuilder, DirEntry, ReadDir, readdir};
pub use file::{File, OpenOptions};
pub use metadata::{FileAttr, FilePermissions, FileTimes, FileType};

use crate::io;
use crate::path::{Path, PathBuf};
use crate::sys::fs::common::NOT_FILE_ERROR;
pub use crate::sys::fs::common::exists;
use crate::sys::host::abi::fs::{AT_EMPTY_PATH, AT_SYMLINK_NOFOLLOW, CWD};
use crate::sys::host::{Call, Errno, Op, Record, blame_nul, call, is, path_bytes};

/// Makes a call whose input is a path.
fn on_path<'a, T>(
    call: Call<'_>,
    path: &'a Path,
    make: impl FnOnce(Call<'a>) -> io::Result<T>,
) -> io::Result<T> {
    let path = path_bytes(path);
    make(call.with(path)).map_err(|error| blame_nul(error, path))
}

/// Makes a call whose input is two paths.
fn on_paths<T>(
    op: Op,
    first: &Path,
    second: &Path,
    make: impl FnOnce(Call<'_>) -> io::Result<T>,
) -> io::Result<T> {
    let first = path_bytes(first);
    let both = [first, path_bytes(second)].concat();
    make(call(op, [first.len() as u64]).with(&both)).map_err(|error| blame_nul(error, &both))
}

fn stat_at(at: u64, flags: u64, path: &Path) -> io::Result<FileAttr> {
    on_path(call(Op::Stat, [at, flags]), path, Call::record).map(FileAttr)
}

pub fn stat(path: &Path) -> io::Result<FileAttr> {
    stat_at(CWD, 0, path)
}

pub fn lstat(path: &Path) -> io::Result<FileAttr> {
    stat_at(CWD, AT_SYMLINK_NOFOLLOW, path)
}

pub fn unlink(path: &Path) -> io::Result<()> {
    on_path(call(Op::Unlink, []), path, Call::run)
}

pub fn rmdir(path: &Path) -> io::Result<()> {
    on_path(call(Op::RemoveDir, []), path, Call::run)
}

pub fn remove_dir_all(path: &Path) -> io::Result<()> {
    on_path(call(Op::RemoveDirAll, []), path, Call::run)
}

pub fn readlink(path: &Path) -> io::Result<PathBuf> {
    on_path(call(Op::ReadLink, []), path, Call::path)
}

pub fn canonicalize(path: &Path) -> io::Result<PathBuf> {
    on_path(call(Op::Canonicalize, []), path, Call::path)
}

pub fn rename(old: &Path, new: &Path) -> io::Result<()> {
    on_paths(Op::Rename, old, new, |call| call.run())
}

pub fn link(original: &Path, link: &Path) -> io::Result<()> {
    on_paths(Op::Link, original, link, |call| call.run())
}

pub fn symlink(original: &Path, link: &Path) -> io::Result<()> {
    on_paths(Op::Symlink, original, link, |call| call.run())
}

pub fn copy(from: &Path, to: &Path) -> io::Result<u64> {
    on_paths(Op::Copy, from, to, |call| call.record()).map_err(|error| {
        let not_a_file = || stat(from).is_ok_and(|attr| !attr.file_type().is_file());
        if is(&error, Errno::EINVAL) && not_a_file() { NOT_FILE_ERROR } else { error }
    })
}

pub fn set_perm(path: &Path, permissions: FilePermissions) -> io::Result<()> {
    on_path(call(Op::SetMode, [CWD, 0, permissions.mode().into()]), path, Call::run)
}

fn set_times_at(at: u64, flags: u64, path: &Path, times: FileTimes) -> io::Result<()> {
    let path = path_bytes(path);
    let input = [times.to_record().as_bytes(), path].concat();
    call(Op::SetTimes, [at, flags]).with(&input).run().map_err(|error| blame_nul(error, path))
}

pub fn set_times(path: &Path, times: FileTimes) -> io::Result<()> {
    set_times_at(CWD, 0, path, times)
}

pub fn set_times_nofollow(path: &Path, times: FileTimes) -> io::Result<()> {
    set_times_at(CWD, AT_SYMLINK_NOFOLLOW, path, times)
}

fn chown_at(at: u64, flags: u64, path: &Path, uid: u32, gid: u32) -> io::Result<()> {
    on_path(call(Op::SetOwner, [at, flags, uid.into(), gid.into()]), path, Call::run)
}

pub fn chown(path: &Path, uid: u32, gid: u32) -> io::Result<()> {
    chown_at(CWD, 0, path, uid, gid)
}

pub fn lchown(path: &Path, uid: u32, gid: u32) -> io::Result<()> {
    chown_at(CWD, AT_SYMLINK_NOFOLLOW, path, uid, gid)
}

pub fn fchown(fd: i32, uid: u32, gid: u32) -> io::Result<()> {
    chown_at(fd as u64, AT_EMPTY_PATH, Path::new(""), uid, gid)
}

pub fn mkfifo(path: &Path, mode: u32) -> io::Result<()> {
    on_path(call(Op::MakeFifo, [mode.into()]), path, Call::run)
}

/// The root belongs to the host process, which needs its own to go on driving the GPU.
pub fn chroot(_dir: &Path) -> io::Result<()> {
    crate::sys::unsupported()
}
