//! Temporary folders that are removed after Ctrl-C too. One may hold gigabytes of memory.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{env, fs, thread};

use anyhow::{Context, Result};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;
use tempfile::TempDir;

static FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub fn folder() -> Result<TempDir> {
    folder_in(&env::temp_dir())
}

pub fn folder_in(parent: &Path) -> Result<TempDir> {
    let folder: TempDir = tempfile::tempdir_in(parent)
        .with_context(|| format!("cannot write to {}", parent.display()))?;
    let mut all = folders();
    if all.is_empty() {
        let mut signals: Signals = Signals::new([SIGINT, SIGTERM])?;
        thread::spawn(move || {
            for signal in &mut signals {
                // Some are gone already, and nothing can be done about the rest.
                folders().iter().for_each(|it| _ = fs::remove_dir_all(it));
                _ = emulate_default_handler(signal);
            }
        });
    }
    all.push(folder.path().to_owned());
    Ok(folder)
}

fn folders() -> MutexGuard<'static, Vec<PathBuf>> {
    FOLDERS.lock().unwrap_or_else(PoisonError::into_inner)
}
