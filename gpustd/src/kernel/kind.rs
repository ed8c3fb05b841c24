//! What a kernel may do with an argument. The host's type and the kernel's must be of one kind.

use core::marker::PhantomData;

use super::signature::Fingerprints;
use crate::DeviceCopy;

/// # Safety
///
/// No kind that allows something else has the same fingerprints.
pub unsafe trait Kind {
    const FINGERPRINTS: Fingerprints;
}

macro_rules! kinds {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        pub struct $name<T>(PhantomData<T>);

        // SAFETY: they cover the kind's name and the type.
        unsafe impl<T: DeviceCopy> Kind for $name<T> {
            const FINGERPRINTS: Fingerprints = Fingerprints::of::<T>(stringify!($name));
        }
    )*};
}

kinds! {
    /// Every lane gets a copy.
    Value,
    /// A buffer that nothing writes meanwhile.
    ReadBuffer,
    /// A buffer that nothing else uses meanwhile.
    WriteBuffer,
    /// The same, with a length by which to split it.
    SplitBuffer,
    /// A box that nothing writes meanwhile.
    ReadBox,
    /// A box that nothing else uses meanwhile.
    WriteBox,
    /// An array that nothing writes meanwhile. Its type has a texel for each dimension.
    ReadArray,
    /// The same, that nothing else uses meanwhile.
    WriteArray,
    /// A buffer with rows and columns, that nothing writes meanwhile.
    ReadMatrix,
    /// The same, that nothing else uses meanwhile. The launch has a block for each of its tiles.
    WriteMatrix,
}
