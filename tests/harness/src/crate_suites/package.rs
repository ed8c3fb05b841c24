//! Fetches a published crate, as a project whose tests can be built.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use toml::Table;
use walkdir::WalkDir;

use super::list::Entry;
use crate::{call, tail};

/// Copies the crate into `folder`, unless that is done already.
pub fn fetch(cargo: &Path, name: &str, entry: &Entry, folder: &Path) -> Result<()> {
    let version: &str = &entry.version;
    if folder.exists() {
        return Ok(());
    }
    let scratch =
        tempfile::tempdir_in(folder.parent().context("a package's folder has a parent")?)?;
    let wanted: String = format!("={version}");
    let dependency: Table = toml::toml! { version = wanted default-features = false };
    let mut manifest: Table = toml::toml! { [workspace] [package] name = "fetch" edition = "2024" [lib] path = "Cargo.toml" };
    manifest.insert(
        "dependencies".to_owned(),
        Table::from_iter([(name.to_owned(), dependency.into())]).into(),
    );
    fs::write(scratch.path().join("Cargo.toml"), manifest.to_string())?;
    let metadata: Value = metadata(cargo, scratch.path(), &[]).context("cannot fetch it")?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let found = packages.find(|package| package["name"] == name && package["version"] == version);
    let manifest: &str = found
        .and_then(|package| package["manifest_path"].as_str())
        .context("cargo did not list it")?;
    let copy: PathBuf = scratch.path().join("copy");
    call(
        Command::new("cp")
            .arg("-R")
            .arg(Path::new(manifest).with_file_name(""))
            .arg(&copy),
    )?;
    prepare(&copy, entry.patch.then_some(name))?;
    for module in &entry.missing {
        fs::File::create_new(copy.join(module))
            .with_context(|| format!("cannot add {}", module.display()))?;
    }
    Ok(fs::rename(copy, folder)?)
}

/// What cargo knows of the project in `folder`.
pub fn metadata(cargo: &Path, folder: &Path, options: &[&str]) -> Result<Value> {
    let said = Command::new(cargo)
        .args(["metadata", "--format-version=1"])
        .args(options)
        .current_dir(folder)
        .output()?;
    ensure!(said.status.success(), "{}", tail(&said.stderr, 1000));
    Ok(serde_json::from_slice(&said.stdout)?)
}

/// Makes the package a workspace of its own, without what only its benchmarks and examples need: that often needs C.
fn prepare(folder: &Path, patched: Option<&str>) -> Result<()> {
    let path: PathBuf = folder.join("Cargo.toml");
    let mut manifest: Table = fs::read_to_string(&path)?.parse()?;
    let is_tested = |entry: &walkdir::DirEntry| {
        entry.file_name() != "benches" && entry.file_name() != "examples"
    };
    let files = WalkDir::new(folder)
        .into_iter()
        .filter_entry(is_tested)
        .flatten();
    let sources = files.filter(|file| file.path().extension().is_some_and(|end| end == "rs"));
    let text: String = sources
        .filter_map(|file| fs::read_to_string(file.path()).ok())
        .collect();
    let code: String = text
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"))
        .collect();
    let features: String = manifest
        .get("features")
        .map(ToString::to_string)
        .unwrap_or_default();
    let trim = |table: &mut Table| {
        if let Some(toml::Value::Table(dependencies)) = table.get_mut("dev-dependencies") {
            dependencies.retain(|name, _| {
                code.contains(&name.replace('-', "_")) || features.contains(name)
            });
        }
    };
    trim(&mut manifest);
    if let Some(toml::Value::Table(targets)) = manifest.get_mut("target") {
        targets
            .iter_mut()
            .filter_map(|(_, target)| target.as_table_mut())
            .for_each(trim);
    }
    manifest.retain(|key, _| !matches!(key, "bench" | "example" | "profile"));
    manifest.insert("workspace".to_owned(), Table::new().into());
    if let Some(name) = patched {
        manifest.extend(format!("patch.crates-io.{name}.path = '.'").parse::<Table>()?);
    }
    // The published one may pin what a mirror lacks, and would keep the crates from sharing their dependencies' builds.
    fs::write(folder.join("Cargo.lock"), "version = 4\n")?;
    Ok(fs::write(path, manifest.to_string())?)
}
