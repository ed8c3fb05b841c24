//! Operations that copy elements: conversions and concatenation.

use std::sync::Arc;

use gpustd_nn_kernels::copy::copy;
use gpustd_nn_kernels::walk::Walk;

use crate::dtype::{DType, with_type};
use crate::error::{Result, invalid, require};
use crate::layout::{Layout, walk};
use crate::scope::settings;
use crate::tensor::{Tensor, cover, run_len};

impl Tensor {
    /// Copies `from` to a region of this tensor, which shares its storage with none and has no offset. The region is this
    /// tensor's layout, or a narrower one. The types are equal, or one is `f32`.
    pub(crate) fn paste(&mut self, region: &Layout, from: &Self) -> Result<()> {
        assert!(
            region.shape == from.shape()
                && region.strides == self.layout.strides
                && self.layout.offset == 0
        );
        if from.is_empty() {
            return Ok(());
        }
        let order: Vec<usize> = self.layout.dense_order().expect("a new tensor has no gaps");
        let (walk, len): (Walk, usize) =
            (walk(&[&from.layout, region], order.into_iter()), from.len());
        let run: usize = if walk.step(1) == 1 {
            run_len(len, walk.sizes[0] as usize)
        } else {
            1
        };
        macro_rules! launch {
            ($from:ty, $to:ty) => {{
                let mut all = self.elements_mut::<$to>();
                let (grid, mut out) = (cover(len.div_ceil(run)), all.view_mut(region.span())?);
                // SAFETY: a region has the strides of a layout without repeats, and `out` is its span.
                unsafe { copy::<$from, $to>::launch(grid, walk, len as u32, run as u32, &from.elements::<$from>(), &mut out) }.detach()
            }};
        }
        Ok(match (from.dtype(), self.dtype()) {
            (DType::F32, to) => with_type!(any T = to => launch!(f32, T)),
            (source, DType::F32) => with_type!(any T = source => launch!(T, f32)),
            (source, _) => with_type!(any T = source => launch!(T, T)),
        }?)
    }

    fn copied(&self, layout: Layout, dtype: DType) -> Result<Self> {
        let mut tensor: Self = with_type!(any T = dtype => Self::unfilled::<T>(layout.clone()))?;
        tensor.paste(&layout, self).map(|()| tensor)
    }

    /// Gives this tensor row-major storage that it shares with none, so that a kernel may change it.
    pub(crate) fn make_unique(&mut self) -> Result<()> {
        if !self.layout.is_contiguous() || Arc::get_mut(&mut self.storage).is_none() {
            let Self {
                storage, layout, ..
            } = self.copied(Layout::new("contiguous", self.shape())?, self.dtype())?;
            (self.storage, self.layout) = (storage, layout);
        }
        Ok(())
    }

    /// Contiguous, and at the start of a run. It records nothing.
    pub(crate) fn aligned(&self) -> Result<Self> {
        match self.layout.is_contiguous() && self.is_aligned() {
            true => Ok(self.detach()),
            false => self.copied(Layout::new("contiguous", self.shape())?, self.dtype()),
        }
    }

    /// The same numbers, in row-major order without gaps. It copies only if they are not so already.
    pub fn contiguous(&self) -> Result<Self> {
        if self.layout.is_contiguous() {
            return Ok(self.clone());
        }
        let result: Self = self.copied(Layout::new("contiguous", self.shape())?, self.dtype())?;
        Ok(result.record("contiguous", &[self], |gradient, _| Ok(gradient.clone())))
    }

    /// Converts the elements. A float is rounded to the nearest, or towards zero for an integer, and a number beyond an
    /// integer's range becomes its limit. An integer has no gradient.
    pub fn to_dtype(&self, dtype: DType) -> Result<Self> {
        if self.dtype() == dtype {
            return Ok(self.clone());
        } else if self.dtype() != DType::F32 && dtype != DType::F32 {
            return self.to_dtype(DType::F32)?.to_dtype(dtype);
        }
        let layout: Layout = match self.layout.dense_order() {
            Some(order) => Layout::in_order("to_dtype", self.shape(), order.into_iter()),
            None => Layout::new("to_dtype", self.shape()),
        }?;
        Ok(self
            .copied(layout, dtype)?
            .record("to_dtype", &[self], |gradient, _| Ok(gradient.clone())))
    }

    /// In the type of the `autocast` scope, if there is one and this is a float.
    pub(crate) fn autocast(&self) -> Result<Self> {
        self.to_dtype(
            settings()
                .cast
                .filter(|_| self.dtype().is_float())
                .unwrap_or(self.dtype()),
        )
    }

    /// Joins tensors along an axis. Their other sizes and their types are equal.
    pub fn cat(tensors: &[&Self], axis: isize) -> Result<Self> {
        let first: &Self = tensors
            .first()
            .ok_or_else(|| invalid!("cat", "there are no tensors"))?;
        let along: usize = first.axis("cat", axis)?;
        let (mut shape, mut parts): (Vec<usize>, Vec<(usize, usize)>) =
            (first.shape().to_vec(), Vec::new());
        shape[along] = 0;
        for tensor in tensors {
            let is_alike = |other: usize| other == along || tensor.shape()[other] == shape[other];
            let fits: bool = tensor.dtype() == first.dtype()
                && tensor.rank() == first.rank()
                && (0..first.rank()).all(is_alike);
            require!(
                fits,
                "cat",
                "cannot join {first:?} and {tensor:?} along axis {axis}"
            );
            parts.push((shape[along], tensor.shape()[along]));
            shape[along] += tensor.shape()[along];
        }
        let layout: Layout = Layout::new("cat", &shape)?;
        let mut result: Self =
            with_type!(any T = first.dtype() => Self::unfilled::<T>(layout.clone()))?;
        for (tensor, &(start, len)) in tensors.iter().zip(&parts) {
            result.paste(&layout.narrowed(along, start, len), tensor)?;
        }
        Ok(result.record("cat", tensors, move |gradient, index| {
            gradient.narrow(axis, parts[index].0, parts[index].1)
        }))
    }

    /// Joins tensors of one shape and type along a new axis.
    pub fn stack(tensors: &[&Self], axis: isize) -> Result<Self> {
        if let Some(other) = tensors.iter().find(|other| {
            (other.shape(), other.dtype()) != (tensors[0].shape(), tensors[0].dtype())
        }) {
            return Err(invalid!(
                "stack",
                "cannot stack {:?} and {other:?}",
                tensors[0]
            ));
        }
        let slices: Vec<Self> = tensors
            .iter()
            .map(|tensor| tensor.unsqueeze(axis))
            .collect::<Result<_>>()?;
        Self::cat(&slices.iter().collect::<Vec<&Self>>(), axis)
    }

    /// Adds zeros before and after the elements along an axis.
    pub fn pad(&self, axis: isize, before: usize, after: usize) -> Result<Self> {
        let (along, mut shape): (usize, Vec<usize>) =
            (self.axis("pad", axis)?, self.shape().to_vec());
        let len: usize = shape[along];
        if before == 0 && after == 0 {
            return Ok(self.clone());
        }
        shape[along] = len.saturating_add(before).saturating_add(after);
        let (layout, mut result): (Layout, Self) = (
            Layout::new("pad", &shape)?,
            Self::zeros(&shape, self.dtype())?,
        );
        result.paste(&layout.narrowed(along, before, len), self)?;
        Ok(result.record("pad", &[self], move |gradient, _| {
            gradient.narrow(axis, before, len)
        }))
    }
}
