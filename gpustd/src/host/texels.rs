//! Memory that kernels sample as a texture, or read and write as a surface.

use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use gpustd_launcher::queue::{self, ArrayShape, Sampling};

use super::allocation::{Allocation, not_allocated};
use super::quiet::DropQuietly;
use super::sizes::{bytes_of, check_lengths};
use super::slice::address_of;
use super::uses::{Access, Claim, Owner};
use super::{Device, Error, Result};
use crate::device::Texel;
use crate::device::texture::{Binding, Edge, Filter, Sampler};

/// The largest array of one, two and three dimensions that every supported GPU has.
const LIMITS: [&[u32]; 3] = [&[32_768], &[131_072, 65_536], &[16_384; 3]];

enum Store {
    Gpu(DropQuietly<queue::Array>),
    /// Row after row.
    Cpu(Allocation),
}

/// A line, picture or volume on the device, of `D` dimensions. Its elements are called *texels*, and a GPU lays
/// them out so that neighbours in any direction are fast to reach.
///
/// A kernel takes it as a [`Texture`](crate::device::Texture) from `(&array, sampler)`, or as a
/// [`Surface`](crate::device::Surface) from `&mut array`.
pub struct Array<T, const D: usize> {
    device: Device,
    size: [u32; D],
    store: Arc<Store>,
    uses: Owner,
    texels: PhantomData<T>,
}

/// The number of texels, if the size is allowed.
fn checked_len<const D: usize>(size: [u32; D]) -> Result<usize> {
    const {
        assert!(
            1 <= D && D <= 3,
            "an array has one, two or three dimensions"
        )
    };
    let limits: &[u32] = LIMITS[D - 1];
    if size
        .iter()
        .zip(limits)
        .any(|(size, &limit)| !(1..=limit).contains(size))
    {
        return Err(Error::InvalidArguments(format!(
            "an array cannot have the size {size:?}; it must be from {:?} to {limits:?}",
            [1; D]
        )));
    }
    Ok(size.iter().map(|&size| size as usize).product())
}

impl<T: Texel, const D: usize> Array<T, D> {
    /// Arbitrary texels. The size is the width, and then any height and depth.
    pub fn unfilled(device: Device, size: [u32; D]) -> Result<Self> {
        device.check()?;
        let bytes: usize = bytes_of::<T>(checked_len(size)?)?;
        let shape = ArrayShape {
            size: std::array::from_fn(|axis| size.get(axis).map_or(0, |&size| size as usize)),
            format: T::FORMAT,
            channels: T::CHANNELS,
            texel_bytes: size_of::<T>(),
        };
        let made = device
            .0
            .quiet
            .run(|| queue::Array::new(&device.0.raw, shape));
        let store: Store = match made.map_err(|refusal| not_allocated(device, bytes, refusal))? {
            Some(array) => Store::Gpu(DropQuietly::new(device, array)),
            None => Store::Cpu(Allocation::new(device, bytes)?),
        };
        Ok(Self {
            device,
            size,
            store: Arc::new(store),
            uses: Owner::default(),
            texels: PhantomData,
        })
    }

    /// A copy of `texels`, in which x varies fastest.
    pub fn from_slice(device: Device, size: [u32; D], texels: &[T]) -> Result<Self> {
        check_lengths(texels.len(), checked_len(size)?)?;
        let mut array: Self = Self::unfilled(device, size)?;
        array.copy_from(texels).map(|()| array)
    }

    /// The width, and then any height and depth.
    pub fn size(&self) -> [u32; D] {
        self.size
    }

    /// The device that holds it.
    pub fn device(&self) -> Device {
        self.device
    }

    /// Overwrites every texel, once the work that uses the array has ended.
    pub fn copy_from(&mut self, texels: &[T]) -> Result<()> {
        check_lengths(texels.len(), checked_len(self.size)?)?;
        // SAFETY: the sizes are equal, and the array is borrowed mutably.
        unsafe { self.copy(address_of(texels.as_ptr()), size_of_val(texels), true) }
    }

    /// Reads every texel, once the work that writes the array has ended.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let len: usize = checked_len(self.size)?;
        let mut texels: Vec<T> = Vec::with_capacity(len);
        // SAFETY: there is room, and a copy that succeeds initialises every texel.
        unsafe {
            self.copy(address_of(texels.as_mut_ptr()), len * size_of::<T>(), false)?;
            texels.set_len(len);
        }
        Ok(texels)
    }

    /// # Safety
    ///
    /// The host's memory has the array's `bytes`, and nothing else uses the side that is written.
    unsafe fn copy(&self, host: u64, bytes: usize, fills: bool) -> Result<()> {
        self.uses.wait(&Claim::whole(fills));
        // SAFETY: the caller's promise.
        self.device.run_now(|queue| unsafe {
            match &*self.store {
                Store::Gpu(array) => array.copy(queue, host, fills),
                Store::Cpu(memory) if fills => queue.copy(memory.address, host, bytes),
                Store::Cpu(memory) => queue.copy(host, memory.address, bytes),
            }
        })
    }

    pub(super) fn access(&self, writes: bool) -> Access {
        Access {
            device: self.device,
            address: match &*self.store {
                Store::Gpu(array) => array.surface(),
                Store::Cpu(memory) => memory.address,
            },
            memory: Arc::clone(&self.store) as _,
            uses: Arc::clone(&self.uses),
            claim: Claim::whole(writes),
        }
    }

    /// What a kernel gets for a texture or, without a sampler, for a surface. The address of the access is the
    /// GPU's handle, as a foreign kernel takes it.
    pub(super) fn bind(&self, sampler: Option<Sampler>) -> Result<(Access, Binding)> {
        let mut access: Access = self.access(sampler.is_none());
        if let Some(sampler) = sampler {
            let sampling: Sampling = sampling::<T>(sampler)?;
            if let Store::Gpu(array) = &*self.store {
                let add = || self.device.0.quiet.run(|| array.add_texture(sampling));
                let handle = array.texture(sampling).map_or_else(add, Ok);
                access.address = handle.map_err(|refusal| self.device.refused(refusal))?;
            }
        }
        let binding = Binding {
            handle: access.address,
            size: std::array::from_fn(|axis| self.size.get(axis).copied().unwrap_or(1)),
            sampler: sampler.unwrap_or_default(),
        };
        Ok((access, binding))
    }
}

/// Refuses what a GPU would silently replace by something else.
fn sampling<T: Texel>(sampler: Sampler) -> Result<Sampling> {
    let Sampler {
        filter,
        edge,
        is_normalised,
    } = sampler;
    if filter == Filter::Linear && T::GIVES_INTEGERS {
        return Err(Error::InvalidArguments(format!(
            "texels of `{}` cannot have the filter `Linear`; use `Nearest`, or texels of `f32` or of 8 or 16 bits",
            type_name::<T>()
        )));
    }
    if matches!(edge, Edge::Wrap | Edge::Mirror) && !is_normalised {
        return Err(Error::InvalidArguments(format!(
            "the edge `{edge:?}` needs coordinates from 0 to 1; add `.normalised()` to the sampler"
        )));
    }
    Ok(Sampling {
        address_mode: edge as u32,
        is_linear: filter == Filter::Linear,
        is_normalised,
        gives_integers: T::GIVES_INTEGERS,
    })
}

impl<T, const D: usize> fmt::Debug for Array<T, D> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Array")
            .field("size", &self.size)
            .field("device", &self.device)
            .finish()
    }
}
