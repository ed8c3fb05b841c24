//! `gpustd-run`: runs a `.gpu` image.

mod ending;
mod inspect;
mod options;
mod profile;
mod signals;
mod standalone;

use std::convert::Infallible;
use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, thread};

use clap::Parser;
use gpustd_hostcall_server::{Process, Runner};
use gpustd_image::{Image, MAGIC};
use gpustd_launcher::{Device, DeviceChoice, Error, Session};
use options::Options;

/// The status when the program never started, as `env` and `timeout` use it.
const LAUNCHER_FAILED: i32 = 125;

/// How often the device is checked for a fault, and the process for a signal.
const WATCH_INTERVAL: Duration = Duration::from_millis(25);

fn main() {
    let outcome = match standalone::own_image() {
        Ok(None) => act(&parse(env::args_os())),
        Ok(Some(image)) => run_own(&image),
        Err(error) => Err(format!("cannot read this executable's image: {error}")),
    };
    if let Err(message) = outcome {
        ending::say(message);
        std::process::exit(LAUNCHER_FAILED);
    }
}

fn parse(words: impl Iterator<Item = OsString>) -> Options {
    Options::try_parse_from(words).unwrap_or_else(|error| {
        let _ = error.print();
        std::process::exit(if error.use_stderr() {
            LAUNCHER_FAILED
        } else {
            0
        })
    })
}

/// Every argument is the program's, so options come only from the environment.
fn run_own(image: &[u8]) -> Result<(), String> {
    let launcher = ["gpustd-run", "--"].map(OsString::from);
    let options = parse(launcher.into_iter().chain(env::args_os()));
    let path = env::current_exe().map_err(|error| format!("cannot find itself: {error}"))?;
    let image = Image::decode(image).map_err(|error| format!("{} {error}", path.display()))?;
    // This executable runs no image but its own.
    match run(&options, &path, &image, None)? {}
}

fn act(options: &Options) -> Result<(), String> {
    let Some(path) = options.command.first().map(Path::new) else {
        return inspect::list_devices();
    };
    let image = read_image(path)?;
    if let Some(folder) = &options.emit_ptx {
        return inspect::emit_ptx(&image, folder);
    }
    if options.inspect {
        return inspect::describe(&image, options.device, options.code);
    }
    if !image.manifest.has_main {
        return Err(format!(
            "{} holds kernels but no `main`; launch them from a host program with the gpustd crate",
            path.display()
        ));
    }
    if let Some(output) = &options.standalone {
        return standalone::write(path, output)
            .map_err(|error| format!("cannot write {}: {error}", output.display()));
    }
    match run(options, path, &image, env::current_exe().ok())? {}
}

fn read_image(path: &Path) -> Result<Image, String> {
    let mut bytes: Vec<u8> = Vec::new();
    // What does not begin as an image is refused without being read: it may be endless.
    let read = fs::File::open(path).and_then(|mut file| {
        file.by_ref()
            .take(MAGIC.len() as u64)
            .read_to_end(&mut bytes)?;
        if bytes == MAGIC {
            file.take(gpustd_image::MAX_CONTENT_BYTES)
                .read_to_end(&mut bytes)
        } else {
            Ok(0)
        }
    });
    read.map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    Image::decode(&bytes).map_err(|error| format!("{} {error}", path.display()))
}

/// `launcher` runs the images that the program starts.
fn run(
    options: &Options,
    path: &Path,
    image: &Image,
    launcher: Option<PathBuf>,
) -> Result<Infallible, String> {
    // Opened first, so that a bad name does not cost a run. It keeps its contents until the end.
    let create = |path: &Path| {
        let file = fs::File::options().append(true).create(true).open(path);
        file.map_err(|error| format!("cannot write {}: {error}", path.display()))
    };
    let trace_file = options.profile_trace.as_deref().map(create).transpose()?;
    start_and_watch(options, path, image, launcher, trace_file).map_err(|error| error.to_string())
}

fn start_and_watch(
    options: &Options,
    path: &Path,
    image: &Image,
    launcher: Option<PathBuf>,
    trace_file: Option<fs::File>,
) -> Result<Infallible, Error> {
    let device = open(options.device)?;
    let same_device: DeviceChoice = match device {
        Device::Cuda(_) => options.device.unwrap_or(DeviceChoice::Cuda(None)),
        Device::Cpu => DeviceChoice::Cpu,
    };
    let process = Process {
        args: options.command.clone(),
        executable: fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()),
        runner: launcher.map(|executable| Runner {
            magic: MAGIC.to_vec(),
            executable,
            options: vec![format!("--device={same_device}").into(), "--".into()],
        }),
    };
    let settings = options.settings();
    let load = || {
        Session::start(&device, image, &settings, process, |ending, plan| {
            ending::finish(ending, plan)
        })
    };
    let session: Session = match device {
        Device::Cuda(_) => signals::blaming_driver(load)?,
        Device::Cpu => load()?,
    };
    let session: &Session = ending::keep(session, settings, trace_file);
    signals::catch(matches!(device, Device::Cpu));
    session.start_main()?;
    loop {
        thread::sleep(WATCH_INTERVAL);
        if let Some(signal) = signals::caught() {
            ending::signalled(session, signal);
        }
        if let Some(failure) = session.failure() {
            ending::failed(session, &failure);
        }
    }
}

/// Hides `CUDA_LAUNCH_BLOCKING` from the driver, but not from the program: a launch that waited for
/// its kernel would never return.
fn open(choice: Option<DeviceChoice>) -> Result<Device, Error> {
    const BLOCKING: &str = "CUDA_LAUNCH_BLOCKING";
    let original = env::var_os(BLOCKING);
    if original.is_some() {
        // SAFETY: there is no other thread yet.
        unsafe { env::remove_var(BLOCKING) };
    }
    let device = match Device::open(choice.unwrap_or(DeviceChoice::Cuda(None))) {
        Err(error) if choice.is_none() && error.is_absence() => {
            ending::say("no NVIDIA GPU was found, so this runs on the cpu device");
            Device::open(DeviceChoice::Cpu)
        }
        opened => opened,
    };
    if let Some(value) = original {
        // SAFETY: the only other threads are the driver's, which are idle once its context is made.
        unsafe { env::set_var(BLOCKING, value) };
    }
    device
}
