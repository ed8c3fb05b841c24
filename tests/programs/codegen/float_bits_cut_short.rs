//! The bits of a float that was just computed stay bits when only some of them are stored or converted.
use std::hint::black_box;

#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Reading<F> {
    tag: u8,
    value: F,
}

macro_rules! cut {
    ($float:ident: $($narrow:ident)*) => {{
        let (a, b): ($float, $float) = black_box((100.3, 7.7));
        $({
            let store: fn($float, $float, &mut $narrow) = |a, b, out| *out = (a * b).to_bits() as $narrow;
            let widen: fn($float, $float) -> i64 = |a, b| (a - b).to_bits() as $narrow as i64;
            let count: fn($float, $float) -> f32 = |a, b| (a / b).to_bits() as $narrow as f32;
            let mut stored = 0;
            black_box(store)(a, b, &mut stored);
            let (wide, counted) = (black_box(widen)(a, b), black_box(count)(a, b));
            println!("{} {} {stored} {wide} {counted}", stringify!($float), stringify!($narrow));
        })*
        let pack: fn($float, $float, &mut Reading<$float>) = |a, b, out| out.value = a + b;
        let mut reading = Reading { tag: 9, value: 0.0 };
        black_box(pack)(a, b, &mut reading);
        println!("packed {} {}", reading.tag, { reading.value });
    }};
}

fn main() {
    cut!(f32: u8 i8 u16 i16);
    cut!(f64: u8 i8 u16 i16 u32 i32);
}
