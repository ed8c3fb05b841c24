//! Fits each call of the C library to the function that it reaches.
//!
//! On Linux, arguments travel in registers, so a caller's declaration need only be near the truth, and a variadic
//! function reads what it needs. PTX wants the very types that the function was defined with.

use crate::llvm::{Builder, Linkage, Module, Opcode, Type, Value};
use crate::{Error, symbols};

/// It does nothing. An `invoke` of it keeps the way to a landing pad, which no C function takes.
const NOTHING: &str = "gpustd_nothing";

pub fn run(module: &Module<'_>) -> Result<(), Error> {
    for declared in module
        .functions()
        .into_iter()
        .filter(|function| function.is_declaration())
    {
        // Files have 64-bit sizes anyway, and there is one version of each function.
        let name: String = declared.name().replace("64", "");
        let name: &str = name.split('@').next().unwrap_or_default();
        if let Some(function) = module
            .function(name)
            .filter(|&function| is_c_function(function))
        {
            declared.replace_uses(function);
        }
    }
    for function in module
        .definitions()
        .into_iter()
        .filter(|&function| is_c_function(function))
    {
        let mut calls: Vec<Value> = function.users();
        calls.retain(|call| {
            call.is_call() && call.callee() == function && call.direct_callee().is_none()
        });
        calls.dedup();
        for call in calls {
            refit(module, call, function)?;
        }
    }
    Ok(())
}

/// Lets a program's own function take the place of one in this module, which is the C library's.
pub fn make_replaceable(library: &Module<'_>) {
    for function in library
        .definitions()
        .into_iter()
        .filter(|function| !function.is_local())
    {
        function.set_linkage(Linkage::LLVMWeakAnyLinkage);
    }
}

fn is_c_function(function: Value) -> bool {
    !function.is_local() && symbols::crate_of(function) == symbols::C_LIBRARY
}

fn refit(module: &Module<'_>, call: Value, function: Value) -> Result<(), Error> {
    let builder: Builder<'_> = module.builder();
    builder.before(call);
    let misfit = || {
        let construct = format!("a declaration of `{}` that is not C's", function.name());
        Error::unsupported(call.function(), construct)
    };
    let mut given = call.arguments().into_iter();
    let arguments: Vec<Value> = (function.content_type().parameters().into_iter())
        .map(|ty| {
            given.next().map_or(Some(ty.zero()), |value| {
                convert(module, &builder, value, ty)
            })
        })
        .collect::<Option<_>>()
        .ok_or_else(misfit)?;
    let fitted: Value = builder.call(function, &arguments);
    // All but the one call that is meant then goes away.
    if function.name() == "syscall" && arguments[0].is_constant() {
        fitted.add("alwaysinline");
    }
    if call.is_used() {
        call.replace_uses(convert(module, &builder, fitted, call.ty()).ok_or_else(misfit)?);
    }
    if call.is(Opcode::LLVMInvoke)
        && let [normal, pad] = call.successors()[..]
    {
        builder.invoke(nothing(module), normal, pad);
    }
    call.erase();
    Ok(())
}

/// None unless both types are integers or pointers.
fn convert(module: &Module<'_>, builder: &Builder<'_>, value: Value, to: Type) -> Option<Value> {
    let word: Type = module.context.int(64);
    let wide: Value = match value.ty().int_bits() {
        _ if value.ty() == to => return Some(value),
        Some(..=64) => builder.cast(Opcode::LLVMSExt, value, word),
        None if value.ty().is_pointer() => builder.cast(Opcode::LLVMPtrToInt, value, word),
        _ => return None,
    };
    match to.int_bits() {
        Some(..=64) => Some(builder.resize(wide, to)),
        _ => to
            .is_pointer()
            .then(|| builder.cast(Opcode::LLVMIntToPtr, wide, to)),
    }
}

fn nothing(module: &Module<'_>) -> Value {
    module.function(NOTHING).unwrap_or_else(|| {
        let function: Value = module.add_function(NOTHING, module.context.void().function(&[]));
        module.builder().at_end(function.append_block()).ret(None);
        function
    })
}

#[cfg(test)]
mod tests {
    use crate::testing::{after, body};

    const LIBRARY: &str = r#"define i32 @open(ptr %path, i32 %flags, i64 %mode) "gpustd-crate"="gpustd_c" { ret i32 0 }
        declare i32 @open64(ptr, i32, ...) declare i32 @personality(...)"#;

    #[test]
    fn a_variadic_call_gets_the_arguments_that_the_function_has() {
        let source = format!(
            "{LIBRARY} define i64 @f(ptr %p, i32 %m) personality ptr @personality {{
               %a = call i32 (ptr, i32, ...) @open64(ptr %p, i32 1)
               %b = invoke i64 (i64, ...) @open(i64 8, i64 2, i32 %m, i32 9) to label %done unwind label %pad
               done: ret i64 %b
               pad: %l = landingpad {{ ptr, i32 }} cleanup ret i64 0
             }}"
        );
        let text = after(&source, |module| super::run(module).unwrap());
        let f = body(&text, "f");
        assert!(
            f.contains("call i32 @open(ptr %p, i32 1, i64 0)") && f.contains("sext i32 %m to i64")
        );
        assert!(
            f.contains("@open(ptr inttoptr (i64 8 to ptr), i32 2, i64 %") && !f.contains("...")
        );
    }

    #[test]
    fn a_declaration_that_cannot_be_meant_is_named() {
        let source =
            format!("{LIBRARY} define void @f() {{ call void @open(double 1.0) ret void }}");
        after(&source, |module| {
            let message = super::run(module).unwrap_err().to_string();
            assert!(message.starts_with("`f` in crate `app` uses a declaration of `open`"));
        });
    }
}
