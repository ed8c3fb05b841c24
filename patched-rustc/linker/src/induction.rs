//! Simplifies the counters of loops, which the target keeps rustc from doing.
//!
//! LLVM's `indvars` can move a division out of a loop, ahead of the test for a zero divisor, and the panic is
//! then lost. It moves only what it can write as a formula. So while it runs, each quotient and remainder
//! passes through a call that it knows nothing of.

use crate::analysis;
use crate::llvm::{Machine, Module, Opcode, Value};

const OPAQUE: &str = "gpustd.opaque";

const DIVISIONS: [Opcode; 4] = [
    Opcode::LLVMUDiv,
    Opcode::LLVMURem,
    Opcode::LLVMSDiv,
    Opcode::LLVMSRem,
];

/// Does for every optimised function what rustc left out.
pub fn run(module: &Module<'_>) {
    const PASSES: &str = "loop(indvars,loop-deletion),\
        instcombine<no-verify-fixpoint>,simplifycfg";

    let machine = Machine::gpu();
    for function in module.definitions() {
        if may_count(function) {
            guarded(module, &machine, function, PASSES);
        }
    }
}

/// Runs `passes`, which may include `indvars`.
pub fn guarded(module: &Module<'_>, machine: &Machine, function: Value, passes: &str) {
    let builder = module.builder();
    let mut opaques: Vec<Value> = Vec::new();
    for division in function
        .instructions()
        .into_iter()
        .filter(may_divide_by_zero)
    {
        let ty = division.ty();
        let opaque: Value = module.declare(&format!("{OPAQUE}.{}", ty.text()), ty.function(&[ty]));
        if !opaques.contains(&opaque) {
            // With no value, `memory` says that none is used.
            for attribute in ["nounwind", "willreturn", "memory"] {
                opaque.add(attribute);
            }
            opaques.push(opaque);
        }
        let call: Value = builder.after(division).call(opaque, &[ty.zero()]);
        division.replace_uses(call);
        call.set_operand(0, division);
    }
    module.run(passes, Some(machine), Some(function));
    for opaque in opaques {
        for call in analysis::callers(opaque) {
            call.replace(call.operand(0));
        }
        opaque.delete();
    }
}

fn may_divide_by_zero(instruction: &Value) -> bool {
    DIVISIONS.iter().any(|&opcode| instruction.is(opcode)) && !instruction.operand(1).is_constant()
}

/// A counter is a phi that is added to. Unoptimised code has none, since its variables lie in memory.
fn may_count(function: Value) -> bool {
    let is_counter = |phi: Value| {
        let steps = |next: &Value| next.is_instruction() && next.operands().contains(&phi);
        phi.is(Opcode::LLVMPHI) && phi.operands().iter().any(steps)
    };
    function.instructions().into_iter().any(is_counter)
}

#[cfg(test)]
mod tests {
    use crate::llvm::Machine;
    use crate::testing::{after, body};

    const SOURCE: &str = "
        declare void @panic()
        define i1 @f(i32 %a, i32 %b, ptr %p) {
        entry:
          %zero = icmp eq i32 %a, 0
          br label %head
        head:
          %i = phi i32 [ 1, %entry ], [ %next, %latch ]
          store volatile i32 %i, ptr %p
          br i1 %zero, label %fail, label %divide
        divide:
          %rest = urem i32 %b, %a
          %less = icmp ult i32 %i, %rest
          br i1 %less, label %early, label %latch
        latch:
          %next = add nuw nsw i32 %i, 1
          %more = icmp ult i32 %i, 6
          br i1 %more, label %head, label %done
        early: ret i1 true
        done: ret i1 false
        fail: call void @panic() unreachable
        }";

    fn divides_first(text: &str) -> bool {
        let before_the_loop = body(text, "f").split(" br ").next().unwrap();
        before_the_loop.contains("udiv") || before_the_loop.contains("urem")
    }

    #[test]
    fn a_division_stays_behind_its_test() {
        let unguarded = after(SOURCE, |module| {
            module.run("function(loop(indvars))", Some(&Machine::gpu()), None)
        });
        assert!(divides_first(&unguarded), "{unguarded}");
        let text = after(SOURCE, super::run);
        assert!(!divides_first(&text) && !text.contains("opaque"), "{text}");
    }

    #[test]
    fn a_loop_that_only_counts_disappears() {
        let text = after(
            "define i32 @f(i32 %n) {
             entry: br label %head
             head:
               %i = phi i32 [ 0, %entry ], [ %next, %head ]
               %next = add nuw i32 %i, 1
               %more = icmp ult i32 %next, %n
               br i1 %more, label %head, label %done
             done: ret i32 %next
             }",
            super::run,
        );
        assert!(!text.contains("phi"), "{text}");
    }
}
