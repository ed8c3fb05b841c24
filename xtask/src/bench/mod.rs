//! Timing gpustd beside its baselines. `benches/README.md` describes each case and the method.

pub mod build_times;
mod case;
mod cases;
pub mod chart;
mod machine;
mod measure;
mod memory;
pub mod run;
mod samples;

/// Three significant digits, or from 1,000 on a whole number.
fn number(value: f64) -> String {
    if value < 999.5 {
        let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
        return rounded.to_string();
    }
    let mut digits: String = format!("{value:.0}");
    for place in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(place, ',');
    }
    digits
}

#[test]
fn numbers_are_short() {
    let shown = [0.28, 0.76923, 37.94, 640.2, 999.7, 241_779.4, 1_234_567.0].map(number);
    assert_eq!(
        shown,
        [
            "0.28",
            "0.769",
            "37.9",
            "640",
            "1,000",
            "241,779",
            "1,234,567"
        ]
    );
}
