//! Reading and checking what a benchmark printed.

use anyhow::{Context, Result, ensure};

/// How far a result may be from its baseline's, as a share of that one's size plus their usual size.
const TOLERANCE: f64 = 0.01;

/// The seconds for each unit of work, from lines of `sample NANOSECONDS UNITS`.
pub fn all(stderr: &str) -> Result<Vec<f64>> {
    let sample = |line: &str| {
        let (nanoseconds, units) = line.strip_prefix("sample ")?.split_once(' ')?;
        Some(nanoseconds.parse::<f64>().ok()? / 1e9 / units.parse::<f64>().ok()?)
    };
    let found: Vec<f64> = stderr.lines().filter_map(sample).collect();
    ensure!(!found.is_empty(), "the program printed no sample");
    Ok(found)
}

/// The first one warms up, unless it was slow enough to be the only one.
pub fn warm(stderr: &str) -> Result<Vec<f64>> {
    let mut found: Vec<f64> = all(stderr)?;
    Ok(found.split_off(usize::from(found.len() > 1)))
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

/// The number that follows `label`.
pub fn after(text: &str, label: &str) -> Option<f64> {
    let (_, rest) = text.split_once(label)?;
    rest.split_whitespace().next()?.parse().ok()
}

pub fn check_close(ours: &str, baseline: &str) -> Result<()> {
    let numbers = |text: &str| text.split_whitespace().map(str::parse).collect();
    let (ours, baseline): (Result<Vec<f64>, _>, Result<Vec<f64>, _>) =
        (numbers(ours), numbers(baseline));
    let (ours, baseline) = (ours?, baseline?);
    ensure!(
        !ours.is_empty() && ours.len() == baseline.len(),
        "there are {} results, and the baseline has {}",
        ours.len(),
        baseline.len()
    );
    let usual: f64 = baseline.iter().map(|it| it.abs()).sum::<f64>() / baseline.len() as f64;
    for (own, other) in ours.into_iter().zip(baseline) {
        let is_close: bool = (own - other).abs() <= TOLERANCE * (other.abs() + usual);
        ensure!(is_close, "a result is {own}, and the baseline's is {other}");
    }
    Ok(())
}

/// Requires every line whole and once a round, and with `is_ordered` each lane's lines in order.
pub fn check_lines(
    text: &str,
    lanes: usize,
    each: usize,
    rounds: usize,
    is_ordered: bool,
) -> Result<()> {
    let mut counts: Vec<usize> = vec![0; lanes * each];
    let mut next: Vec<usize> = vec![0; lanes];
    let parse = |whole: &str| {
        let mut words = whole.split(' ').map(|word| word.parse::<usize>().ok());
        let (lane, line) = (words.next()??, words.next()??);
        let is_whole = lane < lanes && line < each && words.eq([Some(lane * 7 + line)]);
        is_whole.then_some((lane, line))
    };
    for whole in text.lines() {
        let (lane, line) = parse(whole).with_context(|| format!("a line was torn: {whole:?}"))?;
        ensure!(
            !is_ordered || line == next[lane],
            "a lane's lines were lost, or came out of order"
        );
        next[lane] = (line + 1) % each;
        counts[lane * each + line] += 1;
    }
    ensure!(
        counts.iter().all(|&count| count == rounds),
        "lines were lost or repeated: {} arrived of {}",
        counts.iter().sum::<usize>(),
        lanes * each * rounds
    );
    Ok(())
}

#[test]
fn lost_torn_and_unordered_lines_are_found() {
    let check = |text, is_ordered| check_lines(text, 2, 2, 1, is_ordered).is_ok();
    assert!(check("0 0 0\n1 0 7\n1 1 8\n0 1 1\n", true));
    assert!(!check("0 1 1\n1 0 7\n1 1 8\n0 0 0\n", true));
    assert!(check("0 1 1\n1 0 7\n1 1 8\n0 0 0\n", false));
    assert!(!check("0 0 0\n1 0 7\n1 1 8\n", false));
    assert!(!check("0 0 0\n1 0 71 1 8\n\n0 1 1\n", false));
}

#[test]
fn results_must_be_as_many_and_close() {
    assert!(check_close("100 0.5", "101 0").is_ok());
    for ours in ["100 2", "100", "100 NaN", ""] {
        assert!(check_close(ours, "101 0").is_err(), "{ours}");
    }
}

#[test]
fn the_first_sample_counts_only_when_it_is_alone() {
    assert_eq!(warm("sample 8000000000 2\n").unwrap(), [4.0]);
    let said = "sample 9000000000 1\nnoise\nsample 1000000000 1\nsample 2000000000 1\n";
    assert_eq!(median(warm(said).unwrap()), 1.5);
}
