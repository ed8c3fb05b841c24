//! One executable that holds this launcher, then an image, then the image's length and [`MARK`].

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

const MARK: [u8; 8] = *b"GPUSTD+1";
const TRAILER_BYTES: u64 = 16;

/// Leads to the running program even if its file has been replaced.
const OWN_FILE: &str = "/proc/self/exe";

/// The image at the end of this executable, if there is one.
pub fn own_image() -> io::Result<Option<Vec<u8>>> {
    // A launcher that may not read itself can still run the images that it is given.
    let Ok(file) = File::open(OWN_FILE) else {
        return Ok(None);
    };
    let end = file.metadata()?.len().saturating_sub(TRAILER_BYTES);
    let (mut length, mut mark) = ([0; 8], [0; 8]);
    file.read_exact_at(&mut length, end)?;
    file.read_exact_at(&mut mark, end + 8)?;
    if mark != MARK {
        return Ok(None);
    }
    let length = u64::from_le_bytes(length);
    let start = end.checked_sub(length).ok_or(io::ErrorKind::InvalidData)?;
    let mut image = vec![0; length as usize];
    file.read_exact_at(&mut image, start)?;
    Ok(Some(image))
}

/// Writes an executable that runs the image in the file `image`.
pub fn write(image: &Path, output: &Path) -> io::Result<()> {
    let image = fs::read(image)?;
    // A running executable cannot be written to, but it can be replaced.
    if output.is_file() {
        fs::remove_file(output)?;
    }
    let mut file = OpenOptions::new()
        .write(true)
        .create_new(true)
        .mode(0o777)
        .open(output)?;
    io::copy(&mut File::open(OWN_FILE)?, &mut file)?;
    file.write_all(&image)?;
    file.write_all(&(image.len() as u64).to_le_bytes())?;
    file.write_all(&MARK)
}
