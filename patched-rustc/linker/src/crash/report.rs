//! The file that lets someone else repeat a link that crashed.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Error, Options};

/// Writes an archive beside the output, with the command, what it said and the program's own bitcode.
pub fn write(command: &Command, options: &Options, words: &str) -> Result<PathBuf, Error> {
    let path = options.output.with_added_extension("crash.tar");
    let text = format!(
        "gpustd-link {}\n{command:?}\n{words}",
        env!("CARGO_PKG_VERSION")
    );
    let pack = || -> io::Result<()> {
        let mut archive = tar::Builder::new(File::create(&path)?);
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        header.set_mode(0o644);
        archive.append_data(&mut header, "crash.txt", text.as_bytes())?;
        // The libraries of the installation are the same for everyone.
        for input in options
            .inputs
            .iter()
            .filter(|input| !input.starts_with(&options.home))
        {
            let name = Path::new("inputs").join(input.file_name().unwrap_or_default());
            archive.append_path_with_name(input, name)?;
        }
        archive.finish()
    };
    pack().map_err(Error::io("report its own crash in", &path))?;
    Ok(path)
}
