//! What a `#[kernel]`'s type is made of.

use std::sync::{Arc, Mutex};

use super::Kernel;
use crate::host::call::Call;
use crate::host::embedded::embedded;
use crate::host::module::Module;
use crate::host::{Device, Error, Launch, Result, lock};

/// A kernel that is built for the device. A generic one is, with the arguments that its
/// `#[kernel(instances(..))]` lists. Generic code on the host asks for that with `where scale<T>: Instance`.
///
/// # Safety
///
/// Only the macro implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not built for the device",
    note = "add its arguments to the kernel's `#[kernel(instances(..))]`"
)]
pub unsafe trait Instance {
    #[doc(hidden)]
    const __PTX: &'static str;
    #[doc(hidden)]
    fn __kernel() -> &'static Typed;
}

/// The static behind a `#[kernel]`'s `launch`.
pub struct Typed {
    image: u64,
    name: &'static str,
    /// Whether the function is safe, as the host compiled it.
    is_safe: bool,
    loaded: Mutex<Vec<Arc<Kernel>>>,
}

impl Typed {
    pub const fn new(image: u64, name: &'static str, is_safe: bool) -> Self {
        Self {
            image,
            name,
            is_safe,
            loaded: Mutex::new(Vec::new()),
        }
    }

    fn on(&self, device: Device) -> Result<Arc<Kernel>> {
        let mut loaded = lock(&self.loaded);
        if let Some(kernel) = loaded.iter().find(|kernel| kernel.device == device) {
            return Ok(Arc::clone(kernel));
        }
        let image = embedded()
            .find(|image| image.id == self.image)
            .ok_or_else(|| {
                Error::Load(format!(
                    "the image of `{}` is not in this program; build it with cargo",
                    self.name
                ))
            })?;
        let kernel = Kernel::of_module(device, Module::of_embedded(device, image)?, self.name)?;
        if self.is_safe && !kernel.is_safe() {
            return Err(kernel.mismatch(format_args!(
                "is safe on the host and `unsafe` on the device; make both the same"
            )));
        }
        loaded.push(Arc::clone(&kernel));
        Ok(kernel)
    }

    /// # Safety
    ///
    /// The kernel was declared safe, or its conditions hold. The call's arguments are those of one
    /// function call, so no buffer that it writes comes twice.
    pub unsafe fn launch(&self, call: Call) -> Launch {
        match call.device().and_then(|device| self.on(device)) {
            // SAFETY: the caller's promise.
            Ok(kernel) => unsafe { kernel.launch(call) },
            Err(error) => Launch::failed(error),
        }
    }
}

/// The PTX of the kernel at `path`. `entries` are the symbols and texts of those with its name.
pub const fn ptx_of(path: &str, mut entries: &[(&str, &'static str)]) -> &'static str {
    while let [(symbol, ptx), rest @ ..] = entries {
        if rest.is_empty() || is_symbol_of(symbol.as_bytes(), path.as_bytes()) {
            return ptx;
        }
        entries = rest;
    }
    ""
}

/// Where kernels share a name, a symbol is `s$` and the path, with `$` for what PTX refuses.
const fn is_symbol_of(symbol: &[u8], mut path: &[u8]) -> bool {
    let Some((b"s$", mut symbol)) = symbol.split_first_chunk() else {
        return false;
    };
    while let [byte, rest @ ..] = path {
        path = rest;
        let is_plain = byte.is_ascii_alphanumeric() || *byte == b'_';
        match symbol {
            // A further byte of one character.
            _ if *byte & 0xC0 == 0x80 => {}
            [first, rest @ ..] if *first == if is_plain { *byte } else { b'$' } => symbol = rest,
            _ => return false,
        }
    }
    symbol.is_empty()
}
