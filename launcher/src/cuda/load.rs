//! Loading an image's code: its machine code if some fits, and otherwise its PTX.

use std::cmp::Reverse;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use gpustd_hostcall_protocol::abi::WORKER_KERNEL;
use gpustd_image::{Arch, Image, MachineCode, Selection, Target};

use super::module::Module;
use super::{Context, driver, jit};
use crate::{CodeChoice, Error, ForeignCode};

/// How long the driver may assemble before a person is told why nothing happens.
const PATIENCE: Duration = Duration::from_secs(2);

/// What an image becomes on one GPU.
pub struct Inspection {
    /// Which code was loaded, in words.
    pub code: String,
    /// The registers of each of the image's kernels.
    pub registers: Vec<u32>,
}

pub fn inspect(
    context: &Arc<Context>,
    image: &Image,
    choice: CodeChoice,
) -> Result<Inspection, Error> {
    let (module, code) = load(context, image, choice, &[])?;
    let kernels = image.manifest.kernels.iter();
    let registers = kernels
        .map(|kernel| module.function(&kernel.symbol)?.registers())
        .collect::<Result<_, _>>()?;
    Ok(Inspection { code, registers })
}

/// Also says which code that is.
pub(super) fn load(
    context: &Arc<Context>,
    image: &Image,
    choice: CodeChoice,
    foreign: &[ForeignCode],
) -> Result<(Module, String), Error> {
    let gpu = Arch(context.info.capability);
    let (asked, floor): (Arch, Target) = (choice.variants_of(gpu), image.manifest.floor);
    let code: Selection<'_> = image
        .select(asked)
        .ok_or(Error::BelowFloor { floor, gpu: asked })?;
    if asked > gpu || !code.target.runs_on(gpu) {
        return Err(Error::CodeMisfit { asked, gpu });
    }
    let foreign: &[ForeignCode] = match (&image.imports[..], foreign) {
        ([], _) => &[],
        (_, []) => return Err(Error::NoForeignCode(image.imports.clone())),
        _ => foreign,
    };
    let mut why = String::new();
    if matches!(choice, CodeChoice::Auto | CodeChoice::Machine) {
        match machine_code(context, image, gpu) {
            Ok((module, code)) => return Ok((module, format!("machine code for {code}"))),
            Err(reason) if choice == CodeChoice::Machine => {
                return Err(Error::NoMachineCode { gpu, reason });
            }
            Err(reason) => why = format!(" ({reason})"),
        }
    }
    let module = explaining_delay(gpu, || {
        jit::assemble(context, &image.manifest, &code, foreign)
    })?;
    if code.target != Target::default() {
        why += &format!(", for {}", code.target);
    }
    Ok((module, format!("PTX that the driver assembled{why}")))
}

/// Tries the code for the nearest kind of GPU first. The error says why none was loaded.
fn machine_code<'a>(
    context: &Arc<Context>,
    image: &'a Image,
    gpu: Arch,
) -> Result<(Module, &'a MachineCode), String> {
    let mut codes: Vec<&MachineCode> = image.machine_code.iter().collect();
    codes.sort_by_key(|code| Reverse(code.arch));
    let mut reasons: Vec<String> = Vec::new();
    for code in codes {
        match try_code(context, code, gpu) {
            Ok(module) => return Ok((module, code)),
            Err(reason) => reasons.push(format!("the code for {code} {reason}")),
        }
    }
    if reasons.is_empty() {
        return Err("the image has no machine code".to_owned());
    }
    Err(reasons.join(", and "))
}

fn try_code(context: &Arc<Context>, code: &MachineCode, gpu: Arch) -> Result<Module, String> {
    if !code.arch.runs_on(gpu) {
        return Err(format!("does not run on {gpu}"));
    }
    let refused = |error| match error {
        Error::Driver { reason, .. } => format!("was refused by the driver: {reason}"),
        error => format!("did not load: {error}"),
    };
    // A driver runs the code of every release with its own major number, or a lower one.
    let major = code.assembler.major;
    if driver::cuda_major().map_err(refused)? < major {
        return Err(format!("needs a driver for CUDA {major}"));
    }
    let module = Module::from_cubin(context, &code.cubin).map_err(refused)?;
    // The driver may not look at the code until a kernel is asked for.
    module.function(WORKER_KERNEL).map_err(refused)?;
    Ok(module)
}

fn explaining_delay<T>(gpu: Arch, assemble: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return assemble();
    }
    thread::scope(|scope| {
        let (_working, finished) = mpsc::channel::<()>();
        // Without the thread there is only no notice.
        let _ = thread::Builder::new().spawn_scoped(scope, move || {
            if finished.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                let _ = writeln!(
                    io::stderr(),
                    "gpustd: the driver is assembling this program for the GPU, and keeps the result \
                     for later runs; to ship it assembled, build with GPUSTD_ARCH={gpu}"
                );
            }
        });
        assemble()
    })
}
