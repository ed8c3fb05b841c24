//! What the rules know of a function, and the registers that they add to it.

use std::collections::{BTreeMap, HashMap};

use crate::instruction::Instruction;

/// A word of constant memory. It is zero, but the host could change it, so ptxas cannot know that.
pub const ZERO: &str = "__gpustd_zero";

pub struct Function<'a> {
    /// For each predicate that says which of two values is the greater, those values.
    orderings: HashMap<&'a str, [&'a str; 2]>,
    pub has_half_floats: bool,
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
            added: BTreeMap::new(),
        }
    }

    /// Whether `predicate` says if `value` is greater or less than something.
    pub fn orders(&self, predicate: &str, value: &str) -> bool {
        let compared = self.orderings.get(predicate);
        compared.is_some_and(|compared| value.starts_with('%') && compared.contains(&value))
    }

    pub fn temporary(&mut self, bits: u32) -> String {
        self.register("%t", bits)
    }

    /// A register for a result that is about to be hidden from ptxas.
    pub fn hidden(&mut self, bits: u32) -> String {
        self.register("%h", bits)
    }

    pub fn is_hidden(register: &str) -> bool {
        register.starts_with("%h")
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
