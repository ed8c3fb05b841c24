//! The one calling convention of threads and lanes.
//!
//! A function takes its context and the room left on its data stack as two first arguments, and
//! returns whether it unwound as a first result. One that is only called directly goes without
//! whichever it does not need. This pass also resolves the other passes' placeholders.

use std::collections::{HashMap, HashSet};

use gpustd_hostcall_protocol::abi::STACK_OFFSET;

use super::wire;
use crate::llvm::{Builder, Context, KERNEL_CONVENTION, Module, Opcode, Type, Value};
use crate::{analysis, symbols};

#[derive(Clone, Copy)]
struct Convention {
    takes_context: bool,
    returns_flag: bool,
}

impl Convention {
    const INDIRECT: Self = Self {
        takes_context: true,
        returns_flag: true,
    };

    fn results(self, context: &Context, result: Type) -> Vec<Type> {
        self.returns_flag
            .then(|| context.int(32))
            .into_iter()
            .chain(wire::types(context, result))
            .collect()
    }

    fn signature(self, context: &Context, original: Type) -> Type {
        let hidden = if self.takes_context {
            vec![context.pointer(), context.int(32)]
        } else {
            Vec::new()
        };
        let own = original
            .parameters()
            .into_iter()
            .flat_map(|ty| wire::types(context, ty));
        let result = match self.results(context, original.result())[..] {
            [] => context.void(),
            [one] => one,
            ref several => context.structure(several),
        };
        result.function(&hidden.into_iter().chain(own).collect::<Vec<Type>>())
    }
}

pub fn run(module: &Module<'_>) {
    let needing = analysis::needing_context(module);
    for name in [symbols::ABORT, symbols::INLINE_PTX] {
        let function: Option<Value> = module.function(name);
        assert!(
            function.is_none_or(|function| !needing.contains(&function)),
            "{name} needs a context, but kernels that have none call it"
        );
    }
    let unwinding: HashSet<Value> = analysis::calls_to(module, symbols::SET_UNWOUND)
        .into_iter()
        .map(Value::function)
        .collect();
    let (entries, functions): (Vec<Value>, Vec<Value>) = module
        .definitions()
        .into_iter()
        .partition(|function| function.convention() == KERNEL_CONVENTION);
    let mut replacements: HashMap<Value, (Value, Convention)> = HashMap::new();
    for &old in &functions {
        let direct = Convention {
            takes_context: needing.contains(&old),
            returns_flag: unwinding.contains(&old),
        };
        let convention = if old.is_address_taken() {
            Convention::INDIRECT
        } else {
            direct
        };
        replacements.insert(old, (declare(module, old, convention), convention));
    }
    for &old in &functions {
        let (new, convention) = replacements[&old];
        let instructions = old.instructions();
        old.move_body_to(new);
        let mut rewriter = Rewriter::new(module, &replacements);
        rewriter.receive(old, new, convention);
        rewriter.rewrite(
            instructions,
            Some((convention, old.content_type().result())),
        );
    }
    for entry in entries {
        Rewriter::new(module, &replacements).rewrite(entry.instructions(), None);
    }
    for old in functions {
        let (name, new) = (old.name(), replacements[&old].0);
        old.replace_uses(new);
        old.delete();
        new.set_name(&name);
    }
}

/// Most attributes are no longer true, `noreturn` and `memory` among them, so few are kept.
fn declare(module: &Module<'_>, old: Value, convention: Convention) -> Value {
    let new = module.add_function("", convention.signature(module.context, old.content_type()));
    new.add("nounwind");
    for attribute in ["noinline", "cold", "convergent"]
        .into_iter()
        .filter(|attribute| old.has(attribute))
    {
        new.add(attribute);
    }
    for key in [symbols::CRATE, symbols::SYSROOT, symbols::KERNEL_BODY] {
        old.tag(key).inspect(|value| new.set_tag(key, value));
    }
    new
}

struct Rewriter<'a, 'c> {
    context: &'c Context,
    builder: Builder<'c>,
    replacements: &'a HashMap<Value, (Value, Convention)>,
    /// The hidden arguments for this function's calls.
    hidden: [Value; 2],
}

impl<'a, 'c> Rewriter<'a, 'c> {
    fn new(module: &Module<'c>, replacements: &'a HashMap<Value, (Value, Convention)>) -> Self {
        let context = module.context;
        Self {
            context,
            builder: module.builder(),
            replacements,
            hidden: [context.pointer().zero(), context.int(32).zero()],
        }
    }

    fn receive(&mut self, old: Value, new: Value, convention: Convention) {
        let mut parameters = new.parameters();
        if convention.takes_context {
            self.hidden = [parameters.remove(0), parameters.remove(0)];
        }
        let mut scalars = parameters.into_iter();
        self.builder.at_start(new);
        for parameter in old.parameters() {
            parameter.replace_uses(wire::unflatten(
                self.context,
                &self.builder,
                parameter.ty(),
                &mut scalars,
            ));
        }
    }

