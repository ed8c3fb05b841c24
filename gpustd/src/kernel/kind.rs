//! What a kernel may do with an argument. The host's type and the kernel's must be of one kind.

use core::marker::PhantomData;

use super::signature::Fingerprint;
use crate::DeviceCopy;

pub trait Kind {
    const FINGERPRINT: u64;
}

macro_rules! kinds {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        pub struct $name<T>(PhantomData<T>);

        impl<T: DeviceCopy> Kind for $name<T> {
            const FINGERPRINT: u64 = Fingerprint::of::<T>(stringify!($name)).number(T::FINGERPRINT).finish();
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
}
