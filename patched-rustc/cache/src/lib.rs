//! Compiled and assembled parts, kept by the hash of what they were made from. Any of it may be
//! deleted at any time, and a cache that cannot be read or written only makes a build slower.
//!
//! It depends on no other gpustd crate.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

/// Past this, the entries that were used longest ago go.
const MAX_BYTES: u64 = 2 << 30;
const TRIM_INTERVAL: Duration = Duration::from_secs(3600);

pub struct Cache {
    folder: PathBuf,
    seed: u64,
}

impl Cache {
    /// `maker` stands for the tool and the options that change its results. Makers may share a folder.
    pub fn open(folder: &Path, maker: &str) -> Self {
        let _ = fs::create_dir_all(folder);
        Self {
            folder: folder.to_owned(),
            seed: xxh3_64(maker.as_bytes()),
        }
    }

    /// What `make` gave for this `source` and `kind` before, or gives now. `kind` ends a file's name.
    pub fn get_or_make<Error>(
        &self,
        source: &[u8],
        kind: &str,
        make: impl FnOnce() -> Result<Vec<u8>, Error>,
    ) -> Result<Vec<u8>, Error> {
        let path = self.folder.join(format!(
            "{:032x}.{kind}",
            xxh3_128_with_seed(source, self.seed)
        ));
        // An entry ends with its own hash, so that a damaged one never reaches an image.
        if let Ok(entry) = fs::read(&path)
            && let Some((code, hash)) = entry.split_last_chunk()
            && xxh3_64(code) == u64::from_le_bytes(*hash)
        {
            let _ = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
            return Ok(code.to_vec());
        }
        let code = make()?;
        let _ = write_atomically(&path, &[&code[..], &xxh3_64(&code).to_le_bytes()].concat());
        Ok(code)
    }

    /// Keeps the folder within its size. It looks at most once an hour.
    pub fn trim(&self) {
        let stamp = self.folder.join("trimmed");
        let last = fs::metadata(&stamp).and_then(|stamp| stamp.modified());
        if last.is_ok_and(|last| last.elapsed().is_ok_and(|age| age < TRIM_INTERVAL))
            || File::create(&stamp).is_err()
        {
            return;
        }
        let describe = |entry: fs::DirEntry| {
            entry
                .metadata()
                .and_then(|file| Ok((file.modified()?, file.len(), entry.path())))
                .ok()
        };
        let mut entries: Vec<(SystemTime, u64, PathBuf)> = self
            .folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(describe)
            .collect();
        entries.sort();
        let mut kept: u64 = 0;
        for (_, bytes, path) in entries.into_iter().rev() {
            kept += bytes;
            if kept > MAX_BYTES {
                let _ = fs::remove_file(path);
            }
        }
    }
}

/// Writes a file so that a reader sees all of it or none.
pub fn write_atomically(path: &Path, contents: &[u8]) -> std::io::Result<()> {
    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new()
        .permissions(std::fs::Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    file.write_all(contents)?;
    file.persist(path).map(drop).map_err(|error| error.error)
}
