//! `min` and `max` pass over a NaN and `clamp` keeps it, in a chain as when alone.
use std::hint::black_box;

macro_rules! chains {
    ($($float:ident)*) => {$({
        let chains: [fn($float, $float) -> $float; 7] = black_box([
            |a, _| a.min(1.0).max(0.0),
            |a, _| a.max(0.0).min(1.0),
            |a, _| a.min(9.0).max(-9.0),
            |a, _| a.clamp(0.0, 1.0),
            |a, b| (a + b).min(1.0).max(0.0),
            |a, b| (-a).max(b).max(0.25),
            |a, _| if a < 0.0 { 0.0 } else if a > 1.0 { 1.0 } else { a },
        ]);
        let inputs: [$float; 5] = [$float::NAN, $float::NEG_INFINITY, -2.0, 0.5, 30.0];
        for chain in chains {
            println!("{} {:?}", stringify!($float), inputs.map(|a| inputs.map(|b| chain(a, b))));
        }
    })*};
}

fn main() {
    chains!(f32 f64);
}
