//! Inlines functions that do next to nothing, such as the allocator's shims. rustc cannot see across
//! crates, and on a GPU a call costs as much as a hundred instructions.

use crate::llvm::{Block, KERNEL_CONVENTION, Module, Value};
use crate::{analysis, symbols};

/// A call, a return and a little more.
const MOST_INSTRUCTIONS: usize = 4;

/// Such a function must stay, to be named in the error.
fn calls_missing(function: Value) -> bool {
    let is_ours = |callee: &Value| callee.name().starts_with(symbols::PREFIX);
    let callees = analysis::calls_in(function).into_iter().map(Value::callee);
    callees
        .filter(|callee| callee.is_function() && !is_ours(callee))
        .any(super::unsupported::is_missing)
}

pub fn run(module: &Module<'_>) {
    for function in module.definitions() {
        let is_tiny = function.blocks().len() == 1
            && function.entry().instructions().len() <= MOST_INSTRUCTIONS;
        // A panic's entry stays recognisable, and the runtime's code stays exempt from checks.
        let is_special = function.has("noinline")
            || function.has("noreturn")
            || function.convention() == KERNEL_CONVENTION;
        if is_tiny
            && !is_special
            && !calls_missing(function)
            && (!symbols::is_runtime(function) || function.name() == "__gpustd_spin_loop")
        {
            function.add("alwaysinline");
        }
    }
    module.run("always-inline", None, None);

    // With a known layout, most of the allocator's fast path folds away.
    let is_allocator = |function: &Value| {
        ["___rdl_alloc", "___rdl_dealloc"]
            .iter()
            .any(|name| function.name().ends_with(name))
    };
    for call in module
        .definitions()
        .into_iter()
        .filter(is_allocator)
        .flat_map(analysis::callers)
    {
        if call
            .arguments()
            .iter()
            .all(|argument| argument.ty().is_pointer() || argument.is_constant())
            && is_in_loop(call.block())
        {
            call.add("alwaysinline");
        }
    }
    module.run("always-inline", None, None);
}

/// Looks only nearby, so that the time stays linear: the loops that matter are short.
fn is_in_loop(block: Block) -> bool {
    let (mut seen, mut next): (Vec<Block>, usize) = (vec![block], 0);
    while let Some(at) = seen.get(next).filter(|_| next < 32) {
        for successor in at.terminator().successors() {
            if successor == block {
                return true;
            }
            seen.extend((!seen.contains(&successor)).then_some(successor));
        }
        next += 1;
    }
    false
}

#[cfg(test)]
mod tests {
    use crate::testing::{after, body};

    #[test]
    fn forwarding_functions_disappear() {
        let text = after(
            "define void @work() noinline { ret void }
             declare void @missing()
             define void @named() { call void @missing() ret void }
             define void @g() noinline { call void @named() ret void }
             define void @shim() { call void @work() ret void }
             define void @kept() noinline { ret void }
             define void @f() noinline { call void @shim() call void @kept() ret void }",
            super::run,
        );
        assert!(body(&text, "f").contains("@work") && body(&text, "f").contains("@kept"));
        assert!(body(&text, "g").contains("@named"));
    }
}
