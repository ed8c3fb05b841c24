//! Keeps LLVM's code generators from seeing an absolute difference of integers wider than 64 bits.
//!
//! If they can prove which operand is the greater, they emit the signed `abs` of the difference, which
//! is wrong once its top bit is set. They find the operation in subtractions next to a selection, a
//! minimum or a maximum, so those are done in two pieces. Both devices need this.

use crate::analysis;
use crate::llvm::{Module, Opcode, Predicate, Value};

pub fn run(module: &Module<'_>) {
    let instructions = module
        .definitions()
        .into_iter()
        .flat_map(Value::instructions);
    for difference in instructions.filter(|instruction| instruction.is(Opcode::LLVMSub)) {
        let Some(bits) = difference.ty().int_bits().filter(|&bits| bits > 64) else {
            continue;
        };
        let neighbours = [difference.users(), difference.operands()].concat();
        if neighbours.into_iter().any(chooses) {
            split(module, difference, bits);
        }
    }
}

fn chooses(value: Value) -> bool {
    let is_named = |name: &&str| analysis::is_intrinsic(value, name);
    value.is(Opcode::LLVMSelect)
        || ["llvm.umin.", "llvm.umax.", "llvm.abs."]
            .iter()
            .any(is_named)
}

fn split(module: &Module<'_>, difference: Value, bits: u32) {
    let (builder, ty) = (module.builder(), difference.ty());
    let (low_type, high_type) = (module.context.int(64), module.context.int(bits - 64));
    builder.before(difference);
    let [(left_low, left_high), (right_low, right_high)] = [0, 1].map(|index| {
        let whole = difference.operand(index);
        let high = builder.binary(Opcode::LLVMLShr, whole, ty.constant(64));
        (
            builder.resize(whole, low_type),
            builder.resize(high, high_type),
        )
    });
    let subtract = |left: Value, right: Value| builder.binary(Opcode::LLVMSub, left, right);
    let borrow = builder.compare(Predicate::LLVMIntULT, left_low, right_low);
    let low = builder.resize(subtract(left_low, right_low), ty);
    let high = subtract(
        subtract(left_high, right_high),
        builder.resize(borrow, high_type),
    );
    let high = builder.binary(Opcode::LLVMShl, builder.resize(high, ty), ty.constant(64));
    difference.replace(builder.binary(Opcode::LLVMOr, high, low));
}

#[cfg(test)]
mod tests {
    use crate::testing::ptx_after;

    #[test]
    fn a_difference_with_its_top_bit_set_is_not_negated() {
        let source = "define i128 @f(i128 %x) {
              %n = or i128 %x, -170141183460469231731687303715884105728
              %b = call i128 @llvm.ctlz.i128(i128 %n, i1 false)
              %less = icmp ult i128 %x, %b
              %up = sub i128 %b, %x
              %down = sub i128 %x, %b
              %r = select i1 %less, i128 %up, i128 %down
              ret i128 %r
            }";
        assert!(ptx_after(source, |_| {}).contains("setp.lt.s64"));
        assert!(!ptx_after(source, super::run).contains("setp.lt.s64"));
    }
}
