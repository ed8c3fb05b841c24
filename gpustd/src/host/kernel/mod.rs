//! A kernel that is loaded on a device.

mod ending;
mod recorded;
mod signature;
mod start;
pub(crate) mod typed;

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use gpustd_image::{Limits, plain_name};
use gpustd_launcher::queue::{Foreign, Launchable, Misshape, Queue, Refusal, Shape as Checked};
use signature::Signature;

use super::embedded::names;
use super::error::{reword, unusable};
use super::module::Module;
use super::quiet::DropQuietly;
use super::{Device, Error, Result, Shape};

pub(crate) struct Kernel {
    pub name: String,
    device: Device,
    launchable: Launchable,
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

impl Kernel {
    /// `name` is the kernel's whole name in the image.
    pub fn of_module(device: Device, module: Arc<Module>, name: &str) -> Result<Arc<Self>> {
        let unknown = || Error::UnknownKernel {
            name: name.to_owned(),
            known: names(&module.manifest),
        };
        let index = module
            .manifest
            .kernels
            .iter()
            .position(|kernel| kernel.name == name)
            .ok_or_else(unknown)?;
        let record = &module.manifest.kernels[index];
        if let Some(reason) = record.misfit(module.session.arch) {
            return Err(Error::Load(reason));
        }
        let newer = || {
            Error::Load(format!(
                "`{name}` was built by a newer gpustd, whose signatures this one cannot read"
            ))
        };
        Ok(Arc::new(Self {
            name: plain_name(name).to_owned(),
            device,
            launchable: Launchable::new(
                module.session.kernel(index).ok_or_else(unknown)?,
                record.limits,
            ),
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
            launchable: Launchable::new(function, Limits::default()),
            origin: Origin::Foreign {
                _module: DropQuietly::new(device, module),
            },
            sizes,
            signature: None,
        }))
    }

    fn uses_std(&self) -> bool {
        matches!(
            self.origin,
            Origin::Image {
                needs_context: true,
                ..
            }
        )
    }

    fn describe_refusal(&self, reason: &str) -> String {
        format!(
            "`{}` cannot run with this block ({reason}); use fewer lanes or less shared memory",
            self.name
        )
    }

    /// The shape as a queue takes it. `output` has the rows and columns of a `Block`'s argument.
    pub fn check(&self, shape: &Shape, output: [u32; 2]) -> Result<Checked> {
        let ((grid, block), device) = (shape.check()?, &self.device.0.raw);
        match shape.is_tiles {
            true => self.launchable.tiles(device, output, shape.shared_bytes),
            false => self
                .launchable
                .shape(device, grid, block, shape.shared_bytes),
        }
        .map_err(|misshape| match misshape {
            Misshape::Invalid(reason) => {
                Error::InvalidShape(format!("for `{}`, {reason}", self.name))
            }
            Misshape::Device(error) => unusable(error),
        })
    }

    /// Adds the status to the parameters, if the kernel takes one.
    ///
    /// # Safety
    ///
    /// As for [`Queue::launch`]. The launch has the status to itself.
    unsafe fn queue(
        &self,
        queue: &Queue,
        shape: Checked,
        (mut pointers, mut sizes): (Vec<*const c_void>, Vec<usize>),
        status: Option<u64>,
    ) -> Result<(), Refusal> {
        if let (Some(address), Origin::Image { .. }) = (&status, &self.origin) {
            pointers.push(ptr::from_ref(address).cast());
            sizes.push(8);
        }
        // SAFETY: the caller's promise.
        unsafe { queue.launch(&self.launchable.function, shape, &pointers, &sizes) }
    }
}
