//! Changing the sign of a NaN leaves its other bits alone, even if the new sign is known in advance.
use std::hint::black_box;

macro_rules! signs {
    ($($float:ident)*) => {$({
        let changes: [fn($float, u16) -> $float; 5] = black_box([
            |x, _| -x,
            |x, _| x.abs(),
            |x, _| -x.abs(),
            |x, n| x.copysign(n.into()),
            |x, _| x.copysign(-$float::NAN),
        ]);
        let signalling = $float::from_bits($float::INFINITY.to_bits() | 5);
        for change in changes {
            let results = [signalling, -signalling, $float::NAN].map(|x| change(x, 3).to_bits());
            println!("{} {results:x?}", stringify!($float));
        }
    })*};
}

fn main() {
    signs!(f32 f64);
}
