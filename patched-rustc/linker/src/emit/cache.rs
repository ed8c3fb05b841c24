//! Compiled parts, kept by the hash of their bitcode. Any of it may be deleted at any time, and a
//! cache that cannot be read or written only makes the link slower.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use crate::{Error, Options};

/// Past this, the entries that were used longest ago go.
const MAX_BYTES: u64 = 2 << 30;
const TRIM_INTERVAL: Duration = Duration::from_secs(3600);

pub struct Cache {
    folder: PathBuf,
    /// Stands for this build of the linker and the options that change its code.
    seed: u64,
}

impl Cache {
    pub fn open(options: &Options) -> Self {
        let folder = options.home.join("cache/parts");
        let _ = fs::create_dir_all(&folder);
        let linker = std::env::current_exe()
            .and_then(fs::metadata)
            .and_then(|file| Ok((file.len(), file.modified()?)));
        let identity = format!(
            "{:?} {}",
            linker.unwrap_or((0, SystemTime::now())),
            options.unordered_atomics
        );
        Self {
            folder,
            seed: xxh3_64(identity.as_bytes()),
        }
    }

    pub fn get_or_make(
        &self,
        bitcode: &[u8],
        kind: &str,
        make: impl FnOnce() -> Result<Vec<u8>, Error>,
    ) -> Result<Vec<u8>, Error> {
        let path = self.folder.join(format!(
            "{:032x}.{kind}",
            xxh3_128_with_seed(bitcode, self.seed)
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
        let _ =
            super::write_atomically(&path, &[&code[..], &xxh3_64(&code).to_le_bytes()].concat());
        Ok(code)
    }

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
