//! The options that describe something instead of running it.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use gpustd_image::Image;
use gpustd_launcher::Size;

fn print(text: &str) -> Result<(), String> {
    io::stdout()
        .write_all(text.as_bytes())
        .map_err(|error| format!("cannot print: {error}"))
}

pub fn list_devices() -> Result<(), String> {
    for gpu in gpustd_launcher::gpus().map_err(|error| error.to_string())? {
        let watchdog = if gpu.has_watchdog {
            ", display watchdog on: programs are killed after a few seconds"
        } else {
            ""
        };
        print(&format!(
            "cuda:{}  {}, sm_{}, {}{watchdog}\n",
            gpu.number,
            gpu.name,
            gpu.capability,
            Size(gpu.memory_bytes)
        ))?;
    }
    Ok(())
}

pub fn emit_ptx(image: &Image, folder: &Path) -> Result<(), String> {
    let failed = |error: io::Error| format!("cannot write to {}: {error}", folder.display());
    fs::create_dir_all(folder).map_err(failed)?;
    for (index, (part, text)) in image.manifest.parts.iter().zip(&image.ptx).enumerate() {
        // The name comes from the image, so it must not lead out of the folder.
        let name = part.name.replace(
            |letter: char| !letter.is_alphanumeric() && letter != '_',
            "-",
        );
        fs::write(folder.join(format!("{index:02}-{name}.ptx")), text).map_err(failed)?;
    }
    Ok(())
}
