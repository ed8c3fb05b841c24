//! Images that are loaded on a device, with their hostcall servers.

use std::env;
use std::str::FromStr;
use std::sync::{Arc, Mutex};

use gpustd_hostcall_protocol::Fault;
use gpustd_hostcall_server::{Ending, Process};
use gpustd_image::{Image, Manifest};
use gpustd_launcher::{Plan, Session, Settings, Size};

use super::embedded::{Embedded, decode};
use super::error::reword;
use super::quiet::DropQuietly;
use super::{Device, Error, Result, lock};

/// An image on a device. Its server stops when it is dropped.
pub(crate) struct Module {
    pub(super) session: DropQuietly<Session>,
    pub manifest: Manifest,
}

/// The embedded images that a device has loaded. They stay, as their statics must.
#[derive(Default)]
pub(super) struct Modules(Mutex<Vec<(u64, Arc<Module>)>>);

impl Modules {
    pub fn get(&self, device: Device, image: &Embedded) -> Result<Arc<Module>> {
        let mut loaded = lock(&self.0);
        if let Some((_, module)) = loaded.iter().find(|(id, _)| *id == image.id) {
            return Ok(Arc::clone(module));
        }
        let module = Module::load(device, decode(image.bytes)?)?;
        loaded.push((image.id, Arc::clone(&module)));
        Ok(module)
    }
}

impl Module {
    pub fn of_embedded(device: Device, image: &Embedded) -> Result<Arc<Self>> {
        device.0.modules.get(device, image)
    }

    pub fn load(device: Device, image: Image) -> Result<Arc<Self>> {
        device.check()?;
        let process = Process {
            args: env::args_os().collect(),
            executable: env::current_exe().unwrap_or_default(),
            runner: None,
        };
        let on_end = move |ending, plan: &Plan| _ = device.lose(cause(ending, plan));
        let settings = settings(device, &image.manifest)?;
        let session = device.0.quiet.run(|| {
            if device.is_gpu() && uses_std(&image.manifest) {
                device.0.standby.stock(device)?;
            }
            Session::start(&device.0.raw, &image, &settings, process, on_end)
                .map_err(|error| Error::Load(reword(error)))
        })?;
        #[cfg(feature = "hostcall")]
        session.serve_user_calls(crate::hostcall::serve::serve);
        Ok(Arc::new(Self {
            session: DropQuietly::new(device, session),
            manifest: image.manifest,
        }))
    }
}

fn uses_std(manifest: &Manifest) -> bool {
    manifest.kernels.iter().any(|kernel| kernel.needs_context)
}

fn variable<T: FromStr<Err: std::fmt::Display>>(name: &str) -> Result<Option<T>> {
    let text = env::var(name).ok().filter(|text| !text.is_empty());
    let parse = |text: String| {
        text.parse()
            .map_err(|error| Error::Load(format!("{name} cannot be `{text}`: {error}")))
    };
    text.map(parse).transpose()
}

/// The heap is small by default: the host's buffers need the rest of the card.
fn settings(device: Device, manifest: &Manifest) -> Result<Settings> {
    let heap = match uses_std(manifest) {
        true => device
            .info()
            .memory_bytes
            .map_or(4 << 30, |bytes| (bytes / 16).min(4 << 30)),
        false => 16 << 20,
    };
    Ok(Settings {
        heap_size: variable("GPUSTD_HEAP_SIZE")?.or(Some(Size(heap))),
        thread_stack_size: variable("GPUSTD_THREAD_STACK_SIZE")?,
        lane_stack_size: variable("GPUSTD_LANE_STACK_SIZE")?,
        max_threads: variable("GPUSTD_MAX_THREADS")?,
        code: variable("GPUSTD_CODE")?.unwrap_or_default(),
        foreign: lock(&device.0.foreign).clone(),
        profile: None,
        trace: env::var("GPUSTD_TRACE")
            .is_ok_and(|text| !["", "0", "false", "no", "off"].contains(&text.as_str())),
        ..Settings::default()
    })
}

fn cause(ending: Ending, plan: &Plan) -> String {
    match ending {
        Ending::Exit { code, .. } => format!("a kernel called `process::exit({code})`"),
        Ending::Corrupt => "a kernel overwrote its channel to the host".to_owned(),
        Ending::Fault(Fault::OutOfMemory) => {
            format!(
                "a kernel aborted with its heap of {} full; GPUSTD_HEAP_SIZE raises that",
                Size(plan.heap_bytes)
            )
        }
        Ending::Fault(Fault::LaneStackOverflow) => {
            format!(
                "a lane overflowed its stack of {}; GPUSTD_LANE_STACK_SIZE raises that",
                Size(plan.lane_stack_bytes)
            )
        }
        Ending::Fault(Fault::ThreadStackOverflow | Fault::MainStackOverflow) => format!(
            "a thread overflowed its stack, of {} by default; GPUSTD_THREAD_STACK_SIZE raises that",
            Size(plan.thread_stack_bytes)
        ),
        Ending::Fault(Fault::InlinePtx) => {
            "a kernel reached inline PTX, which the cpu device cannot run; use a GPU".to_owned()
        }
        Ending::Fault(Fault::Abort) => "a kernel aborted".to_owned(),
    }
}
