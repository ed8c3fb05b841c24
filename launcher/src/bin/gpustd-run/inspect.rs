//! The options that describe something instead of running it.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use gpustd_image::Image;
use gpustd_launcher::{CodeChoice, Device, DeviceChoice, Error, Size};

/// A reader that has seen enough, as `head` has, is no error.
fn print(text: &str) -> Result<(), String> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot print: {error}"))
        }
        _ => Ok(()),
    }
}

pub fn describe(
    image: &Image,
    device: Option<DeviceChoice>,
    code: CodeChoice,
) -> Result<(), String> {
    // A part's bytes are shared among its crates by their instructions.
    let mut bytes: BTreeMap<&str, u64> = BTreeMap::new();
    for (part, text) in image.manifest.parts.iter().zip(&image.ptx) {
        let total: f64 = part
            .crates
            .iter()
            .map(|&(_, instructions)| instructions as f64)
            .sum();
        for (name, instructions) in &part.crates {
            *bytes.entry(name).or_default() +=
                (text.len() as f64 * (*instructions as f64 / total)) as u64;
        }
    }
    let mut crates: Vec<(&str, u64)> = bytes.into_iter().collect();
    crates.sort_by_key(|&(_, bytes)| std::cmp::Reverse(bytes));
    let total = Size(image.ptx.iter().map(|text| text.len() as u64).sum());
    print(&format!(
        "// {total} of PTX in {} parts, by crate:\n",
        image.ptx.len()
    ))?;
    for (name, bytes) in crates {
        print(&format!("// {:>12}  {name}\n", Size(bytes).to_string()))?;
    }
    let segments = image.statics.segments.iter();
    let carried: u64 = segments.map(|segment| segment.bytes.len() as u64).sum();
    if carried != 0 {
        print(&format!("//\n// {} of large statics\n", Size(carried)))?;
    }
    for code in &image.machine_code {
        let size = Size(code.cubin.len() as u64);
        print(&format!("//\n// {size} of machine code for {code}\n"))?;
    }
    if !image.imports.is_empty() {
        print(&format!(
            "//\n// Linked when it runs: {}\n",
            image.imports.join(", ")
        ))?;
    } else if image.manifest.has_own_kernels()
        || !image.machine_code.is_empty()
        || code != CodeChoice::Auto
    {
        describe_on_gpu(image, device, code)?;
    }
    texts(image).try_for_each(|(_, name, text)| print(&format!("\n// Part {name}\n{text}")))
}

/// Each part's index, name and PTX, and then those of the variants, whose names end in their targets.
fn texts(image: &Image) -> impl Iterator<Item = (usize, String, &String)> {
    let name = |index: usize| &image.manifest.parts[index].name;
    let plain = image.ptx.iter().enumerate();
    let variants = image.variants.iter().map(move |variant| {
        let index: usize = variant.part as usize;
        (
            index,
            format!("{}-{}", name(index), variant.target),
            &variant.ptx,
        )
    });
    plain
        .map(move |(index, text)| (index, name(index).clone(), text))
        .chain(variants)
}

/// Only the driver knows which code it takes, and how many registers a kernel then has.
fn describe_on_gpu(
    image: &Image,
    device: Option<DeviceChoice>,
    code: CodeChoice,
) -> Result<(), String> {
    let (heading, registers) = match Device::open(device.unwrap_or(DeviceChoice::Cuda(None))) {
        Ok(Device::Cuda(gpu)) => {
            let found =
                gpustd_launcher::inspect(&gpu, image, code).map_err(|error| error.to_string())?;
            print(&format!("//\n// {} runs {}\n", gpu.info.name, found.code))?;
            (format!("on {}", gpu.info.name), found.registers)
        }
        Err(error) if device.is_some() || !error.is_absence() => return Err(error.to_string()),
        _ if code != CodeChoice::Auto => return Err(Error::CodeOnCpu(code).to_string()),
        _ => ("unknown without a GPU".to_owned(), Vec::new()),
    };
    if !image.manifest.has_own_kernels() {
        return Ok(());
    }
    print(&format!("//\n// Registers by kernel, {heading}:\n"))?;
    let kernels = image.manifest.kernels.iter().enumerate();
    for (index, kernel) in kernels.filter(|(_, kernel)| !kernel.is_runtime()) {
        let count = registers.get(index).map_or("?".to_owned(), u32::to_string);
        print(&format!(
            "// {count:>12}  {} ({})\n",
            kernel.name,
            if kernel.needs_context {
                "uses std"
            } else {
                "only computes"
            }
        ))?;
    }
    Ok(())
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
    for (index, name, text) in texts(image) {
        // The name comes from the image, so it must not lead out of the folder.
        let name = name.replace(
            |letter: char| !letter.is_alphanumeric() && letter != '_',
            "-",
        );
        fs::write(folder.join(format!("{index:02}-{name}.ptx")), text).map_err(failed)?;
    }
    Ok(())
}
