//! What the rules know of a function, and the registers that they add to it.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use crate::instruction::Instruction;
use crate::kinds::Kinds;
use crate::shifts;

/// A word of constant memory. It is zero, but the host could change it, so ptxas cannot know that.
pub const ZERO: &str = "__gpustd_zero";

pub struct Function<'a> {
    /// For each predicate that says which of two values is the greater, those values.
    orderings: HashMap<&'a str, [&'a str; 2]>,
    pub has_half_floats: bool,
    has_floats: bool,
    body: &'a str,
    /// The registers that something other than float arithmetic names.
    seen_as_bits: OnceCell<HashSet<&'a str>>,
    kinds: OnceCell<Kinds<'a>>,
    risky_shifts: OnceCell<HashSet<&'a str>>,
    /// How many registers there are of each prefix and width.
    added: BTreeMap<(String, u32), usize>,
}

impl<'a> Function<'a> {
    pub fn new(body: &'a str) -> Self {
        let ordering = |line: &'a str| {
            let test = Instruction::parse(line)?;
            let relation = test.name.strip_prefix("setp.")?;
            match test.operands[..] {
                [predicate, left, right, ..] if relation.starts_with(['l', 'g']) => {
                    Some((predicate, [left, right]))
                }
                _ => None,
            }
        };
        let tests = body.lines().filter(|line| line.starts_with("\tsetp."));
        Self {
            orderings: tests.filter_map(ordering).collect(),
            has_half_floats: body.contains("f16"),
            has_floats: ["f16", "f32", "f64", " 0f", " 0d"]
                .iter()
                .any(|word| body.contains(word)),
            body,
            seen_as_bits: OnceCell::new(),
            kinds: OnceCell::new(),
            risky_shifts: OnceCell::new(),
            added: BTreeMap::new(),
        }
    }

    /// Whether `predicate` says if `value` is greater or less than something.
    pub fn orders(&self, predicate: &str, value: &str) -> bool {
        let compared = self.orderings.get(predicate);
        compared.is_some_and(|compared| value.starts_with('%') && compared.contains(&value))
    }

    /// Whether the bits of the float in `register` can be told from those of an equal one.
    pub fn shows_bits_of(&self, register: &str) -> bool {
        let sources = |line: &'a str| match Instruction::parse(line) {
            Some(parsed) if parsed.computes_with_floats() => "",
            Some(parsed) if parsed.changes_sign() => parsed.operands[parsed.operands.len() - 1],
            _ => line,
        };
        let is_gap = |letter: char| !letter.is_ascii_alphanumeric() && letter != '%';
        let find = || {
            let words = self
                .body
                .lines()
                .flat_map(|line| sources(line).split(is_gap));
            words.filter(|word| word.starts_with('%')).collect()
        };
        self.seen_as_bits.get_or_init(find).contains(register)
    }

    /// None if the function has no floats.
    pub fn kinds(&self) -> Option<&Kinds<'a>> {
        self.has_floats
            .then(|| self.kinds.get_or_init(|| Kinds::of(self.body)))
    }

    /// Whether `register` is the result of a shift that ptxas would merge wrongly.
    pub fn is_risky_shift(&self, register: &str) -> bool {
        let risky = self.risky_shifts.get_or_init(|| shifts::risky(self.body));
        risky.contains(register)
    }

    pub fn temporary(&mut self, bits: u32) -> String {
        self.register("%t", bits)
    }

    /// A register for a result that is about to be hidden from ptxas.
    pub fn hidden(&mut self, bits: u32) -> String {
        self.register("%h", bits)
    }

    fn register(&mut self, prefix: &str, bits: u32) -> String {
        let prefix = format!("{prefix}{}", ["s", "", "d"][bits as usize / 32]);
        let count = self.added.entry((prefix.clone(), bits)).or_default();
        *count += 1;
        format!("{prefix}{}", *count - 1)
    }

    pub fn declarations(&self) -> String {
        let declare = |((prefix, bits), count): (&(String, u32), &usize)| {
            format!("\t.reg .b{bits} {prefix}<{count}>;\n")
        };
        self.added.iter().map(declare).collect()
    }
}
