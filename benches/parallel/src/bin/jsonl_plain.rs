//! log-stats as one would first write it: `jsonl_plain FILE`. It prints the table that the generator does.

#[path = "../allocator.rs"]
mod allocator;

use std::cmp::Reverse;
use std::collections::HashMap;

use rayon::prelude::*;
use serde::Deserialize;

#[derive(Deserialize)]
struct Line {
    service: String,
    bytes: u64,
    timing: Timing,
}

#[derive(Deserialize)]
struct Timing {
    ms: f64,
}

/// For each service: lines, bytes, and hundredths of a millisecond.
type Table = HashMap<String, [u64; 3]>;

fn add(mut table: Table, (service, more): (String, [u64; 3])) -> Table {
    for (total, number) in table.entry(service).or_default().iter_mut().zip(more) {
        *total += number;
    }
    table
}

fn main() -> std::io::Result<()> {
    let path: String = std::env::args().nth(1).expect("usage: jsonl_plain FILE");
    let text: String = std::fs::read_to_string(path)?;
    let table: Table = text
        .par_lines()
        .map(|line| {
            let line: Line = serde_json::from_str(line).expect("a line of the log");
            let time = (line.timing.ms * 100.0).round() as u64;
            (line.service, [1, line.bytes, time])
        })
        .fold(Table::new, add)
        .reduce(Table::new, |left, right| right.into_iter().fold(left, add));

    let mut rows: Vec<(String, [u64; 3])> = table.into_iter().collect();
    rows.sort_by_key(|(service, totals)| (Reverse(totals[0]), service.clone()));
    println!("service\tcount\tbytes\ttiming.ms");
    for (service, [count, bytes, time]) in rows {
        let time = format!("{}.{:02}", time / 100, time % 100);
        let time: &str = time.trim_end_matches('0').trim_end_matches('.');
        println!("{service:?}\t{count}\t{bytes}\t{time}");
    }
    Ok(())
}
