//! A test that keeps a shift in range looks at all the bits of the amount.
use std::hint::black_box;

macro_rules! shifts {
    ($($value:ident by $amount:ident,)*) => {$({
        const BITS: $amount = $value::BITS as $amount;
        let forms: [fn($value, $amount) -> $value; 3] = black_box([
            |x, n| if n < BITS { x << n } else { 0 },
            |x, n| if n < BITS { x >> n } else { 0 },
            |x, n| if n > BITS - 1 { 0 } else { x >> n },
        ]);
        let amounts: [$amount; 7] = [0, 2, BITS - 1, BITS, 1 << 32, (1 << 32) + 2, $amount::MAX];
        let results = forms.map(|form| amounts.map(|n| form(0x55, n)));
        println!("{} by {}: {results:?}", stringify!($value), stringify!($amount));
    })*};
}

fn main() {
    shifts!(u8 by u64, u16 by u64, u32 by u64, u64 by u64, i64 by u64, u64 by u128, u128 by u64,);
}
