//! Copies, overlapping moves and fills are exact at the sizes where one lane, a warp and a grid take over.
use std::hint::black_box;

/// Samples the whole buffer, and looks at every byte around the ends of the range.
fn digest(bytes: &[u8], start: usize, end: usize) -> u64 {
    let near = |at: usize| at.saturating_sub(20)..(at + 20).min(bytes.len());
    let places = near(start)
        .chain(near(end))
        .chain((0..bytes.len()).step_by(bytes.len() / 61));
    places.fold(0, |sum: u64, at| {
        sum.wrapping_mul(31).wrapping_add(bytes[at].into())
    })
}

fn main() {
    let pattern: Vec<u8> = (0..1009_u32).map(|n| (n * 7 + n / 256) as u8).collect();
    for length in [15, 17, 159, 160, 1031, 20_000, 600_003] {
        let source = pattern.repeat(length / 1009 + 2);
        let mut sum = 0_u64;
        for (from, to) in [
            (0, 0),
            (1, 0),
            (0, 3),
            (8, 0),
            (5, 21),
            (24, 8),
            (13, 12),
            (16, 700),
            (700, 9),
        ] {
            let (from, to, length) = black_box((from, to, length));
            let (mut copied, mut moved, mut filled) =
                (vec![0; source.len()], source.clone(), source.clone());
            copied[to..to + length].copy_from_slice(&source[from..from + length]);
            moved.copy_within(from..from + length, to);
            filled[to..to + length].fill(from as u8 | 0x80);
            for bytes in [copied, moved, filled] {
                sum = sum.rotate_left(5) ^ digest(&bytes, to, to + length);
            }
        }
        println!("{length} {sum:x}");
    }
}
