//! What a program on the device may pass to a kernel.

use super::call::Call;
use super::sizes::extent;
use super::{Buffer, Slice, View, ViewMut};
use crate::DeviceCopy;
use crate::kernel::kind::{ReadBuffer, ReadMatrix, SplitBuffer, Value, WriteBuffer, WriteMatrix};
use crate::kernel::parameter::Split;

mod sealed {
    pub trait Lower<K> {
        fn lower(self, call: &mut super::Call);
    }
}

/// What may be passed for a parameter of kind `K`: a value, or a buffer or a view in any of the ways that the host
/// passes one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not what the kernel takes here",
    label = "the parameter is of kind `{K}`",
    note = "pass a value as it is, `&buffer` to be read, and `&mut buffer` to be written; a `Vec` must be copied to a `Buffer` first"
)]
pub trait Argument<K>: sealed::Lower<K> {}

impl Call {
    #[inline(always)]
    pub fn push<K>(&mut self, argument: impl Argument<K>) {
        argument.lower(self);
    }
}

macro_rules! arguments {
    ($($type:ty: $kind:ident = |$this:pat_param, $call:ident| $lower:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: DeviceCopy> Argument<$kind<T>> for $type {}

        impl<T: DeviceCopy> sealed::Lower<$kind<T>> for $type {
            #[inline(always)]
            fn lower(self, $call: &mut Call) {
                let $this = self;
                $lower
            }
        }
    )*};
}

macro_rules! slices {
    (read: $($read:ty),*; written: $($written:ty),*) => {
        arguments! {
            T: Value = |value, call| call.add(0, Ok(value));
            $(&$read: ReadBuffer = |slice, call| call.add(slice.address(), Ok(slice.len()));)*
            $(&mut $written: WriteBuffer = |slice, call| call.add(slice.address(), Ok(slice.len()));)*
            $((&mut $written, usize): SplitBuffer = |(slice, step), call| {
                let split = call.shape.check_step(step).map(|step| Split { len: slice.len(), step });
                call.add(slice.address(), split);
            };)*
            $((&$read, usize, usize): ReadMatrix = |(slice, rows, columns), call| {
                call.add(size_of::<T>() as u64, extent(slice.address(), slice.len(), rows, columns));
            };)*
            $((&mut $written, usize, usize): WriteMatrix = |(slice, rows, columns), call| {
                call.output = [rows as u32, columns as u32];
                call.add(slice.address(), extent(slice.address(), slice.len(), rows, columns));
            };)*
        }
    };
}

slices! {
    read: Buffer<T>, Slice<T>, View<'_, T>, ViewMut<'_, T>;
    written: Buffer<T>, Slice<T>, ViewMut<'_, T>
}
