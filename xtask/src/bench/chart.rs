//! Draws the speed-ups that `run-benches --json` wrote as an SVG, and prints them as a Markdown table.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::case::Case;
use super::cases::CASES;
use super::number;

const WIDTH: f64 = 820.0;
const LEFT: f64 = 310.0;
const RIGHT: f64 = 70.0;
const TOP: f64 = 62.0;
const ROW: f64 = 24.0;
const FASTER: &str = "#2563a8";
const SLOWER: &str = "#c2570c";
const INK: &str = "#1f2328";
const GRID: &str = "#d8dee4";

/// What the file holds for each case.
#[derive(Deserialize, Serialize)]
pub struct Figures {
    pub ours: f64,
    pub baseline: Option<f64>,
    pub unit: String,
}

#[derive(Args)]
pub struct Options {
    #[arg(value_name = "FILE.json")]
    figures: PathBuf,
    #[arg(value_name = "FILE.svg")]
    chart: PathBuf,
}

/// A case, its baseline's name, and its speed-up.
type Bar = (&'static Case, &'static str, f64);

impl Options {
    pub fn run(self) -> Result<()> {
        let text: String = fs::read_to_string(&self.figures)?;
        let (table, bars) = read(text.trim_start_matches('\u{feff}')).with_context(|| {
            let file = self.figures.display();
            format!("{file} must come from run-benches --json, with baselines")
        })?;
        fs::write(self.chart, draw(&bars))?;
        print!("{table}");
        Ok(())
    }
}

fn read(json: &str) -> Result<(String, Vec<Bar>)> {
    let all: BTreeMap<String, Figures> = serde_json::from_str(json)?;
    let mut table: String = "| case | gpustd | baseline | speed-up |\n|---|---|---|---|\n".into();
    let mut bars: Vec<Bar> = Vec::new();
    for (case, found) in CASES.iter().filter_map(|it| Some((it, all.get(it.id)?))) {
        let (id, unit) = (case.id, case.unit.name());
        ensure!(found.unit == unit, "{id} is in {}, not {unit}", found.unit);
        let is_positive = found.ours > 0.0 && found.baseline.is_none_or(|it| it > 0.0);
        ensure!(is_positive, "{id} has a figure that is not above zero");
        let mut against: String = "|".to_owned();
        if let Some((figure, baseline)) = found.baseline.zip(case.baseline) {
            let (label, ratio) = (baseline.0, case.unit.speed_up(found.ours, figure));
            against = format!("{} {unit} ({label}) | {}x", number(figure), number(ratio));
            bars.push((case, label, ratio));
        }
        table += &format!("| `{id}` | {} {unit} | {against} |\n", number(found.ours));
    }
    ensure!(!bars.is_empty(), "no case has a baseline");
    Ok((table, bars))
}

/// The words are our own, and hold nothing that XML would need escaped.
fn text(x: f64, y: f64, words: &str, anchor: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y}" text-anchor="{anchor}" fill="{INK}">{words}</text>"#)
}

fn draw(bars: &[Bar]) -> String {
    let powers = bars.iter().map(|(_, _, ratio)| ratio.log10());
    let low: f64 = powers.clone().fold(0.0, f64::min).floor();
    let high: f64 = powers.fold(1.0, f64::max).ceil();
    let place = |ratio: f64| LEFT + (ratio.log10() - low) / (high - low) * (WIDTH - LEFT - RIGHT);
    let bottom: f64 = TOP + ROW * bars.len() as f64;
    let height: f64 = bottom + 32.0;
    let key: &str = "gpustd is faster where a bar is blue, and slower where it is orange.";
    let mut parts: Vec<String> = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13">"#
        ),
        r#"<rect width="100%" height="100%" fill="white"/>"#.to_owned(),
        text(
            12.0,
            22.0,
            "Speed-up over each baseline, on a logarithmic scale",
            "start",
        ),
        text(12.0, 42.0, key, "start"),
    ];
    for power in low as i32..=high as i32 {
        let (ratio, colour) = (10_f64.powi(power), if power == 0 { INK } else { GRID });
        let x: f64 = place(ratio);
        parts.push(format!(
            r#"<path d="M{x:.1} {TOP}V{bottom}" stroke="{colour}"/>"#
        ));
        parts.push(text(x, bottom + 18.0, &(number(ratio) + "x"), "middle"));
    }
    for (index, &(case, baseline, ratio)) in bars.iter().enumerate() {
        let top: f64 = TOP + ROW * index as f64;
        let (start, end) = (place(ratio.min(1.0)), place(ratio.max(1.0)));
        let (y, width) = (top + 5.0, (end - start).max(1.0));
        let colour: &str = if ratio >= 1.0 { FASTER } else { SLOWER };
        parts.extend([
            text(12.0, top + 16.0, case.id, "start"),
            text(135.0, top + 16.0, baseline, "start"),
            format!(
                r#"<rect x="{start:.1}" y="{y}" width="{width:.1}" height="14" fill="{colour}"/>"#
            ),
            text(end + 6.0, top + 16.0, &(number(ratio) + "x"), "start"),
        ]);
    }
    parts.join("\n") + "\n</svg>\n"
}

#[test]
fn a_time_and_a_rate_both_give_a_speed_up() {
    let json = r#"{"spawn": {"ours": 40, "baseline": 20, "unit": "us"},
        "alloc": {"ours": 3000, "baseline": 5, "unit": "M/s"},
        "load_cold": {"ours": 3, "baseline": null, "unit": "s"}}"#;
    let (table, bars) = read(json).unwrap();
    assert_eq!(Vec::from_iter(bars.iter().map(|bar| bar.2)), [600.0, 0.5]);
    assert!(
        table.contains(
            "| `spawn` | 40 us | 20 us (native Linux) | 0.5x |\n| `load_cold` | 3 s | | |"
        )
    );
    assert!(read(&json.replace("us", "ms")).is_err());
}
