//! Questions about the call graph that several passes ask.

use std::collections::HashSet;

use crate::llvm::{Block, Module, Opcode, Value};
use crate::symbols;

/// The calls to the function of this name, if it exists.
pub fn calls_to(module: &Module<'_>, name: &str) -> Vec<Value> {
    module.function(name).map(callers).unwrap_or_default()
}

/// The direct calls to `function`.
pub fn callers(function: Value) -> Vec<Value> {
    let mut seen: HashSet<Value> = HashSet::new();
    function
        .users()
        .into_iter()
        .filter(|&user| user.direct_callee() == Some(function) && seen.insert(user))
        .collect()
}

pub fn calls_in(function: Value) -> Vec<Value> {
    function
        .instructions()
        .into_iter()
        .filter(|instruction| instruction.is_call())
        .collect()
}

/// The function that `call` calls, if it is direct and the function has a body.
pub fn defined_callee(call: Value) -> Option<Value> {
    call.direct_callee()
        .filter(|callee| !callee.is_declaration())
}

/// Whether `instruction` calls an intrinsic whose name starts with `prefix`.
pub fn is_intrinsic(instruction: Value, prefix: &str) -> bool {
    instruction
        .direct_callee()
        .is_some_and(|callee| callee.is_intrinsic() && callee.name().starts_with(prefix))
}

/// Whether the lanes of this kernel body stand in for a pool's threads.
pub fn is_pool(body: Value) -> bool {
    let calls: Vec<Value> = calls_in(body);
    calls
        .iter()
        .any(|call| call.callee().name() == symbols::ENTER_POOL)
}

/// The size of the locals that a function makes as it starts.
pub fn local_bytes(module: &Module<'_>, function: Value) -> u64 {
    let locals = function.entry().instructions().into_iter();
    locals
        .filter(|local| local.is(Opcode::LLVMAlloca))
        .map(|local| module.layout().size(local.allocated_type()))
        .fold(0, u64::saturating_add)
}

/// What `pointer` is an offset from.
pub fn base_of(mut pointer: Value) -> Value {
    while pointer.is(Opcode::LLVMGetElementPtr) {
        pointer = pointer.operand(0);
    }
    pointer
}

/// The functions that contain one of `calls`, and their callers in turn. `passes_through` says
/// whether a call hands the property on to the function that it is in.
pub fn spread_to_callers(
    mut calls: Vec<Value>,
    passes_through: impl Fn(Value) -> bool,
) -> HashSet<Value> {
    let mut found: HashSet<Value> = HashSet::new();
    while let Some(call) = calls.pop() {
        let function = call.function();
        if !found.contains(&function) && passes_through(call) {
            found.insert(function);
            calls.extend(callers(function));
        }
    }
    found
}

pub fn indirect_calls(module: &Module<'_>) -> Vec<Value> {
    module
        .definitions()
        .into_iter()
        .flat_map(Value::instructions)
        .filter(|call| call.is_indirect_call())
        .collect()
}

/// The functions that cannot run without the hidden arguments.
pub fn needing_context(module: &Module<'_>) -> HashSet<Value> {
    let placeholders = [symbols::CONTEXT, symbols::STACK_LEFT, symbols::FRAME]
        .into_iter()
        .flat_map(|name| calls_to(module, name));
    spread_to_callers(placeholders.chain(indirect_calls(module)).collect(), |_| {
        true
    })
}

/// The blocks that are not bound for a panic.
pub fn returning_blocks(function: Value) -> HashSet<Block> {
    let blocks = function.blocks();
    let mut returning: HashSet<Block> = blocks.iter().copied().collect();
    loop {
        let before = returning.len();
        for &block in blocks.iter().rev() {
            let end = block.terminator();
            if !end.is(Opcode::LLVMRet)
                && !end
                    .successors()
                    .iter()
                    .any(|successor| returning.contains(successor))
            {
                returning.remove(&block);
            }
        }
        if returning.len() == before {
            return returning;
        }
    }
}

/// The function, and the definitions that it leads to by direct calls.
pub fn reached(function: Value) -> HashSet<Value> {
    let (mut seen, mut pending): (HashSet<Value>, Vec<Value>) = (HashSet::new(), vec![function]);
    while let Some(function) = pending.pop() {
        if seen.insert(function) {
            pending.extend(calls_in(function).into_iter().filter_map(defined_callee));
        }
    }
    seen
}
