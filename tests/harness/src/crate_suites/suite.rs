//! One crate's packed tests.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::list::Entry;

const INDEX: &str = "suite.json";

#[derive(Debug, Deserialize, Serialize)]
pub struct Suite {
    pub name: String,
    pub entry: Entry,
    /// By the name that cargo gives the file's program.
    pub files: BTreeMap<String, File>,
}

/// Tests that are run in one process.
#[derive(Debug, Deserialize, Serialize)]
pub struct File {
    /// The program that holds them.
    pub program: String,
    /// What their names start with there.
    pub prefix: String,
    /// Those that passed natively.
    pub tests: Vec<String>,
}

impl File {
    /// The tests' names in the program.
    pub fn full_names(&self) -> Vec<String> {
        (self.tests.iter().map(|test| self.prefix.clone() + test)).collect()
    }
}

/// Where a crate's files lie in a kit.
pub struct Folder(pub PathBuf);

impl Folder {
    pub fn package(&self) -> PathBuf {
        self.0.join("package")
    }

    pub fn image(&self, program: &str) -> PathBuf {
        self.0.join(format!("{program}.gpu"))
    }

    pub fn has_suite(&self) -> bool {
        self.0.join(INDEX).exists()
    }

    pub fn save(&self, suite: &Suite) -> Result<()> {
        Ok(fs::write(self.0.join(INDEX), serde_json::to_vec(suite)?)?)
    }

    pub fn load(&self) -> Result<Suite> {
        let read = || anyhow::Ok(serde_json::from_slice(&fs::read(self.0.join(INDEX))?)?);
        read().with_context(|| format!("{} holds no packed crate", self.0.display()))
    }
}

impl Suite {
    /// How many tests passed natively.
    pub fn count(&self) -> usize {
        self.files.values().map(|file| file.tests.len()).sum()
    }

    pub fn programs(&self) -> BTreeSet<&str> {
        self.files.values().map(|file| &*file.program).collect()
    }
}
