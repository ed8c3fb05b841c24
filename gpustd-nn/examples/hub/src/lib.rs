//! Fetches the examples' models from Hugging Face, and reads their settings. It needs `curl`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;

/// A folder under `~/.cache/gpustd-nn` with those files of a model. `HF_ENDPOINT` names a mirror.
pub fn fetch(model: &str, files: &[&str]) -> Result<PathBuf> {
    let home: PathBuf = env::var_os("HOME")
        .context("HOME is not set; name the model's folder")?
        .into();
    let folder: PathBuf = home.join(".cache/gpustd-nn").join(model);
    let site: String =
        env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".to_owned());
    for name in files.iter().filter(|name| !folder.join(name).exists()) {
        let (url, partial): (String, PathBuf) = (
            format!("{site}/{model}/resolve/main/{name}"),
            folder.join(format!("{name}.{}", std::process::id())),
        );
        eprintln!("Fetching {url}");
        let mut curl: Command = Command::new("curl");
        curl.args([
            "--fail",
            "--location",
            "--progress-bar",
            "--create-dirs",
            "--output",
        ])
        .arg(&partial)
        .arg("--url")
        .arg(&url);
        ensure!(
            curl.status().context("cannot run curl")?.success(),
            "cannot fetch {url}"
        );
        fs::rename(&partial, folder.join(name))?;
    }
    Ok(folder)
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}
