//! Unwinding becomes a flag that functions return and callers test. The exception itself travels
//! in the context.

use std::collections::HashSet;

use gpustd_hostcall_protocol::abi::EXCEPTION_OFFSET;

use super::{in_context, placeholder};
use crate::llvm::{Block, Builder, Module, Opcode, Value};
use crate::{analysis, symbols};

/// Which calls can really unwind.
struct Unwinders {
    functions: HashSet<Value>,
    /// False if the program never raises, as with `panic = "abort"`.
    any: bool,
}

impl Unwinders {
    fn find(module: &Module<'_>) -> Self {
        let mut seeds = analysis::calls_to(module, symbols::RAISE);
        let any = !seeds.is_empty();
        if any {
            seeds.extend(analysis::indirect_calls(module));
        }
        let resumes = |function: Value| {
            function
                .blocks()
                .iter()
                .any(|block| block.terminator().is(Opcode::LLVMResume))
        };
        let mut functions = analysis::spread_to_callers(seeds, |call| {
            !call.has("nounwind")
                && !call.function().has("nounwind")
                && (call.is(Opcode::LLVMCall) || resumes(call.function()))
        });
        functions.extend(module.function(symbols::RAISE));
        Self { functions, any }
    }

    fn include(&self, call: Value) -> bool {
        !call.has("nounwind")
            && call
                .direct_callee()
                .map_or(self.any && call.is_indirect_call(), |callee| {
                    self.functions.contains(&callee)
                })
    }
}

/// Deletes the landing pads that nothing can reach, so that the code they call goes too.
pub fn prune(module: &Module<'_>) {
    let unwinders = Unwinders::find(module);
    for function in module.definitions() {
        let terminators = function.blocks().into_iter().map(Block::terminator);
        let safe: Vec<Value> = terminators
            .filter(|&end| end.is(Opcode::LLVMInvoke) && !unwinders.include(end))
            .collect();
        safe.iter().for_each(|invoke| invoke.add("nounwind"));
        if !safe.is_empty() {
            module.run("simplifycfg", None, Some(function));
        }
    }
}

pub fn run(module: &Module<'_>) {
    let unwinders = Unwinders::find(module);
    for function in module.definitions() {
        let mut lowering = Lowering {
            module,
            builder: module.builder(),
            function,
            exit: None,
        };
        // If the function is known not to unwind, no unwinding call in it ever does.
        let escapes = unwinders.functions.contains(&function);
        for instruction in function.instructions() {
            match instruction.opcode() {
                Some(Opcode::LLVMInvoke) => {
                    lowering.invoke(instruction, unwinders.include(instruction))
                }
                Some(Opcode::LLVMCall) if escapes && unwinders.include(instruction) => {
                    lowering.call(instruction)
                }
                Some(Opcode::LLVMLandingPad) => lowering.landing_pad(instruction),
                Some(Opcode::LLVMResume) => lowering.resume(instruction),
                _ => {}
            }
        }
        function.set_personality(None);
    }
    let builder = module.builder();
    for raise in analysis::calls_to(module, symbols::RAISE) {
        builder.before(raise).store(
            raise.operand(0),
            in_context(module, &builder, EXCEPTION_OFFSET.into()),
        );
        raise.erase();
    }
}

struct Lowering<'m, 'c> {
    module: &'m Module<'c>,
    builder: Builder<'c>,
    function: Value,
    /// The block that returns with the flag set.
    exit: Option<Block>,
}

impl Lowering<'_, '_> {
    fn exit(&mut self) -> Block {
        *self.exit.get_or_insert_with(|| {
            let (block, context) = (self.function.append_block(), self.module.context);
            let builder = self.module.builder();
            placeholder(
                self.module,
                builder.at_end(block),
                symbols::SET_UNWOUND,
                context.void(),
                &[context.int(1).constant(1)],
            );
            let result = self.function.content_type().result();
            builder.ret((!result.is_void()).then(|| result.undefined()));
            block
        })
    }

    /// Whether `call`, just built or passed, unwound. One that cannot return needs no test.
    fn flag(&self, call: Value, then: Value) -> Value {
        let flag = self.module.context.int(1);
        if then.is(Opcode::LLVMUnreachable) || call.callee().name() == symbols::RAISE {
            flag.constant(1)
        } else {
            placeholder(self.module, &self.builder, symbols::UNWOUND, flag, &[])
        }
    }

    fn invoke(&mut self, invoke: Value, unwinds: bool) {
        let [normal, pad] = invoke.successors()[..] else {
            unreachable!("an invoke has two successors")
        };
        let call = self.builder.before(invoke).call_as(
            invoke.signature(),
            invoke.callee(),
            &invoke.arguments(),
        );
        // A constant condition keeps both edges, and so the phis at their ends.
        let flag = if unwinds {
            self.flag(call, normal.first())
        } else {
            self.module.context.int(1).zero()
        };
        self.builder.branch_rarely(flag, pad, normal);
        invoke.replace(call);
    }

    fn call(&mut self, call: Value) {
        let (exit, next) = (
            self.exit(),
            call.next().expect("a block ends with a terminator"),
        );
        let rest = self.builder.split_before(next);
        self.builder
            .branch_rarely(self.flag(call, next), exit, rest);
    }

    fn landing_pad(&self, pad: Value) {
        let slot = in_context(
            self.module,
            self.builder.before(pad),
            EXCEPTION_OFFSET.into(),
        );
        let exception = self.builder.load(self.module.context.pointer(), slot);
        pad.replace(
            self.builder
                .assemble(pad.ty(), &[exception, pad.ty().member(1).zero()]),
        );
    }

    /// Clean-up code may have thrown and caught something else, so the exception is stored again.
    fn resume(&mut self, resume: Value) {
        let exit = self.exit();
        let exception = self.builder.before(resume).member(resume.operand(0), 0);
        self.builder.store(
            exception,
            in_context(self.module, &self.builder, EXCEPTION_OFFSET.into()),
        );
        self.builder.jump(exit);
        resume.erase();
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{after, body};

    const CALLER: &str = "
        declare i32 @personality(...)
        define void @quiet() { ret void }
        define i32 @f(ptr %callback) personality ptr @personality {
          call void @quiet()
          call void @throws()
          invoke void %callback() to label %done unwind label %pad
        done:
          ret i32 1
        pad:
          %e = landingpad { ptr, i32 } cleanup
          resume { ptr, i32 } %e
        }";

    fn lowered(thrower: &str) -> String {
        after(&format!("{CALLER} {thrower}"), |module| {
            super::prune(module);
            super::run(module);
        })
    }

    #[test]
    fn only_calls_that_can_unwind_are_tested() {
        let text = lowered(
            "declare void @__gpustd_raise(ptr) define void @throws() { call void @__gpustd_raise(ptr null) unreachable }",
        );
        let f = body(&text, "f");
        assert_eq!(f.matches("@__gpustd_unwound").count(), 2);
        assert!(!f.contains("invoke") && !f.contains("landingpad") && !f.contains("resume"));
        assert!(body(&text, "throws").contains("@__gpustd_set_unwound(i1 true)"));
    }

    #[test]
    fn a_program_that_never_raises_has_no_tests() {
        assert!(!lowered("define void @throws() { ret void }").contains("unwound"));
    }
}
