//! A safe kernel in a crate without std.
#![no_std]

use gpustd::device::{Disjoint, Lane};

#[gpustd::kernel]
fn neighbours(lane: Lane, mut output: Disjoint<u32>) {
    let neighbour = lane.shuffle_xor(lane.index() as u32, 1);
    if let Some(element) = output.get_mut() {
        *element = neighbour;
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: a trap only stops the device.
    unsafe { core::arch::nvptx::trap() }
}
