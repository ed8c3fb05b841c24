//! The program's environment: the host's, with the program's own changes on top.
//!
//! The host's is never modified, since its other threads, and the CUDA driver's, may be reading it.

use std::ffi::{OsStr, OsString};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::wire::{self, Error, Result};

/// A name, and its new value or `None` if it was removed.
type Change = (OsString, Option<OsString>);

#[derive(Default)]
pub struct Environment(Mutex<Vec<Change>>);

impl Environment {
    fn changes(&self) -> MutexGuard<'_, Vec<Change>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get(&self, name: &[u8]) -> Result<OsString> {
        let name = wire::os_str(name)?;
        match self.changes().iter().find(|(changed, _)| changed == name) {
            Some((_, value)) => value.clone(),
            None => std::env::var_os(name),
        }
        .ok_or(Error::NOENT)
    }

    pub fn change(&self, name: &[u8], value: Option<&[u8]>) -> Result<()> {
        if name.is_empty() || name.contains(&b'=') {
            return Err(Error::INVAL);
        }
        let name = wire::os_str(name)?;
        let value = value.map(wire::os_str).transpose()?.map(OsStr::to_owned);
        let mut changes = self.changes();
        match changes.iter_mut().find(|(changed, _)| changed == name) {
            Some((_, old)) => *old = value,
            None => changes.push((name.to_owned(), value)),
        }
        Ok(())
    }

    /// Every variable as `NAME=value`. One that was changed keeps its place; new ones come last.
    pub fn pairs(&self) -> Vec<OsString> {
        let mut variables: Vec<Change> = std::env::vars_os()
            .map(|(name, value)| (name, Some(value)))
            .collect();
        for (name, value) in self.changes().iter().cloned() {
            match variables.iter_mut().find(|(other, _)| *other == name) {
                Some((_, old)) => *old = value,
                None => variables.push((name, value)),
            }
        }
        variables
            .into_iter()
            .filter_map(|(name, value)| Some([name, value?].join(OsStr::new("="))))
            .collect()
    }

    /// Makes a child inherit this environment.
    pub fn apply(&self, command: &mut Command) {
        for (name, value) in self.changes().iter() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }
}
