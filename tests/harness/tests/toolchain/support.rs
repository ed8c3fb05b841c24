//! Scratch folders and checked commands.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use gpustd_driver::Home;
use tempfile::TempDir;

pub fn home() -> Home {
    gpustd_tests::home().unwrap()
}

pub fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .canonicalize()
        .unwrap()
}

/// A folder with a space in its name, holding the given files.
pub fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::with_prefix("gpustd test ").unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

/// `program`, started in `dir` with the words of `args`, and with nothing from the cargo that runs
/// these tests.
pub fn command(program: impl AsRef<Path>, dir: impl AsRef<Path>, args: &str) -> Command {
    let mut command = Command::new(program.as_ref());
    command.args(args.split_whitespace()).current_dir(dir);
    command
        .env_remove("CARGO_TARGET_DIR")
        .env_remove("LD_LIBRARY_PATH")
        .env_remove("RUSTFLAGS");
    command
        .env("CARGO_TERM_COLOR", "never")
        .env("RUST_BACKTRACE", "0");
    command
}

/// What a command wrote to stdout, then to stderr.
pub struct Said(pub String);

impl Said {
    #[track_caller]
    pub fn has(self, text: &str) -> Self {
        assert!(self.0.contains(text), "expected {text:?} in:\n{}", self.0);
        self
    }

    #[track_caller]
    pub fn lacks(self, text: &str) -> Self {
        assert!(
            !self.0.contains(text),
            "did not expect {text:?} in:\n{}",
            self.0
        );
        self
    }
}

pub trait Expect {
    fn exits(&mut self, code: i32) -> Said;

    #[track_caller]
    fn succeeds(&mut self) -> Said {
        self.exits(0)
    }
}

impl Expect for Command {
    #[track_caller]
    fn exits(&mut self, code: i32) -> Said {
        let done = self
            .output()
            .unwrap_or_else(|error| panic!("cannot run {self:?}: {error}"));
        let said = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
        assert_eq!(done.status.code(), Some(code), "{self:?} said:\n{said}");
        Said(said)
    }
}
