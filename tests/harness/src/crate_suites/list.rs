//! The list of crates to test.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub version: String,
    #[serde(default)]
    pub features: Vec<String>,
    /// Whether what its tests depend on must use this copy of the crate too, and not the published one.
    #[serde(default)]
    pub patch: bool,
    /// Modules that its tests declare but its package leaves out. They are made empty.
    #[serde(default)]
    pub missing: Vec<PathBuf>,
    /// Whether its tests take so long that the native ones must be optimised too.
    #[serde(default)]
    pub exhaustive: bool,
    /// Why tests fail on a device, by a part of their names.
    #[serde(default)]
    pub causes: BTreeMap<String, String>,
}

impl Entry {
    /// Whether a package that was fetched for one serves for the other.
    pub fn fetches_as(&self, other: &Self) -> bool {
        self.version == other.version && self.patch == other.patch && self.missing == other.missing
    }
}

/// The entries by crate: all of them, or those with these names.
pub fn read(path: &Path, names: &[String]) -> Result<BTreeMap<String, Entry>> {
    let read = || anyhow::Ok(toml::from_str(&fs::read_to_string(path)?)?);
    let all: BTreeMap<String, Entry> =
        read().with_context(|| format!("cannot read {}", path.display()))?;
    if names.is_empty() {
        return Ok(all);
    }
    let find = |name: &String| {
        let entry = all
            .get(name)
            .with_context(|| format!("{} does not list `{name}`", path.display()))?;
        Ok((name.clone(), entry.clone()))
    };
    names.iter().map(find).collect()
}
