//! The passes that rewrite what a GPU lacks. Both devices run the result.

pub mod call_depth;
pub mod convention;
pub mod data_stack;
mod frame_layout;
pub mod libcalls;
pub mod memory;
pub mod names;
pub mod program;
pub mod quad_floats;
pub mod statics;
pub mod thread_locals;
pub mod traps;
pub mod unsupported;
pub mod unwind;
pub mod wire;
pub mod wrappers;

use crate::llvm::{Builder, Module, Type, Value};

/// Calls one of the placeholders or primitives of `symbols`.
pub fn placeholder(
    module: &Module<'_>,
    builder: &Builder<'_>,
    name: &str,
    result: Type,
    arguments: &[Value],
) -> Value {
    let parameters: Vec<Type> = arguments.iter().map(|argument| argument.ty()).collect();
    builder.call(
        module.declare(name, result.function(&parameters)),
        arguments,
    )
}

/// The address `offset` bytes from the running thread's context.
pub fn in_context(module: &Module<'_>, builder: &Builder<'_>, offset: i64) -> Value {
    builder.offset(
        placeholder(
            module,
            builder,
            crate::symbols::CONTEXT,
            module.context.pointer(),
            &[],
        ),
        offset,
    )
}
