//! The tensors that a model keeps.

use std::sync::{Arc, Mutex};

use crate::dtype::DType;
use crate::error::{Result, require};
use crate::storage::lock;
use crate::tensor::Tensor;

/// A place for a tensor that is saved with a model, and that an optimiser or a file replaces. Clones share that place, so a
/// clone ties two layers' weights.
#[derive(Clone, Debug)]
pub struct Parameter(pub(crate) Arc<Mutex<Tensor>>);

impl Parameter {
    /// One that is trained. The value holds floats.
    pub fn new(value: &Tensor) -> Result<Self> {
        Ok(Self(Arc::new(Mutex::new(value.requires_grad()?))))
    }

    /// One that is saved but not trained, which PyTorch calls a buffer.
    pub fn fixed(value: &Tensor) -> Self {
        Self(Arc::new(Mutex::new(value.detach())))
    }

    /// Its present value. For one that is trained this is a leaf, which has the gradient.
    pub fn get(&self) -> Tensor {
        lock(&self.0).clone()
    }

    /// Replaces its numbers by those of a tensor of its shape. A float of another type is converted.
    pub fn set(&self, value: &Tensor) -> Result<()> {
        let old: Tensor = self.get();
        require!(
            old.could_take(value.dtype(), value.shape()),
            "set",
            "the parameter is {old:?}, and the value {value:?}"
        );
        let Tensor {
            storage, layout, ..
        } = value.detach().to_dtype(old.dtype())?;
        let mut own = lock(&self.0);
        (own.storage, own.layout) = (storage, layout);
        Ok(())
    }

    /// Starts or stops its training.
    pub fn set_trained(&self, is_trained: bool) -> Result<()> {
        let mut own = lock(&self.0);
        if own.needs_grad() != is_trained {
            *own = if is_trained {
                own.requires_grad()?
            } else {
                own.detach()
            };
        }
        Ok(())
    }

    pub(crate) fn convert(&self, dtype: DType) -> Result<()> {
        let mut own = lock(&self.0);
        if own.dtype().is_float() && own.dtype() != dtype {
            let new: Tensor = own.detach().to_dtype(dtype)?;
            *own = if own.needs_grad() {
                new.requires_grad()?
            } else {
                new
            };
        }
        Ok(())
    }

    /// The same for all its clones.
    pub(crate) fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

impl Tensor {
    pub(crate) fn could_take(&self, dtype: DType, shape: &[usize]) -> bool {
        self.shape() == shape
            && (self.dtype() == dtype || self.dtype().is_float() && dtype.is_float())
    }
}
