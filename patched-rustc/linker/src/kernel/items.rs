//! Tells a panic which item of a `par` call it is in, at no cost to the items that do not panic.
//!
//! `par` marks the start of each item. Storing its index there would need a context, and would slow a
//! cheap closure by a write for each item. So the index stays in a register, and is noted only before
//! the item's first call that could lead to a panic.

use std::collections::HashSet;

use super::computing::only_computes;
use crate::llvm::{Module, Value};
use crate::{Error, analysis, symbols};

/// `void (i64)`: the mark. Nothing defines it.
const BEGIN: &str = "__gpustd_begin_item";
/// `void (i64)`: the runtime's function that stores the index in the context.
pub const NOTE: &str = "__gpustd_note_item";

pub fn is_note(instruction: Value) -> bool {
    instruction
        .direct_callee()
        .is_some_and(|callee| callee.name() == NOTE)
}

/// Replaces the marks with notes.
pub fn place_notes(module: &Module<'_>) -> Result<(), Error> {
    let marks: Vec<Value> = analysis::calls_to(module, BEGIN);
    let mut functions: Vec<Value> = marks.iter().map(|mark| mark.function()).collect();
    let mut seen: HashSet<Value> = HashSet::new();
    functions.retain(|&function| seen.insert(function));
    for function in functions {
        let (builder, index) = (module.builder(), module.context.int(64));
        let own: Vec<Value> = marks
            .iter()
            .copied()
            .filter(|mark| mark.function() == function)
            .collect();
        let local = builder.at_start(function).alloca(index);
        // No item has begun.
        builder.store(index.constant(-1), local);
        for call in first_risks(&own) {
            let item = builder.before(call).load(index, local);
            builder.call(symbols::runtime(module, NOTE)?, &[item]);
        }
        for mark in own {
            builder.before(mark).store(mark.operand(0), local);
        }
    }
    marks.into_iter().for_each(Value::erase);
    Ok(())
}

/// Inlines the notes that have not moved out of their kernel with a deferred panic.
pub fn inline_notes(module: &Module<'_>) {
    let notes: Vec<Value> = analysis::calls_to(module, NOTE);
    notes.iter().for_each(|note| note.add("alwaysinline"));
    if !notes.is_empty() {
        module.run("always-inline", None, None);
    }
}

/// On each path from one of the marks, the first call that may panic.
fn first_risks(marks: &[Value]) -> Vec<Value> {
    let mut risks: Vec<Value> = Vec::new();
    let mut seen: HashSet<Value> = marks.iter().copied().collect();
    let mut pending: Vec<Value> = marks.iter().filter_map(|mark| mark.next()).collect();
    while let Some(instruction) = pending.pop() {
        if !seen.insert(instruction) {
            continue;
        }
        if may_panic(instruction) {
            risks.push(instruction);
        } else if let Some(next) = instruction.next() {
            pending.push(next);
        } else {
            let successors = instruction.successors();
            pending.extend(successors.iter().map(|block| block.instructions()[0]));
        }
    }
    risks
}

fn may_panic(instruction: Value) -> bool {
    let reaches_std =
        |callee: Value| !symbols::is_runtime(callee) && !only_computes(callee, &mut HashSet::new());
    instruction.is_call()
        && (instruction.is_indirect_call()
            || analysis::defined_callee(instruction).is_some_and(reaches_std))
}

#[cfg(test)]
mod tests {
    use crate::testing::{after, body};

    #[test]
    fn the_index_is_noted_once_and_only_on_the_way_to_std() {
        let text = after(
            "declare void @__gpustd_begin_item(i64) declare void @__gpustd_raise(ptr)
             define void @__gpustd_note_item(i64 %item) { ret void }
             define void @arithmetic() { ret void }
             define void @risky() { call void @__gpustd_raise(ptr null) ret void }
             define void @k(i64 %item, i1 %rare) {
               call void @risky()
               call void @__gpustd_begin_item(i64 %item)
               call void @arithmetic()
               br i1 %rare, label %slow, label %done
             slow:
               call void @risky()
               call void @risky()
               br label %done
             done:
               ret void
             }",
            |module| {
                super::place_notes(module).unwrap();
                module.run("sroa", None, module.function("k"));
            },
        );
        let (usual, slow) = body(&text, "k").split_once("slow:").unwrap();
        assert!(!usual.contains("_item("), "{usual}");
        assert_eq!(
            slow.matches("@__gpustd_note_item(i64 %item)").count(),
            1,
            "{slow}"
        );
        assert!(slow.find("note_item") < slow.find("@risky"));
    }
}
