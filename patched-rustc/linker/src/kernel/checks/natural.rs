//! Finds the innermost loops of a function.

use std::collections::{HashMap, HashSet};

use crate::llvm::{Block, Value};

/// A loop with one way in, and one way back to its start.
pub struct Loop {
    /// Jumps to the header, and nowhere else.
    pub preheader: Block,
    pub header: Block,
    pub latch: Block,
    /// In the function's order.
    pub blocks: Vec<Block>,
    members: HashSet<Block>,
}

impl Loop {
    pub fn has(&self, block: Block) -> bool {
        self.members.contains(&block)
    }

    pub fn defines(&self, value: Value) -> bool {
        value.is_instruction() && self.has(value.block())
    }

    /// Whether every trip round the loop goes through `block`.
    pub fn always_passes(&self, block: Block) -> bool {
        let (mut seen, mut pending) = (HashSet::from([block]), vec![self.header]);
        while let Some(at) = pending.pop() {
            if self.has(at) && seen.insert(at) {
                if at == self.latch {
                    return false;
                }
                pending.extend(at.terminator().successors());
            }
        }
        true
    }
}

pub fn innermost(function: Value) -> Vec<Loop> {
    let blocks = function.blocks();
    let mut predecessors: HashMap<Block, Vec<Block>> = HashMap::new();
    for &block in &blocks {
        for successor in block.terminator().successors() {
            predecessors.entry(successor).or_default().push(block);
        }
    }
    let back_edges = back_edges(function);
    let headers: HashSet<Block> = back_edges.iter().map(|&(_, header)| header).collect();
    let find = |(latch, header): (Block, Block)| {
        let preheader = match predecessors[&header][..] {
            [first, second] if first != second => {
                if first == latch {
                    second
                } else {
                    first
                }
            }
            _ => return None,
        };
        let (mut members, mut pending) = (HashSet::from([header]), vec![latch]);
        while let Some(block) = pending.pop() {
            if members.insert(block) {
                if headers.contains(&block) {
                    return None;
                }
                // The entry has none, and is reached only if there is a second way in.
                pending.extend(predecessors.get(&block)?);
            }
        }
        (preheader.terminator().successors().len() == 1).then(|| Loop {
            preheader,
            header,
            latch,
            blocks: blocks
                .iter()
                .copied()
                .filter(|block| members.contains(block))
                .collect(),
            members,
        })
    };
    back_edges.iter().copied().filter_map(find).collect()
}

/// The edges that a depth-first walk finds leading back into its own path.
fn back_edges(function: Value) -> Vec<(Block, Block)> {
    let visit = |block: Block| (block, block.terminator().successors());
    let mut path = vec![visit(function.entry())];
    let mut is_on_path: HashMap<Block, bool> = HashMap::from([(function.entry(), true)]);
    let mut edges: Vec<(Block, Block)> = Vec::new();
    while let Some((block, successors)) = path.last_mut() {
        let block = *block;
        let Some(next) = successors.pop() else {
            is_on_path.insert(block, false);
            path.pop();
            continue;
        };
        match is_on_path.get(&next) {
            Some(true) => edges.push((block, next)),
            Some(false) => {}
            None => {
                is_on_path.insert(next, true);
                path.push(visit(next));
            }
        }
    }
    edges
}
