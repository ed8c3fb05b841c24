//! Finds the values and the code that mean the same at any time and on any thread.

use std::collections::HashSet;

use crate::llvm::{Opcode, Value};
use crate::symbols;

/// Intrinsics that tell one thread or moment from another.
const TELLING: [&str; 3] = ["llvm.nvvm.", "llvm.threadlocal.", "llvm.read"];

/// Whether `value` leads only to read-only statics, and to functions that touch nothing but their
/// arguments and such statics.
pub fn is_timeless(value: Value) -> bool {
    let (mut seen, mut pending): (HashSet<Value>, Vec<Value>) = (HashSet::new(), vec![value]);
    while let Some(value) = pending.pop() {
        if seen.insert(value) {
            match sources(value) {
                Some(sources) => pending.extend(sources),
                None => return false,
            }
        }
    }
    true
}

/// What must be timeless for `value` to be. None if it cannot be.
fn sources(value: Value) -> Option<Vec<Value>> {
    if value.is_function() {
        return mentioned_by(value);
    }
    if value.is_variable() {
        let is_fixed = value.is_read_only() && !value.is_thread_local();
        return Some(vec![value.initialiser().filter(|_| is_fixed)?]);
    }
    if value.is_constant() {
        let mut globals: Vec<Value> = Vec::new();
        value.for_each_global(&mut |global| globals.push(global));
        return Some(globals);
    }
    // LLVM merges similar panics, and then chooses between their texts or looks them up in a table.
    match value.opcode()? {
        Opcode::LLVMPHI | Opcode::LLVMFreeze => Some(value.operands()),
        Opcode::LLVMSelect => Some(value.operands().split_off(1)),
        Opcode::LLVMGetElementPtr | Opcode::LLVMLoad => Some(vec![value.operand(0)]),
        _ => None,
    }
}

/// The constants in a function, its callees among them. None if it can reach anything else.
fn mentioned_by(function: Value) -> Option<Vec<Value>> {
    if function.is_declaration() {
        let name = function.name();
        let tells = TELLING.iter().any(|prefix| name.starts_with(prefix));
        return (function.is_intrinsic() && !tells).then(Vec::new);
    }
    // These have no state of their own.
    if symbols::crate_of(function) == "core" || symbols::is_builtin(function) {
        return Some(Vec::new());
    }
    let mut constants: Vec<Value> = Vec::new();
    for instruction in function.instructions() {
        let is_assembly = instruction.is_call() && instruction.callee().assembly().is_some();
        if is_assembly || instruction.is(Opcode::LLVMIntToPtr) {
            return None;
        }
        let operands = instruction.operands().into_iter();
        constants.extend(operands.filter(|operand| operand.is_constant()));
    }
    Some(constants)
}
