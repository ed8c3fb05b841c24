//! Finds the registers that ptxas may take for floats, and those that it may take for integers.
//!
//! LLVM's registers have no type, so ptxas takes one from the instruction that wrote the register. A whole
//! load gives none.

use std::collections::{HashMap, HashSet};

use crate::instruction::{Instruction, is_hidden, register_bits};

pub struct Kinds<'a> {
    pub floats: HashSet<&'a str>,
    pub integers: HashSet<&'a str>,
    /// The results of conversions to or from a float.
    pub converted: HashSet<&'a str>,
}

impl<'a> Kinds<'a> {
    pub fn of(body: &'a str) -> Self {
        let all: Vec<Instruction<'a>> = body.lines().filter_map(Instruction::parse).collect();
        let moves_bits = |instruction: &Instruction<'_>| {
            ["mov", "selp", "and", "or", "xor", "not"].contains(&instruction.operation())
        };
        Self {
            floats: spread(&all, makes_float, Instruction::passes_on),
            integers: spread(&all, makes_integer, moves_bits),
            converted: spread(&all, Instruction::converts_floats, Instruction::passes_on),
        }
    }
}

/// The results of the instructions that `make` a kind, and of those that `keep` it from a source.
fn spread<'a>(
    all: &[Instruction<'a>],
    makes: fn(&Instruction<'a>) -> bool,
    keeps: fn(&Instruction<'a>) -> bool,
) -> HashSet<&'a str> {
    let mut pending: Vec<&'a str> = Vec::new();
    let mut copies: HashMap<&'a str, Vec<&'a str>> = HashMap::new();
    for instruction in all {
        let (results, sources) = instruction.results_and_sources();
        if makes(instruction) {
            pending.extend(&results);
        } else if keeps(instruction) {
            for source in sources {
                copies.entry(source).or_default().extend(&results);
            }
        }
    }
    let mut found: HashSet<&'a str> = HashSet::new();
    while let Some(register) = pending.pop() {
        let is_number: bool = register_bits(register).is_some();
        if is_number && !is_hidden(register) && found.insert(register) {
            pending.extend(copies.remove(register).unwrap_or_default());
        }
    }
    found
}

fn makes_float(instruction: &Instruction<'_>) -> bool {
    let is_literal = |operand: &&str| operand.starts_with("0f") || operand.starts_with("0d");
    match instruction.operation() {
        "cvt" => instruction.converts_to_float(),
        _ if instruction.passes_on() && instruction.operands.iter().any(is_literal) => true,
        _ => instruction.reads_floats(),
    }
}

fn makes_integer(instruction: &Instruction<'_>) -> bool {
    let Some(ty) = instruction.ty() else {
        return instruction.operation() == "cvt" && !instruction.converts_to_float();
    };
    let mut literals =
        (instruction.operands.iter()).filter_map(|operand| operand.parse::<i64>().ok());
    match instruction.operation() {
        // ptxas can take these for a predicate that was converted to an integer.
        "selp" if literals.any(|value| value != 0) => true,
        "mov" if literals.any(|value| matches!(value, 1 | -1)) => true,
        "cvt" => !instruction.converts_to_float(),
        "ld" => register_bits(instruction.operands[0]).is_some_and(|bits| bits > ty.bits),
        "mov" => ty.bits == 32 && instruction.operands[0].starts_with('{'),
        "selp" | "and" | "or" | "xor" | "not" | "shfl" | "atom" => "su".contains(ty.class),
        _ => ty.class != 'f',
    }
}
