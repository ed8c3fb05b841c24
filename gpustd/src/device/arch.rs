//! Choosing code by the GPU's architecture.
//!
//! These are constants to the linker. It compiles the code around each call once for each answer, and the launcher
//! takes the variant that fits the GPU. So a branch that is not taken costs nothing, and may hold inline PTX that
//! other GPUs lack. On the cpu device and on the host, every answer is false.
//!
//! ```
//! let lanes = if gpustd::device::arch::at_least::<80>() { 256 } else { 128 };
//! assert_eq!(lanes, 128);
//! ```

/// Whether the GPU is `sm_N` or later.
#[inline(always)]
pub fn at_least<const N: u32>() -> bool {
    has_target::<N, false>()
}

/// Whether the GPU is `sm_N`, and so has the instructions of `sm_Na`. `N` is 90 or more.
#[inline(always)]
pub fn exactly<const N: u32>() -> bool {
    has_target::<N, true>()
}

#[doc(hidden)]
#[inline(always)]
pub fn has_target<const N: u32, const IS_EXACT: bool>() -> bool {
    #[cfg(target_os = "cuda")]
    // SAFETY: the linker replaces it by a number.
    unsafe {
        let answer: u32;
        core::arch::asm!(
            "gpustd.has {}, {}",
            const N * 2 + IS_EXACT as u32,
            out(reg32) answer,
            options(pure, nomem, nostack),
        );
        answer != 0
    }
    #[cfg(not(target_os = "cuda"))]
    false
}
