//! Thread-local statics become offsets below the context. PTX has no such storage.

use gpustd_hostcall_protocol::abi::{CONTEXT_ALIGN, STACK_OFFSET};

use super::{compute_address, in_context};
use crate::llvm::{Module, Value};
use crate::{Error, analysis};

/// The initial contents of a thread's block of locals, which ends at its context.
pub struct Locals {
    pub image: Value,
    pub bytes: u64,
    pub align: u64,
}

impl Locals {
    /// As `context::overhead` in the runtime.
    pub fn stack_overhead(&self) -> u64 {
        self.bytes + self.align + u64::from(STACK_OFFSET)
    }
}

pub fn run(module: &Module<'_>) -> Result<Locals, Error> {
    for call in analysis::calls_to(module, "llvm.threadlocal.address.p0") {
        call.replace(call.operand(0));
    }
    let mut variables: Vec<Value> = module
        .variables()
        .into_iter()
        .filter(|variable| variable.is_thread_local())
        .collect();
    // std's come first, so that its code stays the same whatever locals the program adds.
    variables
        .sort_by_cached_key(|variable| (!variable.name().starts_with("_ZN3std"), variable.name()));
    let (layout, byte) = (module.layout(), module.context.int(8));
    let (mut depth, mut align): (u64, u64) = (0, CONTEXT_ALIGN.into());
    // Built from the context downwards.
    let mut contents: Vec<Value> = Vec::new();
    for variable in variables {
        let ty = variable.content_type();
        let own_align = u64::from(variable.alignment().max(layout.align(ty)));
        let start = (depth + layout.size(ty).max(1)).next_multiple_of(own_align);
        contents.push(byte.array(start - depth - layout.size(ty)).zero());
        contents.extend(variable.initialiser());
        (depth, align) = (start, align.max(own_align));
        compute_address(module, variable, &|builder| {
            in_context(module, builder, -(start as i64))
        })?;
        variable.delete();
    }
    let bytes = depth.next_multiple_of(16).max(16);
    contents.push(byte.array(bytes - depth).zero());
    contents.reverse();
    Ok(Locals {
        image: module.define_constant("__gpustd_locals", Value::packed(&contents), 16),
        bytes,
        align,
    })
}

#[cfg(test)]
mod tests {
    use crate::testing::{after, body};

    #[test]
    fn locals_are_aligned_offsets_below_the_context() {
        let text = after(
            "@a = thread_local global i8 7
             @b = thread_local global [2 x i64] [i64 1, i64 2], align 256
             define i64 @f() {
               %p = call ptr @llvm.threadlocal.address.p0(ptr @a)
               store i8 1, ptr %p
               %v = load i64, ptr getelementptr (i8, ptr @b, i64 8)
               ret i64 %v
             }",
            |module| {
                let locals = super::run(module).unwrap();
                assert_eq!((locals.bytes, locals.align), (256, 256));
            },
        );
        assert!(!text.contains("thread_local"));
        assert!(body(&text, "f").contains("i64 -1\n") && body(&text, "f").contains("i64 -256\n"));
    }
}
