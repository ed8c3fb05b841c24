use super::metadata::Mode;
use super::{FileAttr, FilePermissions, FileTimes, on_path, set_times_at, stat_at};
use crate::fmt;
use crate::fs::TryLockError;
use crate::io::{self, BorrowedCursor, IoSlice, IoSliceMut, SeekFrom};
use crate::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, IntoRawFd, RawFd};
use crate::path::Path;
use crate::sys::fd::{FileDesc, wraps_descriptor};
use crate::sys::host::abi::fs::{
    AT_EMPTY_PATH, CWD, LOCK_EX, LOCK_NB, LOCK_SH, LOCK_UN, O_ACCMODE, O_APPEND, O_CREAT, O_EXCL,
    O_RDONLY, O_RDWR, O_TRUNC, O_WRONLY,
};
use crate::sys::host::abi::io::{SEEK_CUR, SEEK_END, SEEK_SET};
use crate::sys::host::{Errno, Op, call, is};
use crate::sys::{AsInner, FromInner, IntoInner};

#[derive(Clone, Debug)]
pub struct OpenOptions {
    read: bool,
    write: bool,
    append: bool,
    truncate: bool,
    create: bool,
    create_new: bool,
    custom_flags: i32,
    mode: Mode,
}

impl OpenOptions {
    pub fn new() -> OpenOptions {
        OpenOptions {
            read: false,
            write: false,
            append: false,
            truncate: false,
            create: false,
            create_new: false,
            custom_flags: 0,
            mode: Mode(0o666),
        }
    }

    pub fn read(&mut self, read: bool) {
        self.read = read;
    }

    pub fn write(&mut self, write: bool) {
        self.write = write;
    }

    pub fn append(&mut self, append: bool) {
        self.append = append;
    }

    pub fn truncate(&mut self, truncate: bool) {
        self.truncate = truncate;
    }

    pub fn create(&mut self, create: bool) {
        self.create = create;
    }

    pub fn create_new(&mut self, create_new: bool) {
        self.create_new = create_new;
    }

    pub fn custom_flags(&mut self, flags: i32) {
        self.custom_flags = flags;
    }

    pub fn mode(&mut self, mode: u32) {
        self.mode = Mode(mode);
    }

    fn flags(&self) -> io::Result<u32> {
        let invalid = |why: &str| Err(io::Error::new(io::ErrorKind::InvalidInput, why));
        let bit = |wanted, flag| if wanted { flag } else { 0 };

        let writes = self.write || self.append;
        let creation = if self.create_new {
            O_CREAT | O_EXCL
        } else {
            bit(self.create, O_CREAT) | bit(self.truncate, O_TRUNC)
        };
        if (creation != 0 && !writes) || (creation & O_TRUNC != 0 && self.append) {
            return invalid("creating or truncating a file requires write or append access");
        }
        let access = match (self.read, writes) {
            (true, false) => O_RDONLY,
            (false, true) => O_WRONLY,
            (true, true) => O_RDWR,
            (false, false) => {
                return invalid("must specify at least one of read, write, or append access");
            }
        };
        Ok(access | creation | bit(self.append, O_APPEND) | (self.custom_flags as u32 & !O_ACCMODE))
    }

    pub(super) fn open_at(&self, at: u64, path: &Path, extra_flags: u32) -> io::Result<FileDesc> {
        let flags = self.flags()? | extra_flags;
        on_path(call(Op::Open, [at, flags.into(), self.mode.0.into()]), path, FileDesc::open)
    }
}

pub struct File(FileDesc);

wraps_descriptor!(File(FileDesc));

impl File {
    pub fn open(path: &Path, options: &OpenOptions) -> io::Result<File> {
        options.open_at(CWD, path, 0).map(File)
    }

    pub fn file_attr(&self) -> io::Result<FileAttr> {
        stat_at(self.0.arg(), AT_EMPTY_PATH, Path::new(""))
    }

    pub fn fsync(&self) -> io::Result<()> {
        call(Op::Sync, [self.0.arg(), false.into()]).run()
    }

    pub fn datasync(&self) -> io::Result<()> {
        call(Op::Sync, [self.0.arg(), true.into()]).run()
    }

    fn flock(&self, how: u64) -> io::Result<()> {
        call(Op::Lock, [self.0.arg(), how]).run()
    }

    fn try_flock(&self, how: u64) -> Result<(), TryLockError> {
        self.flock(how | LOCK_NB).map_err(|error| {
            if is(&error, Errno::EAGAIN) {
                TryLockError::WouldBlock
            } else {
                TryLockError::Error(error)
            }
        })
    }

