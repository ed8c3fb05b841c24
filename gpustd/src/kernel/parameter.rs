//! The types that a kernel may take, and how a lane receives each.

use core::marker::PhantomData;
use core::slice;
use core::sync::atomic::{
    AtomicBool, AtomicI8, AtomicI16, AtomicI32, AtomicI64, AtomicIsize, AtomicU8, AtomicU16,
    AtomicU32, AtomicU64, AtomicUsize,
};

use super::kind::{
    Kind, ReadArray, ReadBox, ReadBuffer, ReadMatrix, SplitBuffer, Value, WriteArray, WriteBox,
    WriteBuffer, WriteMatrix,
};
use super::options::Role::{self, Uniform, Varying};
use crate::DeviceCopy;
use crate::device::texture::Binding;
use crate::device::view::Raw;
use crate::device::{
    AtomicF32, AtomicF64, Chunks, Disjoint, Lane, PerBlock, Surface, Texel, Texture, Tiles,
};
use crate::tile::{Block, Extent, Matrix, Number};

/// Passes a value as bytes, padding included. It is never empty, as rustc drops empty parameters.
#[repr(C)]
pub union Slot<T: Copy> {
    value: T,
    _byte: u8,
}

/// A buffer's length, and that of its runs or rows. The latter has 32 bits, which spares each lane a
/// test for overflow and half of its arithmetic.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Split {
    pub(crate) len: usize,
    pub(crate) step: u32,
}

/// Stands for `&T`, for which an implementation would overlap with that for values.
pub struct Ref<T: ?Sized>(PhantomData<T>);

/// # Safety
///
/// `Carried` is what the host sends for an argument of this kind, and `Received` allows no more than
/// the kind does.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take `{Self}`",
    note = "a kernel takes values that derive `DeviceCopy`, `&[T]` or `&T` of those or of atomics, a `Texture`, `Surface`, `Matrix` or `Block`, and the views `Disjoint`, `Chunks`, `Tiles` and `PerBlock`"
)]
pub unsafe trait Parameter {
    type Kind: Kind;
    type Carried: Copy;
    /// The type as the lane sees it. Its lifetime keeps it from outliving the launch.
    type Received<'a>;
    const ROLE: Role;

    /// # Safety
    ///
    /// The host lowered an argument of this kind to these, and each lane receives it once.
    unsafe fn from_parts<'a>(
        lane: Lane,
        pointer: *mut u8,
        carried: Self::Carried,
    ) -> Self::Received<'a>;
}

/// # Safety
///
/// As [`Parameter::from_parts`], and `lane` is a local of the entry.
#[inline(always)]
pub unsafe fn receive<P: Parameter>(
    lane: &Lane,
    pointer: *mut u8,
    slot: Slot<P::Carried>,
) -> P::Received<'_> {
    // SAFETY: the caller's promise.
    unsafe { P::from_parts(*lane, pointer, slot.value) }
}

/// What a shared reference in a kernel may point to.
///
/// # Safety
///
/// The kinds' elements are valid values of this type, and stay valid whatever lanes do through
/// `&Self`. If that can write, the kinds are ones that may be written.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take a reference to `{Self}`",
    note = "it must derive `DeviceCopy` or be an atomic number"
)]
pub unsafe trait Element: 'static {
    type BufferKind: Kind;
    type BoxKind: Kind;
    const ROLE: Role;
}

// SAFETY: it is the same type, and a `Copy` type has no cell.
unsafe impl<T: DeviceCopy> Element for T {
    type BufferKind = ReadBuffer<T>;
    type BoxKind = ReadBox<T>;
    const ROLE: Role = Uniform;
}

macro_rules! atomics {
    ($($atomic:ty => $type:ty),*) => {$(
        // SAFETY: an atomic has its number's layout and values.
        unsafe impl Element for $atomic {
            type BufferKind = WriteBuffer<$type>;
            type BoxKind = WriteBox<$type>;
            const ROLE: Role = Varying;
        }
    )*};
}

