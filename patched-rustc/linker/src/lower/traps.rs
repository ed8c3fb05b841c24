//! Traps, and panics inside the runtime, become an abort that the host hears of.
//!
//! A hardware trap would lose the output so far and say nothing of its cause. A panic in the runtime
//! could not be handled, and would tie every image to `core::fmt`.

use crate::llvm::{Module, Opcode};
use crate::{Error, analysis, symbols};

pub fn run(module: &Module<'_>) -> Result<(), Error> {
    let abort = symbols::runtime(module, symbols::ABORT)?;
    for trap in ["llvm.trap", "llvm.debugtrap"]
        .into_iter()
        .filter_map(|name| module.function(name))
    {
        trap.replace_uses(abort);
    }
    let builder = module.builder();
    for function in module
        .definitions()
        .into_iter()
        .filter(|&function| symbols::is_runtime(function) || symbols::is_builtin(function))
    {
        for call in analysis::calls_in(function) {
            let is_panic = analysis::defined_callee(call)
                .is_some_and(|callee| callee.has("noreturn") && !symbols::is_runtime(callee));
            if !is_panic {
                continue;
            }
            builder.before(call);
            if call.is(Opcode::LLVMInvoke) {
                builder.invoke(abort, call.successors()[0], call.successors()[1]);
            } else {
                builder.call(abort, &[]);
            }
            call.erase();
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::testing::{after, body};

    #[test]
    fn traps_and_the_runtimes_panics_abort() {
        let text = after(
            "define void @__gpustd_abort() noreturn { unreachable }
             define void @panic() noreturn { unreachable }
             define void @__gpustd_inner() { call void @panic() unreachable }
             define void @f() { call void @llvm.trap() call void @panic() unreachable }",
            |module| super::run(module).unwrap(),
        );
        assert!(!body(&text, "__gpustd_inner").contains("@panic"));
        assert!(
            body(&text, "f").contains("@__gpustd_abort") && body(&text, "f").contains("@panic")
        );
    }
}
