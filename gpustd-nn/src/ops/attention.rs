//! Attention.

use gpustd::host::Shape;
use gpustd_nn_kernels::attention::{HEAD, STEP, Sequences, attend, attend_back, find_drifts};

use super::product::check_factors;
use crate::dtype::with_type;
use crate::error::{Result, invalid, require};
use crate::layout::Layout;
use crate::tensor::{Tensor, cover_halves};

/// Which keys each query may see.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Mask<'a> {
    /// All.
    None,
    /// Those up to its own place. If there are fewer queries than keys, they are the last ones, as after a cache.
    Causal,
    /// Floats that are broadcast and added to the scores of `[.., queries, keys]`. Minus infinity hides a key.
    Added(&'a Tensor),
}

/// The keys and values of the tokens so far, for one attention layer. It starts empty.
#[derive(Clone, Debug, Default)]
pub struct KvCache(Option<[Tensor; 2]>);

impl KvCache {
    /// The number of tokens.
    pub fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |[keys, _]| keys.shape()[2])
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The keys and the values, each `[batch, heads, tokens, numbers]`.
    pub fn get(&self) -> Option<&[Tensor; 2]> {
        self.0.as_ref()
    }
}

impl Tensor {
    /// Scaled dot-product attention. The queries, which are this tensor, the keys and the values are each
    /// `[.., tokens, numbers]`.
    pub fn attention(&self, keys: &Self, values: &Self, mask: Mask<'_>) -> Result<Self> {
        check_factors("attention", self, keys)?;
        check_factors("attention", self, values)?;
        let mismatch = || {
            invalid!(
                "attention",
                "the queries {self:?}, keys {keys:?} and values {values:?} do not fit together"
            )
        };
        let ([.., asking, width], [.., known, key_width], [.., value_count, _]) =
            (self.shape(), keys.shape(), values.shape())
        else {
            return Err(mismatch());
        };
        if width != key_width
            || known != value_count
            || matches!(mask, Mask::Causal) && asking > known
        {
            return Err(mismatch());
        }
        let scores: Self = self.div((*width as f64).sqrt())?.matmul(&keys.t()?)?;
        let scores: Self = match mask {
            Mask::Causal if *asking > 1 => {
                let own: Self =
                    Self::arange((known - asking) as i64..*known as i64)?.unsqueeze(1)?;
                scores.masked_fill(
                    &Self::arange(0..*known as i64)?.gt(&own)?,
                    f64::NEG_INFINITY,
                )?
            }
            Mask::Added(added) => {
                require!(
                    added.dtype().is_float() && added.layout.broadcast(scores.shape()).is_some(),
                    "attention",
                    "the mask {added:?} does not fit the scores {scores:?}"
                );
                scores.add(&added.to_dtype(scores.dtype())?)?
            }
            Mask::None | Mask::Causal => scores,
        };
        scores.softmax(-1)?.matmul(values)
    }

    /// `[batch, tokens, width]` as `[batch, heads, tokens, width / heads]`.
    pub(crate) fn split_heads(&self, heads: usize) -> Result<Self> {
        let [batch, tokens, width] = [self.size(0)?, self.size(1)?, self.size(2)?];
        self.reshape(&[batch, tokens, heads, width / heads])?
            .transpose(1, 2)
    }

    pub(crate) fn join_heads(&self) -> Result<Self> {
        self.transpose(1, 2)?.flatten(2, 3)
    }

    /// Self-attention of `[batch, tokens, 3 * width]`, which has all heads' queries, then their keys and then their values.
    /// The result is `[batch, tokens, width]`. With a cache, the tokens follow those in it, and are added to it.
    ///
    /// It is fastest, and never stores the scores, with half floats, heads of 64 numbers, a multiple of 128 tokens, and neither
    /// a cache nor an added mask.
    pub fn self_attention(
        &self,
        heads: usize,
        mask: Mask<'_>,
        cache: Option<&mut KvCache>,
    ) -> Result<Self> {
        self.require_float("self_attention")?;
        let fits: bool = self.rank() == 3
            && heads > 0
            && self.shape()[2] > 0
            && self.shape()[2].is_multiple_of(heads.saturating_mul(3));
        require!(
            fits,
            "self_attention",
            "{self:?} is not [batch, tokens, 3 * width] with {heads} heads"
        );
        let (packed, width): (Self, usize) = (self.autocast()?, self.shape()[2] / 3);
        let suits_tiles: bool = packed.dtype().is_half()
            && width == heads * HEAD
            && packed.shape()[1].is_multiple_of(STEP);
        if suits_tiles && cache.is_none() && !matches!(mask, Mask::Added(_)) {
            return packed.attend_on_tiles(heads, matches!(mask, Mask::Causal));
        }
        let part = |index: usize| packed.narrow(2, index * width, width)?.split_heads(heads);
        let mut known: [Self; 2] = [part(1)?, part(2)?];
        if let Some([keys, values]) = cache.as_deref().and_then(KvCache::get) {
            known = [
                Self::cat(&[keys, &known[0]], 2)?,
                Self::cat(&[values, &known[1]], 2)?,
            ];
        }
        let result: Self = part(0)?
            .attention(&known[0], &known[1], mask)?
            .join_heads()?;
        if let Some(cache) = cache {
            cache.0 = Some(known);
        }
        Ok(result)
    }

    fn attend_on_tiles(&self, heads: usize, is_causal: bool) -> Result<Self> {
        const OPERATION: &str = "self_attention";

        let (packed, batch, tokens): (Self, usize, usize) = (
            self.detach().contiguous()?,
            self.shape()[0],
            self.shape()[1],
        );
        let (rows, width, sequences) = (
            batch * tokens,
            heads * HEAD,
            Sequences {
                tokens: tokens as u32,
                is_causal,
            },
        );
        let for_queries: Layout = Layout::new(OPERATION, &[heads, rows])?;
        let mut levels: Self = Self::unfilled::<f32>(for_queries.clone())?;
        let result: Self = with_type!(half T = self.dtype() => Self::make::<T>(Layout::new(OPERATION, &[batch, tokens, width])?, |out| {
            let (packed, mut levels) = (packed.elements::<T>(), levels.elements_mut::<f32>());
            // SAFETY: `levels` has a number for each row and head.
            unsafe { attend::<T>::launch(Shape::tiles(), sequences, (&packed, rows, 3 * width), &mut levels, (out, rows, width)) }
        }))?;
        let kept: Self = result.clone();
        Ok(result.record(OPERATION, &[self], move |gradient, _| {
            let (gradient, layout): (Self, Layout) = (gradient.aligned()?, Layout::new(OPERATION, packed.shape())?);
            with_type!(half T = packed.dtype() => {
                let [packed, results, gradients] = [&packed, &kept, &gradient].map(Self::elements::<T>);
                let drifts: Self = Self::make::<f32>(for_queries.clone(), |out| {
                    find_drifts::<T>::launch(cover_halves(rows * width), heads as u32, &results, &gradients, out)
                })?;
                let [levels, drifts] = [&levels, &drifts].map(Self::elements::<f32>);
                Self::make::<T>(layout, |out| {
                    let (packed, gradients) = ((&packed, rows, 3 * width), (&gradients, rows, width));
                    let address: usize = out.address() as usize;
                    // SAFETY: that is the output's address, and the tokens are a multiple of `STEP`.
                    unsafe { attend_back::<T>::launch(Shape::tiles(), sequences, packed, gradients, &levels, &drifts, address, (out, rows, 3 * width)) }
                })
            })
        }))
    }
}
