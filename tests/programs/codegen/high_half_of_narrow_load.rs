//! The upper half of a word that was loaded as a byte or two holds only its sign.
use std::hint::black_box;

fn add(high: u8, other: u8) -> u8 {
    let (sum, carry) = high.overflowing_add(other);
    sum ^ u8::from(carry)
}

fn main() {
    let forms: [fn(&i8, &i16, &u8) -> u8; 3] = black_box([
        |byte, _, other| add((*byte as u32 >> 16) as u8, *other),
        |_, half, other| add((*half as u32 >> 16) as u8, *other),
        |byte, _, other| (*byte as u32 >> 16).wrapping_add((*other).into()) as u8,
    ]);
    for (byte, half) in [(-128, -32700), (66, 0x1234), (-1, -1)] {
        println!("{:?}", forms.map(|form| form(&byte, &half, &1)));
    }
}
