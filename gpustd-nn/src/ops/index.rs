//! Picking elements by tensors of indices.

use gpustd_nn_kernels::index::{
    Axis, MERGED, flatten_indices, make_keys, merge, select, select_back,
};

use crate::dtype::{DType, with_type};
use crate::error::{Result, require};
use crate::layout::Layout;
use crate::tensor::{Tensor, cover};

fn axis_of(shape: &[usize], along: usize) -> Axis {
    Axis {
        len: shape[along] as u32,
        inner: shape[along + 1..].iter().product::<usize>() as u32,
    }
}

impl Tensor {
    /// The keys of contiguous `i64`s, in order.
    pub(crate) fn sorted_keys(&self) -> Result<Self> {
        let (len, layout): (usize, Layout) = (self.len(), Layout::new("sort", &[self.len()])?);
        let mut keys: Self = Self::make::<i64>(layout.clone(), |out| {
            make_keys::launch(cover(len), &self.elements::<i64>(), out)
        })?;
        let mut sorted: usize = 1;
        while sorted < len {
            keys = Self::make::<i64>(layout.clone(), |out| {
                merge::launch(cover(len), sorted, &keys.elements::<i64>(), out)
            })?;
            sorted *= MERGED;
        }
        Ok(keys)
    }

    fn pick(&self, operation: &'static str, axis: isize, indices: &Self) -> Result<Self> {
        require!(
            indices.dtype() == DType::I64,
            operation,
            "the indices into {self:?} are {indices:?}, and must be i64"
        );
        let (along, whole): (usize, Vec<usize>) =
            (self.axis(operation, axis)?, self.shape().to_vec());
        let layout: Layout = Layout::new(
            operation,
            &[&whole[..along], indices.shape(), &whole[along + 1..]].concat(),
        )?;
        let (axis, values, indices): (Axis, Self, Self) = (
            axis_of(&whole, along),
            self.detach().contiguous()?,
            indices.contiguous()?,
        );
        let result: Self = with_type!(any T = self.dtype() => Self::make_runs::<T>(layout, axis.inner as usize, |grid, out| {
            select::<T>::launch(grid, axis, &values.elements::<T>(), &indices.elements::<i64>(), out)
        }))?;
        Ok(result.record(operation, &[self], move |gradient, _| {
            let (gradient, keys): (Self, Self) = (gradient.contiguous()?, indices.sorted_keys()?);
            with_type!(float T = gradient.dtype() => Self::make_runs::<f32>(Layout::new(operation, &whole)?, axis.inner as usize, |grid, out| {
                select_back::<T>::launch(grid, axis, &gradient.elements::<T>(), &keys.elements::<i64>(), out)
            }))
        }))
    }

    /// The slices at those `i64` indices of an axis. The indices' shape takes that axis's place.
    pub fn index_select(&self, axis: isize, indices: &Self) -> Result<Self> {
        self.pick("index_select", axis, indices)
    }

    /// The rows of this table that the `i64` indices name.
    pub fn embedding(&self, indices: &Self) -> Result<Self> {
        self.pick("embedding", 0, indices)?.autocast()
    }

    /// An element for each `i64` index, from that place along the axis. On the other axes both tensors have the same sizes.
    pub fn gather(&self, axis: isize, indices: &Self) -> Result<Self> {
        let along: usize = self.axis("gather", axis)?;
        let is_alike =
            |other: usize| other == along || self.shape()[other] == indices.shape()[other];
        let fits: bool = indices.dtype() == DType::I64
            && indices.rank() == self.rank()
            && (0..self.rank()).all(is_alike);
        require!(
            fits,
            "gather",
            "{indices:?} cannot be the indices into axis {axis} of {self:?}"
        );
        let (axis, picks, indices): (Axis, u32, Self) = (
            axis_of(self.shape(), along),
            indices.shape()[along] as u32,
            indices.contiguous()?,
        );
        let flat: Self = Self::make::<i64>(Layout::new("gather", indices.shape())?, |out| {
            flatten_indices::launch(
                cover(indices.len()),
                axis,
                picks,
                &indices.elements::<i64>(),
                out,
            )
        })?;
        self.reshape(&[self.len()])?.pick("gather", 0, &flat)
    }
}
