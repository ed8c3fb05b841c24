//! Lets a program start an image as its child, as it would start an executable.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

/// What runs the files that begin with `magic`, which Linux cannot run by itself.
#[derive(Clone, Debug)]
pub struct Runner {
    pub magic: Vec<u8>,
    pub executable: PathBuf,
    /// They come before the file's path.
    pub options: Vec<OsString>,
}

impl Runner {
    /// The command for `program`, if it is the path of such a file. `folder` is where the child starts.
    pub(super) fn command(&self, program: &Path, folder: Option<&Path>) -> Option<Command> {
        let path: PathBuf = folder.unwrap_or(Path::new("")).join(program);
        // A bare name is looked up in `PATH`, and opening a pipe could block.
        if !program.as_os_str().as_encoded_bytes().contains(&b'/') || !path.is_file() {
            return None;
        }
        let mut start: Vec<u8> = vec![0; self.magic.len()];
        File::open(path).ok()?.read_exact(&mut start).ok()?;
        (start == self.magic).then(|| {
            let mut command = Command::new(&self.executable);
            command.args(&self.options).arg(program);
            command
        })
    }
}
