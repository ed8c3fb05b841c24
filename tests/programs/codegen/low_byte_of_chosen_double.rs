//! A function returns properly when it reads only the low byte of an `f64` that it chose.
use std::hint::black_box;
use std::panic::catch_unwind;

fn choose(wide: &[u128; 4], floats: &[f64; 4], out: &mut [u8; 2]) {
    let difference = floats[0] - floats[3];
    out[0] = (if wide[0] > 9 { floats[1] } else { difference }).to_bits() as u8;
    let chosen = if (wide[3] as i16) < 0 {
        if wide[0] >= wide[1] {
            0.2019145518951234
        } else {
            difference
        }
    } else if wide[2] as i128 >= wide[3] as i128 {
        floats[2] - floats[3]
    } else if wide[0] as u64 == wide[2] as u64 {
        -(floats[3] * floats[2])
    } else {
        floats[0] + floats[0]
    };
    out[1] = chosen.to_bits() as u8;
}

fn main() {
    let choose: fn(&[u128; 4], &[f64; 4], &mut [u8; 2]) = black_box(choose);
    for wide in [
        [1, 2, 3, 1 << 15],
        [20, 2, 3, 1 << 15],
        [1, 2, 5, 4],
        [3, 2, 3, 4],
        [1, 2, 3, 4],
    ] {
        let result = catch_unwind(|| {
            let mut out = [0; 2];
            choose(&wide, &[0.1, 3.3, -0.7, 1.9], &mut out);
            out
        });
        println!("{:?}", result.ok());
    }
}
