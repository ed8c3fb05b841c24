//! The builder behind [`custom`](super::custom).

use std::fmt;
use std::sync::Arc;

use crate::DeviceCopy;
use crate::host::call::Call;
use crate::host::embedded;
use crate::host::kernel::Kernel;
use crate::host::module::Module;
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

    /// Takes the kernel from the contents of a `.gpu` file. It gets a heap and a hostcall server of its
    /// own until the [`Prepared`] and its launches are gone.
    ///
    /// # Trust
    ///
    /// An image is trusted as an executable is, so pass only one that you would run. Its code can use
    /// this process's files and network, and on the cpu device it runs inside this process. A safe
    /// launch believes the signature in the image, and nothing checks that the code keeps to it.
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
        let kernel = match self.code {
            Code::Embedded => of_embedded(device, self.name),
            Code::Image(bytes) => of_image(device, self.name, bytes),
            Code::Ptx(ptx) => of_ptx(device, self.name, ptx),
        }?;
        kernel.check(&shape, [0; 2])?;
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

fn of_embedded(device: Device, name: &str) -> Result<Arc<Kernel>> {
    let listed = embedded::list()?;
    let paths: Vec<&str> = listed.iter().map(|kernel| kernel.path.as_str()).collect();
    let found = &listed[embedded::choose(name, &paths)?];
    Kernel::of_module(
        device,
        Module::of_embedded(device, found.image)?,
        &found.name,
    )
}

fn of_image(device: Device, name: &str, bytes: &[u8]) -> Result<Arc<Kernel>> {
    let image = embedded::decode(bytes)?;
    let names = embedded::names(&image.manifest);
    let paths: Vec<&str> = names.iter().map(String::as_str).collect();
    let found = paths[embedded::choose(name, &paths)?];
    Kernel::of_module(device, Module::load(device, image)?, found)
}

fn of_ptx(device: Device, name: &str, ptx: &str) -> Result<Arc<Kernel>> {
    for own in embedded::embedded() {
        if !own
            .names()?
            .iter()
            .any(|path| gpustd_image::plain_name(path) == gpustd_image::plain_name(name))
        {
            continue;
        }
        let image = embedded::decode(own.bytes)?;
        let is_in_text = |kernel: &&gpustd_image::Kernel| {
            image
                .ptx
                .get(kernel.part as usize)
                .is_some_and(|part| part == ptx)
        };
        let kernels = image.manifest.kernels.iter().filter(is_in_text);
        let paths: Vec<&str> = kernels.map(|kernel| kernel.name.as_str()).collect();
        if let Ok(index) = embedded::choose(name, &paths) {
            return Kernel::of_module(device, Module::of_embedded(device, own)?, paths[index]);
        }
    }
    let (known, mut sizes): (Vec<String>, Vec<Vec<usize>>) =
        super::ptx::entries(ptx).into_iter().unzip();
    match known.iter().position(|known| known == name) {
        Some(index) => Kernel::of_ptx(device, ptx, name, sizes.swap_remove(index)),
        None if known.is_empty() => Err(Error::Load(
            "the text is not PTX with an `.entry`".to_owned(),
        )),
        None => Err(Error::UnknownKernel {
            name: name.to_owned(),
            known,
        }),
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
