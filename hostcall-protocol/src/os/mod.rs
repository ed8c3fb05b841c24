//! The records and constants of the operating-system calls.
//!
//! Constants have the values of Linux on x86-64 whatever the host's architecture; the server
//! translates those that differ. Records are little-endian and have no padding.

mod errno;
pub mod fs;
pub mod io;
pub mod net;
pub mod process;
pub mod system;

pub use errno::Errno;

/// The timeout of a call that waits as long as it takes.
pub const FOREVER: u64 = u64::MAX;

/// Plain data that crosses between device and host as its bytes.
///
/// # Safety
///
/// The type must have no padding, and every bit pattern must be a valid value of it.
pub unsafe trait Record: Copy {
    /// The record's size on the wire.
    const SIZE: usize = size_of::<Self>();

    /// The record's bytes.
    fn as_bytes(&self) -> &[u8] {
        // SAFETY: a record has no padding, so all of its bytes are initialised.
        unsafe { core::slice::from_raw_parts((&raw const *self).cast(), Self::SIZE) }
    }

    /// Splits a record off the front of `bytes`, if they are long enough to hold one.
    fn split_from(bytes: &[u8]) -> Option<(Self, &[u8])> {
        let (record, rest) = bytes.split_at_checked(Self::SIZE)?;
        // SAFETY: `record` is `SIZE` bytes long, and every bit pattern is a valid record.
        let record = unsafe { record.as_ptr().cast::<Self>().read_unaligned() };
        Some((record, rest))
    }
}

// SAFETY: integers have no padding and no invalid values.
unsafe impl Record for u8 {}
// SAFETY: as for `u8`.
unsafe impl Record for u16 {}
// SAFETY: as for `u8`.
unsafe impl Record for u32 {}
// SAFETY: as for `u8`.
unsafe impl Record for u64 {}
// SAFETY: as for `u8`.
unsafe impl Record for i32 {}
// SAFETY: as for `u8`.
unsafe impl Record for i64 {}
// SAFETY: an array has no padding between its elements, and each is a record.
unsafe impl<T: Record, const N: usize> Record for [T; N] {}

/// Declares a `repr(C)` struct of records, and proves at compile time that it is one itself.
macro_rules! record {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[repr(C)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $type,)*
        }

        const _: () = assert!(size_of::<$name>() == 0 $(+ <$type as $crate::os::Record>::SIZE)*);

        // SAFETY: the assertion above holds only if every field is a record and there is no
        // padding.
        unsafe impl $crate::os::Record for $name {}
    };
}
use record;

record! {
    /// A time, counted from the Unix epoch.
    Timespec {
        seconds: i64,
        nanoseconds: i64,
    }
}
