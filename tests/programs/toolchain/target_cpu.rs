//@ no-native
//@ only: cuda
//@ rustc-flags: -Ctarget-cpu=sm_75
//! The whole program may use the instructions of the GPU that it is built for.

fn main() {
    let mut value: f32 = std::hint::black_box(0.0);
    unsafe { std::arch::asm!("tanh.approx.f32 {0}, {0};", inout(reg32) value) };
    assert_eq!(value, 0.0);
}
