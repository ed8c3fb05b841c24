//! Inlines functions that do next to nothing, such as the allocator's shims. rustc cannot see across
//! crates, and on a GPU a call costs as much as a hundred instructions.

use crate::llvm::{KERNEL_CONVENTION, Module};
use crate::symbols;

/// A call, a return and a little more.
const MOST_INSTRUCTIONS: usize = 4;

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
            && (!symbols::is_runtime(function) || function.name() == "__gpustd_spin_loop")
        {
            function.add("alwaysinline");
        }
    }
    module.run("always-inline", None, None);
}

#[cfg(test)]
mod tests {
    use crate::testing::{after, body};

    #[test]
    fn forwarding_functions_disappear() {
        let text = after(
            "declare void @work()
             define void @shim() { call void @work() ret void }
             define void @kept() noinline { ret void }
             define void @f() noinline { call void @shim() call void @kept() ret void }",
            super::run,
        );
        assert!(body(&text, "f").contains("@work") && body(&text, "f").contains("@kept"));
    }
}
