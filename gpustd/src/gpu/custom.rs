//! The builder behind [`custom`](super::custom).

use std::fmt;
use std::sync::Arc;

use crate::DeviceCopy;
use crate::host::call::Call;
use crate::host::kernel::{self, Kernel};
use crate::host::module::{self, Module};
use crate::host::{Arguments, Buffer, Device, Error, GpuArray, Launch, Result, Shape};

#[derive(Clone, Copy)]
enum Code<'a> {
    Embedded,
    Image(&'a [u8]),
    Ptx(&'a str),
}

/// A kernel to load, and the shape to launch it in.
#[must_use]
pub struct Custom<'a> {
    name: &'a str,
    code: Code<'a>,
    device: Option<Device>,
    threads: Option<u32>,
    elements: usize,
    shape: Option<Shape>,
}

/// A loaded kernel, which may be launched any number of times.
pub struct Prepared {
    kernel: Arc<Kernel>,
    device: Device,
    shape: Shape,
    elements: usize,
}

impl<'a> Custom<'a> {
    pub(super) fn new(name: &'a str) -> Self {
        Self {
            name,
            code: Code::Embedded,
            device: None,
            threads: None,
            elements: 1,
            shape: None,
        }
    }

    /// Takes the kernel from PTX that any compiler made. Only [`Prepared::launch_unchecked`] runs it,
    /// and only on a GPU. A `#[kernel]`'s `PTX_STR` stands for that kernel.
    pub fn ptx(self, ptx: &'a str) -> Self {
        Self {
            code: Code::Ptx(ptx),
            ..self
        }
    }

    /// Takes the kernel from the contents of a `.gpu` file, which is trusted as a program is. It gets a
    /// heap and a hostcall server of its own until the [`Prepared`] and its launches are gone.
    pub fn image(self, image: &'a [u8]) -> Self {
        Self {
            code: Code::Image(image),
            ..self
        }
    }

    /// The device, if not [`Device::get`].
    pub fn device(self, device: Device) -> Self {
        Self {
            device: Some(device),
            ..self
        }
    }

    /// The lanes in a block. The default is 256, or `elements` if that is less.
    pub fn threads(self, threads: u32) -> Self {
        Self {
            threads: Some(threads),
            ..self
        }
    }

    /// Launches enough blocks to give each of this many elements a lane. The default is 1.
    pub fn elements(self, elements: usize) -> Self {
        Self { elements, ..self }
    }

    /// Gives the grid, block, shared memory and stream outright, in place of `threads` and `elements`.
    pub fn shape(self, shape: Shape) -> Self {
        Self {
            shape: Some(shape),
            ..self
        }
    }

    /// Checks the shape and loads the kernel.
    pub fn prepare(self) -> Result<Prepared> {
        let threads = self.threads.unwrap_or(self.elements.clamp(1, 256) as u32);
        let shape = self
            .shape
            .unwrap_or_else(|| Shape::cover(self.elements, threads));
        shape.check()?;
        let device = self
            .device
            .or(shape.device())
            .map_or_else(Device::get, Ok)?;
        let name = self.name;
        let unknown = |known: Vec<String>| Error::UnknownKernel {
            name: name.to_owned(),
            known,
        };
        let kernel = match self.code {
            Code::Embedded => find_embedded(device, name, None)?.map_err(unknown)?,
            Code::Image(bytes) => {
                let image = module::decode(bytes)?;
                if !kernel::names(&image.manifest).any(|known| known == name) {
                    return Err(unknown(kernel::names(&image.manifest).collect()));
                }
                Kernel::of_module(device, Module::load(device, image)?, name)?
            }
            Code::Ptx(ptx) => match find_embedded(device, name, Some(ptx))? {
                Ok(kernel) => kernel,
                Err(_) => {
                    let (names, mut sizes): (Vec<String>, Vec<_>) =
                        super::ptx::entries(ptx).into_iter().unzip();
                    match names.iter().position(|known| known == name) {
                        Some(index) => Kernel::of_ptx(device, ptx, name, sizes.swap_remove(index))?,
                        None if names.is_empty() => {
                            return Err(Error::Load(
                                "the text is not PTX with an `.entry`".to_owned(),
                            ));
                        }
                        None => return Err(unknown(names)),
                    }
                }
            },
        };
        let shape = if shape.device().is_some() {
            shape
        } else {
            shape.on(device.stream())
        };
        Ok(Prepared {
            kernel,
            device,
            shape,
            elements: self.elements,
        })
    }
}

