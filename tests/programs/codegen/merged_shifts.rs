//! Shifts that look like a rotation, or that pack one value twice, give what they say.
use std::hint::black_box;

#[repr(C, align(16))]
#[derive(Default)]
struct Out {
    flags: [u8; 4],
    half: u16,
    packed: u64,
}

fn main() {
    let forms: [fn(u64) -> u64; 3] = black_box([
        |x| (x >> 63).wrapping_sub(x << 1),
        |x| (x << 5).wrapping_sub(x >> 59),
        |x| (x >> 32).wrapping_sub(x << 32).wrapping_sub(2),
    ]);
    for x in [2, u64::MAX, 0x9e37_79b9_7f4a_7c15] {
        println!("{:x?}", forms.map(|form| form(x)));
    }
    let pack: fn(&[u16; 4], &[u8; 8], &mut Out) = black_box(|halves, bytes, out| {
        let [_, b, c, d] = halves.map(u64::from);
        (out.flags[0], out.half) = (bytes[2].wrapping_neg(), halves[0]);
        out.packed = d << 48 | c << 32 | b << 16 | d;
        out.flags[3] = bytes[4];
    });
    let mut out = Out::default();
    pack(
        &[0xffff, 30, 1, 0xabcd],
        &[1, 2, 3, 4, 5, 6, 7, 8],
        &mut out,
    );
    println!("{:x?}", (out.flags, out.half, out.packed));
}
