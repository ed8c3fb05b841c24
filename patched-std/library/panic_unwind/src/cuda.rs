//! Unwinding on CUDA devices.
//!
//! There is no unwinder: the linker turns landing pads into tests of a flag, which `raise` sets.
//! The exception is the boxed payload, since no other language can throw or catch here.

use alloc::boxed::Box;
use core::any::Any;

pub(crate) unsafe fn panic(data: Box<dyn Any + Send>) -> u32 {
    // SAFETY: every catch function hands the exception to `cleanup`.
    unsafe { gpustd_libc::unwind::raise(Box::into_raw(Box::new(data)).cast()) }
}

pub(crate) unsafe fn cleanup(ptr: *mut u8) -> Box<dyn Any + Send> {
    // SAFETY: `ptr` is what `panic` raised, and a panic is caught only once.
    *unsafe { Box::from_raw(ptr.cast::<Box<dyn Any + Send>>()) }
}
