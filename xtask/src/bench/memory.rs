//! The two cases that measure room and not time.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::case::{MIB, Program, Scale};
use super::cases::ROWS;
use super::machine::Machine;
use super::measure::{self, Input};
use super::samples;

fn with_heap(machine: &Machine, image: &'static str, bytes: u64) -> Command {
    let mut command: Command = machine.command(Program::Image(image));
    command.env("GPUSTD_HEAP_SIZE", bytes.to_string());
    command
}

/// The share of the heap that holds live blocks when it is full, after a long churn.
pub fn usable_heap(machine: &Machine) -> Result<f64> {
    let (heap, rounds): (u64, u64) = match machine.scale {
        Scale::Tiny => (64 * MIB, 4),
        _ => (1024 * MIB, 200),
    };
    let mut command: Command = with_heap(machine, "bench-runtime", heap);
    command.args(["heap_churn", &heap.to_string(), &rounds.to_string()]);
    let usable = samples::after(&machine.run(&mut command)?.stderr, "usable ");
    Ok(usable.context("it printed no figure")? / heap as f64)
}

/// Requires each program to finish with a heap of three times its input and output, at a size and a tenth of it.
pub fn check_needs(machine: &Machine) -> Result<()> {
    let (rows, text): (u64, u64) = match machine.scale {
        Scale::Tiny => (4_000_000, 40 * MIB),
        _ => (ROWS, 1000 * MIB),
    };
    let mut failed: Vec<String> = Vec::new();
    for (rows, text) in [(rows / 10, text / 10), (rows, text)] {
        let mut run = |name: &str, command: &mut Command, heap: u64| {
            if let Err(error) = machine.run(command) {
                failed.push(format!("{name} with {} MiB: {error:#}", heap / MIB));
            }
        };
        let keys: u64 = rows / 100;
        for (name, each, used) in [
            ("sort", 1, 4 * rows),
            ("scan", 1, 4 * rows),
            ("filter", 1, 6 * rows),
            ("group_by", keys, 16 * (rows + keys)),
        ] {
            let mut command: Command = with_heap(machine, "bench-parallel", 3 * used);
            command.args([name, &rows.to_string(), &each.to_string()]);
            run(name, &mut command, 3 * used);
        }
        measure::make(machine, Input::Log(text))?;
        let log: PathBuf = measure::path(machine, Input::Log(text));
        for (name, used) in [("readme", 2 * text), ("jsonl_plain", text)] {
            run(name, with_heap(machine, name, 3 * used).arg(&log), 3 * used);
        }
        fs_err::remove_file(log)?;
    }
    ensure!(failed.is_empty(), "{}", failed.join("\n"));
    Ok(())
}
