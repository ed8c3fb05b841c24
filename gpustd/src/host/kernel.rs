//! A loaded kernel: checking arguments against it, launching it, and ending its launches.

use std::ffi::c_void;
use std::ptr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gpustd_launcher::queue::{Foreign, Function, Queue};

use super::call::{Call, submit};
use super::error::reword;
use super::module::{self, Module};
use super::quiet::DropQuietly;
use super::status::Status;
use super::timeline::{Outcome, Ticket};
use super::{Device, Error, Launch, Result, lock};
use crate::kernel::signature;

pub(crate) struct Kernel {
    pub name: String,
    device: Device,
    function: Function,
    origin: Origin,
    /// The sizes of the entry's parameters, without the status.
    sizes: Vec<usize>,
    /// None for a hand-written entry, which takes a buffer as its address alone.
    signature: Option<Signature>,
}

enum Origin {
    Image {
        module: Arc<Module>,
        needs_context: bool,
    },
    Foreign {
        _module: DropQuietly<Foreign>,
    },
}

struct Signature {
    is_safe: bool,
    /// Each argument's fingerprint and source text.
    arguments: Vec<(u64, String)>,
}

impl Signature {
    fn parse(text: &str) -> Option<Self> {
        let mut lines = text.lines();
        let header = lines
            .next()
            .filter(|header| [signature::SAFE, signature::UNSAFE].contains(header))?;
        let argument = |line: &str| {
            let (fingerprint, text) = line.split_once(' ')?;
            Some((u64::from_str_radix(fingerprint, 16).ok()?, text.to_owned()))
        };
        Some(Self {
            is_safe: header == signature::SAFE,
            arguments: lines.map(argument).collect::<Option<_>>()?,
        })
    }
}

/// The names in a manifest that a user may launch.
pub(crate) fn names(manifest: &gpustd_image::Manifest) -> impl Iterator<Item = String> {
    manifest
        .kernels
        .iter()
        .map(|kernel| kernel.name.clone())
        .filter(|name| !name.contains("::"))
}

impl Kernel {
    pub fn of_module(device: Device, module: Arc<Module>, name: &str) -> Result<Arc<Self>> {
        let unknown = || Error::UnknownKernel {
            name: name.to_owned(),
            known: names(&module.manifest).collect(),
        };
        let index = module
            .manifest
            .kernels
            .iter()
            .position(|kernel| kernel.name == name)
            .ok_or_else(unknown)?;
        let record = &module.manifest.kernels[index];
        let newer = || {
            Error::Load(format!(
                "`{name}` was built by a newer gpustd, whose signatures this one cannot read"
            ))
        };
        Ok(Arc::new(Self {
            name: name.to_owned(),
            device,
            function: module.session.kernel(index).ok_or_else(unknown)?,
            sizes: record
                .parameters
                .iter()
                .map(|parameter| parameter.size as usize)
                .collect(),
            signature: record
                .signature
                .as_deref()
                .map(|text| Signature::parse(text).ok_or_else(newer))
                .transpose()?,
            origin: Origin::Image {
                needs_context: record.needs_context,
                module: Arc::clone(&module),
            },
        }))
    }

    pub fn of_ptx(device: Device, ptx: &str, name: &str, sizes: Vec<usize>) -> Result<Arc<Self>> {
        device.check()?;
        let failed = |error| Error::Load(reword(error));
        let load = || {
            let module = Foreign::load(&device.0.raw, ptx)?;
            module.kernel(name).map(|function| (function, module))
        };
        let (function, module) = device.0.quiet.run(load).map_err(failed)?;
        Ok(Arc::new(Self {
            name: name.to_owned(),
            device,
            function,
            origin: Origin::Foreign {
                _module: DropQuietly::new(device, module),
            },
            sizes,
            signature: None,
        }))
    }

    /// Whether any launch that passes the checks is sound.
    pub fn is_safe(&self) -> bool {
        self.signature
            .as_ref()
            .is_some_and(|signature| signature.is_safe)
    }

    fn mismatch(&self, reason: std::fmt::Arguments<'_>) -> Error {
        let texts = self
            .signature
            .iter()
            .flat_map(|signature| &signature.arguments)
            .map(|(_, text)| text.as_str());
        let listed = self
            .signature
            .as_ref()
            .map(|_| format!("({})", texts.collect::<Vec<_>>().join(", ")));
        Error::InvalidArguments(format!(
            "`{}{}` {reason}",
            self.name,
            listed.unwrap_or_default()
        ))
    }

    /// Pointers to the entry's parameters, which lie in `call`, and their sizes.
    fn parameters(&self, call: &Call) -> Result<(Vec<*const c_void>, Vec<usize>)> {
        static NULL: u64 = 0;
        let given = call.arguments.len();
        let wanted = self
            .signature
            .as_ref()
            .map_or(self.sizes.len(), |signature| signature.arguments.len());
        if given != wanted {
            let plural = if wanted == 1 { "" } else { "s" };
            return Err(self.mismatch(format_args!(
                "takes {wanted} argument{plural}, and was given {given}"
            )));
        }
        let (mut pointers, mut sizes) = (
            Vec::with_capacity(given * 2 + 1),
            Vec::with_capacity(given * 2 + 1),
        );
        for (index, argument) in call.arguments.iter().enumerate() {
            let address = (
                ptr::from_ref(argument.address.as_ref().unwrap_or(&NULL)).cast(),
                8,
            );
            let value = (
                call.bytes[argument.bytes.clone()].as_ptr().cast(),
                argument.bytes.len(),
            );
            let first = pointers.len();
            let parts: &[(*const c_void, usize)] = match (&self.signature, argument.address) {
                (Some(_), _) => &[address, value],
                (None, Some(_)) => &[address],
                (None, None) => &[value],
            };
            pointers.extend(parts.iter().map(|part| part.0));
            sizes.extend(parts.iter().map(|part| part.1));
            let (number, name) = (index + 1, argument.type_name);
            if self
                .signature
                .as_ref()
                .is_some_and(|signature| signature.arguments[index].0 != argument.fingerprint)
            {
                return Err(
                    self.mismatch(format_args!("cannot take `{name}` as argument {number}"))
                );
            }
            if self.sizes.get(first..sizes.len()) != Some(&sizes[first..]) {
                let (wanted, given) = (
                    self.sizes.get(sizes.len() - 1).unwrap_or(&0),
                    sizes[sizes.len() - 1],
                );
                return Err(self.mismatch(format_args!(
                    "takes {wanted} bytes as argument {number}, and `{name}` gives {given}"
                )));
            }
        }
        if sizes.len() != self.sizes.len() {
            return Err(self.mismatch(format_args!(
                "has an entry that disagrees with its signature"
            )));
        }
        Ok((pointers, sizes))
    }

