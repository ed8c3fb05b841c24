//! Makes one test of a run of bounds checks.
//!
//! A lane hides the latency of its loads by starting several before it needs the first. No load moves
//! above the check that guards it, so in `a[i] + a[j]` each would wait for the one before. Here the
//! checks of a straight run are all worked out at its start. If they pass, the run goes on without
//! them. If not, a copy of it runs as written, so the same stores come before the same panic.

use std::collections::{HashMap, HashSet};

use super::Check;
use crate::llvm::{Block, Builder, Module, Opcode, Type, Value};

/// The indices of a run are all in registers at once.
const MOST_CHECKS: usize = 16;
/// The instructions that copies may add to a kernel.
const BUDGET: usize = 3000;

/// The `rare` blocks are left alone: they should take few registers, however slow that makes them.
pub fn run(module: &Module<'_>, body: Value, rare: &HashSet<Block>) {
    let mut unseen: HashSet<Block> = body.blocks().into_iter().collect();
    let mut added: usize = 0;
    // Depth first, so that a run is met at its start.
    let mut pending: Vec<Block> = vec![body.entry()];
    while let Some(block) = pending.pop() {
        if !unseen.remove(&block) {
            continue;
        }
        let checks = if rare.contains(&block) {
            Vec::new()
        } else {
            run_from(block)
        };
        let Some(last) = checks.last() else {
            pending.extend(block.terminator().successors());
            continue;
        };
        pending.push(last.next);
        if checks.iter().all(|check| check.condition().is_constant()) {
            continue;
        }
        let inner = checks[1..]
            .iter()
            .flat_map(|check| check.block.instructions());
        let failures = checks
            .iter()
            .flat_map(|check| &check.failure)
            .flat_map(|block| block.instructions());
        let size = inner.count() + failures.count();
        if checks.len() > 1 && added + size <= BUDGET {
            added += size;
            merge(module, &checks);
        }
    }
}

/// The check that ends `block`, and those that follow it and can be worked out there.
fn run_from(block: Block) -> Vec<Check> {
    let mut checks: Vec<Check> = Check::ending(block).into_iter().collect();
    // The values that exist only once the run has been entered.
    let mut late: HashSet<Value> = HashSet::new();
    while let Some(block) = checks.last().map(|last| last.next) {
        let instructions = block.instructions();
        if checks.len() == MOST_CHECKS
            || !block.has_one_predecessor()
            || !instructions.iter().copied().all(is_straight)
        {
            break;
        }
        for instruction in instructions {
            if !is_arithmetic(instruction)
                || instruction
                    .operands()
                    .iter()
                    .any(|operand| late.contains(operand))
            {
                late.insert(instruction);
            }
        }
        match Check::ending(block) {
            Some(check) if !late.contains(&check.condition()) => checks.push(check),
            _ => break,
        }
    }
    checks
}

/// Whether an instruction may be copied, and always leads to the next.
fn is_straight(instruction: Value) -> bool {
    let is_plain = |callee: Value| {
        callee.is_intrinsic() && callee.has("willreturn") && !callee.has("convergent")
    };
    !matches!(
        instruction.opcode(),
        Some(Opcode::LLVMPHI | Opcode::LLVMAlloca)
    ) && (!instruction.is_call() || instruction.direct_callee().is_some_and(is_plain))
}

/// Whether an instruction may run early. At worst it gives poison.
fn is_arithmetic(instruction: Value) -> bool {
    use Opcode::*;
    // Operations on floats need not give the same bits twice.
    let is_exact = |ty: Type| !ty.is_vector() && ty.float_bits().is_none();
    let is_pure = |callee: Value| {
        callee.is_intrinsic() && callee.has("speculatable") && is_exact(instruction.ty())
    };
    matches!(
        instruction.opcode(),
        Some(
            LLVMAdd
                | LLVMSub
                | LLVMMul
                | LLVMShl
                | LLVMLShr
                | LLVMAShr
                | LLVMAnd
                | LLVMOr
                | LLVMXor
                | LLVMICmp
                | LLVMSelect
                | LLVMZExt
                | LLVMSExt
                | LLVMTrunc
                | LLVMExtractValue
        )
    ) || instruction.direct_callee().is_some_and(is_pure)
}

/// Computes `value` where `builder` is, before the blocks `inner`.
fn compute_early(
    builder: &Builder<'_>,
    value: Value,
    inner: &[Block],
    early: &mut HashMap<Value, Value>,
) -> Value {
    if !value.is_instruction() || !inner.contains(&value.block()) {
        return value;
    }
    if let Some(&copy) = early.get(&value) {
        return copy;
    }
    let operands: Vec<Value> = value
        .operands()
        .into_iter()
        .map(|operand| compute_early(builder, operand, inner, early))
        .collect();
    // A call is made afresh, since its attributes may hold only after the checks before it.
    let copy = if let Some(callee) = value.direct_callee() {
        builder.call(callee, &operands[..value.arguments().len()])
    } else {
        let copy = builder.insert_copy(value);
        std::iter::zip(0.., operands).for_each(|(index, operand)| copy.set_operand(index, operand));
        copy
    };
    early.insert(value, copy);
    copy
}

