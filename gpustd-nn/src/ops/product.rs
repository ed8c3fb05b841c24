//! Matrix products, and their gradients.

use super::multiply::multiply;
use crate::error::{Result, invalid, require};
use crate::layout::common_shape;
use crate::scope::settings;
use crate::tensor::Tensor;

/// Refuses factors that are not floats of one type. Under `autocast` their types may differ.
pub fn check_factors(operation: &'static str, left: &Tensor, right: &Tensor) -> Result<()> {
    let are_floats: bool = left.dtype().is_float() && right.dtype().is_float();
    require!(
        are_floats && (left.dtype() == right.dtype() || settings().cast.is_some()),
        operation,
        "{left:?} and {right:?} are not floats of one type; convert with `to_dtype`"
    );
    Ok(())
}

/// Factors with the same sizes in front. They are rounded here, so that an `f32` weight's gradient need not be.
fn product(
    operation: &'static str,
    left: &Tensor,
    right: &Tensor,
    bias: Option<&Tensor>,
) -> Result<Tensor> {
    let (a, b): (Tensor, Tensor) = (left.detach().autocast()?, right.detach().autocast()?);
    let inputs: Vec<&Tensor> = [left, right].into_iter().chain(bias).collect();
    Ok(multiply(&a, &b, bias)?.to_dtype(a.dtype())?.record(
        operation,
        &inputs,
        move |gradient, index| match index {
            0 => multiply(gradient, &b.t()?, None),
            // A weight that is used transposed gets its gradient in its own order.
            1 if !b.layout.is_contiguous() => multiply(&gradient.t()?, &a, None)?.t(),
            1 => multiply(&a.t()?, gradient, None),
            _ => Ok(gradient.clone()),
        },
    ))
}

impl Tensor {
    /// All of this tensor's rows times one matrix.
    fn times_matrix(
        &self,
        operation: &'static str,
        matrix: &Self,
        bias: Option<&Self>,
    ) -> Result<Self> {
        let (&depth, front) = self.shape().split_last().expect("the ranks were checked");
        let rows: Self = self.reshape(&[front.iter().product(), depth])?;
        product(operation, &rows, matrix, bias)?.reshape(&[front, &matrix.shape()[1..]].concat())
    }

    /// The matrix product over the last two axes. Those before them are broadcast, and a vector counts as a row on the left
    /// and as a column on the right.
    ///
    /// Half floats use the tensor cores, and are summed as `f32`. An `f32` product keeps its full precision.
    pub fn matmul(&self, other: &Self) -> Result<Self> {
        check_factors("matmul", self, other)?;
        let mismatch = || invalid!("matmul", "cannot multiply {self:?} by {other:?}");
        match (self.shape(), other.shape()) {
            ([.., depth], [same]) if depth == same => self
                .times_matrix("matmul", &other.unsqueeze(1)?, None)?
                .squeeze(-1),
            ([.., depth], [same, _]) if depth == same => self.times_matrix("matmul", other, None),
            ([depth], [.., same, _]) if depth == same => {
                self.unsqueeze(0)?.matmul(other)?.squeeze(-2)
            }
            ([left @ .., rows, depth], [right @ .., same, columns]) if depth == same => {
                let front: Vec<usize> = common_shape(left, right).ok_or_else(mismatch)?;
                let whole = |factor: &Self, last: [usize; 2]| {
                    factor.broadcast_to(&[&front[..], &last].concat())
                };
                product(
                    "matmul",
                    &whole(self, [*rows, *depth])?,
                    &whole(other, [*depth, *columns])?,
                    None,
                )
            }
            _ => Err(mismatch()),
        }
    }

    /// `self` times the transpose of `weight`, plus `bias`. The weight is `[outputs, inputs]`.
    pub fn linear(&self, weight: &Self, bias: Option<&Self>) -> Result<Self> {
        check_factors("linear", self, weight)?;
        require!(
            matches!((self.shape(), weight.shape()), ([.., depth], [_, same]) if depth == same),
            "linear",
            "{self:?} does not fit the weight {weight:?}"
        );
        if let Some(bias) = bias {
            check_factors("linear", weight, bias)?;
            require!(
                bias.shape() == &weight.shape()[..1],
                "linear",
                "the bias {bias:?} does not fit the weight {weight:?}"
            );
        }
        self.times_matrix("linear", &weight.t()?, bias)
    }
}
