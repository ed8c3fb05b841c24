//! Gradients.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::error::{Result, invalid, require};
use crate::graph::{Node, Origin};
use crate::scope::{Settings, with_settings};
use crate::storage::lock;
use crate::tensor::Tensor;

/// Nodes by their number, each with its gradient so far.
type Pending = BTreeMap<u64, (Arc<Node<Tensor>>, Tensor)>;

impl Tensor {
    /// The same numbers as a new *leaf*: a tensor whose gradient [`backward`](Self::backward) keeps.
    pub fn requires_grad(&self) -> Result<Self> {
        self.require_float("requires_grad")?;
        let node = Some(Node::new(
            "requires_grad",
            self.shape(),
            self.dtype(),
            Origin::Leaf(None),
        ));
        Ok(Self {
            node,
            ..self.clone()
        })
    }

    /// A leaf's gradient, summed over each `backward` that has reached it. Other tensors have none.
    pub fn grad(&self) -> Option<Self> {
        match &*lock(&self.node.as_ref()?.origin) {
            Origin::Leaf(gradient) => gradient.clone(),
            _ => None,
        }
    }

    /// The same, and the leaf then has none.
    pub fn take_grad(&self) -> Option<Self> {
        self.replace_grad(None)
    }

    pub(crate) fn replace_grad(&self, new: Option<Self>) -> Option<Self> {
        match &mut *lock(&self.node.as_ref()?.origin) {
            Origin::Leaf(gradient) => std::mem::replace(gradient, new),
            _ => None,
        }
    }

    /// Adds the gradient of this single number to each leaf that it was made from.
    ///
    /// That frees what the operations kept, so none can be gone through twice. Add up losses that share operations first.
    pub fn backward(&self) -> Result<()> {
        require!(
            self.len() == 1,
            "backward",
            "{self:?} is not a single number; take its sum or mean"
        );
        let node: Arc<Node<Self>> = self.node.clone().ok_or_else(|| {
            invalid!(
                "backward",
                "{self:?} was made from no tensor that needs a gradient, or under `no_grad`"
            )
        })?;
        let seed: Self = Self::full(self.shape(), 1.0, self.dtype())?;
        with_settings(
            Settings {
                records: false,
                cast: None,
            },
            || spread(BTreeMap::from([(node.number, (node, seed))])),
        )
    }
}

/// The latest node comes first, so each has all of its gradient when its turn comes. A failure changes no leaf.
fn spread(mut pending: Pending) -> Result<()> {
    let mut leaves: Vec<(Arc<Node<Tensor>>, Tensor)> = Vec::new();
    while let Some((_, (node, gradient))) = pending.pop_last() {
        let mut origin = lock(&node.origin);
        if let Origin::Leaf(_) = *origin {
            leaves.push((Arc::clone(&node), gradient));
            continue;
        }
        let Origin::Step(inputs, mut back) = std::mem::replace(&mut *origin, Origin::Spent) else {
            return Err(invalid!(
                "backward",
                "an earlier call has gone through `{}`; add up the losses, and call it once",
                node.operation
            ));
        };
        drop(origin);
        for (index, input) in inputs.iter().enumerate() {
            if let Some(input) = input {
                let mut earlier: Option<Tensor> =
                    pending.remove(&input.number).map(|(_, earlier)| earlier);
                let own: Tensor = back(&gradient, index, &mut earlier)?
                    .sum_to(&input.shape)?
                    .to_dtype(input.dtype)?;
                let total: Tensor = add_to(earlier.as_ref(), own)?;
                pending.insert(input.number, (Arc::clone(input), total));
            }
        }
    }
    for (node, gradient) in leaves {
        if let Origin::Leaf(kept) = &mut *lock(&node.origin) {
            *kept = Some(add_to(kept.as_ref(), gradient)?);
        }
    }
    Ok(())
}

fn add_to(earlier: Option<&Tensor>, gradient: Tensor) -> Result<Tensor> {
    match earlier {
        Some(earlier) => earlier.add(&gradient),
        None => Ok(gradient),
    }
}
