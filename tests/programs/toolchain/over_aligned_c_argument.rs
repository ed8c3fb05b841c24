//! rustc panics on this argument; the driver says what to change.
//@ profile: release
//@ build-error: aligned to more than 16 bytes

#[repr(C, align(32))]
struct Wide([u8; 32]);

#[inline(never)]
extern "C" fn first(wide: Wide) -> u8 {
    wide.0[0]
}

fn main() {
    println!("{}", first(std::hint::black_box(Wide([1; 32]))));
}
