//! A shift keeps its guard when the low half of its amount is known to be small.
use std::hint::black_box;

macro_rules! check {
    ($($int:ty)*) => {$(
        let forms: [fn($int, u64) -> $int; 2] = black_box([
            |x, high| {
                let n: u64 = if high != 0 { 1 << 57 } else { 5 };
                if n < <$int>::BITS as u64 { x << n } else { 0 }
            },
            |x, high| {
                let n: u64 = high << 32 | x as u64 & 3;
                if n < <$int>::BITS as u64 { x >> n } else { 0 }
            },
        ]);
        println!("{:?}", [0, 1].map(|high| forms.map(|form| form(17, high))));
    )*};
}

fn main() {
    check!(u8 i16 u16 u32 u64 u128);
}
