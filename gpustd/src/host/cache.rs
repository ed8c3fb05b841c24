//! Tuning results that outlive the process.
//!
//! The file is text: the line `gpustd-tuning 1`, then for each result its block size, its time in
//! nanoseconds, its key and a checksum, separated by tabs. A line that does not check is ignored.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io};

use super::{Error, Result};
use crate::kernel::signature::Fingerprint;

const MAGIC: &str = "gpustd-tuning";
const VERSION: u32 = 1;

type Entries = BTreeMap<String, (u32, Duration)>;

/// A file of the best block sizes found so far. Any number of threads and processes may share it, and
/// damage to it costs only the results that were damaged.
#[derive(Clone, Debug)]
pub struct TuningCache {
    path: PathBuf,
}

fn checksum(line: &str) -> String {
    format!("{:016x}", Fingerprint::of::<()>(line).finish())
}

impl TuningCache {
    /// The cache in this file, which need not exist.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into() }
    }

    /// The user's cache: `gpustd/tuning` in `$XDG_CACHE_HOME` or `~/.cache`.
    pub fn for_user() -> Self {
        let given = env::var_os("XDG_CACHE_HOME")
            .map(PathBuf::from)
            .filter(|folder| folder.is_absolute());
        let folder = given.unwrap_or_else(|| env::home_dir().unwrap_or_default().join(".cache"));
        Self::at(folder.join("gpustd/tuning"))
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The block size and the time that are stored under `key`.
    pub fn get(&self, key: &str) -> Option<(u32, Duration)> {
        self.read().ok()?.remove(&key.escape_debug().to_string())
    }

    /// Stores a result, and keeps those of other writers. It never overwrites a newer version's file.
    pub fn insert(&self, key: &str, block: u32, time: Duration) -> Result<()> {
        let beside = |suffix: &str| self.path.with_added_extension(suffix);
        let update = || -> io::Result<()> {
            self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
            let guard = File::options()
                .create(true)
                .append(true)
                .open(beside("lock"))?;
            guard.lock()?;
            let mut entries = self.read()?;
            entries.insert(key.escape_debug().to_string(), (block, time));
            let mut text = format!("{MAGIC} {VERSION}\n");
            for (key, (block, time)) in entries {
                let line = format!("{block}\t{}\t{key}", time.as_nanos().min(u64::MAX.into()));
                text += &format!("{line}\t{}\n", checksum(&line));
            }
            // Readers take no lock, so the file changes in one step.
            fs::write(beside("new"), text)?;
            fs::rename(beside("new"), &self.path)
        };
        update().map_err(|error| Error::TuningCache {
            path: self.path.clone(),
            reason: error.to_string(),
        })
    }

    fn read(&self) -> io::Result<Entries> {
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => read?,
        };
        let text = String::from_utf8_lossy(&bytes);
        let version = text
            .lines()
            .next()
            .and_then(|header| header.strip_prefix(MAGIC)?.trim().parse::<u32>().ok());
        if let Some(version) = version.filter(|&version| version > VERSION) {
            return Err(io::Error::other(format!(
                "it is of version {version}, and this gpustd knows {VERSION}; use another file, or delete it"
            )));
        }
        let entry = |line: &str| {
            let (line, _) = line
                .rsplit_once('\t')
                .filter(|(line, sum)| checksum(line) == *sum)?;
            let (block, rest) = line.split_once('\t')?;
            let (time, key) = rest.split_once('\t')?;
            Some((
                key.to_owned(),
                (
                    block.parse().ok()?,
                    Duration::from_nanos(time.parse().ok()?),
                ),
            ))
        };
        Ok(text.lines().filter_map(entry).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIME: Duration = Duration::from_micros(7);

    fn cache() -> (tempfile::TempDir, TuningCache) {
        let folder = tempfile::tempdir().unwrap();
        let cache = TuningCache::at(folder.path().join("new/tuning"));
        (folder, cache)
    }

    #[test]
    fn concurrent_writers_lose_nothing() {
        let (_folder, cache) = cache();
        let key = |writer: u32, round: u32| format!("{writer}\t\n{round}");
        std::thread::scope(|scope| {
            for writer in 0..8 {
                let cache = cache.clone();
                scope.spawn(move || {
                    (0..10)
                        .for_each(|round| cache.insert(&key(writer, round), round, TIME).unwrap())
                });
            }
        });
        assert!((0..80).all(|n| cache.get(&key(n / 10, n % 10)) == Some((n % 10, TIME))));
    }

    #[test]
    fn damage_costs_only_the_damaged_line() {
        let (_folder, cache) = cache();
        cache.insert("a", 64, TIME).unwrap();
        cache.insert("b", 128, TIME).unwrap();
        let text = fs::read_to_string(cache.path())
            .unwrap()
            .replace("\n64\t", "\n65\t");
        fs::write(cache.path(), [text.as_bytes(), b"\xff\x00\t\t"].concat()).unwrap();
        assert_eq!((cache.get("a"), cache.get("b")), (None, Some((128, TIME))));
        cache.insert("a", 32, TIME).unwrap();
        assert_eq!(cache.get("a"), Some((32, TIME)));
    }

    #[test]
    fn a_newer_file_is_left_alone() {
        let (_folder, cache) = cache();
        cache.insert("a", 64, TIME).unwrap();
        fs::write(cache.path(), "gpustd-tuning 2\nmore\n").unwrap();
        assert!(
            cache
                .insert("a", 32, TIME)
                .unwrap_err()
                .to_string()
                .contains("version 2")
        );
        assert_eq!(
            fs::read_to_string(cache.path()).unwrap(),
            "gpustd-tuning 2\nmore\n"
        );
    }
}
