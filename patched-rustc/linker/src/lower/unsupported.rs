//! Reports what cannot be lowered, by the name of the function that uses it.

use crate::llvm::{Linkage, Module, Opcode, Value};
use crate::{Error, primitives, symbols};

/// What the driver supplies to PTX, and `core::arch::nvptx` declares.
pub const DRIVER_FUNCTIONS: [&str; 2] = ["vprintf", "__assertfail"];

pub fn run(module: &Module<'_>) -> Result<(), Error> {
    let mut undefined: Vec<String> = Vec::new();
    for global in module
        .globals()
        .into_iter()
        .filter(|global| global.is_declaration())
    {
        let name = global.name();
        if global.linkage() == Linkage::LLVMExternalWeakLinkage {
            global.replace_uses(global.ty().zero());
        } else if is_missing(global)
            && let Some(user) = user_of(global)
        {
            undefined.push(format!(
                "undefined symbol `{}`, used by {}",
                symbols::demangle(&name),
                symbols::describe(user)
            ));
        }
    }
    if !undefined.is_empty() {
        undefined.sort();
        return Err(Error::Undefined(undefined));
    }
    for function in module.definitions() {
        if function.content_type().is_variadic() {
            return Err(Error::unsupported(function, "variadic arguments"));
        }
        if let Some(construct) = function.instructions().into_iter().find_map(construct_in) {
            return Err(Error::unsupported(function, construct));
        }
    }
    Ok(())
}

/// Whether nothing defines this function or static, and something must.
pub fn is_missing(global: Value) -> bool {
    global.is_declaration()
        && global.linkage() != Linkage::LLVMExternalWeakLinkage
        && !(global.is_function() && global.is_intrinsic()
            || is_supplied(&global.name())
            || super::imports::is_import(global))
}

fn is_supplied(name: &str) -> bool {
    // Unwinding is lowered without a personality, so a `no_std` crate need not have one.
    name == "rust_eh_personality"
        || DRIVER_FUNCTIONS.contains(&name)
        || [
            symbols::CONTEXT,
            symbols::STACK_LEFT,
            symbols::RAISE,
            super::program::SYMBOL,
        ]
        .contains(&name)
        || primitives::is_primitive(name)
}

/// A function or static that mentions `value`.
fn user_of(value: Value) -> Option<Value> {
    value.users().into_iter().find_map(|user| match user {
        _ if user.is_instruction() => Some(user.function()),
        _ if user.is_global() => Some(user),
        _ => user_of(user),
    })
}

fn construct_in(instruction: Value) -> Option<&'static str> {
    match instruction.opcode()? {
        Opcode::LLVMAlloca if instruction.operand(0).as_int().is_none() => {
            Some("a local of unknown size")
        }
        Opcode::LLVMCallBr | Opcode::LLVMIndirectBr => Some("a jump from inline assembly"),
        Opcode::LLVMCall | Opcode::LLVMInvoke
            if instruction.signature().is_variadic() && instruction.is_indirect_call() =>
        {
            Some("variadic arguments")
        }
        _ if super::quad_floats::is_unsupported(instruction) => {
            Some("a transcendental function of `f128`")
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::after;

    fn message(source: &str) -> String {
        let mut message = String::new();
        after(source, |module| {
            message = super::run(module).unwrap_err().to_string()
        });
        message
    }

    #[test]
    fn errors_name_the_demangled_function_and_its_crate() {
        let undefined = message(
            "declare i32 @getuid() define void @_ZN3app4user17h0123456789abcdefE() { call i32 @getuid() ret void }",
        );
        assert!(
            undefined.starts_with("undefined symbol `getuid`, used by `app::user` in crate `app`")
        );
        let quad = message(
            "define fp128 @sine(fp128 %a) { %b = call fp128 @llvm.sin.f128(fp128 %a) ret fp128 %b }",
        );
        assert!(quad.starts_with("`sine` in crate `app` uses a transcendental function of `f128`"));
    }
}
