//! Steers NVPTX's instruction selection away from results that Rust forbids. It runs last, so that
//! no optimisation undoes it.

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
    fn multiplication_and_addition_stay_apart() {
        let source = "define float @f(float %a, float %b) { %m = fmul float %a, %b %s = fadd float %m, %a ret float %s }";
        let ptx = ptx_after(source, super::run);
        assert!(ptx.contains("mul.rn.f32") && ptx.contains("add.rn.f32"));
    }
}
