//! Keeps PTX to the forms that ptxas, NVIDIA's assembler, gets right.
//!
//! ptxas is well tested on what nvcc makes of C++, and LLVM's PTX for Rust differs from that in ways
//! that it silently miscompiles. So the linker passes all its PTX through [`rewrite`], and the tests
//! pass every image through [`check`]. Both work from the same few rules, which `rules.rs` explains.
//!
//! It works on text, after all of LLVM, so that no optimisation can undo it. It depends on nothing.

mod function;
mod instruction;
mod kinds;
mod rules;
mod shifts;

use function::{Function, ZERO};
use instruction::Instruction;

/// The same program, with every instruction that breaks a rule replaced by ones that do not.
pub fn rewrite(ptx: &str) -> String {
    let mut text = String::with_capacity(ptx.len() + ptx.len() / 8);
    for (outside, body) in bodies(ptx) {
        text += outside;
        let (mut function, mut code) = (Function::new(body), String::new());
        for line in body.split_inclusive('\n') {
            write_plainly(line, &mut function, &mut code);
        }
        text.extend([function.declarations(), code]);
    }
    if text.contains(ZERO) && !ptx.contains(ZERO) {
        let header = ".address_size 64\n";
        let zero = format!("{header}.weak .const .align 8 .b64 {ZERO} = 0;\n");
        text = text.replacen(header, &zero, 1);
    }
    text
}

/// Each instruction that breaks a rule, after the rule.
pub fn check(ptx: &str) -> Vec<String> {
    let mut breaches: Vec<String> = Vec::new();
    for (_, body) in bodies(ptx) {
        let mut function = Function::new(body);
        for line in body.lines() {
            if let Some((rule, _)) = replacement(line, &mut function) {
                breaches.push(format!("{rule}: {}", line.trim()));
            }
        }
    }
    breaches
}

/// A replacement may itself break another rule.
fn write_plainly(line: &str, function: &mut Function<'_>, code: &mut String) {
    match replacement(line, function) {
        Some((_, lines)) => lines
            .iter()
            .for_each(|line| write_plainly(&format!("\t{line};\n"), function, code)),
        None => *code += line,
    }
}

fn replacement(line: &str, function: &mut Function<'_>) -> Option<(&'static str, Vec<String>)> {
    let instruction = Instruction::parse(line)?;
    let mut rules = rules::RULES.iter();
    rules.find_map(|&(rule, apply)| Some((rule, apply(&instruction, function)?)))
}

/// Each function's body, with the text before it. The last has only text. LLVM indents every brace but
/// those around a body.
fn bodies(mut ptx: &str) -> impl Iterator<Item = (&str, &str)> {
    std::iter::from_fn(move || {
        let start = ptx.find("\n{\n").map_or(ptx.len(), |brace| brace + 3);
        let (outside, rest) = ptx.split_at(start);
        let end = rest.find("\n{\n").unwrap_or(rest.len());
        let end = rest[..end].rfind("\n}\n").map_or(end, |brace| brace + 1);
        let body: &str;
        (body, ptx) = rest.split_at(end);
        (!outside.is_empty()).then_some((outside, body))
    })
}

#[cfg(test)]
mod tests;
