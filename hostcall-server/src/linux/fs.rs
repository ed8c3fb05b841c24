//! Files and directories.

use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;
use std::sync::Arc;

use gpustd_hostcall_protocol::os::fs::{self as abi, DirEntry, Stat, Times};
use gpustd_hostcall_protocol::os::{Record, Timespec};
use rustix::fs::{
    AtFlags, CWD, FileType, FlockOperation, Gid, Mode, OFlags, RawDir, StatxFlags, StatxTimestamp,
    Timestamps, Uid,
};

use super::descriptors::{Descriptor, Descriptors, kind_of};
use super::wire::{self, Error, Result, narrow, put_bytes, retry};

/// The directory that a relative path starts from.
struct Base(Option<Arc<Descriptor>>);

impl Base {
    fn new(table: &Descriptors, at: u64) -> Result<Base> {
        (at != abi::CWD)
            .then(|| table.get(at))
            .transpose()
            .map(Base)
    }
}

impl AsFd for Base {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_ref().map_or(CWD, AsFd::as_fd)
    }
}

/// Linux ignores the bits of a mode that are not permissions.
fn permissions(mode: u64) -> Mode {
    Mode::from_raw_mode((mode & 0o7777) as u32)
}

/// The host's flags for the program's. Some have other values on other architectures.
fn open_flags(flags: u32) -> Result<OFlags> {
    const OPTIONS: [(u32, OFlags); 14] = [
        (abi::O_CREAT, OFlags::CREATE),
        (abi::O_EXCL, OFlags::EXCL),
        (abi::O_NOCTTY, OFlags::NOCTTY),
        (abi::O_TRUNC, OFlags::TRUNC),
        (abi::O_APPEND, OFlags::APPEND),
        (abi::O_NONBLOCK, OFlags::NONBLOCK),
        (abi::O_SYNC, OFlags::SYNC),
        (abi::O_DSYNC, OFlags::DSYNC),
        (abi::O_TMPFILE, OFlags::TMPFILE),
        (abi::O_DIRECTORY, OFlags::DIRECTORY),
        (abi::O_NOFOLLOW, OFlags::NOFOLLOW),
        (abi::O_NOATIME, OFlags::NOATIME),
        (abi::O_PATH, OFlags::PATH),
        (abi::O_CLOEXEC, OFlags::CLOEXEC),
    ];

    let mut host = OFlags::CLOEXEC
        | match flags & abi::O_ACCMODE {
            abi::O_RDONLY => OFlags::RDONLY,
            abi::O_WRONLY => OFlags::WRONLY,
            abi::O_RDWR => OFlags::RDWR,
            _ => return Err(Error::INVAL),
        };
    let mut rest = flags & !(abi::O_ACCMODE | abi::O_LARGEFILE);
    for (ours, theirs) in OPTIONS {
        if rest & ours == ours {
            rest &= !ours;
            host |= theirs;
        }
    }
    if rest == 0 {
        Ok(host)
    } else {
        Err(Error::OPNOTSUPP)
    }
}

pub fn open(table: &Descriptors, at: u64, flags: u64, mode: u64, path: &[u8]) -> Result<usize> {
    let (path, flags) = (wire::path(path)?, open_flags(narrow(flags)?)?);
    let base = Base::new(table, at)?;
    let fd = retry(|| rustix::fs::openat(&base, path, flags, permissions(mode)))?;
    let kind = kind_of(&fd);
    Ok(table.insert(fd, kind))
}

/// A file named by a path, or by a descriptor alone.
pub struct Target<'a> {
    base: Base,
    path: &'a Path,
    flags: AtFlags,
}

