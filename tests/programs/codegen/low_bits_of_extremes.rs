//! The low half of an `f64`'s minimum or maximum is right when nothing reads the high half.
use std::hint::black_box;

macro_rules! forms {
    ($($form:expr),*) => {[$(
        |x, y, out| {
            let form: fn(f64, f64) -> f64 = $form;
            out[0] = form(x, y).to_bits() as u32;
            // The assembler errs only in a function that has such a branch.
            if y.to_bits() != 7 {
                out[1] = (y.max(0.0) as f32).to_bits();
            }
        }
    ),*]};
}

fn main() {
    let forms: [fn(f64, f64, &mut [u32; 2]); 5] = black_box(forms![
        |x, _| x.max(0.0),
        |x, _| x.min(0.0),
        |x, y| x.max(y),
        |x, y| x.min(y),
        |x, _| x.min(255.0).max(0.0)
    ]);
    for form in forms {
        for (x, y) in [(0.1, 3.3), (3.3, 0.1), (-0.7, 1.9), (f64::NAN, -2.3)] {
            let mut out = [0; 2];
            form(x, y, &mut out);
            println!("{out:x?}");
        }
    }
}
