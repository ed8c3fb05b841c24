//! Between two conversions, a value's bits are read as the other kind of number.
use std::hint::black_box;

/// ptxas merges the conversions only in a function that has a loop.
macro_rules! forms {
    ($flag:ident: $($form:expr,)*) => {
        [$(|number: &u16, power: u32, out: &mut [u64; 2]| {
            out[0] = u64::from(power.wrapping_pow(power));
            let $flag = (*number).min(59).div_ceil(65535);
            out[1] = $form;
            black_box(out);
        },)*]
    };
}

fn main() {
    let forms: [fn(&u16, u32, &mut [u64; 2]); 6] = black_box(forms!(flag:
        u64::from(f32::from(flag).to_bits()),
        f32::from(flag).to_bits() as i32 as u64,
        f64::from(f32::from(flag).to_bits()).to_bits(),
        f64::from(f32::from_bits(flag.into())).to_bits(),
        f32::from_bits(flag.into()) as u64,
        u64::from((f64::from_bits(flag.into()) as f32).to_bits()),
    ));
    for number in [0, 6] {
        let results = forms.map(|form| {
            let mut out = [0; 2];
            form(&number, 5, &mut out);
            out[1]
        });
        println!("{results:x?}");
    }
}
