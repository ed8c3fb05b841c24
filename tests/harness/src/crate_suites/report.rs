//! The results, as the tables of `docs/crates.md`.

use super::runner::Failures;
use super::suite::Suite;
use super::verdicts::Outcome;

#[derive(Default)]
pub struct Report {
    crates: Vec<String>,
    failures: Vec<String>,
    native: usize,
    absent: usize,
    /// The failures that the list gives no cause for.
    pub unexplained: usize,
}

impl Report {
    /// Adds a crate, with those of `all` that are its own.
    pub fn add(&mut self, suite: &Suite, all: &[Failures<'_>]) {
        let Suite { name, entry, .. } = suite;
        let own = all.iter().filter(|file| file.suite.name == *name);
        let failures: Vec<(String, Outcome)> = own.flat_map(Failures::iter).collect();
        for (test, outcome) in &failures {
            self.absent += usize::from(*outcome == Outcome::Absent);
            let outcome: &str = outcome.text();
            let cause = entry.causes.iter().find(|(part, _)| test.contains(*part));
            self.unexplained += usize::from(cause.is_none());
            let cause: &str = cause.map_or("UNKNOWN", |(_, cause)| cause);
            self.failures
                .push(format!("| {name} | `{test}` | {outcome} | {cause} |\n"));
        }
        let native: usize = suite.count();
        self.native += native;
        self.crates.push(format!(
            "| {name} | {} | {native} | {} |\n",
            entry.version,
            native - failures.len()
        ));
    }

    pub fn markdown(&self, device: &str) -> String {
        let mut text: String =
            format!("| crate | version | pass natively | pass on {device} |\n|---|---|---|---|\n");
        text.extend(self.crates.iter().map(String::as_str));
        if !self.failures.is_empty() {
            text += "\n| crate | test | outcome | cause |\n|---|---|---|---|\n";
            text.extend(self.failures.iter().map(String::as_str));
        }
        let (native, passed) = (self.native, self.native - self.failures.len());
        text + &format!(
            "\n{passed} of {native} passed on {device}. Of the others, {} are not compiled for it, and {} have no listed cause.\n",
            self.absent, self.unexplained
        )
    }
}
