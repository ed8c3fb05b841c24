//! A byte of a word that is extended by its sign and then read as unsigned becomes a large float.
use std::hint::black_box;

#[repr(align(4))]
struct Word([i8; 4]);

fn main() {
    let forms: [fn(&Word) -> (f64, i8); 4] = black_box([
        |Word(bytes)| {
            (
                (bytes[0] as u32 as f32).into(),
                bytes[1].wrapping_mul(bytes[3]),
            )
        },
        |Word(bytes)| {
            (
                (bytes[2] as u32 as f32).into(),
                bytes[0].wrapping_mul(bytes[3]),
            )
        },
        |Word(bytes)| {
            (
                (bytes[0] as u16 as f32).into(),
                bytes[1].wrapping_mul(bytes[3]),
            )
        },
        |Word(bytes)| ((bytes[1] as u32).into(), bytes[0].wrapping_mul(bytes[3])),
    ]);
    for word in [Word([-128, -2, -1, 7]), Word([66, 3, 0, -9])] {
        println!("{:?}", forms.map(|form| form(&word)));
    }
}
