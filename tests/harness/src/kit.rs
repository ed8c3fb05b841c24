//! A kit: a folder of images, their expected results, the launcher and the runner.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::directives::Ending;

/// One program, built in one profile.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Case {
    /// `GROUP/NAME.PROFILE`.
    pub name: String,
    /// A hash of all that went into the image. Packing keeps a case whose hash is unchanged.
    pub inputs: u64,
    pub directives: Vec<String>,
    pub stdin: Vec<u8>,
    pub built: Built,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum Built {
    /// There is an image, and the result of the native program unless it has none.
    Image(Option<Native>),
    /// The build failed in the way that the program asks for.
    Refused,
    Failed(String),
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Native {
    pub stdout: Vec<u8>,
    pub ending: Ending,
}

pub struct Kit(PathBuf);

impl Kit {
    pub fn at(folder: &Path) -> Result<Self> {
        Ok(Self(std::path::absolute(folder)?))
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    pub fn launcher(&self) -> PathBuf {
        self.0.join("gpustd-run")
    }

    pub fn image(&self, case_name: &str) -> PathBuf {
        self.0.join(format!("{case_name}.gpu"))
    }

    pub fn cases(&self) -> Result<Vec<Case>> {
        let read = || anyhow::Ok(serde_json::from_slice(&fs::read(self.index())?)?);
        read().with_context(|| {
            format!(
                "{} is not a kit; scripts/pack-tests.sh makes one",
                self.0.display()
            )
        })
    }

    pub fn save(&self, cases: &[Case]) -> Result<()> {
        Ok(fs::write(self.index(), serde_json::to_vec(cases)?)?)
    }

    fn index(&self) -> PathBuf {
        self.0.join("cases.json")
    }
}

/// Whether `name` holds any of the filters. No filters select everything.
pub fn selected(name: &str, filters: &[String]) -> bool {
    filters.is_empty() || filters.iter().any(|filter| name.contains(filter))
}
