//! Arithmetic that PTX lacks, or has only approximately, becomes calls to compiler-builtins.
//!
//! NVPTX has no run-time library: it refuses `sin` and `pow`, computes `%` inexactly, approximates
//! `exp2`, and expands 128-bit division into long inline loops.

use crate::llvm::{Module, Opcode, Type, Value};
use crate::{Error, analysis, symbols};

/// Intrinsics that have a libm function of the same name.
const LIBM: [&str; 20] = [
    "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "exp", "exp2",
    "exp10", "log", "log2", "log10", "pow", "ldexp", "fmod", "round",
];

pub fn run(module: &Module<'_>) -> Result<(), Error> {
    for function in module.definitions() {
        for instruction in function.instructions() {
            if let Some((routine, operands)) = routine_for(instruction) {
                replace(module, instruction, &routine, &operands)?;
            }
        }
    }
    // A libm call has no effects, which would let LLVM turn it back into an intrinsic.
    for call in LIBM
        .iter()
        .flat_map(|name| [(*name).to_owned(), format!("{name}f")])
        .flat_map(|name| analysis::calls_to(module, &name))
    {
        call.add("nobuiltin");
    }
    Ok(())
}

fn scalar(ty: Type) -> Type {
    if ty.is_vector() { ty.member(0) } else { ty }
}

/// The routine that replaces `instruction`, and its operands. Half floats go through `f32`.
fn routine_for(instruction: Value) -> Option<(String, Vec<Value>)> {
    let opcode = instruction.opcode()?;
    let result = scalar(instruction.ty());
    let source = || scalar(instruction.operand(0).ty());
    let is_wide = |ty: Type| ty.int_bits().is_some_and(|bits| (65..=128).contains(&bits));
    let pick = |ty: Type, single: &'static str, double: &'static str| match ty.float_bits()? {
        16 | 32 => Some(single),
        64 => Some(double),
        _ => None,
    };
    let to_int = |sign: &str| Some(format!("__fix{sign}{}ti", pick(source(), "sf", "df")?));
    let routine = match opcode {
        Opcode::LLVMFRem => pick(result, "fmodf", "fmod")?.to_owned(),
        Opcode::LLVMUDiv if is_wide(result) => "__udivti3".to_owned(),
        Opcode::LLVMURem if is_wide(result) => "__umodti3".to_owned(),
        Opcode::LLVMSDiv if result.int_bits() == Some(128) => "__divti3".to_owned(),
        Opcode::LLVMSRem if result.int_bits() == Some(128) => "__modti3".to_owned(),
        Opcode::LLVMUIToFP if is_wide(source()) => {
            format!("__floatunti{}", pick(result, "sf", "df")?)
        }
        Opcode::LLVMSIToFP if source().int_bits() == Some(128) => {
            format!("__floatti{}", pick(result, "sf", "df")?)
        }
        Opcode::LLVMFPToUI if is_wide(result) => to_int("uns")?,
        Opcode::LLVMFPToSI if is_wide(result) => to_int("")?,
        Opcode::LLVMCall => {
            let name = instruction
                .direct_callee()
                .filter(|callee| callee.is_intrinsic())?
                .name();
            let routine = match name.split('.').nth(1)? {
                // compiler-builtins saturates, and gives zero for NaN.
                "fptoui" if result.int_bits() == Some(128) => to_int("uns")?,
                "fptosi" if result.int_bits() == Some(128) => to_int("")?,
                "powi" => pick(result, "__powisf2", "__powidf2")?.to_owned(),
                base if LIBM.contains(&base) => format!("{base}{}", pick(result, "f", "")?),
                _ => return None,
            };
            return Some((routine, instruction.arguments()));
        }
        _ => return None,
    };
    Some((routine, instruction.operands()))
}

fn replace(
    module: &Module<'_>,
    instruction: Value,
    routine: &str,
    operands: &[Value],
) -> Result<(), Error> {
    let routine = symbols::runtime(module, routine)?;
    let builder = module.builder();
    builder.before(instruction);
    let convert = |value: Value, to: Type| match (value.ty().float_bits(), to.float_bits()) {
        (Some(from), Some(bits)) => builder.cast(
            if from < bits {
                Opcode::LLVMFPExt
            } else {
                Opcode::LLVMFPTrunc
            },
            value,
            to,
        ),
        _ => builder.resize(value, to),
    };
    let ty = instruction.ty();
    let call = |lane: u64| {
        let arguments: Vec<Value> = std::iter::zip(operands, routine.content_type().parameters())
            .map(|(&operand, to)| {
                convert(
                    if operand.ty().is_vector() {
                        builder.member(operand, lane)
                    } else {
                        operand
                    },
                    to,
                )
            })
            .collect();
        convert(builder.call(routine, &arguments), scalar(ty))
    };
    let result = if ty.is_vector() {
        builder.assemble(ty, &(0..ty.count()).map(call).collect::<Vec<Value>>())
    } else {
        call(0)
    };
    instruction.replace(result);
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::testing::{after, body};

    #[test]
    fn inexact_and_missing_operations_become_calls() {
        let text = after(
            "define float @fmodf(float %a, float %b) { ret float %a }
             define float @exp2f(float %a) { ret float %a }
             define i128 @__fixdfti(double %a) { ret i128 0 }
             define i128 @f(<2 x float> %v, half %h, double %d) {
               %r = frem <2 x float> %v, %v
               %e = call half @llvm.exp2.f16(half %h)
               %i = call i128 @llvm.fptosi.sat.i128.f64(double %d)
               ret i128 %i
             }",
            |module| super::run(module).unwrap(),
        );
        let f = body(&text, "f");
        assert_eq!(f.matches("call float @fmodf").count(), 2);
        assert!(f.contains("call float @exp2f") && f.contains("call i128 @__fixdfti"));
        assert!(!f.contains("frem") && !f.contains("@llvm."));
    }
}
