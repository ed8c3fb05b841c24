//! An unsigned difference keeps its top bit when the code generator can tell which side is greater.
use std::hint::black_box;

macro_rules! differences {
    ($($int:ident)*) => {$({
        const TOP: $int = 1 << ($int::BITS - 1);
        let forms: [fn($int, u8) -> $int; 4] = black_box([
            |x, y| x.abs_diff($int::from(y).max(128).leading_ones().into()),
            |x, y| (x | TOP).abs_diff(y.into()),
            |x, y| $int::from(y).abs_diff(x | TOP),
            |x, y| (x | TOP).max(y.into()) - (x | TOP).min(y.into()),
        ]);
        let inputs: [$int; 4] = [0, 77, TOP + 5, $int::MAX];
        println!("{:x?}", forms.map(|form| inputs.map(|x| form(x, 9))));
    })*};
}

fn main() {
    differences!(u32 u64 u128);
}
