//! Reads a rustc command line, as far as the driver needs to.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use crate::Error;

/// A command line with `@file` arguments expanded and each codegen option as one `-Cname[=value]`.
#[derive(Debug)]
pub struct Args(pub Vec<OsString>);

impl Args {
    pub fn parse(given: &[OsString]) -> Result<Self, Error> {
        let mut expanded = Vec::new();
        for word in given {
            match word
                .to_str()
                .and_then(|word| word.strip_prefix('@'))
                .map(PathBuf::from)
            {
                Some(path) => match fs::read_to_string(&path) {
                    Ok(text) => expanded.extend(text.lines().map(OsString::from)),
                    Err(source) => return Err(Error::ArgumentFile { path, source }),
                },
                None => expanded.push(word.clone()),
            }
        }

        let mut words = Vec::new();
        let mut rest = expanded.into_iter();
        while let Some(word) = rest.next() {
            let option = match word.to_str() {
                Some("-C" | "--codegen") => rest.next(),
                text => text
                    .and_then(|text| text.strip_prefix("--codegen="))
                    .map(OsString::from),
            };
            words.push(option.map_or(word, |option| joined("-C", option)));
        }
        Ok(Self(words))
    }

    /// The value of `--name value` or `--name=value`.
    pub fn value(&self, name: &str) -> Option<&str> {
        self.0.iter().enumerate().find_map(|(index, word)| {
            match word.to_str()?.strip_prefix(name)? {
                "" => self.0.get(index + 1)?.to_str(),
                rest => rest.strip_prefix('='),
            }
        })
    }

    /// Removes every `--name value` and `--name=value`, and returns the values.
    pub fn take_all(&mut self, name: &'static str) -> Result<Vec<OsString>, Error> {
        let mut values = Vec::new();
        let mut rest = std::mem::take(&mut self.0).into_iter();
        while let Some(word) = rest.next() {
            let value = match word.to_str().and_then(|word| word.strip_prefix(name)) {
                Some("") => rest.next(),
                Some(attached) if attached.starts_with('=') => Some(attached[1..].into()),
                _ => {
                    self.0.push(word);
                    continue;
                }
            };
            let value = value.filter(|value| !value.is_empty());
            values.push(value.ok_or(Error::NoValue(name))?);
        }
        Ok(values)
    }

    /// The crate's root.
    pub fn source(&self) -> Option<&Path> {
        let mut paths = self.0.iter().map(Path::new);
        paths.find(|path| path.extension().is_some_and(|end| end == "rs") && path.is_file())
    }

    /// What cargo has rustc add to the names of its files. Each variant of a crate has its own.
    pub fn file_suffix(&self) -> &str {
        let mut options = self.0.iter().filter_map(|word| codegen_option(word));
        let suffix = options.find(|(name, _)| name == "extra-filename");
        suffix.map_or("", |(_, suffix)| suffix)
    }

    pub fn emits(&self, kind: &str) -> bool {
        self.value("--emit")
            .is_some_and(|list| list.split(',').any(|one| one == kind))
    }

    /// The first native library that `-l` asks to have linked statically.
    pub fn static_library(&self) -> Option<&str> {
        self.0.iter().enumerate().find_map(|(index, word)| {
            let library = match word.to_str()?.strip_prefix("-l")? {
                "" => self.0.get(index + 1)?.to_str()?,
                attached => attached,
            };
            Some(library.strip_prefix("static")?.split_once('=')?.1)
        })
    }
}

/// The name and value of a codegen option. rustc takes `_` for `-` in names.
pub fn codegen_option(word: &OsStr) -> Option<(String, &str)> {
    let option = word.to_str()?.strip_prefix("-C")?;
    let (name, value) = option.split_once('=').unwrap_or((option, ""));
    Some((name.replace('_', "-"), value))
}

pub fn joined(prefix: &str, rest: impl AsRef<OsStr>) -> OsString {
    let mut word = OsString::from(prefix);
    word.push(rest);
    word
}
