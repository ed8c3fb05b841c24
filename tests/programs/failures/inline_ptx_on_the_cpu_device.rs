//! The report is made without a context, as a kernel that only computes has none.
//@ only: cpu
//@ no-native
//@ signal: SIGILL
//@ stdout: before
//@ stderr: inline PTX, which the cpu device cannot run
#![feature(asm_experimental_arch)]

fn main() {
    println!("before");
    let mut bits = std::hint::black_box(1_u32);
    // SAFETY: the instruction touches only its register.
    unsafe { std::arch::asm!("brev.b32 {0}, {0};", inout(reg32) bits) };
    println!("{bits}");
}
