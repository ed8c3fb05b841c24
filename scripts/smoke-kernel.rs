//! The kernel that `setup.sh --quick` compiles to PTX.

#![no_std]
#![feature(abi_gpu_kernel, stdarch_nvptx)]

use core::arch::nvptx;

/// # Safety
///
/// `out` must have room for one value for each thread of the block.
#[unsafe(no_mangle)]
pub unsafe extern "gpu-kernel" fn squares(out: *mut u32) {
    // SAFETY: reading the thread's index has no conditions, and no two threads share an element.
    unsafe {
        let index = nvptx::_thread_idx_x() as u32;
        out.add(index as usize).write(index.wrapping_mul(index));
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: a trap only ends the kernel.
    unsafe { nvptx::trap() }
}
