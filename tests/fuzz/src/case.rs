//! A case: one generated function. Its seed and the steps that shrank it decide all of its text.

use std::fmt;
use std::sync::LazyLock;

use fastrand::Rng;
use serde::{Deserialize, Serialize};

use crate::grammar::Grammar;
use crate::shrink;
use crate::tree::Tree;

/// The expressions in a case. They share a function because each function costs compile time.
pub const EXPRESSIONS_PER_CASE: usize = 8;

const FILES: [&str; 3] = [
    include_str!("../grammar/expressions.txt"),
    include_str!("../grammar/loops.txt"),
    include_str!("../grammar/std.txt"),
];

const LOOPS_START: &str = "let (state, out) = out.split_at_mut(1);
    let out = &mut transmute::<_, &mut [u32; 28]>(&mut out[0])[..length(r.u8[2], 28)];
    let input = &INPUT[..length(r.u8[3], 32)];
    let (mut a, mut b, mut c, i, j) = (r.u32[0], x as u32, r.u16[0] as u32, 1usize, y as usize % 4);
    let (mut table, mut shape) = ([b; 8], Shape::new(a, c));
    let mut point = Point { small: r.i8[0], wide: y, half: 7 };\n";
const LOOPS_END: &str = "state[0].u32[1] = a ^ b.rotate_left(11) ^ table[c as usize % 8];
    state[0].u32[0] = c ^ point.wide as u32 ^ point.small as u32 ^ shape.area() ^ 1;\n";
const STD_START: &str = "let (first, last) = state[0].u64.split_at_mut(1);
    let trace = &*Cell::from_mut(&mut last[0]);
    let (mut list, mut guards, mut tree) = (INPUT[..6].to_vec(), Vec::<Guard>::new(), None);
    let mut act = actor(a);
    COUNT.set(0);
    LOG.take();\n";
const STD_END: &str =
    "first[0] = (a ^ b.rotate_left(11) ^ table[c as usize % 8]) as u64 ^ point.wide;
    note(trace, c ^ shape.area() ^ COUNT.get() ^ Tree::sum(&tree) ^ list.len() as u32);\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Family {
    Expressions,
    /// Programs that only compute.
    Loops,
    /// Programs that use std.
    Std,
}

impl Family {
    pub fn name(self) -> &'static str {
        ["expressions", "loops", "with_std"][self as usize]
    }

    pub fn grammar(self) -> &'static Grammar {
        static GRAMMARS: LazyLock<[Grammar; 3]> =
            LazyLock::new(|| [1, 2, 3].map(|count| Grammar::new(&FILES[..count])));
        &GRAMMARS[self as usize]
    }

    /// The rows of inputs that each case runs on: a multiple of a warp.
    pub fn rows(self) -> usize {
        if self == Self::Expressions { 512 } else { 64 }
    }

    /// About as many cases as the linker will inline into one kernel.
    pub fn cases_per_kernel(self) -> usize {
        [16, 12, 8][self as usize]
    }

    /// Enough cases that std is a small part of an image, and few enough to build side by side.
    pub fn cases_per_image(self) -> usize {
        [1000, 600, 400][self as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Case {
    pub family: Family,
    pub seed: u64,
    pub steps: Vec<u32>,
}

impl Case {
    pub fn statements(&self) -> Vec<Tree> {
        let (grammar, rng) = (self.family.grammar(), &mut Rng::with_seed(self.seed));
        let (kind, count, sizes) = match self.family {
            Family::Expressions => ("store", EXPRESSIONS_PER_CASE, 2..9),
            Family::Loops | Family::Std => ("do", 3, 2..12),
        };
        let grown = (0..count).map(|_| grammar.grow(kind, rng.usize(sizes.clone()), rng));
        let step = |statements: Vec<Tree>, &step: &u32| shrink::step(grammar, statements, step);
        self.steps.iter().fold(grown.collect(), step)
    }

    /// What was generated, on one line.
    pub fn text(&self) -> String {
        let statements: Vec<String> = self.statements().iter().map(Tree::to_string).collect();
        statements.join(" ")
    }

    pub fn size(&self) -> usize {
        self.text().len()
    }

    pub fn function(&self, name: &str) -> String {
        let line = |(index, statement): (usize, Tree)| match self.family {
            Family::Expressions => format!("let o = &mut out[{index}]; {statement}\n"),
            Family::Loops | Family::Std => format!("{statement}\n"),
        };
        let lines: String = self
            .statements()
            .into_iter()
            .enumerate()
            .map(line)
            .collect();
        let body = match self.family {
            Family::Expressions => lines,
            Family::Loops => [LOOPS_START, &lines, LOOPS_END].concat(),
            Family::Std => [LOOPS_START, STD_START, &lines, STD_END].concat(),
        };
        format!(
            "fn {name}(r: &Row, x: u64, y: u64, out: &mut [Slot; 8]) {{ unsafe {{\n{body}}} }}\n"
        )
    }

    /// The case that this one was shrunk from, at first.
    pub fn origin(&self) -> (Family, u64) {
        (self.family, self.seed)
    }
}

impl fmt::Display for Case {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}_{:x}", self.family.name(), self.seed)
    }
}

/// The cases of a run. Half of the programs use std.
pub fn fresh(seed: u64, expressions: usize, programs: usize) -> Vec<Case> {
    let counts = [
        (
            Family::Expressions,
            expressions.div_ceil(EXPRESSIONS_PER_CASE),
        ),
        (Family::Loops, programs / 2),
        (Family::Std, programs.div_ceil(2)),
    ];
    let (mut rng, mut cases) = (Rng::with_seed(seed), Vec::new());
    for (family, count) in counts {
        let mut rng = rng.fork();
        cases.extend((0..count).map(|_| Case {
            family,
            seed: rng.u64(..),
            steps: Vec::new(),
        }));
    }
    cases
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(seed: u64) -> Vec<String> {
        let cases = fresh(seed, 800, 200);
        cases.iter().map(|case| case.function("f")).collect()
    }

    #[test]
    fn a_seed_decides_its_cases_and_another_shares_none() {
        let (first, second) = (texts(1), texts(2));
        assert_eq!(first.len(), 300);
        assert_eq!(first, texts(1));
        assert!(first.iter().all(|text| !second.contains(text)));
    }
}
