//! One round of reduction: the versions to try next, and a program for each finding so far.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use gpustd_tests::report::in_parallel;

use crate::build::{Builder, FLAGS, Order};
use crate::case::{Case, Family};
use crate::kit::{Fault, Finding, Place};
use crate::shrink::STAY;
use crate::source;

/// Smaller versions of each finding's case, at the level where it failed.
pub fn orders(findings: &[Finding]) -> Vec<Order> {
    let mut by_level: BTreeMap<&String, Vec<Case>> = BTreeMap::new();
    for finding in findings {
        by_level
            .entry(&finding.level)
            .or_default()
            .extend(versions(&finding.case));
    }
    let order = |(level, mut cases): (&String, Vec<Case>)| {
        // Of several that do not build or that crash, the first is the one that is found.
        cases.sort_by_cached_key(|case| (case.family, case.size()));
        Order {
            cases,
            levels: vec![level.clone()],
        }
    };
    by_level.into_iter().map(order).collect()
}

/// The case itself, and distinct versions that are smaller.
fn versions(case: &Case) -> Vec<Case> {
    let most = if case.family == Family::Expressions {
        160
    } else {
        60
    };
    let with_step = |step: u32| Case {
        steps: [&case.steps[..], &[step]].concat(),
        ..case.clone()
    };
    let (size, mut seen) = (case.size(), HashSet::new());
    let smaller = (0..4 * most as u32).map(with_step);
    let smaller =
        smaller.filter(|version| version.size() < size && seen.insert(version.function("")));
    smaller.take(most).chain([with_step(STAY)]).collect()
}

/// Writes a program into `folder` for each finding whose inputs are known.
pub fn write_programs(
    builder: &Builder,
    findings: &[Finding],
    folder: &Path,
    jobs: usize,
) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let write = |Finding { case, level, fault }: &Finding| {
        let (row, place, what) = match fault {
            Fault::Differs { rows, .. } if rows.is_empty() => return Ok(()),
            Fault::Differs { place, rows } => {
                let native = builder.native(std::slice::from_ref(case), true)?;
                let row = std::iter::zip(rows, &native).position(|(ours, theirs)| ours != theirs);
                let what = match row {
                    Some(row) => format!(
                        "The device's hash was {:#x}, not {:#x}.",
                        rows[row], native[row]
                    ),
                    None => "It differed only among other cases, or only sometimes.".to_owned(),
                };
                (row.unwrap_or(0), *place, what)
            }
            Fault::Build(message) | Fault::Run(message) => (0, Place::Kernel, message.clone()),
        };
        let text = format!(
            "//! {}\n//@ rustc-flags: -Copt-level={level} {}\n{}",
            what.replace('\n', "\n//! "),
            FLAGS.join(" "),
            source::alone(case, row, place)
        );
        anyhow::Ok(fs::write(folder.join(format!("{case}.rs")), text)?)
    };
    in_parallel(findings, jobs, write).into_iter().collect()
}
