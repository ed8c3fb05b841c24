//! A piece of Rust source. Any tree may stand in for another of its kind.

use std::fmt;

#[derive(Clone)]
pub struct Tree {
    pub kind: String,
    /// What stands before, between and after the children.
    pub text: Vec<String>,
    pub children: Vec<Tree>,
}

impl Tree {
    /// This tree and all below it, parents first.
    pub fn nodes(&self) -> Vec<&Self> {
        let below = self.children.iter().flat_map(Self::nodes);
        std::iter::once(self).chain(below).collect()
    }

    /// The node at this place in [`Self::nodes`].
    pub fn node_mut(&mut self, mut place: usize) -> &mut Self {
        if place == 0 {
            return self;
        }
        place -= 1;
        for child in &mut self.children {
            match place.checked_sub(child.nodes().len()) {
                Some(rest) => place = rest,
                None => return child.node_mut(place),
            }
        }
        unreachable!("the place is in the tree")
    }
}

impl fmt::Display for Tree {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text[0])?;
        std::iter::zip(&self.children, &self.text[1..])
            .try_for_each(|(child, after)| write!(out, "{child}{after}"))
    }
}
