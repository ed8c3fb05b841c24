//! Lets a panic leave a kernel, so that it can fail the launch instead of aborting the process.

use crate::analysis;
use crate::llvm::{Module, Opcode, Value};

/// rustc ends a kernel's landing pads with `panic_cannot_unwind`. They resume instead.
pub fn let_unwind(module: &Module<'_>, kernel: Value) {
    let is_guard = |call: &Value| {
        call.is(Opcode::LLVMCall) && call.callee().name().contains("panic_cannot_unwind")
    };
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
}