    pub fn lock(&self) -> io::Result<()> {
        self.flock(LOCK_EX)
    }

    pub fn lock_shared(&self) -> io::Result<()> {
        self.flock(LOCK_SH)
    }

    pub fn try_lock(&self) -> Result<(), TryLockError> {
        self.try_flock(LOCK_EX)
    }

    pub fn try_lock_shared(&self) -> Result<(), TryLockError> {
        self.try_flock(LOCK_SH)
    }

    pub fn unlock(&self) -> io::Result<()> {
        self.flock(LOCK_UN)
    }

    pub fn truncate(&self, size: u64) -> io::Result<()> {
        i64::try_from(size).map_err(|error| io::Error::new(io::ErrorKind::InvalidInput, error))?;
        call(Op::Truncate, [self.0.arg(), size]).run()
    }

    pub fn read(&self, buf: &mut [u8]) -> io::Result<usize> {
        self.0.read(buf)
    }

    pub fn read_buf(&self, cursor: BorrowedCursor<'_>) -> io::Result<()> {
        self.0.read_buf(cursor)
    }

    pub fn read_vectored(&self, bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        self.0.read_vectored(bufs)
    }

    #[inline]
    pub fn is_read_vectored(&self) -> bool {
        self.0.is_read_vectored()
    }

    pub fn read_at(&self, buf: &mut [u8], offset: u64) -> io::Result<usize> {
        self.0.read_at(buf, offset)
    }

    pub fn read_buf_at(&self, cursor: BorrowedCursor<'_>, offset: u64) -> io::Result<()> {
        self.0.read_buf_at(cursor, offset)
    }

    pub fn read_vectored_at(&self, bufs: &mut [IoSliceMut<'_>], offset: u64) -> io::Result<usize> {
        self.0.read_vectored_at(bufs, offset)
    }

    pub fn write(&self, buf: &[u8]) -> io::Result<usize> {
        self.0.write(buf)
    }

    pub fn write_vectored(&self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
        self.0.write_vectored(bufs)
    }

    #[inline]
    pub fn is_write_vectored(&self) -> bool {
        self.0.is_write_vectored()
    }

    pub fn write_at(&self, buf: &[u8], offset: u64) -> io::Result<usize> {
        self.0.write_at(buf, offset)
    }

    pub fn write_vectored_at(&self, bufs: &[IoSlice<'_>], offset: u64) -> io::Result<usize> {
        self.0.write_vectored_at(bufs, offset)
    }

    #[inline]
    pub fn flush(&self) -> io::Result<()> {
        Ok(())
    }

    pub fn seek(&self, position: SeekFrom) -> io::Result<u64> {
        let (offset, whence) = match position {
            SeekFrom::Start(offset) => (offset, SEEK_SET),
            SeekFrom::Current(offset) => (offset.cast_unsigned(), SEEK_CUR),
            SeekFrom::End(offset) => (offset.cast_unsigned(), SEEK_END),
        };
        call(Op::Seek, [self.0.arg(), offset, whence]).record()
    }

    pub fn size(&self) -> Option<io::Result<u64>> {
        // Devices and the files in /proc claim to be empty; the caller then seeks to find out.
        match self.file_attr().map(|attr| attr.size()) {
            Ok(0) => None,
            size => Some(size),
        }
    }

    pub fn tell(&self) -> io::Result<u64> {
        self.seek(SeekFrom::Current(0))
    }

    pub fn duplicate(&self) -> io::Result<File> {
        self.0.try_clone().map(File)
    }

    pub fn set_permissions(&self, permissions: FilePermissions) -> io::Result<()> {
        call(Op::SetMode, [self.0.arg(), AT_EMPTY_PATH, permissions.mode().into()]).run()
    }

    pub fn set_times(&self, times: FileTimes) -> io::Result<()> {
        set_times_at(self.0.arg(), AT_EMPTY_PATH, Path::new(""), times)
    }
}

/// Shows a descriptor with what the host knows of it.
pub(super) fn describe(name: &str, fd: &FileDesc, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let mut fields = f.debug_struct(name);
    fields.field("fd", &fd.as_raw_fd());
    if let Ok(path) = call(Op::DescriptorPath, [fd.arg()]).path() {
        fields.field("path", &path);
    }
    if let Ok(access) = call(Op::AccessMode, [fd.arg()]).value() {
        fields.field("read", &(access as u32 != O_WRONLY));
        fields.field("write", &(access as u32 != O_RDONLY));
    }
    fields.finish()
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        describe("File", &self.0, f)
    }
}
