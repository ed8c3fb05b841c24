//! A 128-bit shift by 64 or more leaves its other half empty, whatever is done with that half next.
use std::hint::black_box;

fn main() {
    let forms: [fn(u32) -> i128; 4] = black_box([
        |n| i128::MAX.midpoint(1_i128.wrapping_shl(n)),
        |n| !1_i128.wrapping_shl(n),
        |n| !(1_u128 << 127).wrapping_shr(n) as i128,
        |n| (i128::MIN + 12345).wrapping_shr(n) ^ (-77_i128).wrapping_shl(n),
    ]);
    for n in [0, 1, 63, 64, 65, 100, 127, 255] {
        println!("{:x?}", forms.map(|form| form(n)));
    }
}