    /// # Safety
    ///
    /// The kernel [is safe](Self::is_safe), or its conditions hold.
    pub unsafe fn launch(self: &Arc<Self>, call: Call) -> Launch {
        // SAFETY: the caller's promise.
        Launch(unsafe { self.start(call) })
    }

    unsafe fn start(self: &Arc<Self>, mut call: Call) -> Result<(Ticket, Arc<Outcome>)> {
        if let Some(error) = call.error.take() {
            return Err(error);
        }
        let accesses = std::mem::take(&mut call.accesses);
        let stream = call.shape.stream.as_ref().unwrap_or(self.device.stream());
        if stream.device() != self.device {
            return Err(self.mismatch(format_args!(
                "is loaded on {:?}, and the stream is on {:?}",
                self.device,
                stream.device()
            )));
        }
        let shape = call.shape.check()?;
        let (mut pointers, mut sizes) = self.parameters(&call)?;
        let is_ours = matches!(self.origin, Origin::Image { .. });
        let status = is_ours
            .then(|| self.device.0.statuses.take(self.device))
            .transpose()?;
        let address = status.as_ref().map(|status| status.address);
        pointers.extend(
            address
                .as_ref()
                .map(|address| ptr::from_ref(address).cast::<c_void>()),
        );
        sizes.extend(address.map(|_| 8));
        // SAFETY: the shape and the parameters were checked, the stream keeps the kernel and the memory
        // alive, and the rest is the caller's promise.
        let start =
            |queue: &Queue| unsafe { queue.launch(&self.function, shape, &pointers, &sizes) };
        let queue = || submit(stream, accesses, Some((Arc::clone(self), status)), start);
        match self.origin {
            Origin::Image {
                needs_context: true,
                ..
            } => self.device.0.quiet.admit(queue),
            _ => queue(),
        }
    }

    /// Runs a deferred panic, and writes what the launch printed.
    ///
    /// # Safety
    ///
    /// The launch that `status` belongs to has ended.
    pub(super) unsafe fn finish(&self, status: Option<Status>) -> Result<()> {
        let (
            Some(status),
            Origin::Image {
                module,
                needs_context,
            },
        ) = (status, &self.origin)
        else {
            return Ok(());
        };
        let mut result = Ok(());
        if status.has_failed() {
            let replay = module
                .session
                .replay_kernel()
                .expect("an image with kernels has one");
            let address = ptr::from_ref(&status.address).cast();
            // SAFETY: the replay takes the status twice, and `self` keeps it loaded.
            self.device.run_now(|queue| unsafe {
                queue.launch(&replay, ([1; 3], [1; 3], 0), &[address; 2], &[8; 2])
            })?;
            // SAFETY: the launch and its replay have ended.
            result = Err(Error::Panic(Box::new(unsafe { status.panic(&self.name) })));
        }
        if *needs_context || result.is_err() {
            module.session.drain(None);
        }
        // SAFETY: as above.
        unsafe { self.device.0.statuses.give_back(status) };
        result
    }

    /// Writes what was printed before the device was lost.
    pub(super) fn write_last_output(&self) {
        if let Origin::Image { module, .. } = &self.origin {
            module.session.drain(Some(Duration::from_millis(500)));
        }
    }
}

/// The static behind a `#[kernel]`'s `launch`.
pub struct Typed {
    image: u64,
    name: &'static str,
    loaded: Mutex<Vec<Arc<Kernel>>>,
}

impl Typed {
    pub const fn new(image: u64, name: &'static str) -> Self {
        Self {
            image,
            name,
            loaded: Mutex::new(Vec::new()),
        }
    }

    fn on(&self, device: Device) -> Result<Arc<Kernel>> {
        let mut loaded = lock(&self.loaded);
        if let Some(kernel) = loaded.iter().find(|kernel| kernel.device == device) {
            return Ok(Arc::clone(kernel));
        }
        let image = module::embedded()
            .find(|image| image.id == self.image)
            .ok_or_else(|| {
                Error::Load(format!(
                    "the image of `{}` is not in this program; build it with cargo",
                    self.name
                ))
            })?;
        let kernel = Kernel::of_module(device, Module::of_embedded(device, image)?, self.name)?;
        loaded.push(Arc::clone(&kernel));
        Ok(kernel)
    }

    /// # Safety
    ///
    /// The kernel is a safe function, or its conditions hold.
    pub unsafe fn launch(&self, call: Call) -> Launch {
        match call.device().and_then(|device| self.on(device)) {
            // SAFETY: the caller's promise.
            Ok(kernel) => unsafe { kernel.launch(call) },
            Err(error) => Launch::failed(error),
        }
    }
}
