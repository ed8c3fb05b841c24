//! Brings a warp's lanes together again at the end of each trip round a loop.
//!
//! ptxas makes lanes wait for each other only where all their paths meet. In a loop with several ways
//! out, as is every loop with `?` or a call that can unwind, that is after the loop. So lanes that part
//! on one trip run all later ones apart. Here every way round or out leads through one block, the
//! *junction*, which then sends each lane on.

use std::collections::HashSet;

use super::natural::{self, Nest};
use super::{Kernel, body_name};
use crate::llvm::{Block, Machine, Module, Opcode, Predicate, Value};
use crate::lower::{TIDY, placeholder};
use crate::{analysis, symbols};

/// `i32 (i32)`: its argument. Otherwise the optimisers would lead each path past the junction again.
const OPAQUE: &str = "__gpustd_opaque";

/// A loop of fewer blocks has little to gain, and ptxas copes with it.
const FEWEST_BLOCKS: usize = 12;

/// What a pool's lanes run is seldom written with warps in mind, so there even a loop with one branch gains.
const FEWEST_POOL_BLOCKS: usize = 2;

/// Kernels that only compute are left as nvcc would leave them, and so is code that only threads run.
pub fn run(module: &Module<'_>, kernels: &[Kernel]) {
    let (pools, others): (Vec<Value>, Vec<Value>) = kernels
        .iter()
        .filter(|kernel| kernel.record.needs_context)
        .filter_map(|kernel| module.function(&body_name(&kernel.record.symbol)))
        .partition(|&body| analysis::is_pool(body));
    if pools.is_empty() && others.is_empty() {
        return;
    }
    let (machine, mut seen) = (Machine::gpu(), HashSet::new());
    for (mut pending, fewest) in [(pools, FEWEST_POOL_BLOCKS), (others, FEWEST_BLOCKS)] {
        while let Some(function) = pending.pop() {
            if seen.insert(function) {
                let callees = analysis::calls_in(function)
                    .into_iter()
                    .filter_map(analysis::defined_callee);
                pending.extend(callees.filter(|&callee| {
                    !callee.has("cold")
                        && !symbols::is_runtime(callee)
                        && !symbols::is_builtin(callee)
                }));
                rejoin(module, &machine, function, fewest);
            }
        }
    }
}

/// Treats the loops of `fewest` blocks or more, from the innermost outwards, since a junction is part of the
/// loop around its own.
fn rejoin(module: &Module<'_>, machine: &Machine, function: Value, fewest: usize) {
    if function.blocks().len() < fewest {
        return;
    }
    module.run(TIDY, Some(machine), Some(function));
    let mut done: HashSet<Block> = HashSet::new();
    loop {
        let mut nests = natural::all(function);
        nests.retain(|nest| nest.members.len() >= fewest && !done.contains(&nest.header));
        if nests.is_empty() {
            return;
        }
        // After this, a value leaves a loop only through a phi at an exit.
        module.run("lcssa", Some(machine), Some(function));
        for nest in &nests {
            let holds =
                |other: &Nest| other.header != nest.header && nest.members.contains(&other.header);
            if !nests.iter().any(holds) {
                add_junction(module, nest);
                done.insert(nest.header);
            }
        }
    }
}

/// An edge of the loop that now leads to the junction, through an empty block of its own.
struct Way {
    from: Block,
    to: Block,
    through: Block,
}

