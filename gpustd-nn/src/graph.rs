//! The record of how values were made, which `backward` follows.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use crate::dtype::DType;
use crate::error::Result;
use crate::storage::lock;

/// Gives the gradient of the input with that number, from the gradient of the result. It may take the input's gradient so
/// far, and add that.
pub type Back<T> = Box<dyn FnMut(&T, usize, &mut Option<T>) -> Result<T> + Send>;

pub enum Origin<T> {
    /// The user asked for its gradient, which adds up here.
    Leaf(Option<T>),
    /// An input that needs no gradient is None.
    Step(Vec<Option<Arc<Node<T>>>>, Back<T>),
    /// `backward` has been here, and freed what the step kept.
    Spent,
}

pub struct Node<T> {
    /// Greater than those of its inputs.
    pub number: u64,
    pub operation: &'static str,
    pub shape: Vec<usize>,
    pub dtype: DType,
    pub origin: Mutex<Origin<T>>,
}

impl<T> Node<T> {
    pub fn new(
        operation: &'static str,
        shape: &[usize],
        dtype: DType,
        origin: Origin<T>,
    ) -> Arc<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);

        Arc::new(Self {
            number: COUNT.fetch_add(1, Relaxed),
            operation,
            shape: shape.to_vec(),
            dtype,
            origin: Mutex::new(origin),
        })
    }

    fn take_inputs(&self) -> Vec<Option<Arc<Self>>> {
        match std::mem::replace(&mut *lock(&self.origin), Origin::Spent) {
            Origin::Step(inputs, _) => inputs,
            _ => Vec::new(),
        }
    }
}

/// Without recursion, since a chain of steps may be longer than a stack.
impl<T> Drop for Node<T> {
    fn drop(&mut self) {
        let mut rest: Vec<Option<Arc<Self>>> = self.take_inputs();
        while let Some(input) = rest.pop() {
            if let Some(node) = input.and_then(Arc::into_inner) {
                rest.append(&mut node.take_inputs());
            }
        }
    }
}
