//! Multi-head attention.

use super::weighted::{Linear, uniform};
use crate::dtype::DType;
use crate::error::{Result, require};
use crate::module::Layer;
use crate::ops::attention::{KvCache, Mask};
use crate::parameter::Parameter;
use crate::tensor::Tensor;

/// Attention with several heads, between projections. Inputs and results are `[batch, tokens, width]`.
///
/// As a [`Layer`], each token sees all others.
#[derive(Clone, Debug)]
pub struct MultiheadAttention {
    /// `[3 * width, width]`: for the queries, then the keys, and then the values.
    pub in_proj_weight: Parameter,
    /// `[3 * width]`.
    pub in_proj_bias: Parameter,
    /// Mixes the heads' results.
    pub out_proj: Linear,
    heads: usize,
}

crate::module!(MultiheadAttention {
    in_proj_weight,
    in_proj_bias,
    out_proj
});

impl MultiheadAttention {
    /// The width is a multiple of the heads.
    pub fn new(width: usize, heads: usize) -> Result<Self> {
        require!(
            width > 0 && width.is_multiple_of(heads),
            "MultiheadAttention::new",
            "a width of {width} cannot have {heads} heads"
        );
        let zeros = |len: usize| Parameter::new(&Tensor::zeros(&[len], DType::F32)?);
        let out_proj = Linear {
            bias: Some(zeros(width)?),
            ..Linear::new(width, width)?
        };
        let in_proj_weight: Parameter = uniform(&[3 * width, width], (1.5 / width as f64).sqrt())?;
        Ok(Self {
            in_proj_weight,
            in_proj_bias: zeros(3 * width)?,
            out_proj,
            heads,
        })
    }

    /// Attention among the input's tokens, and those in the cache. See [`Tensor::self_attention`].
    pub fn attend(
        &self,
        input: &Tensor,
        mask: Mask<'_>,
        cache: Option<&mut KvCache>,
    ) -> Result<Tensor> {
        let packed: Tensor =
            input.linear(&self.in_proj_weight.get(), Some(&self.in_proj_bias.get()))?;
        self.out_proj
            .forward(&packed.self_attention(self.heads, mask, cache)?)
    }

    /// Attention from the input's tokens to those of another sequence.
    pub fn attend_to(&self, input: &Tensor, memory: &Tensor, mask: Mask<'_>) -> Result<Tensor> {
        require!(
            input.rank() == 3 && memory.rank() == 3,
            "attend_to",
            "{input:?} and {memory:?} are not both [batch, tokens, width]"
        );
        let (weight, bias): (Tensor, Tensor) = (self.in_proj_weight.get(), self.in_proj_bias.get());
        let width: usize = weight.size(1)?;
        let project = |tokens: &Tensor, part: usize| {
            let own = |all: &Tensor| all.narrow(0, part * width, width);
            tokens
                .linear(&own(&weight)?, Some(&own(&bias)?))?
                .split_heads(self.heads)
        };
        self.out_proj.forward(
            &project(input, 0)?
                .attention(&project(memory, 1)?, &project(memory, 2)?, mask)?
                .join_heads()?,
        )
    }
}

impl Layer for MultiheadAttention {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        self.attend(input, Mask::None, None)
    }
}
