//! The memory that a block's lanes share.

use core::any::TypeId;
use core::marker::PhantomData;

use super::any_bits::AnyBits;
use super::{Lane, primitive};

/// An array in the block's shared memory, from [`shared!`](super::shared) or [`Lane::dynamic_shared`].
///
/// It hands out values, never references, and cannot go to another thread, so nothing leads to it
/// from outside its block. An element holds an arbitrary value until it is set. Put
/// [`Lane::sync_block`] between one lane's `set` and another's `get`; without it the value read is
/// arbitrary too.
#[derive(Clone, Copy, Debug)]
pub struct Shared<T> {
    start: *mut T,
    len: usize,
}

impl<T: AnyBits> Shared<T> {
    /// The number of elements.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// The first element. The address means nothing outside this block.
    #[inline(always)]
    pub fn as_ptr(self) -> *mut T {
        self.start
    }

    /// The elements before `middle`, and the rest. Panics if there are fewer than `middle`.
    #[inline(always)]
    #[track_caller]
    pub fn split_at(self, middle: usize) -> (Self, Self) {
        assert!(middle <= self.len, "split past the end of shared memory");
        let rest = Self {
            start: self.start.wrapping_add(middle),
            len: self.len - middle,
        };
        (
            Self {
                len: middle,
                ..self
            },
            rest,
        )
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn element(self, index: usize) -> *mut T {
        // SAFETY: a slice of units is valid at any length, and checks the index as any slice does.
        // So the offset is within the array.
        unsafe {
            let () = core::slice::from_raw_parts(&(), self.len)[index];
            self.start.add(index)
        }
    }

    /// Reads an element. Panics if the index is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn get(self, index: usize) -> T {
        let element = self.element(index);
        // SAFETY: the element is in bounds, and only a lane has shared memory.
        unsafe { T::__load(element) }
    }

    /// Writes an element. Panics if the index is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn set(self, index: usize, value: T) {
        let element = self.element(index);
        // SAFETY: as for `get`.
        unsafe { T::__store(element, value) }
    }
}

macro_rules! fetch_add {
    ($($type:ty => $add:ident;)*) => {$(
        impl Shared<$type> {
            /// Adds to an element atomically, and returns its earlier value. That is an arbitrary
            /// number if the element was not set.
            #[inline(always)]
            #[track_caller]
            pub fn fetch_add(self, index: usize, value: $type) -> $type {
                let element = self.element(index);
                // SAFETY: the element is in bounds and aligned. It may race or be unset, as for `get`.
                unsafe { primitive::$add(element.cast(), value as _) as $type }
            }
        }
    )*};
}

fetch_add! {
    u32 => add32;
    i32 => add32;
    u64 => add64;
    f32 => add_f32;
    f64 => add_f64;
}

/// What `__gpustd_racy_extreme32` and `64` keep.
#[derive(Clone, Copy)]
enum Keep {
    LeastSigned,
    GreatestSigned,
    LeastUnsigned,
    GreatestUnsigned,
}

macro_rules! extremes {
    ($($type:ty: $primitive:ident $bits:ty = |$value:pat_param| $kinds:expr;)*) => {$(
        impl Shared<$type> {
            /// Keeps the lesser atomically, and returns the earlier value. A NaN `value` is ignored.
            #[inline(always)]
            #[track_caller]
            pub fn fetch_min(self, index: usize, value: $type) -> $type {
                self.keep(index, value, 0)
            }

            /// Keeps the greater atomically, and returns the earlier value. A NaN `value` is ignored.
            #[inline(always)]
            #[track_caller]
            pub fn fetch_max(self, index: usize, value: $type) -> $type {
                self.keep(index, value, 1)
            }

            #[inline(always)]
            #[track_caller]
            fn keep(self, index: usize, value: $type, side: usize) -> $type {
                use Keep::*;

                if value.partial_cmp(&value).is_none() {
                    return self.get(index);
                }
                let (element, $value) = (self.element(index), value);
                let (kinds, bits): ([Keep; 2], $bits) = ($kinds, <$bits>::from_ne_bytes(value.to_ne_bytes()));
                // SAFETY: as for `fetch_add`.
                let earlier: $bits = unsafe { primitive::$primitive(element.cast(), bits, kinds[side] as u32) };
                <$type>::from_ne_bytes(earlier.to_ne_bytes())
            }
        }
    )*};
}

