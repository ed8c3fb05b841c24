//! A kernel crate with nothing but `core`.
#![no_std]

use core::arch::nvptx;

/// # Safety
///
/// `x` and `y` each hold `n` values, and the grid has one dimension.
#[unsafe(no_mangle)]
pub unsafe extern "gpu-kernel" fn saxpy(a: f32, x: *const f32, y: *mut f32, n: usize) {
    // SAFETY: the index is in bounds, and no other lane has it.
    unsafe {
        let block = nvptx::_block_idx_x() as usize * nvptx::_block_dim_x() as usize;
        let i = block + nvptx::_thread_idx_x() as usize;
        if i < n {
            *y.add(i) += a * *x.add(i);
        }
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: a trap only stops the device.
    unsafe { nvptx::trap() }
}
