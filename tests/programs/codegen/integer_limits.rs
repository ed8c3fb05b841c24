//! Negation and magnitude wrap at the least integer, whatever is done with the result.
use std::hint::black_box;

macro_rules! table {
    ($int:ident: $(|$a:ident, $b:pat_param| $value:expr;)*) => {$({
        let function: fn($int, $int) -> i64 = black_box(|$a, $b| ($value) as i64);
        let edges: [$int; 6] = [$int::MIN, $int::MIN + 1, -1, 0, 3, $int::MAX];
        let results = edges.map(|a| edges.map(|b| function(a, b)));
        println!("{} {}: {results:?}", stringify!($int), stringify!($value));
    })*};
}

macro_rules! tables {
    ($($int:ident)*) => {$(
        table! { $int:
            |a, _| a.wrapping_neg();
            |a, _| a.wrapping_abs();
            |a, _| a.saturating_abs();
            |a, _| a.saturating_neg();
            |a, _| a.wrapping_neg() >> 2;
            |a, _| (a.wrapping_abs() as f32).to_bits();
            |a, b| a.wrapping_neg() > b;
            |a, b| a.wrapping_abs() < b;
            |a, b| a.saturating_sub(b);
            |a, b| a.wrapping_neg().max(b).max(a);
            |a, b| a.wrapping_neg().min(b.wrapping_neg()).min(a ^ 5);
            |a, b| a.wrapping_sub(b).max(a.wrapping_neg()).max(0);
            |a, _| a.wrapping_abs() % 7;
            |a, _| a.wrapping_abs() / 4;
            |a, b| a.wrapping_abs().checked_rem(b).unwrap_or(1);
            |a, b| a.checked_rem_euclid(b).unwrap_or(9);
            |a, b| if b == -1 { a } else { b >> 1 };
            |a, b| a.checked_div(b).unwrap_or(2).max(b);
            |a, b| (a.wrapping_mul(b) as i8).max(b as i8);
            |a, b| (a.wrapping_add(b) as i8 as i16) < b as i16;
        }
    )*};
}

fn main() {
    tables!(i8 i16 i32 i64);
}
