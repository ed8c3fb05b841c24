//! Running a command that must succeed.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

/// Something that cargo built.
#[derive(Deserialize)]
pub struct Artifact {
    pub filenames: Vec<PathBuf>,
    pub executable: Option<PathBuf>,
}

/// In each of these, what the command writes to stderr is shown as it comes.
pub trait Run {
    fn run(&mut self) -> Result<()>;

    /// Gives what it wrote to stdout.
    fn read(&mut self) -> Result<String>;

    /// For a command of cargo's that builds.
    fn artifacts(&mut self) -> Result<Vec<Artifact>>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        finish(self).map(drop)
    }

    fn read(&mut self) -> Result<String> {
        let done: Output = finish(self.stdout(Stdio::piped()))?;
        Ok(String::from_utf8_lossy(&done.stdout).into_owned())
    }

    fn artifacts(&mut self) -> Result<Vec<Artifact>> {
        let messages: String = (self.arg("--message-format=json-render-diagnostics")).read()?;
        // The other kinds of message name no files.
        let artifact = |line: &str| serde_json::from_str(line).ok();
        Ok(messages.lines().filter_map(artifact).collect())
    }
}

/// What to call a command's program in a message.
pub fn name_of(command: &Command) -> String {
    let name = Path::new(command.get_program()).file_name();
    name.unwrap_or_default().to_string_lossy().into_owned()
}

fn finish(command: &mut Command) -> Result<Output> {
    let name: String = name_of(command);
    let done: Output = (command.spawn().and_then(|child| child.wait_with_output()))
        .with_context(|| format!("cannot run {name}"))?;
    ensure!(done.status.success(), "{name} ended with {}", done.status);
    Ok(done)
}