fn add_junction(module: &Module<'_>, nest: &Nest) {
    let (builder, function) = (module.builder(), nest.header.function());
    let mut edges: Vec<(Block, Block)> = Vec::new();
    let mut targets: Vec<Block> = vec![nest.header];
    for from in function.blocks() {
        for to in from.terminator().successors() {
            let ends_trip = to == nest.header || !nest.members.contains(&to);
            if nest.members.contains(&from) && ends_trip && !edges.contains(&(from, to)) {
                edges.push((from, to));
                targets.extend((!targets.contains(&to)).then_some(to));
            }
        }
    }
    // A loop with no way out, or one whose paths already meet.
    if targets.len() == 1 || edges.iter().all(|&(from, _)| from == edges[0].0) {
        return;
    }

    let junction = function.append_block();
    let divert = |(from, to): (Block, Block)| {
        let through = function.append_block();
        builder.at_end(through).jump(junction);
        from.terminator()
            .replace_operand(to.as_value(), through.as_value());
        Way { from, to, through }
    };
    let ways: Vec<Way> = edges.into_iter().map(divert).collect();
    let word = module.context.int(32);
    let choice = builder.at_end(junction).phi(word);
    for way in &ways {
        let number = targets.iter().take_while(|&&to| to != way.to).count();
        choice.add_edge(word.constant(number as i64), way.through);
    }
    // Each test leads to one target or to the next test, and the last test to two targets.
    let mut tests: Vec<Block> = vec![junction];
    tests.extend((2..targets.len()).map(|_| function.append_block()));
    for (number, &target) in targets.iter().enumerate() {
        let test = tests[number.min(tests.len() - 1)];
        carry_values(module, &ways, junction, test, target);
    }
    let choice = placeholder(module, builder.at_end(junction), OPAQUE, word, &[choice]);
    for (number, &test) in tests.iter().enumerate() {
        let is_chosen = builder.at_end(test).compare(
            Predicate::LLVMIntEQ,
            choice,
            word.constant(number as i64),
        );
        let otherwise = tests.get(number + 1).unwrap_or(&targets[number + 1]);
        builder.branch(is_chosen, targets[number], *otherwise);
    }
}

/// Makes the phis of `target` take from `test` what they took from the loop.
fn carry_values(module: &Module<'_>, ways: &[Way], junction: Block, test: Block, target: Block) {
    let builder = module.builder();
    let phis = target.instructions().into_iter();
    for old in phis.take_while(|instruction| instruction.is(Opcode::LLVMPHI)) {
        let carried = builder.at_end(junction).phi(old.ty());
        for way in ways {
            let value = old.incoming(way.from).filter(|_| way.to == target);
            carried.add_edge(value.unwrap_or(old.ty().undefined()), way.through);
        }
        let new = builder.before(old).phi(old.ty());
        for (value, from) in old.edges() {
            if !ways.iter().any(|way| way.from == from) {
                new.add_edge(value, from);
            }
        }
        new.add_edge(carried, test);
        old.replace(new);
    }
}

#[cfg(test)]
mod tests {
    use crate::llvm::Machine;
    use crate::testing::{after, body};

    /// A loop of many blocks, each of which may leave with a value of its own. `start` ends the entry.
    fn rejoined(start: &str) -> String {
        let steps: String = (0..super::FEWEST_BLOCKS)
            .map(|n| {
                format!(
                    "step{n}: %v{n} = call i32 @next()  %c{n} = icmp eq i32 %v{n}, 0
                       br i1 %c{n}, label %out{n}, label %step{}
                     out{n}: call void @left(i32 {n}, i32 %v{n})  ret void\n",
                    n + 1
                )
            })
            .collect();
        let source = format!(
            "declare i32 @next()  declare void @left(i32, i32)
             define void @k(i1 %flag) {{ {start} {steps} step{}: br label %step0 }}",
            super::FEWEST_BLOCKS
        );
        let text = after(&source, |module| {
            super::rejoin(
                module,
                &Machine::gpu(),
                module.function("k").unwrap(),
                super::FEWEST_BLOCKS,
            );
        });
        body(&text, "k").to_owned()
    }

    #[test]
    fn every_way_round_or_out_passes_one_junction() {
        let text = rejoined("br label %step0");
        let junctions: Vec<_> = text
            .split("\n\n")
            .filter(|block| block.contains(super::OPAQUE))
            .collect();
        assert_eq!(junctions.len(), 1, "{text}");
        let choice = junctions[0].lines().nth(1).unwrap();
        assert_eq!(
            choice.matches('[').count(),
            super::FEWEST_BLOCKS + 1,
            "{text}"
        );
    }

    #[test]
    fn a_loop_with_two_ways_in_is_left_alone() {
        let text = rejoined("br i1 %flag, label %step0, label %step5");
        assert!(!text.contains(super::OPAQUE), "{text}");
    }
}
