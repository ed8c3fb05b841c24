//! Writes a 128-bit shift by a variable amount as 64-bit shifts whose amounts are in range.
//!
//! NVPTX's own expansion shifts by 64 or more, and counts on PTX giving zero for that. But the code
//! generator's later steps take such a shift to be undefined, and turn `!(1 << n)` into a rotation.

use crate::llvm::{Builder, Module, Opcode, Value};

pub fn run(module: &Module<'_>) {
    let is_wide = |shift: &Value| {
        matches!(
            shift.opcode(),
            Some(Opcode::LLVMShl | Opcode::LLVMLShr | Opcode::LLVMAShr)
        ) && shift
            .ty()
            .int_bits()
            .is_some_and(|bits| (65..=128).contains(&bits))
            && !shift.operand(1).is_constant()
    };
    let instructions = module
        .definitions()
        .into_iter()
        .flat_map(Value::instructions);
    for shift in instructions.filter(is_wide) {
        shift.replace(expand(module, module.builder().before(shift), shift));
    }
}

fn expand(module: &Module<'_>, builder: &Builder<'_>, shift: Value) -> Value {
    use Opcode::{
        LLVMAShr as AShr, LLVMAnd as And, LLVMLShr as LShr, LLVMOr as Or, LLVMShl as Shl,
    };

    let (word, wide) = (module.context.int(64), module.context.int(128));
    let kind: Opcode = shift.opcode().expect("it is an instruction");
    let extension: Opcode = if kind == AShr {
        Opcode::LLVMSExt
    } else {
        Opcode::LLVMZExt
    };
    let value: Value = builder.cast(extension, shift.operand(0), wide);
    let low: Value = builder.resize(value, word);
    let high: Value = builder.resize(builder.binary(LShr, value, wide.constant(64)), word);
    let amount: Value = builder.resize(shift.operand(1), word);
    let is_far: Value = builder.is_not_zero(builder.binary(And, amount, word.constant(64)));
    let within: Value = builder.binary(And, amount, word.constant(63));
    let rest: Value = builder.binary(Opcode::LLVMXor, within, word.constant(63));

    // Bits move from the `giving` half to the `taking` one.
    let (giving, taking, forth, back) = match kind {
        Shl => (low, high, Shl, LShr),
        _ => (high, low, LShr, Shl),
    };
    let given: Value = builder.binary(back, builder.binary(back, giving, word.constant(1)), rest);
    let taken: Value = builder.binary(Or, builder.binary(forth, taking, within), given);
    let kept: Value = builder.binary(kind, giving, within);
    let fill: Value = match kind {
        AShr => builder.binary(AShr, high, word.constant(63)),
        _ => word.zero(),
    };
    let (giving, taking) = (
        builder.select(is_far, fill, kept),
        builder.select(is_far, kept, taken),
    );
    let (low, high) = if kind == Shl {
        (giving, taking)
    } else {
        (taking, giving)
    };
    let high: Value = builder.binary(Shl, builder.resize(high, wide), wide.constant(64));
    builder.resize(
        builder.binary(Or, high, builder.resize(low, wide)),
        shift.ty(),
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::{after, body};

    #[test]
    fn every_amount_gives_what_the_wide_shift_would() {
        const VALUE: i128 = -0x3ab1_0c77_9e21_f0d3_8c5e_1b09_66d2_4f81;
        type Shift = fn(u32) -> i128;
        let shifts: [(&str, Shift); 3] = [
            ("shl", |n| VALUE << n),
            ("lshr", |n| (VALUE as u128 >> n) as i128),
            ("ashr", |n| VALUE >> n),
        ];
        for (name, expected) in shifts {
            let callers = (0..128).map(|n| {
                format!("define i128 @by{n}() {{ %r = call i128 @f(i128 {VALUE}, i128 {n}) ret i128 %r }}\n")
            });
            let source = format!(
                "define i128 @f(i128 %x, i128 %n) alwaysinline {{ %r = {name} i128 %x, %n ret i128 %r }}\n{}",
                String::from_iter(callers)
            );
            let text = after(&source, |module| {
                super::run(module);
                module.run("always-inline,function(instsimplify)", None, None);
            });
            assert!(!body(&text, "f").contains("i128 %x, %n"));
            for n in 0..128 {
                assert!(
                    body(&text, &format!("by{n}")).ends_with(&format!("ret i128 {}", expected(n))),
                    "{name} {n}"
                );
            }
        }
    }
}
