//! Softmax.

use gpustd_nn_kernels::softmax::{softmax, softmax_back};

use crate::dtype::with_type;
use crate::error::Result;
use crate::layout::Layout;
use crate::tensor::{Tensor, row_blocks};

impl Tensor {
    /// Exponentials that are scaled to sum to 1 along an axis.
    pub fn softmax(&self, axis: isize) -> Result<Self> {
        self.normalised("softmax", axis, false)
    }

    /// The logarithm of that, without its underflow.
    pub fn log_softmax(&self, axis: isize) -> Result<Self> {
        self.normalised("log_softmax", axis, true)
    }

    fn normalised(&self, operation: &'static str, axis: isize, is_log: bool) -> Result<Self> {
        self.require_float(operation)?;
        let width: usize = self.shape()[self.axis(operation, axis)?];
        let values: Self = self.transpose(axis, -1)?.contiguous()?;
        let (layout, grid) = (
            Layout::new(operation, values.shape())?,
            row_blocks(values.len() / width.max(1), width),
        );
        let result: Self = with_type!(float T = values.dtype() => Self::make::<T>(layout.clone(), |out| {
            softmax::<T>::launch(grid.clone(), is_log, &values.elements::<T>(), out)
        }))?;
        let kept: Self = result.clone();
        let back = move |gradient: &Self, _: usize| {
            let gradient: Self = gradient.contiguous()?;
            with_type!(float T = kept.dtype() => Self::make::<T>(layout.clone(), |out| {
                softmax_back::<T>::launch(grid.clone(), is_log, &kept.elements::<T>(), &gradient.elements::<T>(), out)
            }))
        };
        result
            .record(operation, &[&values], back)
            .transpose(axis, -1)
    }
}
