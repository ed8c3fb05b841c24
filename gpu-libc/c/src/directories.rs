//! Reading directories. Linux's entries have the layout of `dirent`, so they are handed out where they lie.

use core::mem::MaybeUninit;
use core::ptr;

use gpustd_libc::protocol::Op;
use libc::{c_char, c_int, c_long, dirent};

use crate::errno::{Errno, Result, int, pointer, require};
use crate::files::open_at;
use crate::host::{ask, on_fd};
use crate::io::seek;
use crate::malloc::{allocate, free};

const BATCH_BYTES: usize = 16 << 10;

#[repr(C)]
struct Directory {
    fd: c_int,
    /// For `telldir`.
    position: c_long,
    /// The part of the batch that has not been read.
    next: usize,
    end: usize,
    /// A caller may copy a whole `dirent` from the last entry.
    batch: [MaybeUninit<u8>; BATCH_BYTES + size_of::<dirent>()],
}

unsafe fn wrap(fd: c_int) -> Result<*mut Directory> {
    let directory: *mut Directory = allocate(size_of::<Directory>(), 8)?.cast();
    (
        (*directory).fd,
        (*directory).position,
        (*directory).next,
        (*directory).end,
    ) = (fd, 0, 0, 0);
    Ok(directory)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn opendir(path: *const c_char) -> *mut Directory {
    let opened: Result = open_at(
        libc::AT_FDCWD,
        path,
        libc::O_RDONLY | libc::O_DIRECTORY | libc::O_CLOEXEC,
        0,
    );
    pointer(opened.and_then(|fd| {
        wrap(fd as c_int).inspect_err(|_| _ = on_fd(Op::Close, fd as c_int, 0, &[]))
    }))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fdopendir(fd: c_int) -> *mut Directory {
    let mut status = MaybeUninit::<libc::stat>::uninit();
    pointer(
        ask!(libc::SYS_fstat, fd, status.as_mut_ptr()).and_then(|_| {
            require(
                status.assume_init().st_mode & libc::S_IFMT == libc::S_IFDIR,
                Errno::ENOTDIR,
            )?;
            wrap(fd)
        }),
    )
}

#[unsafe(no_mangle)]
unsafe extern "C" fn closedir(directory: *mut Directory) -> c_int {
    let fd: c_int = (*directory).fd;
    free(directory.cast());
    int(on_fd(Op::Close, fd, 0, &[]))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn readdir(directory: &mut Directory) -> *mut dirent {
    if directory.next == directory.end {
        match ask!(
            libc::SYS_getdents64,
            directory.fd,
            directory.batch.as_mut_ptr(),
            BATCH_BYTES
        ) {
            // A directory that has been removed is empty.
            Ok(0) | Err(Errno::ENOENT) => return ptr::null_mut(),
            Ok(length) => (directory.next, directory.end) = (0, length),
            Err(error) => return pointer(Err(error)),
        }
    }
    let entry: *mut dirent = directory.batch.as_mut_ptr().add(directory.next).cast();
    directory.next += usize::from((*entry).d_reclen);
    directory.position = (*entry).d_off;
    entry
}

#[unsafe(no_mangle)]
extern "C" fn dirfd(directory: &Directory) -> c_int {
    directory.fd
}

#[unsafe(no_mangle)]
extern "C" fn telldir(directory: &Directory) -> c_long {
    directory.position
}

#[unsafe(no_mangle)]
extern "C" fn seekdir(directory: &mut Directory, position: c_long) {
    int(seek(directory.fd, position, libc::SEEK_SET));
    (directory.position, directory.next, directory.end) = (position, 0, 0);
}

#[unsafe(no_mangle)]
extern "C" fn rewinddir(directory: &mut Directory) {
    seekdir(directory, 0);
}
