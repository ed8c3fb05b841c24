//! A comparison and a choice are no minimum or maximum: they keep the sign of a zero.
use std::hint::black_box;

macro_rules! check {
    ($float:ty) => {
        let forms: [fn($float, i32) -> $float; 11] = black_box([
            |x, _| if x < 0.0 { x } else { 0.0 },
            |x, _| if x > -0.0 { x } else { -0.0 },
            |x, _| if x > 0.0 { x } else { 0.0 },
            |x, _| if 0.0 < x { 0.0 } else { x },
            |x, n| if x < n as $float { x } else { n as $float },
            |x, n| if x >= n as $float { x } else { n as $float },
            |x, n| -x - (n >> 31).unsigned_abs() as $float,
            |x, _| if -x < 0.0 { -x } else { 0.0 },
            |x, _| if -x > -0.0 { -x } else { -0.0 },
            |x, _| if x.abs() > -0.0 { x.abs() } else { -0.0 },
            |x, _| (if -x < 0.0 { -x } else { 0.0 }).sqrt().trunc() + 0.0,
        ]);
        for x in [-0.0, 0.0, -1.5, 1.5, <$float>::NAN] {
            println!("{:?}", forms.map(|form| form(x, 0)));
        }
    };
}

fn main() {
    check!(f32);
    check!(f64);
}
