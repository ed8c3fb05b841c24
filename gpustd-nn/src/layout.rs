//! Where a tensor's elements lie in its storage.

use std::cmp::Reverse;
use std::ops::Range;

use gpustd_nn_kernels::walk::{MAX_RANK, Walk};

use crate::error::{Result, require};

/// Kernels count in 32 bits.
pub const MAX_LEN: usize = (1 << 31) - 1;

#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    pub shape: Vec<usize>,
    pub strides: Vec<usize>,
    pub offset: usize,
}

pub fn check_shape(operation: &'static str, shape: &[usize]) -> Result<()> {
    require!(
        shape.len() <= MAX_RANK,
        operation,
        "{shape:?} has over {MAX_RANK} axes"
    );
    let len: usize = shape
        .iter()
        .fold(1, |len: usize, &size| len.saturating_mul(size.max(1)));
    require!(
        len <= MAX_LEN,
        operation,
        "{shape:?} is too large: a tensor has under 2^31 elements"
    );
    Ok(())
}

impl Layout {
    /// Row-major.
    pub fn new(operation: &'static str, shape: &[usize]) -> Result<Self> {
        Self::in_order(operation, shape, 0..shape.len())
    }

    /// Without gaps, and with the axes in that order from the outermost in.
    pub fn in_order(
        operation: &'static str,
        shape: &[usize],
        order: impl DoubleEndedIterator<Item = usize>,
    ) -> Result<Self> {
        check_shape(operation, shape)?;
        let (mut strides, mut stride): (Vec<usize>, usize) = (vec![0; shape.len()], 1);
        for axis in order.rev() {
            strides[axis] = stride;
            stride *= shape[axis].max(1);
        }
        Ok(Self {
            shape: shape.to_vec(),
            strides,
            offset: 0,
        })
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The part of the storage from the first element to the last.
    pub fn span(&self) -> Range<usize> {
        if self.len() == 0 {
            return 0..0;
        }
        let last: usize = self
            .shape
            .iter()
            .zip(&self.strides)
            .map(|(size, stride)| (size - 1) * stride)
            .sum();
        self.offset..self.offset + last + 1
    }

    fn is_dense(&self, order: impl DoubleEndedIterator<Item = usize>) -> bool {
        let mut expected: usize = 1;
        order.rev().all(|axis| {
            let fits: bool = self.shape[axis] == 1 || self.strides[axis] == expected;
            expected *= self.shape[axis];
            fits
        })
    }

    pub fn is_contiguous(&self) -> bool {
        self.is_dense(0..self.shape.len()) || self.len() == 0
    }

    /// The axes from the outermost in memory to the innermost, if the elements lie without gaps or repeats.
    pub fn dense_order(&self) -> Option<Vec<usize>> {
        let mut order: Vec<usize> = (0..self.shape.len()).collect();
        if self.is_contiguous() {
            return Some(order);
        }
        order.sort_by_key(|&axis| Reverse(self.strides[axis]));
        self.is_dense(order.iter().copied()).then_some(order)
    }

    pub fn permuted(&self, order: &[usize]) -> Self {
        let pick = |numbers: &[usize]| order.iter().map(|&axis| numbers[axis]).collect();
        Self {
            shape: pick(&self.shape),
            strides: pick(&self.strides),
            offset: self.offset,
        }
    }

    pub fn narrowed(&self, axis: usize, start: usize, len: usize) -> Self {
        let mut layout: Self = self.clone();
        layout.shape[axis] = len;
        layout.offset += start * self.strides[axis];
        layout
    }

    /// Repeats axes of size 1, and adds axes in front. None if that cannot give the shape.
    pub fn broadcast(&self, shape: &[usize]) -> Option<Self> {
        let added: usize = shape.len().checked_sub(self.shape.len())?;
        let mut strides: Vec<usize> = vec![0; shape.len()];
        for (axis, &size) in self.shape.iter().enumerate() {
            if size == shape[added + axis] {
                strides[added + axis] = self.strides[axis];
            } else if size != 1 {
                return None;
            }
        }
        Some(Self {
            shape: shape.to_vec(),
            strides,
            offset: self.offset,
        })
    }
}

/// The shape to which both broadcast.
pub fn common_shape(left: &[usize], right: &[usize]) -> Option<Vec<usize>> {
    let (long, short): (&[usize], &[usize]) = if left.len() < right.len() {
        (right, left)
    } else {
        (left, right)
    };
    let mut shape: Vec<usize> = long.to_vec();
    for (size, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *size == 1 {
            *size = other;
        } else if other != 1 && other != *size {
            return None;
        }
    }
    Some(shape)
}

/// Goes through up to three layouts of one shape, in that order of the axes. Axes are merged where all layouts allow.
pub fn walk(layouts: &[&Layout], order: impl DoubleEndedIterator<Item = usize>) -> Walk {
    let (mut walk, mut rank): (Walk, usize) = (Walk::default(), 0);
    for axis in order.rev().filter(|&axis| layouts[0].shape[axis] != 1) {
        let strides: [u32; 3] = [0, 1, 2].map(|index| {
            layouts
                .get(index)
                .map_or(0, |layout| layout.strides[axis] as u32)
        });
        let size: u32 = layouts[0].shape[axis] as u32;
        match rank.checked_sub(1) {
            Some(inner)
                if walk.strides[inner].map(|stride| stride.wrapping_mul(walk.sizes[inner]))
                    == strides =>
            {
                walk.sizes[inner] *= size
            }
            _ => (walk.sizes[rank], walk.strides[rank], rank) = (size, strides, rank + 1),
        }
    }
    Walk {
        rank: rank as u32,
        ..walk
    }
}
