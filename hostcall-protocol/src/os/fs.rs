//! Files and directories.

use super::{Record, Timespec, record};

/// Stands for the working directory where a call takes `at`.
pub const CWD: u64 = u64::MAX;

/// Act on a symbolic link itself, not on its target.
pub const AT_SYMLINK_NOFOLLOW: u64 = 0x100;
/// Act on the descriptor `at` itself; the path is empty.
pub const AT_EMPTY_PATH: u64 = 0x1000;

pub const O_RDONLY: u32 = 0;
pub const O_WRONLY: u32 = 0o1;
pub const O_RDWR: u32 = 0o2;
pub const O_ACCMODE: u32 = 0o3;
pub const O_CREAT: u32 = 0o100;
pub const O_EXCL: u32 = 0o200;
pub const O_NOCTTY: u32 = 0o400;
pub const O_TRUNC: u32 = 0o1000;
pub const O_APPEND: u32 = 0o2000;
pub const O_NONBLOCK: u32 = 0o4000;
pub const O_DSYNC: u32 = 0o10000;
pub const O_LARGEFILE: u32 = 0o100000;
pub const O_DIRECTORY: u32 = 0o200000;
pub const O_NOFOLLOW: u32 = 0o400000;
pub const O_NOATIME: u32 = 0o1000000;
pub const O_CLOEXEC: u32 = 0o2000000;
pub const O_SYNC: u32 = 0o4000000 | O_DSYNC;
pub const O_PATH: u32 = 0o10000000;
pub const O_TMPFILE: u32 = 0o20000000 | O_DIRECTORY;

pub const S_IFMT: u32 = 0o170000;
pub const S_IFIFO: u32 = 0o010000;
pub const S_IFCHR: u32 = 0o020000;
pub const S_IFDIR: u32 = 0o040000;
pub const S_IFBLK: u32 = 0o060000;
pub const S_IFREG: u32 = 0o100000;
pub const S_IFLNK: u32 = 0o120000;
pub const S_IFSOCK: u32 = 0o140000;

pub const LOCK_SH: u64 = 1;
pub const LOCK_EX: u64 = 2;
pub const LOCK_NB: u64 = 4;
pub const LOCK_UN: u64 = 8;

/// The `nanoseconds` of a time that is not known, or is to be left as it is.
pub const UTIME_OMIT: i64 = (1 << 30) - 2;

record! {
    /// A file's metadata.
    Stat {
        device: u64,
        inode: u64,
        /// The device that a special file stands for.
        special_device: u64,
        size: u64,
        blocks: u64,
        block_size: u32,
        links: u32,
        mode: u32,
        uid: u32,
        gid: u32,
        reserved: u32,
        accessed: Timespec,
        modified: Timespec,
        changed: Timespec,
        /// Holds [`UTIME_OMIT`] where the file system keeps no such time.
        created: Timespec,
    }
}

record! {
    /// The times to give a file; either may hold [`UTIME_OMIT`].
    Times {
        accessed: Timespec,
        modified: Timespec,
    }
}

record! {
    /// One entry of a directory. Its name follows, padded to a multiple of 8 bytes.
    DirEntry {
        inode: u64,
        /// The `S_IF*` type, or 0 where the file system does not tell.
        kind: u32,
        name_length: u32,
    }
}

impl DirEntry {
    /// The room that an entry needs when its name is as long as Linux allows.
    pub const MAX_LENGTH: usize = 280;

    /// The distance from the start of this entry to the start of the next.
    pub const fn length(&self) -> usize {
        Self::SIZE + (self.name_length as usize).next_multiple_of(8)
    }
}
