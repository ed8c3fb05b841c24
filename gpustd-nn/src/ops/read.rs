//! Reading a tensor's numbers.

use std::fmt;

use crate::dtype::{Element, with_type};
use crate::error::{Result, require};
use crate::storage::synchronize;
use crate::tensor::Tensor;

/// The elements that `Display` shows.
const SHOWN: usize = 100;

impl Tensor {
    /// The elements in row-major order, converted to `T` as by [`to_dtype`](Self::to_dtype). It waits for them.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        let values: Self = self.detach().to_dtype(T::DTYPE)?.contiguous()?;
        synchronize()?;
        Ok(values.elements().to_vec()?)
    }

    /// The same, for a tensor with one element.
    pub fn item<T: Element>(&self) -> Result<T> {
        require!(self.len() == 1, "item", "{self:?} is not a single number");
        Ok(self.to_vec()?[0])
    }
}

/// Its type, its shape and its first 100 elements.
impl fmt::Display for Tensor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let first: Result<Self> = self
            .detach()
            .reshape(&[self.len()])
            .and_then(|all| all.narrow(0, 0, self.len().min(SHOWN)));
        write!(formatter, "{self:?} ")?;
        with_type!(any T = self.dtype() => match first.and_then(|first| first.to_vec::<T>()) {
            Ok(values) if values.len() < self.len() => formatter.debug_list().entries(values).finish_non_exhaustive(),
            Ok(values) => formatter.debug_list().entries(values).finish(),
            Err(error) => write!(formatter, "({error})"),
        })
    }
}
