use super::file::describe;
use super::metadata::Mode;
use super::{File, FileAttr, FileType, OpenOptions, on_path, stat_at};
use crate::ffi::{OsStr, OsString};
use crate::os::unix::ffi::OsStrExt;
use crate::path::{Path, PathBuf};
use crate::sync::Arc;
use crate::sys::FromInner;
use crate::sys::fd::FileDesc;
use crate::sys::host::abi::fs::{self as abi, AT_SYMLINK_NOFOLLOW, CWD, O_DIRECTORY, O_RDONLY};
use crate::sys::host::{Call, Op, Record, call};
use crate::{fmt, io};

/// How many bytes of entries one hostcall fetches.
const BATCH: usize = 32 << 10;

pub struct Dir(FileDesc);

impl Dir {
    pub fn open(path: &Path, options: &OpenOptions) -> io::Result<Dir> {
        options.open_at(CWD, path, O_DIRECTORY).map(Dir)
    }

    pub fn open_file(&self, path: &Path, options: &OpenOptions) -> io::Result<File> {
        options.open_at(self.0.arg(), path, 0).map(File::from_inner)
    }
}

impl fmt::Debug for Dir {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        describe("Dir", &self.0, f)
    }
}

#[derive(Debug)]
pub struct DirBuilder {
    mode: Mode,
}

impl DirBuilder {
    pub fn new() -> DirBuilder {
        DirBuilder { mode: Mode(0o777) }
    }

    pub fn mkdir(&self, path: &Path) -> io::Result<()> {
        on_path(call(Op::MakeDir, [self.mode.0.into()]), path, Call::run)
    }

    pub fn set_mode(&mut self, mode: u32) {
        self.mode = Mode(mode);
    }
}

/// A directory being listed. Its entries keep it open, so that their metadata can be read even
/// after it has moved.
struct Listed {
    fd: FileDesc,
    path: PathBuf,
}

pub struct ReadDir {
    dir: Arc<Listed>,
    batch: Vec<u8>,
    /// Where the next entry starts in `batch`.
    position: usize,
    finished: bool,
}

pub fn readdir(path: &Path) -> io::Result<ReadDir> {
    let open = call(Op::Open, [CWD, (O_RDONLY | O_DIRECTORY).into()]);
    let fd = on_path(open, path, FileDesc::open)?;
    Ok(ReadDir {
        dir: Arc::new(Listed { fd, path: path.to_owned() }),
        batch: Vec::try_with_capacity(BATCH)?,
        position: 0,
        finished: false,
    })
}

impl Iterator for ReadDir {
    type Item = io::Result<DirEntry>;

    fn next(&mut self) -> Option<io::Result<DirEntry>> {
        if self.position == self.batch.len() && !self.finished {
            self.position = 0;
            let result = call(Op::ReadDir, [self.dir.fd.arg()]).refill(&mut self.batch);
            self.finished = self.batch.is_empty();
            if let Err(error) = result {
                return Some(Err(error));
            }
        }
        let (entry, rest) = abi::DirEntry::split_from(&self.batch[self.position..])?;
        self.position += entry.length();
        Some(Ok(DirEntry {
            dir: Arc::clone(&self.dir),
            name: OsStr::from_bytes(&rest[..entry.name_length as usize]).to_owned(),
            inode: entry.inode,
            kind: entry.kind,
        }))
    }
}

impl fmt::Debug for ReadDir {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.dir.path.fmt(f)
    }
}

pub struct DirEntry {
    dir: Arc<Listed>,
    name: OsString,
    inode: u64,
    kind: u32,
}

impl DirEntry {
    pub fn path(&self) -> PathBuf {
        self.dir.path.join(&self.name)
    }

    pub fn file_name(&self) -> OsString {
        self.name.clone()
    }

    pub fn file_name_os_str(&self) -> &OsStr {
        &self.name
    }

    pub fn metadata(&self) -> io::Result<FileAttr> {
        stat_at(self.dir.fd.arg(), AT_SYMLINK_NOFOLLOW, self.name.as_ref())
    }

    pub fn file_type(&self) -> io::Result<FileType> {
        match self.kind {
            0 => self.metadata().map(|attr| attr.file_type()),
            kind => Ok(FileType { mode: Mode(kind) }),
        }
    }

    pub fn ino(&self) -> u64 {
        self.inode
    }
}
