//! The results as Markdown, with the cause of each test that did not pass.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Passed,
    Failed,
    Skipped,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        ["passed", "failed", "skipped"][self as usize]
    }
}

/// For each test, what became of it and why.
pub type Outcomes = BTreeMap<String, (Outcome, String)>;

#[derive(Default)]
pub struct Report {
    causes: Vec<(Regex, String)>,
    /// For each suite, how many tests had each outcome.
    counts: BTreeMap<String, [usize; 3]>,
    rows: String,
    unexplained: usize,
}

impl Report {
    /// From the text of `causes.txt`.
    pub fn new(causes: &str) -> Result<Self> {
        let mut report = Self::default();
        for line in (causes.lines()).filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let (pattern, cause) = (line.split_once('\t'))
                .with_context(|| format!("this line of causes.txt has no tab: {line}"))?;
            let pattern: Regex = Regex::new(&format!("^({pattern})$"))?;
            report.causes.push((pattern, cause.trim().to_owned()));
        }
        Ok(report)
    }

    /// Only the tests that run on Linux count.
    pub fn add(&mut self, shard: &str, on_linux: &[&str], outcomes: &Outcomes) {
        let suite: &str = shard.split('.').next().unwrap_or_default();
        let absent = (Outcome::Skipped, "not compiled for this target".to_owned());
        for test in on_linux {
            let (outcome, detail) = outcomes.get(*test).unwrap_or(&absent);
            self.counts.entry(suite.to_owned()).or_default()[*outcome as usize] += 1;
            if *outcome == Outcome::Passed {
                continue;
            }
            let name: String = format!("{suite} {test}");
            let why: String = match self.causes.iter().find(|it| it.0.is_match(&name)) {
                Some((_, cause)) => cause.clone(),
                None => {
                    self.unexplained += 1;
                    format!("UNEXPLAINED: {detail:.300}")
                }
            };
            self.rows += &format!("| {suite} | `{test}` | {} | {why} |\n", outcome.name());
        }
    }

    pub fn print(&self, device: &str) -> Result<()> {
        println!("| suite | run on Linux | passed on {device} | failed | skipped | share |");
        println!("|---|---|---|---|---|---|");
        for (suite, &[passed, failed, skipped]) in &self.counts {
            let all: usize = passed + failed + skipped;
            let share: f64 = 100.0 * passed as f64 / all as f64;
            println!("| {suite} | {all} | {passed} | {failed} | {skipped} | {share:.2} % |");
        }
        if !self.rows.is_empty() {
            println!("\n| suite | test | result | cause |\n|---|---|---|---|");
            print!("{}", self.rows);
        }
        ensure!(!self.counts.is_empty(), "there were no tests to run");
        ensure!(
            self.unexplained == 0,
            "causes.txt does not say why {} of the tests did not pass",
            self.unexplained
        );
        Ok(())
    }
}
