//! What passes between the machine that builds and the one with the device: a kit, and findings.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::case::Case;

/// Where on the device a case runs, in the order of a batch's columns.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Place {
    Thread,
    Par,
    Kernel,
}

pub const PLACES: [Place; 3] = [Place::Thread, Place::Par, Place::Kernel];

/// The cases of one source file, which has an image for each opt-level.
#[derive(Serialize, Deserialize)]
pub struct Batch {
    pub name: String,
    pub cases: Vec<Case>,
    /// The native hash of each case.
    pub expected: Vec<u64>,
    pub levels: Vec<String>,
}

impl Batch {
    pub fn image(&self, kit: &Path, level: &str) -> PathBuf {
        kit.join(format!("{}.{level}.gpu", self.name))
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Kit {
    pub batches: Vec<Batch>,
    /// The cases that did not build.
    pub findings: Vec<Finding>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Finding {
    pub case: Case,
    pub level: String,
    pub fault: Fault,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Fault {
    /// The toolchain failed, with this message.
    Build(String),
    /// The image crashed or did not end.
    Run(String),
    /// `rows` has the device's hash for each row, once the case has been through a round of shrinking.
    Differs { place: Place, rows: Vec<u64> },
}

pub const INDEX: &str = "kit.json";

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

pub fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    fs::write(path, serde_json::to_vec(value)?)
        .with_context(|| format!("cannot write {}", path.display()))
}

/// One line of a batch's output for each case or row, with a hash for each place.
pub fn parse_hashes(output: &[u8]) -> Result<Vec<[u64; 3]>> {
    let line = |line: &str| {
        let hashes = line
            .split(' ')
            .map(str::parse)
            .collect::<Result<Vec<u64>, _>>();
        hashes.ok()?.try_into().ok()
    };
    let lines = str::from_utf8(output)?.lines().map(line);
    lines
        .collect::<Option<_>>()
        .context("the output is not three hashes on each line")
}

/// The first of `count` cases that makes a range fail, if the whole does. Otherwise, as when only
/// several fail together, the last.
pub fn first_failing(count: usize, mut fails: impl FnMut(usize, usize) -> bool) -> usize {
    let (mut first, mut end) = (0, count);
    while end - first > 1 {
        let middle = first.midpoint(end);
        if fails(first, middle) {
            end = middle;
        } else {
            first = middle;
        }
    }
    first
}
