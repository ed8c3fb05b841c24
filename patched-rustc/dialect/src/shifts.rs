//! Finds the 64-bit shifts that ptxas would merge with others, and get wrong.

use std::collections::{HashMap, HashSet};

use crate::instruction::Instruction;

/// The results of those shifts.
pub fn risky(body: &str) -> HashSet<&str> {
    if !body.contains("shl.b64") {
        return HashSet::new();
    }
    let all: Vec<Instruction<'_>> = body.lines().filter_map(Instruction::parse).collect();
    let mut found: HashSet<&str> = false_rotations(&all);
    found.extend(repeated_quarters(&all));
    found
}

/// The result, source and amount of each constant shift with this name.
fn shifts<'a>(all: &[Instruction<'a>], name: &str) -> Vec<(&'a str, &'a str, u32)> {
    let parts = |shift: &Instruction<'a>| match shift.operands[..] {
        [result, source, amount] if shift.name == name => {
            Some((result, source, amount.parse().ok()?))
        }
        _ => None,
    };
    all.iter().filter_map(parts).collect()
}

/// `(x >> 59) - (x << 5)` becomes a rotation, as the sum would.
fn false_rotations<'a>(all: &[Instruction<'a>]) -> HashSet<&'a str> {
    let negating = all
        .iter()
        .filter(|other| ["sub.s64", "neg.s64"].contains(&other.name));
    let negated: HashSet<&str> = negating
        .filter_map(|other| other.operands.last().copied())
        .collect();
    let mut left: HashMap<(&str, u32), bool> = HashMap::new();
    for (result, source, amount) in shifts(all, "shl.b64") {
        *left.entry((source, amount)).or_default() |= negated.contains(result);
    }
    let has_partner = |&(result, source, amount): &(&str, &str, u32)| {
        let partner: Option<&bool> = left.get(&(source, 64_u32.wrapping_sub(amount)));
        partner.is_some_and(|&is_negated| is_negated || negated.contains(result))
    };
    let right = shifts(all, "shr.u64").into_iter();
    right
        .filter(has_partner)
        .map(|(result, ..)| result)
        .collect()
}

/// When one 16-bit value is packed twice into 64 bits, one of the two insertions can be lost.
fn repeated_quarters<'a>(all: &[Instruction<'a>]) -> Vec<&'a str> {
    let mut packings: HashMap<&str, u32> = HashMap::new();
    for made in all {
        let is_loaded: bool = made.operation() == "ld" && made.ty().is_some_and(|ty| ty.bits == 16);
        if is_loaded || made.name == "cvt.u64.u16" {
            packings.insert(made.operands[0], 0);
        }
    }
    for packing in all
        .iter()
        .filter(|other| ["shl.b64", "or.b64"].contains(&other.name))
    {
        for &source in &packing.operands[1..] {
            packings.entry(source).and_modify(|count| *count += 1);
        }
    }
    let mut found = shifts(all, "shl.b64");
    found.retain(|(_, source, _)| packings.get(source).is_some_and(|&count| count > 1));
    found.into_iter().map(|(result, ..)| result).collect()
}