// Floats compare with a positive one as signed integers do, and with a negative one against unsigned ones.
extremes! {
    u32: extreme32 u32 = |_| [LeastUnsigned, GreatestUnsigned];
    u64: extreme64 u64 = |_| [LeastUnsigned, GreatestUnsigned];
    i32: extreme32 u32 = |_| [LeastSigned, GreatestSigned];
    i64: extreme64 u64 = |_| [LeastSigned, GreatestSigned];
    f32: extreme32 u32 = |value| if value.is_sign_positive() { [LeastSigned, GreatestSigned] } else { [GreatestUnsigned, LeastUnsigned] };
    f64: extreme64 u64 = |value| if value.is_sign_positive() { [LeastSigned, GreatestSigned] } else { [GreatestUnsigned, LeastUnsigned] };
}

impl Lane {
    /// The shared memory that the launch asked for, as an array of `T`. Every call gives the same bytes.
    #[inline(always)]
    pub fn dynamic_shared<T: AnyBits>(self) -> Shared<T> {
        /// The register that holds its size.
        const BYTES: u32 = 12;
        const {
            assert!(
                size_of::<T>() > 0 && align_of::<T>() <= 16,
                "an element of dynamic shared memory has a size, and is aligned to 16 bytes at most"
            )
        };
        Shared {
            // SAFETY: `self` proves that this is a lane.
            start: unsafe { primitive::dynamic_shared() }.cast(),
            len: self.register(BYTES) as usize / size_of::<T>(),
        }
    }
}

/// What `shared!` asks of the linker, which puts an array in the place of each such constant.
#[repr(C)]
pub struct Request<T> {
    site: *const u8,
    bytes: usize,
    align: usize,
    len: usize,
    element: (TypeId, PhantomData<T>),
}

impl<T: AnyBits> Request<T> {
    pub const fn new(site: *const u8, len: usize) -> Self {
        Self {
            site,
            bytes: (size_of::<T>().checked_mul(len)).expect("the shared array is too large"),
            // Loads can then be merged.
            align: if align_of::<T>() > 16 {
                align_of::<T>()
            } else {
                16
            },
            len,
            element: (TypeId::of::<T>(), PhantomData),
        }
    }

    /// The request cannot be read at run time.
    pub const fn with_len(&'static self) -> (*const Self, usize) {
        (self, self.len)
    }

    /// # Safety
    ///
    /// The pair is a constant from [`Self::with_len`], whose site is a static in the sites' section.
    #[inline(always)]
    pub unsafe fn view((this, len): (*const Self, usize), _: Lane) -> Shared<T> {
        // SAFETY: the caller's promise.
        let start: *mut T = unsafe { primitive::shared_array(this.cast()) }.cast();
        Shared { start, len }
    }
}

/// Declares an array in the block's shared memory, and gives its [`Shared`] view:
/// `let tile = shared!(lane, [f32; 256]);`.
///
/// The type and the length may use generic parameters. Each use of the macro in the source is one array for each type
/// and length that it has, however often it runs.
#[doc(hidden)]
#[macro_export]
macro_rules! __shared {
    ($lane:expr, [$type:ty; $len:expr] $(,)?) => {{
        let lane = $lane;
        let request = const {
            #[cfg_attr(target_os = "cuda", unsafe(link_section = ".gpustd.site"))]
            static mut __SITE: u8 = 0;
            const { &$crate::device::__SharedRequest::<$type>::new(&raw const __SITE, $len) }
                .with_len()
        };
        // SAFETY: it is such a constant.
        unsafe { $crate::device::__SharedRequest::view(request, lane) }
    }};
}
