//! `f128` arithmetic becomes calls to compiler-builtins, as it does on a CPU.
//!
//! NVPTX can move an `fp128` and change its sign, and nothing else.

use crate::llvm::{Builder, Module, Opcode, Predicate, Type, Value};
use crate::{Error, symbols};

pub fn run(module: &Module<'_>) -> Result<(), Error> {
    let builder = module.builder();
    for function in module.definitions() {
        for instruction in function
            .instructions()
            .into_iter()
            .filter(|&i| uses_quad(i))
        {
            builder.before(instruction);
            let lowering = Lowering {
                module,
                builder: &builder,
            };
            if let Some(result) = lowering.of(instruction)? {
                instruction.replace(result);
            }
        }
    }
    Ok(())
}

/// Whether this is `f128` arithmetic that has no routine, such as `sin`.
pub fn is_unsupported(instruction: Value) -> bool {
    intrinsic(instruction).is_some_and(|name| !["fabs", "copysign", "is"].contains(&name.as_str()))
        && uses_quad(instruction)
}

fn uses_quad(instruction: Value) -> bool {
    let is_quad = |ty: Type| ty.float_bits() == Some(128);
    is_quad(instruction.ty())
        || instruction.operand_count() > 0 && is_quad(instruction.operand(0).ty())
}

/// `NAME`, if this calls `llvm.NAME.*`.
fn intrinsic(instruction: Value) -> Option<String> {
    let callee = instruction
        .is_call()
        .then(|| instruction.direct_callee())??;
    let name = callee.is_intrinsic().then(|| callee.name())?;
    name.split('.').nth(1).map(str::to_owned)
}

struct Lowering<'a> {
    module: &'a Module<'a>,
    builder: &'a Builder<'a>,
}

