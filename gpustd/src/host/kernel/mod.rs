//! A kernel that is loaded on a device.

mod signature;
mod start;
pub(crate) mod typed;

use std::sync::Arc;

use gpustd_launcher::queue::{Foreign, Function};
use signature::Signature;

use super::embedded::{names, plain};
use super::error::reword;
use super::module::Module;
use super::quiet::DropQuietly;
use super::{Device, Error, Result};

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
        let newer = || {
            Error::Load(format!(
                "`{name}` was built by a newer gpustd, whose signatures this one cannot read"
            ))
        };
        Ok(Arc::new(Self {
            name: plain(name).to_owned(),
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
}
