//! Steers NVPTX's instruction selection away from results that Rust forbids. It runs last, so that
//! no optimisation undoes it.

use crate::llvm::{Module, Opcode, Type, Value};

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
            Some(Opcode::LLVMSelect) if instruction.operand(0).is(Opcode::LLVMFCmp) => {
                keep_choice(module, instruction)
            }
            _ => {}
        }
    }
}

/// PTX's shifts give zero for a large amount, so NVPTX drops the test in `if n < 64 { x << n } else { 0 }`.
/// But it cuts `n` to 32 bits first. A mask, which changes no defined shift, keeps it from seeing that form.
/// Only ptxas may know the mask's value, since NVPTX drops one that it can prove needless.
fn bound_amount(module: &Module<'_>, shift: Value) {
    let (ty, builder) = (shift.ty(), module.builder());
    let element = if ty.is_vector() { ty.member(0) } else { ty };
    let bits = element.int_bits().expect("only integers shift");
    let text: String = format!("mov.b32 $0, {};", bits.next_power_of_two() - 1);
    let word: Value = builder
        .before(shift)
        .assembly(module.context.int(32), &text, "=r", &[]);
    let mut mask: Value = builder.resize(word, element);
    if ty.is_vector() {
        mask = builder.assemble(ty, &vec![mask; ty.count() as usize]);
    }
    shift.set_operand(1, builder.binary(Opcode::LLVMAnd, shift.operand(1), mask));
}

/// `if x < 0.0 { x } else { 0.0 }` is selected as a minimum, which prefers -0.0 to 0.0. A choice between
/// integers is not.
fn keep_choice(module: &Module<'_>, select: Value) {
    let (test, ty, builder) = (select.operand(0), select.ty(), module.builder());
    let arms: [Value; 2] = [select.operand(1), select.operand(2)];
    let element: Type = if ty.is_vector() { ty.member(0) } else { ty };
    let Some(width) = element.float_bits() else {
        return;
    };
    if arms.iter().all(|arm| arm.is_constant()) {
        return;
    }
    let mut bits: Type = module.context.int(width);
    if ty.is_vector() {
        bits = bits.vector(ty.count());
    }
    let [then, otherwise] =
        arms.map(|arm| builder.before(select).cast(Opcode::LLVMBitCast, arm, bits));
    let chosen: Value = builder.select(test, then, otherwise);
    select.replace_uses(builder.cast(Opcode::LLVMBitCast, chosen, ty));
    select.erase();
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
    fn a_guard_stays_when_the_low_bits_are_known_to_be_small() {
        let source = "define i16 @f(i16 %x, i1 %c) {
              %n = select i1 %c, i64 144115188075855872, i64 5
              %fits = icmp ult i64 %n, 16
              %low = trunc i64 %n to i16
              %s = shl i16 %x, %low
              %r = select i1 %fits, i16 %s, i16 0
              ret i16 %r
            }";
        assert!(ptx_after(source, super::run).contains("selp.b16"));
    }

    #[test]
    fn a_choice_between_zeros_is_no_minimum() {
        let source = "define double @f(double %x) {
              %less = fcmp olt double %x, 0.0
              %r = select i1 %less, double %x, double 0.0
              ret double %r
            }";
        assert!(ptx_after(source, |_| {}).contains("min.f64"));
        assert!(!ptx_after(source, super::run).contains("min.f64"));
    }

    #[test]
    fn a_choice_between_zeros_is_no_minimum_after_a_negation() {
        for (test, choice) in [
            ("olt float %n, 0.0", "float %n, float 0.0"),
            ("ogt float %x, 0.0", "float %n, float 0.0"),
            ("ogt float %x, -0.0", "float %n, float 0.0"),
            ("ult float %n, 0.0", "float 0.0, float %n"),
            ("ogt float %n, %y", "float %n, float %y"),
        ] {
            let source = format!(
                "define float @f(ptr %p, float %y) {{
                  %x = load float, ptr %p, !noundef !{{}}
                  %n = fneg float %x
                  %test = fcmp {test}
                  %r = select i1 %test, {choice}
                  ret float %r
                }}"
            );
            let ptx = ptx_after(&source, super::run);
            assert!(!ptx.contains("min.") && !ptx.contains("max."), "{ptx}");
        }
    }

    #[test]
    fn code_ends_after_a_call_that_never_returns() {
        let source = "declare void @abort() define void @f() { call void @abort() unreachable }";
        assert!(ptx_after(source, |_| {}).contains("trap;"));
    }

    #[test]
    fn multiplication_and_addition_stay_apart() {
        let source = "define float @f(float %a, float %b) { %m = fmul float %a, %b %s = fadd float %m, %a ret float %s }";
        let ptx = ptx_after(source, super::run);
        assert!(ptx.contains("mul.rn.f32") && ptx.contains("add.rn.f32"));
    }
}
