//! `gpustd-assemble`: adds machine code to images that are already built.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use gpustd_assembler::Assembler;
use gpustd_driver::Home;
use gpustd_image::Arch;

/// Assembles images in advance, so that a GPU of the given kind runs exactly this code, with no wait.
/// Each image is rewritten, keeps its PTX, and loses any machine code that it had.
#[derive(Parser)]
#[command(name = "gpustd-assemble", version)]
struct Options {
    /// A kind of GPU, such as sm_90; repeat it for several
    #[arg(long, required = true, value_delimiter = ',')]
    arch: Vec<Arch>,

    /// NVIDIA's assembler, with nvlink beside it [default: $GPUSTD_PTXAS, else the one that setup installed]
    #[arg(long, value_name = "FILE")]
    ptxas: Option<PathBuf>,

    /// Keep assembled parts in this folder, for later runs
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,

    /// Write the result here, and leave the one image as it is
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[arg(value_name = "NAME.gpu", required = true)]
    images: Vec<PathBuf>,
}

fn main() -> ExitCode {
    let failures = run(Options::parse()).unwrap_or_else(|error| vec![error.to_string()]);
    for failure in &failures {
        eprintln!("gpustd-assemble: {failure}");
    }
    ExitCode::from(u8::from(!failures.is_empty()))
}

/// Returns what went wrong with single images.
fn run(options: Options) -> Result<Vec<String>, Box<dyn std::error::Error>> {
    if options.output.is_some() && options.images.len() > 1 {
        return Err("--output takes one image; leave it out to rewrite each".into());
    }
    let ptxas = match options.ptxas {
        Some(path) => path,
        None => Home::of_this_program()?.ptxas(),
    };
    let assembler = Assembler::new(&ptxas, &options.arch, options.cache.as_deref())?;
    let images = options.images.iter();
    let files: Vec<_> = images
        .map(|image| (image, options.output.as_ref().unwrap_or(image)))
        .collect();
    let results = assembler.add_code_to_files(&files).into_iter();
    Ok(results
        .zip(&options.images)
        .filter_map(|(result, image)| {
            Some(format!(
                "{} got no machine code: {}",
                image.display(),
                result.err()?
            ))
        })
        .collect())
}
