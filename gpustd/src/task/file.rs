//! Files. Each call owns its buffer and is made by a thread of its own, so calls overlap.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;
use std::vec::Vec;

use super::{JoinHandle, spawn_blocking};

/// An open file. A call starts when it is made, and goes on even if its handle is dropped.
///
/// For the rest of [`std::fs`], use [`spawn_blocking`].
#[derive(Clone, Debug)]
pub struct File(Arc<fs::File>);

impl File {
    /// Opens a file to read.
    pub fn open(path: impl AsRef<Path>) -> JoinHandle<io::Result<Self>> {
        let path = path.as_ref().to_path_buf();
        spawn_blocking(|| fs::File::open(path).map(Self::from))
    }

    /// Opens a file to write, creating or emptying it.
    pub fn create(path: impl AsRef<Path>) -> JoinHandle<io::Result<Self>> {
        let path = path.as_ref().to_path_buf();
        spawn_blocking(|| fs::File::create(path).map(Self::from))
    }

    /// Reads `length` bytes from `offset`, or fewer if the file ends first.
    pub fn read_at(&self, length: usize, offset: u64) -> JoinHandle<io::Result<Vec<u8>>> {
        let file = Arc::clone(&self.0);
        spawn_blocking(move || {
            let mut data: Vec<u8> = Vec::new();
            data.try_reserve_exact(length)?;
            data.resize(length, 0);
            let mut filled: usize = 0;
            while filled < length {
                match file.read_at(&mut data[filled..], offset + filled as u64) {
                    Ok(0) => break,
                    Ok(count) => filled += count,
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    Err(error) => return Err(error),
                }
            }
            data.truncate(filled);
            Ok(data)
        })
    }

    /// Writes all of `data` at `offset`.
    pub fn write_all_at(
        &self,
        data: impl Into<Vec<u8>>,
        offset: u64,
    ) -> JoinHandle<io::Result<()>> {
        let (file, data) = (Arc::clone(&self.0), data.into());
        spawn_blocking(move || file.write_all_at(&data, offset))
    }

    /// The file, for calls that may block this thread.
    pub fn as_std(&self) -> &fs::File {
        &self.0
    }
}

impl From<fs::File> for File {
    fn from(file: fs::File) -> Self {
        Self(Arc::new(file))
    }
}