impl<'a> Target<'a> {
    pub fn new(table: &Descriptors, at: u64, flags: u64, path: &'a [u8]) -> Result<Target<'a>> {
        let flags = match flags {
            0 => AtFlags::empty(),
            abi::AT_SYMLINK_NOFOLLOW => AtFlags::SYMLINK_NOFOLLOW,
            abi::AT_EMPTY_PATH if path.is_empty() => AtFlags::EMPTY_PATH,
            _ => return Err(Error::INVAL),
        };
        Ok(Target {
            base: Base::new(table, at)?,
            path: wire::path(path)?,
            flags,
        })
    }

    fn is_descriptor(&self) -> bool {
        self.flags == AtFlags::EMPTY_PATH
    }

    pub fn stat(&self) -> Result<Stat> {
        let wanted = StatxFlags::BASIC_STATS | StatxFlags::BTIME;
        let stat = match retry(|| rustix::fs::statx(&self.base, self.path, self.flags, wanted)) {
            // rustix also reports a sandbox's refusal of the call in this way.
            Err(Error::NOSYS) => return self.stat_without_birth(),
            result => result?,
        };
        let time = |time: StatxTimestamp| Timespec {
            seconds: time.tv_sec,
            nanoseconds: time.tv_nsec.into(),
        };
        let mut created = time(stat.stx_btime);
        if stat.stx_mask & StatxFlags::BTIME.bits() == 0 {
            created.nanoseconds = abi::UTIME_OMIT;
        }
        Ok(Stat {
            device: rustix::fs::makedev(stat.stx_dev_major, stat.stx_dev_minor),
            inode: stat.stx_ino,
            special_device: rustix::fs::makedev(stat.stx_rdev_major, stat.stx_rdev_minor),
            size: stat.stx_size,
            blocks: stat.stx_blocks,
            block_size: stat.stx_blksize,
            links: stat.stx_nlink,
            mode: stat.stx_mode.into(),
            uid: stat.stx_uid,
            gid: stat.stx_gid,
            reserved: 0,
            accessed: time(stat.stx_atime),
            modified: time(stat.stx_mtime),
            changed: time(stat.stx_ctime),
            created,
        })
    }

    /// For a kernel or a sandbox without `statx`.
    #[allow(
        clippy::unnecessary_cast,
        reason = "the fields' types vary with the host"
    )]
    fn stat_without_birth(&self) -> Result<Stat> {
        let stat = retry(|| rustix::fs::statat(&self.base, self.path, self.flags))?;
        let time = |seconds: i64, nanoseconds: i64| Timespec {
            seconds,
            nanoseconds,
        };
        Ok(Stat {
            device: stat.st_dev,
            inode: stat.st_ino,
            special_device: stat.st_rdev,
            size: stat.st_size as u64,
            blocks: stat.st_blocks as u64,
            block_size: stat.st_blksize as u32,
            links: stat.st_nlink as u32,
            mode: stat.st_mode,
            uid: stat.st_uid,
            gid: stat.st_gid,
            reserved: 0,
            accessed: time(stat.st_atime, stat.st_atime_nsec as i64),
            modified: time(stat.st_mtime, stat.st_mtime_nsec as i64),
            changed: time(stat.st_ctime, stat.st_ctime_nsec as i64),
            created: time(0, abi::UTIME_OMIT),
        })
    }

    pub fn set_mode(&self, mode: u64) -> Result<()> {
        let mode = permissions(mode);
        if self.is_descriptor() {
            retry(|| rustix::fs::fchmod(&self.base, mode))
        } else {
            retry(|| rustix::fs::chmodat(&self.base, self.path, mode, self.flags))
        }
    }

    pub fn set_owner(&self, uid: u64, gid: u64) -> Result<()> {
        let id = |id| narrow::<u32>(id).map(|id| (id != u32::MAX).then_some(id));
        let (uid, gid) = (id(uid)?.map(Uid::from_raw), id(gid)?.map(Gid::from_raw));
        retry(|| rustix::fs::chownat(&self.base, self.path, uid, gid, self.flags))
    }

    pub fn set_times(&self, times: Times) -> Result<()> {
        let time = |time: Timespec| rustix::fs::Timespec {
            tv_sec: time.seconds,
            tv_nsec: time.nanoseconds,
        };
        let times = Timestamps {
            last_access: time(times.accessed),
            last_modification: time(times.modified),
        };
        if self.is_descriptor() {
            retry(|| rustix::fs::futimens(&self.base, &times))
        } else {
            retry(|| rustix::fs::utimensat(&self.base, self.path, &times, self.flags))
        }
    }
}

pub fn truncate(fd: &Descriptor, length: u64) -> Result<()> {
    retry(|| rustix::fs::ftruncate(fd, length))
}

pub fn sync(fd: &Descriptor, data_only: bool) -> Result<()> {
    if data_only {
        retry(|| rustix::fs::fdatasync(fd))
    } else {
        retry(|| rustix::fs::fsync(fd))
    }
}

pub fn lock(fd: &Descriptor, how: u64) -> Result<()> {
    let operation = match (how & !abi::LOCK_NB, how & abi::LOCK_NB == 0) {
        (abi::LOCK_SH, true) => FlockOperation::LockShared,
        (abi::LOCK_SH, false) => FlockOperation::NonBlockingLockShared,
        (abi::LOCK_EX, true) => FlockOperation::LockExclusive,
        (abi::LOCK_EX, false) => FlockOperation::NonBlockingLockExclusive,
        (abi::LOCK_UN, _) => FlockOperation::Unlock,
        _ => return Err(Error::INVAL),
    };
    retry(|| rustix::fs::flock(fd, operation))
}

pub fn make_dir(path: &[u8], mode: u64) -> Result<()> {
    rustix::fs::mkdir(wire::path(path)?, permissions(mode))
}

pub fn make_fifo(path: &[u8], mode: u64) -> Result<()> {
    rustix::fs::mknodat(CWD, wire::path(path)?, FileType::Fifo, permissions(mode), 0)
}

/// Outputs one batch of entries, without `.` and `..`.
pub fn read_dir(fd: &Descriptor, output: &mut [u8]) -> Result<usize> {
    if output.len() < DirEntry::MAX_LENGTH {
        return Err(Error::RANGE);
    }
    // No entry is longer in our form than in the kernel's, so a batch of this size always fits.
    // The words are for alignment.
    let mut words = Vec::<u64>::with_capacity(output.len() / 8);
    // SAFETY: every bit pattern is a valid `MaybeUninit<u8>`.
    let (_, batch, _) = unsafe { words.spare_capacity_mut().align_to_mut::<MaybeUninit<u8>>() };
    let mut entries = RawDir::new(fd, batch);

    let mut length = 0;
    // `next` fetches another batch when its buffer is empty, which only an empty reply may do.
    while length == 0 || !entries.is_buffer_empty() {
        let entry = match entries.next() {
            // As in glibc, a directory that has been removed is empty.
            None | Some(Err(Error::NOENT)) => break,
            Some(Err(Error::INTR)) => continue,
            Some(entry) => entry?,
        };
        let name = entry.file_name().to_bytes();
        if name == b"." || name == b".." {
            continue;
        }
        let head = DirEntry {
            inode: entry.ino(),
            kind: match entry.file_type() {
                FileType::Unknown => 0,
                kind => kind.as_raw_mode(),
            },
            name_length: name.len() as u32,
        };
        let room = &mut output[length..][..head.length()];
        room.fill(0);
        put_bytes(room, head.as_bytes())?;
        put_bytes(&mut room[DirEntry::SIZE..], name)?;
        length += room.len();
    }
    Ok(length)
}
