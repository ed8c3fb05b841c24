//! What the host may pass to a kernel.

use std::any::type_name;

use gpustd_launcher::queue::tensor_map;

use super::call::{Call, Lowered};
use super::error::unusable;
use super::sizes::extent;
use super::uses::Access;
use super::{Array, Buffer, DeviceBox, GpuArray, Shape, Slice, View, ViewMut};
use crate::DeviceCopy;
use crate::device::Texel;
use crate::device::texture::Sampler;
use crate::kernel::kind::{
    Kind, ReadArray, ReadBox, ReadBuffer, ReadMatrix, SplitBuffer, Value, WriteArray, WriteBox,
    WriteBuffer, WriteMatrix,
};
use crate::kernel::parameter::Split;
use crate::tile::Extent;

mod sealed {
    pub trait Sealed<K> {
        fn lower(self, call: &mut super::Call);
    }
}

use sealed::Sealed as Lower;

/// What the host may pass for a parameter of kind `K`.
///
/// | the kernel takes | the host passes |
/// |---|---|
/// | `T` | `T` |
/// | `&[T]`, `*const T` | `&Buffer<T>`, `&GpuArray<T>` |
/// | `Disjoint<T>`, `PerBlock<T>`, a slice of atomics, `*mut T` | `&mut Buffer<T>`, `&mut GpuArray<T>` |
/// | `Chunks<T>`, `Tiles<T>` | one of those, paired with the length of a run or a row, below 2^32 |
/// | `&T` | `&DeviceBox<T>` |
/// | a reference to an atomic | `&mut DeviceBox<T>` |
/// | `Matrix<T>` | `(&Buffer<T>, rows, columns)` |
/// | `Block<T, R, C>` | `(&mut Buffer<T>, rows, columns)` |
/// | `Texture<T, D>` | `(&Array<T, D>, Sampler)` |
/// | `Surface<T, D>` | `&mut Array<T, D>` |
///
/// A [`Slice`] or a view goes wherever a `Buffer` does.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not what the kernel takes here",
    label = "the parameter is of kind `{K}`",
    note = "pass a value as it is, `&buffer` to be read, and `&mut buffer` to be written; host memory must be copied to a `Buffer` or a `GpuArray` first"
)]
pub trait Argument<K>: Lower<K> {}

/// A tuple of up to twelve [`Argument`]s.
pub trait Arguments<K>: Lower<Tuple<K>> {}

pub struct Tuple<K>(K);

impl Call {
    pub(crate) fn of<K>(shape: Shape, arguments: impl Arguments<K>) -> Self {
        let mut call = Self::new(shape);
        arguments.lower(&mut call);
        call
    }

    pub fn push<K: Kind, A: Argument<K>>(&mut self, argument: A) {
        let (start, accesses) = (self.bytes.len(), self.accesses.len());
        Lower::lower(argument, self);
        self.arguments.push(Lowered {
            fingerprints: K::FINGERPRINTS,
            type_name: type_name::<A>(),
            address: self.accesses.get(accesses).map(|access| access.address),
            bytes: start..self.bytes.len(),
        });
    }
}

macro_rules! arguments {
    ($($type:ty: $kind:ident = |$this:pat_param, $call:ident| $lower:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: DeviceCopy> Argument<$kind<T>> for $type {}

        impl<T: DeviceCopy> Lower<$kind<T>> for $type {
            fn lower(self, $call: &mut Call) {
                let $this = self;
                $lower
            }
        }
    )*};
}

arguments! {
    T: Value = |value, call| call.value(value);
    &DeviceBox<T>: ReadBox = |boxed, call| call.memory(boxed.0.access(false), 1_usize);
    &mut DeviceBox<T>: WriteBox = |boxed, call| call.memory(boxed.0.access(true), 1_usize);
    &GpuArray<T>: ReadBuffer = |array, call| lower_array(array, call, false, |len| len);
    &mut GpuArray<T>: WriteBuffer = |array, call| lower_written(array, call, |len| len);
    (&mut GpuArray<T>, usize): SplitBuffer = |(array, step), call| {
        let step = checked_step(step, call);
        lower_written(array, call, |len| Split { len, step });
    };
}

