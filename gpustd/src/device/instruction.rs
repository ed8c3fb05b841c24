//! Inline PTX, in code that the host compiles too.

/// Inline PTX that only a GPU of which `$has` is true has.
macro_rules! instruction {
    ($has:expr; $($assembly:tt)*) => {{
        #[cfg(target_os = "cuda")]
        // SAFETY: the caller's promise.
        unsafe {
            if $has {
                core::arch::asm!($($assembly)*)
            } else {
                core::arch::asm!("trap;", options(noreturn))
            }
        }
        #[cfg(not(target_os = "cuda"))]
        $crate::device::instruction::on_host();
    }};
}

pub(crate) use instruction;

#[cfg(not(target_os = "cuda"))]
pub(crate) fn on_host() {
    unreachable!("only a GPU runs PTX")
}