/// The kernel, or else the names that there are. With `ptx`, only an image with that part counts.
fn find_embedded(
    device: Device,
    name: &str,
    ptx: Option<&str>,
) -> Result<Result<Arc<Kernel>, Vec<String>>> {
    let (mut found, mut known) = (Vec::new(), Vec::new());
    for embedded in module::embedded() {
        let names = embedded.names()?;
        let has_part = |ptx| {
            Ok::<_, Error>(
                module::decode(embedded.bytes)?
                    .ptx
                    .iter()
                    .any(|part| part == ptx),
            )
        };
        if names.iter().any(|known| known == name)
            && ptx.map_or(Ok(true), has_part)?
            && !found.iter().any(|(id, _)| *id == embedded.id)
        {
            found.push((embedded.id, embedded));
        }
        known.extend(names);
    }
    known.sort();
    known.dedup();
    match found[..] {
        [] => Ok(Err(known)),
        [(_, embedded)] => {
            Kernel::of_module(device, Module::of_embedded(device, embedded)?, name).map(Ok)
        }
        _ => Err(Error::Load(format!(
            "{} crates in this program have a kernel `{name}`; rename all but one",
            found.len()
        ))),
    }
}

impl Prepared {
    /// The device that the kernel is loaded on.
    pub fn device(&self) -> Device {
        self.device
    }

    /// Copies `values` to the device.
    pub fn upload<T: DeviceCopy>(&self, values: &[T]) -> Result<Buffer<T>> {
        Buffer::from_slice(self.device, values)
    }

    /// A buffer of as many default values as there are [`elements`](Custom::elements).
    pub fn output<T: DeviceCopy + Default>(&self) -> Result<Buffer<T>> {
        Buffer::filled(self.device, T::default(), self.elements)
    }

    /// Copies a buffer to the host.
    pub fn download<T: DeviceCopy>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        buffer.to_vec()
    }

    /// The array's buffer on this device, to pass to a launch. See [`GpuArray::as_mut_buffer`].
    pub fn bind_gpu_array<'a, T: DeviceCopy>(
        &self,
        array: &'a mut GpuArray<T>,
    ) -> Result<&'a mut Buffer<T>> {
        array.as_mut_buffer(self.device)
    }

    /// Runs a safe `#[kernel]` with a tuple of arguments, and waits for it. They are checked against the
    /// signature in the image.
    pub fn launch<K>(&self, arguments: impl Arguments<K>) -> Result<()> {
        self.start(arguments).wait()
    }

    /// The same, without waiting.
    pub fn start<K>(&self, arguments: impl Arguments<K>) -> Launch {
        if !self.kernel.is_safe() {
            return Launch::failed(Error::InvalidArguments(format!(
                "`{}` is not a safe `#[gpustd::kernel]`, so its launch cannot be checked; use `launch_unchecked`",
                self.kernel.name
            )));
        }
        // SAFETY: the kernel is safe.
        unsafe { self.start_unchecked(arguments) }
    }

    /// Runs any kernel, and waits for it. A hand-written or foreign one gets a buffer as its address.
    /// The number of arguments and their sizes are still checked.
    ///
    /// # Safety
    ///
    /// The arguments are of the kernel's types, and its conditions hold for them and for the shape. It
    /// stays within its buffers, and writes only valid values, to those passed as `&mut`.
    pub unsafe fn launch_unchecked<K>(&self, arguments: impl Arguments<K>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.start_unchecked(arguments) }.wait()
    }

    /// The same, without waiting.
    ///
    /// # Safety
    ///
    /// As [`launch_unchecked`](Self::launch_unchecked).
    pub unsafe fn start_unchecked<K>(&self, arguments: impl Arguments<K>) -> Launch {
        // SAFETY: the caller's promise.
        unsafe { self.kernel.launch(Call::of(self.shape.clone(), arguments)) }
    }
}

impl fmt::Debug for Custom<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Custom")
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Prepared {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Prepared")
            .field("name", &self.kernel.name)
            .field("shape", &self.shape)
            .finish()
    }
}