atomics!(AtomicU8 => u8, AtomicU16 => u16, AtomicU32 => u32, AtomicU64 => u64, AtomicUsize => usize);
atomics!(AtomicI8 => i8, AtomicI16 => i16, AtomicI32 => i32, AtomicI64 => i64, AtomicIsize => isize);
atomics!(AtomicBool => bool, AtomicF32 => f32, AtomicF64 => f64);

// SAFETY: as for the other atomics.
#[cfg(feature = "half")]
unsafe impl<T: crate::device::Half> Element for crate::device::AtomicHalf<T> {
    type BufferKind = WriteBuffer<T>;
    type BoxKind = WriteBox<T>;
    const ROLE: Role = Varying;
}

macro_rules! parameters {
    ($([$($generics:tt)*] $type:ty: $kind:ty, $role:expr, $carried:ty => $received:ty = |$lane:pat_param, $pointer:pat_param, $parts:pat_param| $make:expr;)*) => {$(
        // SAFETY: each row agrees with that of its kind in `host::argument`.
        #[diagnostic::do_not_recommend]
        unsafe impl<$($generics)*> Parameter for $type {
            type Kind = $kind;
            type Carried = $carried;
            type Received<'a> = $received;
            const ROLE: Role = $role;

            #[inline(always)]
            #[allow(unused_unsafe)]
            unsafe fn from_parts<'a>($lane: Lane, $pointer: *mut u8, $parts: $carried) -> Self::Received<'a> {
                // SAFETY: the kind says that the host lends the memory for this use until the launch ends.
                unsafe { $make }
            }
        }
    )*};
}

parameters! {
    [T: DeviceCopy] T: Value<T>, Uniform, T => T = |_, _, value| {
        const { assert!(align_of::<T>() <= 16, "a kernel's argument may be aligned to 16 bytes at most; pass it in a DeviceBox") };
        value
    };
    [E: Element] Ref<[E]>: E::BufferKind, E::ROLE, usize => &'a [E] = |_, start, len| slice::from_raw_parts(start.cast(), len);
    [E: Element] Ref<E>: E::BoxKind, E::ROLE, usize => &'a E = |_, start, _| &*start.cast();
    [T: DeviceCopy] *const T: ReadBuffer<T>, Uniform, usize => *const T = |_, start, _| start.cast();
    [T: DeviceCopy] *mut T: WriteBuffer<T>, Uniform, usize => *mut T = |_, start, _| start.cast();
    [T: DeviceCopy] Disjoint<'_, T>: WriteBuffer<T>, Varying, usize => Disjoint<'a, T> =
        |lane, start, len| Disjoint(Raw::new(lane, start, len));
    [T: DeviceCopy] PerBlock<'_, T>: WriteBuffer<T>, Varying, usize => PerBlock<'a, T> =
        |lane, start, len| PerBlock(Raw::new(lane, start, len));
    [T: DeviceCopy] Chunks<'_, T>: SplitBuffer<T>, Varying, Split => Chunks<'a, T> =
        |lane, start, Split { len, step }| Chunks(Raw::new(lane, start, len), step as usize);
    [T: DeviceCopy, const R: usize, const C: usize] Tiles<'_, T, R, C>: SplitBuffer<T>, Varying, Split => Tiles<'a, T, R, C> =
        |lane, start, Split { len, step }| Tiles(Raw::new(lane, start, len), step as usize);
    [T: Texel, const D: usize] Texture<T, D>: ReadArray<[T; D]>, Uniform, Binding => Texture<T, D> =
        |_, _, binding| Texture(binding, PhantomData);
    [T: Texel, const D: usize] Surface<T, D>: WriteArray<[T; D]>, Varying, Binding => Surface<T, D> =
        |_, _, binding| Surface(binding, PhantomData);
    [T: Number] Matrix<T>: ReadMatrix<T>, Role::Matrix, Extent => Matrix<T> = |_, map, extent| Matrix::new(map, extent);
    [T: Number, const R: usize, const C: usize] Block<T, R, C>: WriteMatrix<T>, Role::Block(R as u32, C as u32), Extent => Block<T, R, C> =
        |_, first, extent| Block::new(first.cast(), extent);
}
