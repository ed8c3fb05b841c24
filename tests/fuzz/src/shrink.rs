//! Makes smaller versions of a case.
//!
//! A trial costs a build and a run, perhaps on another machine. So a round tries many versions in one
//! image, each several random edits away, and keeps the smallest that still fails.

use fastrand::Rng;

use crate::grammar::Grammar;
use crate::tree::Tree;

/// The step that changes nothing.
pub const STAY: u32 = u32::MAX;

/// The version with this number. Each of the first few is one of the statements alone.
pub fn step(grammar: &Grammar, mut statements: Vec<Tree>, number: u32) -> Vec<Tree> {
    if number == STAY {
        return statements;
    }
    if let Some(statement) = statements.get(number as usize) {
        return vec![statement.clone()];
    }
    let rng = &mut Rng::with_seed(number.into());
    let chosen = rng.usize(..statements.len());
    match rng.u8(..4) {
        0 if statements.len() > 1 => drop(statements.remove(chosen)),
        0 | 1 => {}
        _ => statements = vec![statements.swap_remove(chosen)],
    }
    for _ in 0..rng.u8(1..6) {
        let chosen = rng.usize(..statements.len());
        edit(grammar, &mut statements[chosen], rng);
    }
    statements
}

/// Replaces a node by something from below it, or by a leaf.
fn edit(grammar: &Grammar, tree: &mut Tree, rng: &mut Rng) {
    let nodes = tree.nodes().into_iter().enumerate();
    let inner = nodes.filter(|(_, node)| !node.children.is_empty());
    let Some(place) = rng.choice(inner.map(|(place, _)| place).collect::<Vec<usize>>()) else {
        return;
    };
    let node = tree.node_mut(place);
    let below = node.nodes();
    let below = below[rng.usize(1..below.len())];
    let smaller = match rng.u8(..4) {
        0 if place > 0 => Some(grammar.simplest(&node.kind, rng)),
        _ if below.kind == node.kind => Some(below.clone()),
        _ => grammar.wrap(&node.kind, below, rng),
    };
    if let Some(smaller) = smaller {
        *node = smaller;
    }
}

#[cfg(test)]
mod tests {
    use crate::case::{Case, fresh};

    #[test]
    fn a_few_rounds_leave_little_but_the_operation_that_fails() {
        let fails = |case: &Case| case.function("f").contains("wrapping_abs");
        let mut case = fresh(1, 800, 0).into_iter().find(fails).unwrap();
        assert!(case.size() > 500);
        for _ in 0..4 {
            let versions = (0..200).map(|step| Case {
                steps: [&case.steps[..], &[step]].concat(),
                ..case.clone()
            });
            case = versions.filter(fails).min_by_key(Case::size).unwrap();
        }
        assert!(case.size() < 50, "{}", case.function("f"));
    }
}
