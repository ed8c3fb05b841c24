//! Writes a varied JSON Lines file: `generate FILE MEBIBYTES`.
//!
//! Lines differ in length, key order, spacing, escapes and nesting. It prints what
//! `log-stats FILE --by service --sum bytes --sum timing.ms` must print, from the numbers it drew.

use std::cmp::Reverse;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::process::ExitCode;

/// Blocks hold whole lines and depend only on their number, so all cores write them at once.
const BLOCK: usize = 1 << 20;
/// No line is this long.
const LONGEST: usize = 2048;
const SERVICES: usize = 48;

const WORDS: [&str; 16] = [
    "request",
    "completed",
    "cache",
    "miss",
    "for",
    "upstream",
    "timed out",
    "retrying",
    "user",
    "session",
    "naïve",
    "東京",
    r#"\"quoted\""#,
    r"C:\\temp",
    r"line\nbreak",
    r"\u00e9\ud83d\ude00",
];

/// For each service: lines, bytes, and hundredths of a millisecond.
type Totals = [[u64; 3]; SERVICES];

/// SplitMix64.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mut bits = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        (((bits >> 32) * limit as u64) >> 32) as usize
    }

    /// Small numbers are the most common.
    fn skewed(&mut self, limit: usize) -> usize {
        let limit = self.below(limit) + 1;
        self.below(limit)
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.below(choices.len())]
    }
}

fn push_line(out: &mut Vec<u8>, random: &mut Random, totals: &mut Totals) -> io::Result<()> {
    let service = random.skewed(SERVICES);
    let (bytes, time) = (random.skewed(1 << 20), random.skewed(500_000));
    for (total, number) in totals[service].iter_mut().zip([1, bytes, time]) {
        *total += number as u64;
    }
    // The first six members are always there.
    let mut members: [u8; 9] = [0, 1, 2, 3, 4, 5, 6, 7, 8];
    let members = &mut members[..6 + random.below(4)];
    for last in 1..members.len() {
        members.swap(last, random.below(last + 1));
    }
    let separator = random.pick(&[",", ",", ", "]);
    for (index, member) in members.iter().enumerate() {
        out.extend(if index == 0 { "{" } else { separator }.as_bytes());
        match member {
            0 if random.below(50) == 0 => write!(out, r#""service":"\u0073vc-{service:02}""#)?,
            0 => write!(out, r#""service":"svc-{service:02}""#)?,
            1 => write!(out, r#""bytes":{bytes}"#)?,
            2 => {
                let (queued, whole, part) = (random.skewed(900), time / 100, time % 100);
                write!(
                    out,
                    r#""timing":{{"queued":{queued},"ms":{whole}.{part:02}}}"#
                )?;
            }
            3 => write!(out, r#""time":{}"#, 1_700_000_000 + random.below(1 << 26))?,
            4 => write!(
                out,
                r#""level":"{}""#,
                random.pick(&["debug", "info", "warn", "error"])
            )?,
            5 => {
                out.extend(br#""message":""#);
                for _ in 0..=random.skewed(40) {
                    out.extend(WORDS[random.skewed(WORDS.len())].as_bytes());
                    out.push(b' ');
                }
                out.push(b'"');
            }
            6 => {
                let (id, plan) = (random.below(1 << 24), random.pick(&["free", "pro", "team"]));
                write!(
                    out,
                    r#""user":{{"id":{id},"plan":"{plan}","roles":["read"]}}"#
                )?;
            }
            7 => {
                out.extend(br#""tags":[null"#);
                for _ in 0..random.skewed(8) {
                    let tag = random.pick(&[",true", ",-1.5e3", r#","eu-west""#, ",[1,[2]]"]);
                    out.extend(tag.as_bytes());
                }
                out.push(b']');
            }
            _ => {
                let depth = 1 + random.skewed(5);
                out.extend(br#""cause":"#);
                (0..depth).for_each(|_| out.extend(br#"{"service":"db","cause":"#));
                out.extend(b"null");
                out.resize(out.len() + depth, b'}');
            }
        }
    }
    out.write_all(b"}\n")
}

fn write_blocks(file: &File, blocks: impl Iterator<Item = u64>) -> io::Result<Totals> {
    let mut totals: Totals = [[0; 3]; SERVICES];
    let mut out: Vec<u8> = Vec::with_capacity(BLOCK);
    for block in blocks {
        let mut random = Random(block << 32);
        out.clear();
        while out.len() < BLOCK - LONGEST {
            push_line(&mut out, &mut random, &mut totals)?;
        }
        // Spaces after the last line fill the block.
        out.pop();
        out.resize(BLOCK - 1, b' ');
        out.push(b'\n');
        file.write_all_at(&out, block * BLOCK as u64)?;
    }
    Ok(totals)
}

fn generate(path: &str, blocks: u64) -> io::Result<()> {
    let file = File::create(path)?;
    let cores = std::thread::available_parallelism()?.get();
    let mut totals: Totals = [[0; 3]; SERVICES];
    for part in gpustd::par::map(0..cores as u64, |first| {
        write_blocks(&file, (first..blocks).step_by(cores))
    }) {
        for (total, more) in totals
            .as_flattened_mut()
            .iter_mut()
            .zip(part?.as_flattened())
        {
            *total += more;
        }
    }
    let mut rows: Vec<_> = totals
        .iter()
        .enumerate()
        .filter(|(_, row)| row[0] != 0)
        .collect();
    rows.sort_by_key(|(_, row)| Reverse(row[0]));
    println!("service\tcount\tbytes\ttiming.ms");
    for (service, [count, bytes, time]) in rows {
        let time = format!("{}.{:02}", time / 100, time % 100);
        let time = time.trim_end_matches('0').trim_end_matches('.');
        println!("\"svc-{service:02}\"\t{count}\t{bytes}\t{time}");
    }
    Ok(())
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if let [path, size] = &arguments[..]
        && let Ok(blocks) = size.parse()
    {
        return match generate(path, blocks) {
            Ok(()) => ExitCode::SUCCESS,
            Err(error) => {
                eprintln!("generate: {path}: {error}");
                ExitCode::FAILURE
            }
        };
    }
    eprintln!("usage: generate FILE MEBIBYTES");
    ExitCode::from(2)
}
