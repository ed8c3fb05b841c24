//! The magnitude of a NaN is not at least zero.
use std::hint::black_box;

fn main() {
    let forms: [fn(f32) -> bool; 6] = black_box([
        |x| x.abs() >= 0.0,
        |x| -0.0 <= x.abs(),
        |x| x.abs() > -1.0,
        |x| -x.abs() < 1.0,
        |x| x.abs().max(-1.0) == -1.0,
        |x| (-x.abs()).min(1.0) == 1.0,
    ]);
    for x in [f32::NAN, -f32::NAN, -2.5, 0.0] {
        println!("{:?}", forms.map(|form| form(x)));
    }
}