    /// What sets the hidden arguments comes before the calls that depend on it, in the order of the blocks.
    fn rewrite(&mut self, instructions: Vec<Value>, returns: Option<(Convention, Type)>) {
        let never = self.context.int(32).zero();
        let (mut last_flag, mut own_flag) = (never, never);
        for instruction in instructions {
            if let (true, Some((convention, result))) = (instruction.is(Opcode::LLVMRet), returns) {
                self.ret(
                    instruction,
                    convention,
                    result,
                    std::mem::replace(&mut own_flag, never),
                );
                continue;
            }
            if !instruction.is_call() {
                continue;
            }
            self.builder.before(instruction);
            let Some(declaration) = instruction
                .direct_callee()
                .filter(|callee| !self.replacements.contains_key(callee))
            else {
                if instruction.callee().assembly().is_none() {
                    last_flag = self.call(instruction).unwrap_or(never);
                }
                continue;
            };
            let value = match declaration.name().as_str() {
                symbols::CONTEXT => self.hidden[0],
                symbols::STACK_LEFT => self.hidden[1],
                symbols::UNWOUND => self.builder.is_not_zero(last_flag),
                symbols::FRAME => {
                    self.hidden[1] = self.builder.binary(
                        Opcode::LLVMSub,
                        self.hidden[1],
                        instruction.operand(0),
                    );
                    self.builder.advance(
                        self.builder.offset(self.hidden[0], STACK_OFFSET.into()),
                        self.hidden[1],
                    )
                }
                symbols::USE_STACK => {
                    self.hidden[1] = instruction.operand(0);
                    never
                }
                symbols::SET_UNWOUND => {
                    own_flag = self.builder.resize(instruction.operand(0), never.ty());
                    never
                }
                symbols::USE_CONTEXT => {
                    self.hidden = [instruction.operand(0), instruction.operand(1)];
                    never
                }
                _ => continue,
            };
            instruction.replace(value);
        }
    }

    /// Returns the call's flag, if it has one.
    fn call(&self, old: Value) -> Option<Value> {
        let (callee, convention) = old
            .direct_callee()
            .map_or((old.callee(), Convention::INDIRECT), |callee| {
                self.replacements[&callee]
            });
        let mut arguments: Vec<Value> = if convention.takes_context {
            self.hidden.to_vec()
        } else {
            Vec::new()
        };
        if convention.takes_context && old.callee().name() == symbols::STACK_OVERFLOW {
            // The count is negative by now. The report runs in the red zone.
            arguments[1] = arguments[1].ty().zero();
        }
        arguments.extend(
            old.arguments()
                .into_iter()
                .flat_map(|argument| wire::flatten(self.context, &self.builder, argument)),
        );
        let new = self.builder.call_as(
            convention.signature(self.context, old.signature()),
            callee,
            &arguments,
        );
        let count = convention.results(self.context, old.ty()).len() as u64;
        let mut scalars = (0..count).map(|index| {
            if count == 1 {
                new
            } else {
                self.builder.member(new, index)
            }
        });
        let flag = if convention.returns_flag {
            scalars.next()
        } else {
            None
        };
        if old.is_used() {
            old.replace_uses(wire::unflatten(
                self.context,
                &self.builder,
                old.ty(),
                &mut scalars,
            ));
        }
        old.erase();
        flag
    }

    fn ret(&self, old: Value, convention: Convention, result: Type, flag: Value) {
        self.builder.before(old);
        let mut scalars: Vec<Value> = convention
            .returns_flag
            .then_some(flag)
            .into_iter()
            .collect();
        if !result.is_void() {
            scalars.extend(wire::flatten(self.context, &self.builder, old.operand(0)));
        }
        let several = || {
            self.builder
                .assemble(old.function().content_type().result(), &scalars)
        };
        self.builder.ret(if scalars.len() > 1 {
            Some(several())
        } else {
            scalars.first().copied()
        });
        old.erase();
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::after;

    #[test]
    fn functions_carry_only_what_they_need_and_only_scalars() {
        let text = after(
            "@table = constant ptr @taken
             declare ptr @__gpustd_context()
             define i24 @plain({} %empty, { i8, i128 } %pair) noreturn { ret i24 1 }
             define ptr @uses() { %c = call ptr @__gpustd_context() ret ptr %c }
             define void @caller() { call ptr @uses() ret void }
             define double @taken(double %x) { ret double %x }",
            super::run,
        );
        assert!(
            text.contains("define i32 @plain(i32 %0, i64 %1, i64 %2)")
                && !text.contains("noreturn")
        );
        assert!(
            text.contains("define void @caller(ptr %0, i32 %1)")
                && text.contains("call ptr @uses(ptr %0, i32 %1)")
        );
        assert!(text.contains("define { i32, double } @taken(ptr %0, i32 %1, double %2)"));
    }
}
