//! Operations that arrange the same memory in another way.

use crate::error::{Result, invalid, require};
use crate::layout::{Layout, check_shape};
use crate::tensor::{Tensor, place};

impl Tensor {
    /// The same elements in row-major order, with another shape. It copies only if they are not contiguous.
    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        if shape == self.shape() {
            return Ok(self.clone());
        }
        let layout: Layout = Layout::new("reshape", shape)?;
        require!(
            layout.len() == self.len(),
            "reshape",
            "{self:?} cannot have the shape {shape:?}"
        );
        let (source, old): (Self, Vec<usize>) =
            (self.detach().contiguous()?, self.shape().to_vec());
        let result: Self = source.with_layout(Layout {
            offset: source.layout.offset,
            ..layout
        });
        Ok(result.record("reshape", &[self], move |gradient, _| {
            gradient.reshape(&old)
        }))
    }

    /// Merges the axes from `first` to `last`.
    pub fn flatten(&self, first: isize, last: isize) -> Result<Self> {
        let (start, end): (usize, usize) =
            (self.axis("flatten", first)?, self.axis("flatten", last)?);
        require!(
            start <= end,
            "flatten",
            "in {self:?}, axis {first} comes after axis {last}"
        );
        let shape: &[usize] = self.shape();
        self.reshape(
            &[
                &shape[..start],
                &[shape[start..=end].iter().product()],
                &shape[end + 1..],
            ]
            .concat(),
        )
    }

    /// Adds an axis of size 1, which gets that number.
    pub fn unsqueeze(&self, axis: isize) -> Result<Self> {
        let new: usize = place(axis, self.rank() + 1)
            .ok_or_else(|| invalid!("unsqueeze", "{self:?} cannot get an axis {axis}"))?;
        let mut layout: Layout = (*self.layout).clone();
        layout.shape.insert(new, 1);
        layout.strides.insert(new, 0);
        check_shape("unsqueeze", &layout.shape)?;
        Ok(self
            .with_layout(layout)
            .record("unsqueeze", &[self], move |gradient, _| {
                gradient.squeeze(axis)
            }))
    }

    /// Removes an axis of size 1.
    pub fn squeeze(&self, axis: isize) -> Result<Self> {
        let (old, mut layout): (usize, Layout) =
            (self.axis("squeeze", axis)?, (*self.layout).clone());
        require!(
            layout.shape.remove(old) == 1,
            "squeeze",
            "axis {axis} of {self:?} does not have size 1"
        );
        layout.strides.remove(old);
        Ok(self
            .with_layout(layout)
            .record("squeeze", &[self], move |gradient, _| {
                gradient.unsqueeze(axis)
            }))
    }

    /// Puts the axes in that order.
    pub fn permute(&self, axes: &[isize]) -> Result<Self> {
        let order: Vec<usize> = axes
            .iter()
            .map(|&axis| self.axis("permute", axis))
            .collect::<Result<_>>()?;
        let is_complete: bool =
            order.len() == self.rank() && (0..self.rank()).all(|axis| order.contains(&axis));
        require!(
            is_complete,
            "permute",
            "{axes:?} does not name each axis of {self:?} once"
        );
        Ok(self.reordered(order))
    }

    pub(crate) fn reordered(&self, order: Vec<usize>) -> Self {
        self.with_layout(self.layout.permuted(&order)).record(
            "permute",
            &[self],
            move |gradient, _| {
                let mut inverse: Vec<usize> = vec![0; order.len()];
                order
                    .iter()
                    .enumerate()
                    .for_each(|(new, &old)| inverse[old] = new);
                Ok(gradient.reordered(inverse))
            },
        )
    }

    /// Swaps two axes.
    pub fn transpose(&self, first: isize, second: isize) -> Result<Self> {
        let mut order: Vec<usize> = (0..self.rank()).collect();
        order.swap(
            self.axis("transpose", first)?,
            self.axis("transpose", second)?,
        );
        Ok(self.reordered(order))
    }

    /// Swaps the last two axes.
    pub fn t(&self) -> Result<Self> {
        self.transpose(-2, -1)
    }

    /// Repeats axes of size 1, and adds axes in front, to get that shape.
    pub fn broadcast_to(&self, shape: &[usize]) -> Result<Self> {
        check_shape("broadcast_to", shape)?;
        let layout: Layout = self
            .layout
            .broadcast(shape)
            .ok_or_else(|| invalid!("broadcast_to", "cannot broadcast {self:?} to {shape:?}"))?;
        Ok(self
            .with_layout(layout)
            .record("broadcast_to", &[self], |gradient, _| Ok(gradient.clone())))
    }

    /// The `len` elements from `start` along an axis.
    pub fn narrow(&self, axis: isize, start: usize, len: usize) -> Result<Self> {
        let along: usize = self.axis("narrow", axis)?;
        let after: Option<usize> = self.shape()[along].checked_sub(start.saturating_add(len));
        let after: usize = after.ok_or_else(|| {
            invalid!(
                "narrow",
                "axis {axis} of {self:?} does not have {len} elements from {start}"
            )
        })?;
        let result: Self = self.with_layout(self.layout.narrowed(along, start, len));
        Ok(result.record("narrow", &[self], move |gradient, _| {
            gradient.pad(axis, start, after)
        }))
    }

    /// The elements at one index of an axis, without that axis. A negative index counts from the end.
    pub fn select(&self, axis: isize, index: isize) -> Result<Self> {
        let start: Option<usize> = place(index, self.shape()[self.axis("select", axis)?]);
        let start: usize = start
            .ok_or_else(|| invalid!("select", "axis {axis} of {self:?} has no index {index}"))?;
        self.narrow(axis, start, 1)?.squeeze(axis)
    }

    /// Cuts an axis into pieces of `len`, of which the last may be shorter.
    pub fn split(&self, axis: isize, len: usize) -> Result<Vec<Self>> {
        let size: usize = self.shape()[self.axis("split", axis)?];
        require!(len > 0, "split", "cannot cut {self:?} into pieces of 0");
        (0..size)
            .step_by(len)
            .map(|start| self.narrow(axis, start, len.min(size - start)))
            .collect()
    }
}
