//! Groups the lines of a JSON Lines file by a field, and prints counts and sums.
//!
//! The same source runs natively and on a GPU. A GPU thread is slow and its lanes are many, so all
//! work on bytes and lines goes through `gpustd::par`, while one thread reads the next batch.

//@ profile: release
//@ args: - --by user.plan --sum bytes --sum ms
//@ stdout: "free"	2	300	1.75

mod batches;
mod fields;
mod groups;
mod lines;
mod options;
mod report;
mod rows;

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use groups::Groups;
use lines::Lines;
use options::Options;
use rows::Rows;

fn main() -> ExitCode {
    let options = match Options::parse() {
        Ok(Some(options)) => options,
        Ok(None) => return print(options::USAGE),
        Err(error) => {
            eprintln!("log-stats: {error}\nRun `log-stats --help` for the options.");
            return ExitCode::from(2);
        }
    };
    match tally(&options) {
        Ok(groups) => print(&report::table(&options.fields, &groups)),
        Err(error) => {
            eprintln!("log-stats: {}: {error}", options.path.display());
            ExitCode::FAILURE
        }
    }
}

fn tally(options: &Options) -> io::Result<Groups> {
    let (input, length): (Box<dyn Read + Send>, _) = if options.path.as_os_str() == "-" {
        (Box::new(io::stdin()), None)
    } else {
        let file = File::open(&options.path)?;
        let metadata = file.metadata()?;
        (Box::new(file), metadata.is_file().then_some(metadata.len()))
    };
    let size = options
        .batch_bytes
        .unwrap_or_else(|| batches::default_size(length));

    let mut groups = Groups::new(options.fields.len());
    let (mut first_line, mut computing) = (1, Duration::ZERO);
    batches::for_each(input, size, !options.time, |text| {
        let start = Instant::now();
        let lines = Lines::find(text)?;
        groups.add(&Rows::parse(&lines, first_line, &options.fields)?)?;
        first_line += lines.count();
        computing += start.elapsed();
        Ok(())
    })?;
    if options.time {
        eprintln!("computed for {:.6} s", computing.as_secs_f64());
    }
    Ok(groups)
}

fn print(text: &str) -> ExitCode {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            eprintln!("log-stats: cannot write the result: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// Fails if the heap has no room for `count` values now. `par::map` and `vec!` would abort instead.
fn check_room<T>(count: usize) -> io::Result<()> {
    let mut probe: Vec<T> = Vec::new();
    let result = probe.try_reserve_exact(count);
    std::hint::black_box(&mut probe);
    result.map_err(|_| {
        io::Error::new(
            ErrorKind::OutOfMemory,
            "out of memory; lower --batch-bytes or raise GPUSTD_HEAP_SIZE",
        )
    })
}
