//! The table that the user sees.

use std::cmp::Reverse;

use gpustd::par;

use crate::fields::SCALE;
use crate::groups::Groups;

/// Columns separated by tabs, with the largest group first.
pub fn table(fields: &[String], groups: &Groups) -> String {
    let mut rows: Vec<(String, Vec<i128>)> = par::map(0..groups.count(), |index| {
        let (key, totals) = groups.get(index);
        (name(key), totals.to_vec())
    });
    rows.sort_unstable_by(|left, right| left.0.cmp(&right.0));
    // Spellings of one string, such as "a" and "\u0061", are one group.
    rows.dedup_by(|(name, totals), (kept_name, kept)| {
        let is_same = name == kept_name;
        if is_same {
            kept.iter_mut()
                .zip(totals)
                .for_each(|(sum, more)| *sum += *more);
        }
        is_same
    });
    rows.sort_by_key(|(_, totals)| Reverse(totals[0]));

    let mut table = format!("{}\tcount", fields[0]);
    table.extend(fields[1..].iter().flat_map(|field| ["\t", field]));
    table.push('\n');
    table.extend(par::map(&rows, |(name, totals)| {
        let mut line = format!("{name}\t{}", totals[0]);
        totals[1..].iter().for_each(|&sum| push_sum(&mut line, sum));
        line + "\n"
    }));
    table
}

/// A key as JSON, so that 200 and "200" stay apart and no tab or newline breaks the table.
fn name(key: &[u8]) -> String {
    if key.is_empty() {
        return "(missing)".to_owned();
    }
    serde_json::from_slice::<String>(key)
        .and_then(|text| serde_json::to_string(&text))
        .unwrap_or_else(|_| String::from_utf8_lossy(key).replace(['\t', '\r'], " "))
}

fn push_sum(line: &mut String, sum: i128) {
    let (sign, size) = (if sum < 0 { "-" } else { "" }, sum.abs());
    let text = format!("\t{sign}{}.{:09}", size / SCALE, size % SCALE);
    let text = text.trim_end_matches('0');
    line.push_str(text.strip_suffix('.').unwrap_or(text));
}
