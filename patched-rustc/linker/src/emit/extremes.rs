//! Hides a minimum or maximum from another of the same kind that uses it.
//!
//! NVPTX always runs LLVM's `nary-reassociate`, which regroups such a chain, and can go on doing so for ever.

use crate::llvm::{Module, Opcode, Predicate, Type, Value};

pub fn run(module: &Module<'_>) {
    let (builder, context) = (module.builder(), module.context);
    for inner in module
        .definitions()
        .into_iter()
        .flat_map(Value::instructions)
    {
        let Some(own) = kind(inner) else { continue };
        let users: Vec<Value> = inner.users();
        if !users.iter().any(|&user| kind(user) == Some(own)) {
            continue;
        }
        // It gives its operand back, and leaves nothing in the code.
        let (ty, text): (Type, Type) = (inner.ty(), context.pointer());
        let annotation: Value = module.declare(
            &format!("llvm.annotation.{}.p0", ty.text()),
            ty.function(&[ty, text, text, context.int(32)]),
        );
        let hidden: Value = (builder.after(inner)).call(
            annotation,
            &[inner, text.zero(), text.zero(), context.int(32).zero()],
        );
        users
            .into_iter()
            .for_each(|user| user.replace_operand(inner, hidden));
    }
}

/// Which of the four an instruction on integers is, as a call or as a choice between what it compares.
fn kind(instruction: Value) -> Option<&'static str> {
    use Predicate::*;
    instruction.ty().int_bits()?;
    if let Some(callee) = instruction
        .direct_callee()
        .filter(|callee| callee.is_intrinsic())
    {
        let name: String = callee.name();
        return ["smin", "smax", "umin", "umax"]
            .into_iter()
            .find(|kind| name.split('.').nth(1) == Some(kind));
    }
    let [test, then, otherwise] = instruction
        .is(Opcode::LLVMSelect)
        .then(|| instruction.operands())?[..]
    else {
        return None;
    };
    let compared: Vec<Value> = test.is(Opcode::LLVMICmp).then(|| test.operands())?;
    let kinds: [&str; 2] = match test.predicate() {
        LLVMIntSLT | LLVMIntSLE => ["smin", "smax"],
        LLVMIntSGT | LLVMIntSGE => ["smax", "smin"],
        LLVMIntULT | LLVMIntULE => ["umin", "umax"],
        LLVMIntUGT | LLVMIntUGE => ["umax", "umin"],
        LLVMIntEQ | LLVMIntNE => return None,
    };
    [[then, otherwise], [otherwise, then]]
        .iter()
        .position(|order| compared == order)
        .map(|index| kinds[index])
}

#[cfg(test)]
mod tests {
    use crate::testing::{after, body, ptx_after};

    #[test]
    fn a_chain_that_llvm_would_regroup_for_ever_is_compiled() {
        let source = "define i128 @f(i128 %x, i128 %y) {
            %p = icmp ult i128 %x, 1024  %a = select i1 %p, i128 1024, i128 %x
            %q = icmp ult i128 %y, %a    %b = select i1 %q, i128 %a, i128 %y
            %r = icmp ult i128 1, %y     %c = select i1 %r, i128 %y, i128 1
            %s = icmp ult i128 %c, %b    %d = select i1 %s, i128 %b, i128 %c
            %t = icmp ult i128 %d, %a    %e = select i1 %t, i128 %a, i128 %d
            ret i128 %e }";
        assert_eq!(
            body(&after(source, super::run), "f")
                .matches("@llvm.annotation")
                .count(),
            4
        );
        assert!(!ptx_after(source, super::run).contains("call"));
    }

    #[test]
    fn only_the_same_kind_is_parted() {
        let text = after(
            "define i32 @f(i32 %x, i32 %y) {
               %a = call i32 @llvm.smax.i32(i32 %x, i32 0)
               %b = call i32 @llvm.smin.i32(i32 %a, i32 9)
               %c = call i32 @llvm.smin.i32(i32 %b, i32 %y)
               ret i32 %c }",
            super::run,
        );
        let f = body(&text, "f");
        assert!(
            f.matches("@llvm.annotation").count() == 1
                && f.contains("@llvm.annotation.i32.p0(i32 %b")
        );
    }
}
