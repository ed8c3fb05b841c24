//! Choosing between two bytes of a word leaves its other bytes as they were.
use std::hint::black_box;

#[repr(C)]
struct Row {
    keys: [u64; 4],
    bytes: [i8; 4],
}

fn main() {
    let product: fn(&Row) -> i8 = black_box(|row| {
        let chosen = if row.keys[0] < row.keys[3] {
            row.bytes[0]
        } else {
            row.bytes[1]
        };
        61 | chosen.wrapping_mul(black_box(row.bytes[3]))
    });
    for first in [0, 9] {
        let (keys, bytes) = ([first, 0, 0, 5], [-128, 127, -1, -41]);
        println!("{}", product(&Row { keys, bytes }));
    }
}
