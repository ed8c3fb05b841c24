//! Steers NVPTX's instruction selection away from results that Rust forbids. It runs last, so that
//! no optimisation undoes it.

use crate::analysis;
use crate::llvm::{Module, Opcode, Value};

pub fn run(module: &Module<'_>) {
    for instruction in module
        .definitions()
        .into_iter()
        .flat_map(Value::instructions)
    {
        match instruction.opcode() {
            Some(Opcode::LLVMShl | Opcode::LLVMLShr | Opcode::LLVMAShr)
                if !instruction.operand(1).is_constant() =>
            {
                bound_amount(module, instruction)
            }
            // `sext(shl nsw x, 31)` is selected as a signed multiplication by what is then -2^31.
            Some(Opcode::LLVMShl) if shifts_into_sign(instruction) => {
                instruction.clear_no_signed_wrap()
            }
            Some(Opcode::LLVMFNeg) => keep_payload(module, instruction, true),
            Some(Opcode::LLVMCall) if analysis::is_intrinsic(instruction, "llvm.fabs.") => {
                keep_payload(module, instruction, false)
            }
            _ => {}
        }
    }
}

/// PTX's shifts give zero for a large amount, so NVPTX drops the test in `if n < 64 { x << n } else { 0 }`.
/// But it cuts `n` to 32 bits first. A mask, which changes no defined shift, keeps it from seeing that form.
fn bound_amount(module: &Module<'_>, shift: Value) {
    let ty = shift.ty();
    let element = if ty.is_vector() { ty.member(0) } else { ty };
    let bits = element.int_bits().expect("only integers shift");
    let mut mask = element.constant(i64::from(bits.next_power_of_two()) - 1);
    if ty.is_vector() {
        mask = Value::aggregate(ty, &vec![mask; ty.count() as usize]);
    }
    let builder = module.builder();
    let amount = builder
        .before(shift)
        .binary(Opcode::LLVMAnd, shift.operand(1), mask);
    shift.set_operand(1, amount);
}

fn shifts_into_sign(shift: Value) -> bool {
    shift
        .ty()
        .int_bits()
        .is_some_and(|bits| shift.operand(1).as_int() == Some(i64::from(bits) - 1))
}

/// Arithmetic may change a NaN's bits in any case.
fn ignores_payload(user: Value) -> bool {
    use Opcode::{
        LLVMFAdd, LLVMFCmp, LLVMFDiv, LLVMFMul, LLVMFPExt, LLVMFPToSI, LLVMFPToUI, LLVMFPTrunc,
        LLVMFSub,
    };
    matches!(
        user.opcode(),
        Some(
            LLVMFAdd
                | LLVMFSub
                | LLVMFMul
                | LLVMFDiv
                | LLVMFCmp
                | LLVMFPExt
                | LLVMFPTrunc
                | LLVMFPToSI
                | LLVMFPToUI
        )
    ) || ["llvm.fma.", "llvm.sqrt.", "llvm.nvvm."]
        .iter()
        .any(|name| analysis::is_intrinsic(user, name))
}

/// `neg` and `abs` may give any NaN, where Rust changes the sign bit alone. LLVM would turn the
/// integer operation back into them, so it is assembly.
fn keep_payload(module: &Module<'_>, instruction: Value, negate: bool) {
    // An `f128` is two integers to NVPTX, so its bits are safe.
    let is_quad = instruction.ty().float_bits() == Some(128);
    if is_quad || instruction.users().into_iter().all(ignores_payload) {
        return;
    }
    let builder = module.builder();
    builder.before(instruction);
    let (ty, operand) = (instruction.ty(), instruction.operand(0));
    let scalar = |value: Value| {
        let bits = value.ty().float_bits().unwrap_or(64);
        let (sign, register): (u64, char) = (1 << (bits - 1), ['h', 'r', 'l'][bits as usize / 32]);
        let text = if negate {
            format!("xor.b{bits} $0, $1, {sign:#x};")
        } else {
            format!("and.b{bits} $0, $1, {:#x};", sign - 1)
        };
        let integer = builder.cast(Opcode::LLVMBitCast, value, module.context.int(bits));
        builder.cast(
            Opcode::LLVMBitCast,
            builder.assembly(
                integer.ty(),
                &text,
                &format!("={register},{register}"),
                &[integer],
            ),
            value.ty(),
        )
    };
    instruction.replace(if ty.is_vector() {
        builder.assemble(
            ty,
            &(0..ty.count())
                .map(|lane| scalar(builder.member(operand, lane)))
                .collect::<Vec<Value>>(),
        )
    } else {
        scalar(operand)
    });
}

#[cfg(test)]
mod tests {
    use crate::testing::ptx_after;

    #[test]
    fn a_shift_into_the_sign_is_not_a_wide_multiplication() {
        let source =
            "define i64 @f(i32 %x) { %s = shl nsw i32 %x, 31 %w = sext i32 %s to i64 ret i64 %w }";
        assert!(!ptx_after(source, super::run).contains("mul.wide"));
    }

    #[test]
    fn a_guarded_shift_keeps_its_guard() {
        let source = "define i64 @f(i64 %x, i64 %n) {
              %fits = icmp ult i64 %n, 64
              %s = shl i64 %x, %n
              %r = select i1 %fits, i64 %s, i64 0
              ret i64 %r
            }";
        assert!(!ptx_after(source, |_| {}).contains("setp.lt.u64"));
        assert!(ptx_after(source, super::run).contains("setp.lt.u64"));
    }

    #[test]
    fn sign_changes_keep_nan_bits_where_they_can_be_seen() {
        let seen = ptx_after(
            "define double @f(double %x) { %n = fneg double %x ret double %n }",
            super::run,
        );
        assert!(seen.contains("xor.b64") && !seen.contains("neg.f64"));
        let unseen = "define float @f(float %x) { %a = call float @llvm.fabs.f32(float %x) %m = fmul float %a, %x ret float %m }";
        assert!(ptx_after(unseen, super::run).contains("abs.f32"));
    }

    #[test]
    fn multiplication_and_addition_stay_apart() {
        let source = "define float @f(float %a, float %b) { %m = fmul float %a, %b %s = fadd float %m, %a ret float %s }";
        let ptx = ptx_after(source, super::run);
        assert!(ptx.contains("mul.rn.f32") && ptx.contains("add.rn.f32"));
    }
}
