//! A launch's arguments while they are gathered.

use std::mem::MaybeUninit;
use std::ops::Range;

use gpustd_launcher::queue::TensorMap;

use super::uses::Access;
use super::{Device, Error, Result, Shape};
use crate::kernel::signature::Fingerprints;

/// One argument.
pub(super) struct Lowered {
    pub fingerprints: Fingerprints,
    pub type_name: &'static str,
    /// None for a value.
    pub address: Option<u64>,
    /// The value, or the buffer's lengths, in [`Call::bytes`].
    pub bytes: Range<usize>,
}

pub struct Call {
    pub(super) shape: Shape,
    pub(super) arguments: Vec<Lowered>,
    /// A value's padding is not initialised.
    pub(super) bytes: Vec<MaybeUninit<u8>>,
    pub(super) accesses: Vec<Access>,
    /// The tensor maps that stand for some arguments' addresses, with those arguments' indices.
    pub(super) maps: Vec<(usize, TensorMap)>,
    /// The rows and columns of the argument that a `Block` is a tile of.
    pub(super) output: [u32; 2],
    pub(super) error: Option<Error>,
}

impl Call {
    pub fn new(shape: Shape) -> Self {
        Self {
            shape,
            arguments: Vec::new(),
            bytes: Vec::new(),
            accesses: Vec::new(),
            maps: Vec::new(),
            output: [0; 2],
            error: None,
        }
    }

    /// Takes at least one byte, as the kernel's slot does.
    pub(super) fn value<T: Copy>(&mut self, value: T) {
        let start = self.bytes.len();
        self.bytes.resize(
            start + size_of::<T>().max(align_of::<T>()),
            MaybeUninit::new(0),
        );
        // SAFETY: there is room.
        unsafe {
            self.bytes[start..]
                .as_mut_ptr()
                .cast::<T>()
                .write_unaligned(value)
        };
    }

    pub(super) fn memory(&mut self, access: Access, lengths: impl Copy) {
        self.accesses.push(access);
        self.value(lengths);
    }

    pub(super) fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }

    pub(super) fn has_failed(&self) -> bool {
        self.error.is_some()
    }

    pub(super) fn has_device(&self) -> bool {
        self.shape.stream.is_some() || !self.accesses.is_empty()
    }

    pub(super) fn device(&self) -> Result<Device> {
        match (&self.shape.stream, self.accesses.first()) {
            (Some(stream), _) => Ok(stream.device()),
            (None, Some(access)) => Ok(access.device),
            (None, None) => Device::get(),
        }
    }
}