/// Copies all but the terminator of `block`, as reached from `from`, to where `builder` is.
fn copy_block(
    builder: &Builder<'_>,
    from: Block,
    block: Block,
    copies: &mut HashMap<Value, Value>,
) {
    for instruction in block
        .instructions()
        .into_iter()
        .filter(|&instruction| instruction != block.terminator())
    {
        let copied = |value: Value| copies.get(&value).copied().unwrap_or(value);
        let copy = if instruction.is(Opcode::LLVMPHI) {
            copied(instruction.incoming(from).expect("a phi covers every edge"))
        } else {
            let copy = builder.insert_copy(instruction);
            copy.map_operands(copied);
            copy
        };
        copies.insert(instruction, copy);
    }
}

/// Builds the run as written, from the first check on. One of its checks is known to fail.
fn copy_run(module: &Module<'_>, checks: &[Check]) -> Block {
    let (builder, body) = (module.builder(), checks[0].block.function());
    let start = body.append_block();
    let mut copies: HashMap<Value, Value> = HashMap::new();
    builder.at_end(start);
    for (index, check) in checks.iter().enumerate() {
        let next = (index + 1 < checks.len()).then(|| body.append_block());
        if let Some(next) = next {
            let (failure, condition) = (body.append_block(), check.condition());
            let condition = copies.get(&condition).copied().unwrap_or(condition);
            let (then, otherwise) = if check.passes_if {
                (next, failure)
            } else {
                (failure, next)
            };
            builder.branch(condition, then, otherwise);
            builder.at_end(failure);
        }
        let (mut from, mut own) = (check.block, copies.clone());
        for &block in &check.failure {
            copy_block(&builder, from, block, &mut own);
            from = block;
        }
        builder.unreachable();
        if let Some(next) = next {
            copy_block(builder.at_end(next), check.block, check.next, &mut copies);
        }
    }
    start
}

fn merge(module: &Module<'_>, checks: &[Check]) {
    let (builder, flag) = (module.builder(), module.context.int(1));
    let (first, slow) = (&checks[0], copy_run(module, checks));
    let inner: Vec<Block> = checks[1..].iter().map(|check| check.block).collect();
    let mut early: HashMap<Value, Value> = HashMap::new();
    builder.before(first.block.terminator());
    // A select and not an `and`, because a condition may be poison if an earlier check fails.
    let fails = checks.iter().fold(flag.zero(), |earlier, check| {
        let condition = compute_early(&builder, check.condition(), &inner, &mut early);
        let fails = builder.binary(
            Opcode::LLVMXor,
            condition,
            flag.constant(check.passes_if.into()),
        );
        builder.select(earlier, flag.constant(1), fails)
    });
    let usual = builder.split_before(first.block.terminator());
    builder.branch_rarely(fails, slow, usual);
    checks.iter().for_each(Check::remove);
}

#[cfg(test)]
mod tests {
    use crate::llvm::Machine;
    use crate::testing::{after, body};

    /// `out[0] = a[i]; out[0] = a[INDEX]`, with one block for both panics.
    fn merged(index: &str) -> String {
        let source = format!(
            "declare void @panic(i64) noreturn
             define void @k(ptr %a, i64 %n, i64 %i, ptr %out) {{
             start:
               %first = icmp ult i64 %i, %n
               br i1 %first, label %one, label %fail
             one:
               %p = getelementptr i64, ptr %a, i64 %i
               %x = load i64, ptr %p
               store i64 %x, ptr %out
               %j = add i64 {index}, 7
               %second = icmp uge i64 %j, %n
               br i1 %second, label %fail, label %two
             two:
               %q = getelementptr i64, ptr %a, i64 %j
               %y = load i64, ptr %q
               store volatile i64 %y, ptr %out
               ret void
             fail:
               %bad = phi i64 [ %i, %start ], [ %j, %one ]
               call void @panic(i64 %bad)
               unreachable
             }}"
        );
        let text = after(&source, |module| {
            super::super::run(module, &Machine::gpu(), module.function("k").unwrap())
        });
        body(&text, "k").to_owned()
    }

    fn loads_share_a_block(text: &str) -> bool {
        text.split("\n\n")
            .any(|block| block.matches("= load").count() == 2)
    }

    #[test]
    fn loads_come_together_and_a_late_failure_keeps_the_store_before_it() {
        let text = merged("%i");
        assert!(loads_share_a_block(&text), "{text}");
        let failing: Vec<_> = text
            .split("\n\n")
            .filter(|block| block.contains("@panic"))
            .collect();
        assert!(
            failing
                .iter()
                .any(|block| block.contains("@panic(i64 %i)") && !block.contains("store"))
        );
        assert!(
            failing
                .iter()
                .any(|block| !block.contains("@panic(i64 %i)") && block.contains("store"))
        );
    }

    #[test]
    fn an_index_that_is_loaded_keeps_its_check() {
        assert!(!loads_share_a_block(&merged("%x")));
    }
}
