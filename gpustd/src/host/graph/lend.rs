//! The borrows with which a program lets a graph use its memory.

use crate::device::Texel;
use crate::host::uses::Access;
use crate::host::{Array, Buffer, DeviceBox, PinnedBuffer, Slice, View, ViewMut};

pub struct Lent(pub(super) Vec<Access>);

pub trait Sealed {
    fn lend(self, lent: &mut Lent);
}

/// What a [`Graph`](super::Graph) borrows for a replay: `&` or `&mut` of a buffer, a view, a box, a pinned buffer
/// or an array. Several go in a tuple, an array or a `Vec`, and those may be nested.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be lent to a graph",
    note = "pass `&buffer` for what the graph reads and `&mut buffer` for what it writes, together in a tuple"
)]
pub trait Lend: Sealed {}

macro_rules! lend {
    ($([$($generics:tt)*] $type:ty = |$this:pat_param, $lent:ident| $lend:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Lend for $type {}

        impl<$($generics)*> Sealed for $type {
            #[allow(non_snake_case)]
            fn lend(self, $lent: &mut Lent) {
                let $this = self;
                $lend
            }
        }
    )*};
}

macro_rules! memories {
    ($([$($generics:tt)*] $type:ty $(= .$field:tt)?;)*) => {$(
        lend! {
            [$($generics)*] &$type = |memory, lent| lent.0.push(memory$(.$field)?.access(false));
            [$($generics)*] &mut $type = |memory, lent| lent.0.push(memory$(.$field)?.access(true));
        }
    )*};
}

memories! {
    [T] Buffer<T>;
    [T] Slice<T>;
    [T] ViewMut<'_, T>;
    [T] DeviceBox<T> = .0;
    [T] PinnedBuffer<T>;
    [T: Texel, const D: usize] Array<T, D>;
}

lend! {
    [T] &View<'_, T> = |view, lent| lent.0.push(view.access(false));
    [L: Lend] Vec<L> = |all, lent| all.into_iter().for_each(|one| one.lend(lent));
    [L: Lend, const N: usize] [L; N] = |all, lent| all.into_iter().for_each(|one| one.lend(lent));
    [] () = |(), _lent| ();
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        lend! {
            [$first: Lend, $($rest: Lend),*] ($first, $($rest),*) = |($first, $($rest),*), lent| {
                $first.lend(lent);
                $($rest.lend(lent);)*
            };
        }
        tuples!($($rest)*);
    };
}

tuples!(L0 L1 L2 L3 L4 L5 L6 L7 L8 L9 L10 L11);
