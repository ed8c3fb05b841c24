//! CUDA arrays, with their texture and surface objects. The structures are those of `cuda.h`.

use std::ptr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::driver::pointer;
use super::sys::{self, CUresult};
use super::{Context, Stream};

const SURFACE_LDST: u32 = 2;
const ADDRESS_MODE_CLAMP: u32 = 1;
const READ_AS_INTEGER: u32 = 1;
const NORMALIZED_COORDINATES: u32 = 2;
const HOST_MEMORY: u32 = 1;
const ARRAY_MEMORY: u32 = 3;

#[derive(Clone, Copy)]
pub struct ArrayShape {
    /// Zero for a dimension that the array lacks.
    pub size: [usize; 3],
    /// A `CUarray_format`.
    pub format: u32,
    pub channels: u32,
    pub texel_bytes: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Sampling {
    /// A `CUaddress_mode`.
    pub address_mode: u32,
    pub is_linear: bool,
    pub is_normalised: bool,
    pub gives_integers: bool,
}

/// `CUDA_ARRAY3D_DESCRIPTOR`
#[repr(C)]
struct Descriptor {
    size: [usize; 3],
    format: u32,
    channels: u32,
    flags: u32,
}

/// `CUDA_RESOURCE_DESC`, whose type 0 is an array.
#[repr(C)]
struct Resource {
    kind: u32,
    array: sys::CUarray,
    rest: [u32; 32],
}

/// `CUDA_TEXTURE_DESC`. The rest is for mipmaps and the border's colour.
#[repr(C)]
struct Texture {
    address_modes: [u32; 3],
    filter_mode: u32,
    flags: u32,
    rest: [u32; 21],
}

/// The source or the destination of a `CUDA_MEMCPY3D`.
#[derive(Default)]
#[repr(C)]
struct Side {
    start: [usize; 4],
    memory: u32,
    host: u64,
    device: u64,
    array: u64,
    reserved: u64,
    pitch: usize,
    height: usize,
}

/// `CUDA_MEMCPY3D`
#[repr(C)]
struct Transfer {
    from: Side,
    to: Side,
    size: [usize; 3],
}

const _: () = assert!(
    size_of::<Resource>() == 144 && size_of::<Texture>() == 104 && size_of::<Transfer>() == 200
);

pub(crate) struct Array {
    raw: sys::CUarray,
    shape: ArrayShape,
    pub surface: u64,
    textures: Mutex<Vec<(Sampling, u64)>>,
    context: Arc<Context>,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Array {}
// SAFETY: as above.
unsafe impl Sync for Array {}

impl Array {
    pub fn new(context: &Arc<Context>, shape: ArrayShape) -> Result<Self, CUresult> {
        let descriptor = Descriptor {
            size: shape.size,
            format: shape.format,
            channels: shape.channels,
            flags: SURFACE_LDST,
        };
        let mut raw: sys::CUarray = ptr::null_mut();
        context.bind();
        // SAFETY: the context is current, and the driver only reads the descriptions.
        unsafe {
            sys::cuArray3DCreate_v2(&mut raw, pointer(&descriptor)).result()?;
            let mut array = Self {
                raw,
                shape,
                surface: 0,
                textures: Mutex::default(),
                context: Arc::clone(context),
            };
            let resource: Resource = array.resource();
            sys::cuSurfObjectCreate(&mut array.surface, pointer(&resource)).result()?;
            Ok(array)
        }
    }

    fn resource(&self) -> Resource {
        Resource {
            kind: 0,
            array: self.raw,
            rest: [0; 32],
        }
    }

    fn textures(&self) -> MutexGuard<'_, Vec<(Sampling, u64)>> {
        self.textures.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The object that [`Self::add_texture`] made.
    pub fn texture(&self, sampling: Sampling) -> Option<u64> {
        let textures = self.textures();
        textures
            .iter()
            .find(|made| made.0 == sampling)
            .map(|made| made.1)
    }

    pub fn add_texture(&self, sampling: Sampling) -> Result<u64, CUresult> {
        let texture = Texture {
            // A row is sampled as an image one texel high, at its edge, where a border would show.
            address_modes: self.shape.size.map(|texels| match texels {
                0 => ADDRESS_MODE_CLAMP,
                _ => sampling.address_mode,
            }),
            filter_mode: sampling.is_linear.into(),
            flags: u32::from(sampling.gives_integers) * READ_AS_INTEGER
                + u32::from(sampling.is_normalised) * NORMALIZED_COORDINATES,
            rest: [0; 21],
        };
        let (mut object, resource): (u64, Resource) = (0, self.resource());
        self.context.bind();
        // SAFETY: the context is current, and the driver only reads the descriptions.
        unsafe {
            sys::cuTexObjectCreate(
                &mut object,
                pointer(&resource),
                pointer(&texture),
                ptr::null(),
            )
        }
        .result()?;
        self.textures().push((sampling, object));
        Ok(object)
    }

    /// Copies every texel to the host's memory at `address` or, if it `fills` the array, from there.
    ///
    /// # Safety
    ///
    /// That memory is as large as the array. Nothing else uses either until the copy has ended.
    pub unsafe fn copy(&self, stream: &Stream, address: u64, fills: bool) -> CUresult {
        let [width, height, depth] = self.shape.size.map(|size| size.max(1));
        let pitch: usize = width * self.shape.texel_bytes;
        let host = Side {
            memory: HOST_MEMORY,
            host: address,
            pitch,
            height,
            ..Side::default()
        };
        let array = Side {
            memory: ARRAY_MEMORY,
            array: self.raw.expose_provenance() as u64,
            ..Side::default()
        };
        let (from, to) = if fills { (host, array) } else { (array, host) };
        let size: [usize; 3] = [pitch, height, depth];
        stream.context.bind();
        // SAFETY: the caller's promise.
        unsafe { sys::cuMemcpy3DAsync_v2(pointer(&Transfer { from, to, size }), stream.raw) }
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        self.context.bind();
        // SAFETY: the objects are ours, and work keeps the array until it ends.
        unsafe {
            for &(_, texture) in self.textures().iter() {
                sys::cuTexObjectDestroy(texture);
            }
            sys::cuSurfObjectDestroy(self.surface);
            sys::cuArrayDestroy(self.raw);
        }
    }
}
