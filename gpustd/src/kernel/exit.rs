//! Tells the linker where a panic leaves a kernel, so that it can fail the launch there.

unsafe extern "C" {
    /// The linker replaces the call. The kernel must be in the section `.gpustd.kernel`.
    fn __gpustd_unwind_from_kernel() -> !;
}

/// A kernel makes one first, and forgets it last. Only a panic drops it.
pub struct Exit(());

impl Exit {
    /// # Safety
    ///
    /// The caller is a kernel's entry, which drops nothing after this.
    #[inline(always)]
    pub unsafe fn new() -> Self {
        Self(())
    }
}

impl Drop for Exit {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the promise of `new`.
        unsafe { __gpustd_unwind_from_kernel() }
    }
}
