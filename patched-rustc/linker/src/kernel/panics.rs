//! Lets a panic leave a kernel, so that it can fail the launch instead of aborting the process.
//!
//! rustc ends a kernel's landing pads with `panic_cannot_unwind`, as it does those of an `extern "C"`
//! function. Once it has inlined such a function, the two cannot be told apart. So the kernels that
//! gpustd writes lie in [`SECTION`], and call [`EXIT`] when a panic reaches their end.

use crate::analysis;
use crate::llvm::{KERNEL_CONVENTION, Module, Opcode, Value};

const SECTION: &str = ".gpustd.kernel";
const EXIT: &str = "__gpustd_unwind_from_kernel";

/// Brings the calls of [`EXIT`] out of the destructors that make them, and into the kernels.
pub fn expose_exits(module: &Module<'_>) {
    let is_outside = |call: Value| call.function().convention() != KERNEL_CONVENTION;
    let wrappers = analysis::spread_to_callers(analysis::calls_to(module, EXIT), is_outside);
    for call in wrappers
        .iter()
        .flat_map(|&wrapper| analysis::callers(wrapper))
    {
        call.add("alwaysinline");
    }
    if !wrappers.is_empty() {
        module.run("always-inline", None, None);
    }
}

/// Makes the kernel resume unwinding at its exits. In a hand-written kernel, every guard is one.
pub fn let_unwind(module: &Module<'_>, kernel: Value) {
    let exit = if kernel.section() == SECTION {
        EXIT
    } else {
        "panic_cannot_unwind"
    };
    let is_guard = |call: &Value| call.is(Opcode::LLVMCall) && call.callee().name().contains(exit);
    let guards: Vec<Value> = analysis::calls_in(kernel)
        .into_iter()
        .filter(is_guard)
        .collect();
    let pads: Vec<Value> = kernel
        .instructions()
        .into_iter()
        .filter(|pad| pad.is(Opcode::LLVMLandingPad) && !pad.catches())
        .collect();
    let Some(ty) = pads.first().map(|pad| pad.ty()) else {
        return;
    };
    let builder = module.builder();
    let exception = builder.at_start(kernel).alloca(ty);
    for old in pads {
        // A pad that only filters would keep LLVM from seeing that it does nothing.
        let pad = builder.before(old).cleanup_pad(ty);
        builder.store(pad, exception);
        old.replace(pad);
    }
    for guard in guards {
        let Some(end) = guard.next().filter(|end| end.is(Opcode::LLVMUnreachable)) else {
            continue;
        };
        builder.resume(builder.before(guard).load(ty, exception));
        guard.erase();
        end.erase();
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{after, body};

    #[test]
    fn the_guard_becomes_a_plain_call() {
        let text = after(
            "declare i32 @personality(...) declare void @work() declare void @panic_cannot_unwind()
             define void @k() personality ptr @personality {
               invoke void @work() to label %done unwind label %pad
             done:
               ret void
             pad:
               landingpad { ptr, i32 } filter [0 x ptr] zeroinitializer
               call void @panic_cannot_unwind()
               unreachable
             }",
            |module| {
                super::let_unwind(module, module.function("k").unwrap());
                module.run(
                    "sroa,instcombine<no-verify-fixpoint>,simplifycfg",
                    None,
                    module.function("k"),
                );
            },
        );
        assert!(
            body(&text, "k").contains("call void @work()")
                && !body(&text, "k").contains("landingpad")
        );
    }

    #[test]
    fn the_guard_of_an_inlined_function_stays() {
        let text = after(
            r#"declare i32 @personality(...) declare void @work() declare void @callback()
             declare void @panic_cannot_unwind() declare void @__gpustd_unwind_from_kernel()
             define void @drop() noinline { call void @__gpustd_unwind_from_kernel() unreachable }
             define ptx_kernel void @k() section ".gpustd.kernel" personality ptr @personality {
               invoke void @work() to label %next unwind label %exit
             next:
               invoke void @callback() to label %done unwind label %guard
             done:
               ret void
             exit:
               landingpad { ptr, i32 } cleanup
               call void @drop()
               unreachable
             guard:
               landingpad { ptr, i32 } filter [0 x ptr] zeroinitializer
               call void @panic_cannot_unwind()
               unreachable
             }"#,
            |module| {
                let kernel = module.function("k");
                super::expose_exits(module);
                super::let_unwind(module, kernel.unwrap());
                module.run(
                    "sroa,instcombine<no-verify-fixpoint>,simplifycfg",
                    None,
                    kernel,
                );
            },
        );
        let k = body(&text, "k");
        assert!(
            k.contains("call void @work()") && k.contains("invoke void @callback()"),
            "{k}"
        );
        assert!(
            k.contains("@panic_cannot_unwind") && !k.contains("@drop"),
            "{k}"
        );
    }
}