macro_rules! slices {
    (read: $($read:ty),*; written: $($written:ty),*) => {
        arguments! {
            $(&$read: ReadBuffer = |slice, call| call.memory(slice.access(false), slice.len());)*
            $(&mut $written: WriteBuffer = |slice, call| call.memory(slice.access(true), slice.len());)*
            $((&mut $written, usize): SplitBuffer = |(slice, step), call| {
                let step = checked_step(step, call);
                call.memory(slice.access(true), Split { len: slice.len(), step });
            };)*
            $((&$read, usize, usize): ReadMatrix = |(slice, rows, columns), call| lower_matrix(slice, [rows, columns], false, call);)*
            $((&mut $written, usize, usize): WriteMatrix = |(slice, rows, columns), call| lower_matrix(slice, [rows, columns], true, call);)*
        }
    };
}

slices! {
    read: Buffer<T>, Slice<T>, View<'_, T>, ViewMut<'_, T>;
    written: Buffer<T>, Slice<T>, ViewMut<'_, T>
}

macro_rules! arrays {
    ($($type:ty: $kind:ident = |$this:pat_param| $bind:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Texel, const D: usize> Argument<$kind<[T; D]>> for $type {}

        impl<T: Texel, const D: usize> Lower<$kind<[T; D]>> for $type {
            fn lower(self, call: &mut Call) {
                let $this = self;
                match $bind {
                    Ok((access, binding)) => call.memory(access, binding),
                    Err(error) => call.fail(error),
                }
            }
        }
    )*};
}

arrays! {
    (&Array<T, D>, Sampler): ReadArray = |(array, sampler)| array.bind(Some(sampler));
    &mut Array<T, D>: WriteArray = |array| array.bind(None);
}

fn checked_step(step: usize, call: &mut Call) -> u32 {
    let checked = call.shape.check_step(step);
    checked.map_err(|error| call.fail(error)).unwrap_or(0)
}

fn lower_matrix<T>(slice: &Slice<T>, [rows, columns]: [usize; 2], writes: bool, call: &mut Call) {
    let access: Access = slice.access(writes);
    let extent: Extent = match extent(access.address, slice.len(), rows, columns) {
        Ok(extent) => extent,
        Err(error) => return call.fail(error),
    };
    let (sizes, device): ([u32; 2], _) = ([extent.rows, extent.columns], &access.device.0.raw);
    if writes {
        call.output = sizes;
    } else {
        match tensor_map(device, access.address, sizes, size_of::<T>() as u32) {
            Ok(map) => call.maps.push((call.arguments.len(), map)),
            Err(error) => return call.fail(unusable(error)),
        }
    }
    call.memory(access, extent);
}

fn lower_array<T: DeviceCopy, L: Copy>(
    array: &GpuArray<T>,
    call: &mut Call,
    writes: bool,
    lengths: impl FnOnce(usize) -> L,
) {
    match array.on(|| call.device(), call.has_device()) {
        Ok(mirror) => {
            let buffer = mirror.buffer.as_ref().expect("`on` made it");
            call.memory(buffer.access(writes), lengths(buffer.len()));
        }
        Err(error) => call.fail(error),
    }
}

fn lower_written<T: DeviceCopy, L: Copy>(
    array: &mut GpuArray<T>,
    call: &mut Call,
    lengths: impl FnOnce(usize) -> L,
) {
    lower_array(array, call, true, lengths);
    if !call.has_failed() {
        array.mark_written();
    }
}

macro_rules! tuples {
    ($($type:ident $kind:ident)*) => {
        impl<$($kind: Kind, $type: Argument<$kind>),*> Arguments<($($kind,)*)> for ($($type,)*) {}

        impl<$($kind: Kind, $type: Argument<$kind>),*> Lower<Tuple<($($kind,)*)>> for ($($type,)*) {
            #[allow(non_snake_case)]
            fn lower(self, _call: &mut Call) {
                let ($($type,)*) = self;
                $(_call.push($type);)*
            }
        }

        tuples!(@rest $($type $kind)*);
    };
    (@rest) => {};
    (@rest $first:ident $first_kind:ident $($rest:ident)*) => {
        tuples!($($rest)*);
    };
}

tuples!(A0 K0 A1 K1 A2 K2 A3 K3 A4 K4 A5 K5 A6 K6 A7 K7 A8 K8 A9 K9 A10 K10 A11 K11);