impl Lowering<'_> {
    /// What replaces `instruction`, if it cannot stay.
    fn of(&self, instruction: Value) -> Result<Option<Value>, Error> {
        let (ty, first) = (instruction.ty(), || instruction.operand(0));
        let mode = |ty: Type| match ty.float_bits() {
            Some(16) => "hf",
            Some(32) => "sf",
            _ => "df",
        };
        let plain = |routine: &str| self.call(routine, &instruction.operands());
        let from_int = |routine: &str, extension: Opcode| {
            let wide = self.module.context.int(128);
            self.call(routine, &[self.builder.cast(extension, first(), wide)])
        };
        match instruction.opcode() {
            Some(Opcode::LLVMFAdd) => plain("__addtf3"),
            Some(Opcode::LLVMFSub) => plain("__subtf3"),
            Some(Opcode::LLVMFMul) => plain("__multf3"),
            Some(Opcode::LLVMFDiv) => plain("__divtf3"),
            Some(Opcode::LLVMFRem) => plain("fmodf128"),
            Some(Opcode::LLVMFPExt) => plain(&format!("__extend{}tf2", mode(first().ty()))),
            Some(Opcode::LLVMFPTrunc) => plain(&format!("__trunctf{}2", mode(ty))),
            Some(Opcode::LLVMSIToFP) => from_int("__floattitf", Opcode::LLVMSExt),
            Some(Opcode::LLVMUIToFP) => from_int("__floatuntitf", Opcode::LLVMZExt),
            Some(Opcode::LLVMFPToSI) => self.to_int(first(), ty, true),
            Some(Opcode::LLVMFPToUI) => self.to_int(first(), ty, false),
            Some(Opcode::LLVMFCmp) => self.compare(instruction),
            _ => {
                let math = |name: &str| self.call(name, &instruction.arguments());
                match intrinsic(instruction).as_deref() {
                    Some("fptosi") => self.to_int(first(), ty, true),
                    Some("fptoui") => self.to_int(first(), ty, false),
                    Some("powi") => math("__powitf2"),
                    Some("fma" | "fmuladd") => math("fmaf128"),
                    Some("minnum" | "minimumnum") => math("fminf128"),
                    Some("maxnum" | "maximumnum") => math("fmaxf128"),
                    Some("rint" | "nearbyint") => math("rintf128"),
                    Some(name @ ("minimum" | "maximum")) => math(&format!("f{name}f128")),
                    Some(name @ ("sqrt" | "floor" | "ceil" | "trunc" | "round" | "roundeven")) => {
                        math(&format!("{name}f128"))
                    }
                    _ => return Ok(None),
                }
            }
        }
        .map(Some)
    }

    fn call(&self, routine: &str, arguments: &[Value]) -> Result<Value, Error> {
        let routine = symbols::runtime(self.module, routine)?;
        Ok(self.builder.call(routine, arguments))
    }

    /// Saturates, and gives zero for NaN, as the 128-bit routines do.
    fn to_int(&self, value: Value, to: Type, signed: bool) -> Result<Value, Error> {
        let builder = self.builder;
        let wide = self.call(if signed { "__fixtfti" } else { "__fixunstfti" }, &[value])?;
        let narrow = builder.resize(wide, to);
        let (extension, limit) = if signed {
            let negative = builder.compare(Predicate::LLVMIntSLT, wide, wide.ty().zero());
            let max = builder.binary(Opcode::LLVMLShr, to.constant(-1), to.constant(1));
            let flip = builder.cast(Opcode::LLVMSExt, negative, to);
            (Opcode::LLVMSExt, builder.binary(Opcode::LLVMXor, max, flip))
        } else {
            (Opcode::LLVMZExt, to.constant(-1))
        };
        let back = builder.cast(extension, narrow, wide.ty());
        let fits = builder.compare(Predicate::LLVMIntEQ, back, wide);
        Ok(builder.select(fits, narrow, limit))
    }

    fn compare(&self, instruction: Value) -> Result<Value, Error> {
        let builder = self.builder;
        let operands = instruction.operands();
        // For a NaN, the first gives a positive number and the second a negative one.
        let low = self.call("__letf2", &operands)?;
        let high = self.call("__getf2", &operands)?;
        let zero = low.ty().zero();
        // A predicate is the set of outcomes for which it holds, one bit for each, in this order.
        let outcomes = [
            builder.compare(Predicate::LLVMIntEQ, low, zero),
            builder.compare(Predicate::LLVMIntSGT, high, zero),
            builder.compare(Predicate::LLVMIntSLT, low, zero),
            builder.compare(Predicate::LLVMIntNE, low, high),
        ];
        let holds = |&bit: &usize| instruction.float_predicate() >> bit & 1 == 1;
        Ok((0..4)
            .filter(holds)
            .fold(instruction.ty().zero(), |any, bit| {
                builder.binary(Opcode::LLVMOr, any, outcomes[bit])
            }))
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{after, body};

    #[test]
    fn arithmetic_comparisons_and_casts_become_calls() {
        let text = after(
            "define fp128 @__addtf3(fp128 %a, fp128 %b) { ret fp128 %a }
             define i32 @__letf2(fp128 %a, fp128 %b) { ret i32 0 }
             define i32 @__getf2(fp128 %a, fp128 %b) { ret i32 0 }
             define i128 @__fixtfti(fp128 %a) { ret i128 0 }
             define i8 @f(fp128 %a) {
               %sum = fadd fp128 %a, %a
               %less = fcmp ult fp128 %sum, %a
               %byte = call i8 @llvm.fptosi.sat.i8.f128(fp128 %sum)
               %result = select i1 %less, i8 %byte, i8 0
               ret i8 %result
             }",
            |module| super::run(module).unwrap(),
        );
        let f = body(&text, "f");
        assert!(f.contains("@__addtf3") && f.contains("@__letf2") && f.contains("@__fixtfti"));
        assert!(!f.contains("fadd") && !f.contains("fcmp") && !f.contains("@llvm."));
    }
}
