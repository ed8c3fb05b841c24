use crate::fmt::{self, Write};
use crate::hash::{Hash, Hasher};
use crate::io;
use crate::sys::host::abi::Timespec;
use crate::sys::host::abi::fs::{
    S_IFBLK, S_IFCHR, S_IFDIR, S_IFIFO, S_IFLNK, S_IFMT, S_IFREG, Stat, Times, UTIME_OMIT,
};
use crate::sys::time::SystemTime;
use crate::sys::{AsInner, FromInner};

#[derive(Clone)]
pub struct FileAttr(pub(super) Stat);

impl FileAttr {
    pub fn size(&self) -> u64 {
        self.0.size
    }

    pub fn perm(&self) -> FilePermissions {
        FilePermissions { mode: Mode(self.0.mode) }
    }

    pub fn file_type(&self) -> FileType {
        FileType { mode: Mode(self.0.mode) }
    }

    pub fn modified(&self) -> io::Result<SystemTime> {
        SystemTime::from_timespec(self.0.modified)
    }

    pub fn accessed(&self) -> io::Result<SystemTime> {
        SystemTime::from_timespec(self.0.accessed)
    }

    pub fn created(&self) -> io::Result<SystemTime> {
        if self.0.created.nanoseconds == UTIME_OMIT {
            return Err(io::const_error!(
                io::ErrorKind::Unsupported,
                "creation time is not available for the filesystem",
            ));
        }
        SystemTime::from_timespec(self.0.created)
    }
}

impl AsInner<Stat> for FileAttr {
    #[inline]
    fn as_inner(&self) -> &Stat {
        &self.0
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FilePermissions {
    mode: Mode,
}

impl FilePermissions {
    const WRITABLE: u32 = 0o222;

    pub fn readonly(&self) -> bool {
        self.mode.0 & Self::WRITABLE == 0
    }

    pub fn set_readonly(&mut self, readonly: bool) {
        if readonly {
            self.mode.0 &= !Self::WRITABLE;
        } else {
            self.mode.0 |= Self::WRITABLE;
        }
    }

    pub fn mode(&self) -> u32 {
        self.mode.0
    }
}

impl FromInner<u32> for FilePermissions {
    fn from_inner(mode: u32) -> FilePermissions {
        FilePermissions { mode: Mode(mode) }
    }
}

#[derive(Copy, Clone, Debug, Eq)]
pub struct FileType {
    pub(super) mode: Mode,
}

impl FileType {
    pub fn is_dir(&self) -> bool {
        self.is(S_IFDIR)
    }

    pub fn is_file(&self) -> bool {
        self.is(S_IFREG)
    }

    pub fn is_symlink(&self) -> bool {
        self.is(S_IFLNK)
    }

    pub fn is(&self, kind: u32) -> bool {
        self.mode.kind() == kind
    }
}

impl PartialEq for FileType {
    fn eq(&self, other: &FileType) -> bool {
        self.is(other.mode.kind())
    }
}

impl Hash for FileType {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.mode.kind().hash(state);
    }
}

#[derive(Copy, Clone, Debug, Default)]
pub struct FileTimes {
    accessed: Option<SystemTime>,
    modified: Option<SystemTime>,
}

impl FileTimes {
    pub fn set_accessed(&mut self, time: SystemTime) {
        self.accessed = Some(time);
    }

    pub fn set_modified(&mut self, time: SystemTime) {
        self.modified = Some(time);
    }

    pub(super) fn to_record(self) -> Times {
        const OMIT: Timespec = Timespec { seconds: 0, nanoseconds: UTIME_OMIT };
        Times {
            accessed: self.accessed.map_or(OMIT, SystemTime::to_timespec),
            modified: self.modified.map_or(OMIT, SystemTime::to_timespec),
        }
    }
}

/// A file's type and permission bits. It shows in octal, then as `ls -l` has it.
#[derive(Copy, Clone, PartialEq, Eq)]
pub(super) struct Mode(pub u32);

impl Mode {
    fn kind(self) -> u32 {
        self.0 & S_IFMT
    }
}

impl fmt::Debug for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "0o{:06o}", self.0)?;
        let kind = match self.kind() {
            S_IFREG => '-',
            S_IFDIR => 'd',
            S_IFLNK => 'l',
            S_IFIFO => 'p',
            S_IFBLK => 'b',
            S_IFCHR => 'c',
            _ => return Ok(()),
        };
        write!(f, " ({kind}")?;
        // The set-id bits and a directory's sticky bit show in place of an execute bit.
        let sticky = if kind == 'd' { 0o1000 } else { 0 };
        for (shift, special, letters) in
            [(6, 0o4000, b"-xSs"), (3, 0o2000, b"-xSs"), (0, sticky, b"-xTt")]
        {
            let bits = self.0 >> shift;
            f.write_char(if bits & 4 != 0 { 'r' } else { '-' })?;
            f.write_char(if bits & 2 != 0 { 'w' } else { '-' })?;
            let execute = usize::from(bits & 1 != 0) + 2 * usize::from(self.0 & special != 0);
            f.write_char(letters[execute].into())?;
        }
        f.write_char(')')
    }
}
