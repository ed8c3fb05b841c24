//! Numbers at the edges of their types, and the rows of inputs that are made of them.

use fastrand::Rng;

/// A row has four values of each of these kinds. The widest come first, so none is followed by padding.
const FIELDS: [&str; 14] = [
    "i128", "u128", "i64", "u64", "f64", "tame_f64", "i32", "u32", "f32", "tame_f32", "i16", "u16",
    "i8", "u8",
];

/// The Rust type of a kind: `f32` for `tame_f32`. Kinds that name no number stand for `u32`.
pub fn type_of(kind: &str) -> &str {
    let last = kind.rsplit('_').next().unwrap_or(kind);
    if FIELDS.contains(&last) { last } else { "u32" }
}

pub fn bits_of(ty: &str) -> u32 {
    ty[1..].parse().expect("a number's type ends in its width")
}

/// The bits of a random value of this kind.
pub fn value(kind: &str, rng: &mut Rng) -> u128 {
    let ty = type_of(kind);
    let number = match kind.starts_with("tame") {
        true => tame(rng),
        // Any bits give subnormal floats, and NaNs with payloads.
        false if !ty.starts_with('f') || rng.u8(..5) == 0 => return integer(bits_of(ty), rng),
        false => float(rng),
    };
    let number = if rng.u8(..3) == 0 { -number } else { number };
    match ty {
        "f32" => (number as f32).to_bits().into(),
        _ => number.to_bits().into(),
    }
}

pub fn literal(ty: &str, bits: u128) -> String {
    let spare = 128 - bits_of(ty);
    let digits = match ty {
        "f32" => format!("{:?}", f32::from_bits(bits as u32)),
        "f64" => format!("{:?}", f64::from_bits(bits as u64)),
        _ if ty.starts_with('i') => ((bits << spare) as i128 >> spare).to_string(),
        _ => bits.to_string(),
    };
    match &digits[..] {
        "NaN" | "inf" | "-inf" => format!("{ty}::from_bits({bits:#x})"),
        _ if digits.starts_with('-') => format!("({digits}{ty})"),
        _ => digits + ty,
    }
}

fn integer(bits: u32, rng: &mut Rng) -> u128 {
    let sign: u128 = 1 << (bits - 1);
    let edge: u128 = 1 << [7, 8, 15, 16, 31, 32, 32, 63, 64][rng.usize(..9)].min(bits - 1);
    let value = match rng.u8(..20) {
        0 | 1 => 0,
        2 | 3 => sign,
        4 | 5 => u128::MAX,
        6 => 1,
        7 => sign - 1,
        8 => sign.wrapping_add_signed(rng.i128(-2..=2)),
        9 | 10 => rng.i128(-9..=9) as u128,
        11 | 12 => rng.u128(..=130),
        13 | 14 => edge.wrapping_add_signed(rng.i128(-1..=2)),
        15 => edge.wrapping_neg().wrapping_add_signed(rng.i128(-1..=1)),
        16 => 1 << rng.u32(..bits),
        17 => rng.u128(..) >> (128 - rng.u32(1..=bits)),
        _ => rng.u128(..),
    };
    value & (u128::MAX >> (128 - bits))
}

/// Neither huge nor tiny.
fn tame(rng: &mut Rng) -> f64 {
    match rng.u8(..8) {
        0 => 0.0,
        1 => f64::from(rng.u8(..4)),
        2 => f64::from(rng.u16(..1200)) / 4.0,
        _ => (rng.f64() + 1.0) * f64::from(1 << rng.u8(..24)) / 256.0,
    }
}

fn float(rng: &mut Rng) -> f64 {
    let limits = [
        f64::MAX,
        f64::MIN_POSITIVE,
        f32::MAX.into(),
        f32::MIN_POSITIVE.into(),
    ];
    match rng.u8(..14) {
        0 | 1 => f64::NAN,
        2 => f64::INFINITY,
        3 => limits[rng.usize(..limits.len())],
        4..=6 => [0.0, 0.0, 1.0, 0.5, 2.5][rng.usize(..5)],
        // Around the limits of casts.
        7..=9 => integer(128, rng) as f64 + f64::from(rng.i8(-2..=2)) / 2.0,
        _ => tame(rng),
    }
}

/// The definition of `Row`, with the fields that `wanted` accepts.
pub fn row_type(wanted: impl Fn(&str) -> bool) -> String {
    let fields = FIELDS.iter().filter(|field| wanted(field));
    let fields: Vec<String> = fields
        .map(|field| format!("{field}: [{}; 4]", type_of(field)))
        .collect();
    format!("#[repr(C)]\nstruct Row {{ {} }}\n", fields.join(", "))
}

/// The row of this number, which is the same in every run.
fn row(number: usize) -> [(&'static str, [u128; 4]); FIELDS.len()] {
    let rng = &mut Rng::with_seed(number as u64);
    FIELDS.map(|field| (field, [(); 4].map(|()| value(field, rng))))
}

pub fn row_literal(number: usize, wanted: impl Fn(&str) -> bool) -> String {
    let field = |(field, values): (&str, [u128; 4])| {
        let values = values.map(|bits| literal(type_of(field), bits));
        wanted(field).then(|| format!("{field}: [{}]", values.join(", ")))
    };
    let fields: Vec<String> = row(number).into_iter().filter_map(field).collect();
    format!("Row {{ {} }}", fields.join(", "))
}

pub fn row_bytes(number: usize) -> Vec<u8> {
    let mut bytes: Vec<u8> = Vec::new();
    for (field, values) in row(number) {
        let size = bits_of(type_of(field)) as usize / 8;
        bytes.extend(
            values
                .iter()
                .flat_map(|bits| bits.to_le_bytes().into_iter().take(size)),
        );
    }
    bytes.resize(bytes.len().next_multiple_of(align_of::<u128>()), 0);
    bytes
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_rows_hold_the_limits_of_each_type() {
        let rows: String = (0..64)
            .map(|number| super::row_literal(number, |_| true))
            .collect();
        for edge in [
            "(-128i8)",
            "(-32768i16)",
            "4294967296u64",
            "f32::from_bits(0x7fc00000)",
        ] {
            assert!(rows.contains(edge), "{edge}");
        }
    }
}
