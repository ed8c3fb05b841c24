//! Whether a type is `Send` or `Sync`, where rayon does not ask for it and lanes need it.

pub trait MaybeSend {
    const IS_SEND: bool;
}

impl<T> MaybeSend for T {
    default const IS_SEND: bool = false;
}

impl<T: Send> MaybeSend for T {
    const IS_SEND: bool = true;
}

pub trait MaybeSync {
    const IS_SYNC: bool;
}

impl<T> MaybeSync for T {
    default const IS_SYNC: bool = false;
}

impl<T: Sync> MaybeSync for T {
    const IS_SYNC: bool = true;
}
