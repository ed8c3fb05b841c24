//! Convolutions and pooling.
//!
//! A picture's shape is `[pictures, channels, height, width]`, as in PyTorch. In memory the results have their channels last,
//! so that a convolution is one matrix product of the patches and the weights.

use gpustd_nn_kernels::run::RUN;
use gpustd_nn_kernels::window::{Sweep, fold, max_pool_back, pool, unfold, unfold_runs};

use super::product::check_factors;
use crate::dtype::with_type;
use crate::error::{Result, invalid, require};
use crate::layout::{Layout, MAX_LEN};
use crate::tensor::{Tensor, cover};

/// The size of a convolution's or a pool's window, and how it moves. Each pair is for the height, and then the width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Window {
    pub(crate) size: [usize; 2],
    stride: [usize; 2],
    padding: [usize; 2],
    dilation: [usize; 2],
}

impl Window {
    /// It moves by one pixel, without padding. PyTorch's pools move by their size: say so with [`stride`](Self::stride).
    pub const fn new(size: [usize; 2]) -> Self {
        Self {
            size,
            stride: [1; 2],
            padding: [0; 2],
            dilation: [1; 2],
        }
    }

    /// How many pixels it moves.
    pub const fn stride(self, stride: [usize; 2]) -> Self {
        Self { stride, ..self }
    }

    /// How many pixels are added at each edge. They are zeros, and a max pool leaves them out.
    pub const fn padding(self, padding: [usize; 2]) -> Self {
        Self { padding, ..self }
    }

    /// How far apart the pixels that it takes are.
    pub const fn dilation(self, dilation: [usize; 2]) -> Self {
        Self { dilation, ..self }
    }

    /// The number of positions along an axis.
    fn positions(self, axis: usize, len: usize) -> Option<u32> {
        let padded: usize = self.padding[axis]
            .checked_mul(2)?
            .checked_add(len)
            .filter(|&padded| padded <= MAX_LEN)?;
        let [stride, dilation] = [self.stride[axis], self.dilation[axis]]
            .map(|step| Some(step).filter(|step| (1..=MAX_LEN).contains(step)));
        let reach: usize = self.size[axis].checked_sub(1)?.checked_mul(dilation?)?;
        Some((padded.checked_sub(reach)?.checked_sub(1)? / stride? + 1) as u32)
    }
}

/// Pictures with their channels last, and a window that fits them.
#[derive(Clone)]
struct Swept {
    operation: &'static str,
    pictures: usize,
    sweep: Sweep,
}

impl Swept {
    /// A patch's length is a multiple of `grain`.
    fn new(operation: &'static str, input: &Tensor, window: Window, grain: usize) -> Result<Self> {
        input.require_float(operation)?;
        let &[pictures, channels, height, width] = input.shape() else {
            return Err(invalid!(
                operation,
                "{input:?} is not [pictures, channels, height, width]"
            ));
        };
        let output: Option<(u32, u32)> =
            window.positions(0, height).zip(window.positions(1, width));
        let output: [u32; 2] = output
            .ok_or_else(|| invalid!(operation, "{window:?} does not fit {input:?}"))?
            .into();
        let patch: Layout = Layout::new(operation, &[window.size[0], window.size[1], channels])?;
        let pair = |numbers: [usize; 2]| numbers.map(|number| number as u32);
        let sweep = Sweep {
            input: pair([height, width]),
            output,
            size: pair(window.size),
            stride: pair(window.stride),
            padding: pair(window.padding),
            dilation: pair(window.dilation),
            channels: channels as u32,
            pitch: patch.len().next_multiple_of(grain) as u32,
        };
        Ok(Self {
            operation,
            pictures,
            sweep,
        })
    }

    fn layout(&self, [height, width]: [u32; 2], inner: u32) -> Result<Layout> {
        Layout::new(
            self.operation,
            &[
                self.pictures,
                height as usize,
                width as usize,
                inner as usize,
            ],
        )
    }

    fn fold(&self, patches: &Tensor) -> Result<Tensor> {
        let (sweep, patches): (Sweep, Tensor) = (self.sweep, patches.contiguous()?);
        with_type!(float T = patches.dtype() => Tensor::make_runs::<T>(self.layout(sweep.input, sweep.channels)?, sweep.channels as usize, |grid, out| {
            fold::<T>::launch(grid, sweep, &patches.elements::<T>(), out)
        }))
    }
}

impl Tensor {
    fn channels_last(&self) -> Result<Self> {
        self.permute(&[0, 2, 3, 1])?.contiguous()
    }

    /// Convolves pictures with a weight of `[outputs, channels, height, width]`, whose last two sizes are the window's.
    pub fn conv2d(&self, weight: &Self, bias: Option<&Self>, window: Window) -> Result<Self> {
        check_factors("conv2d", self, weight)?;
        let swept: Swept = Swept::new("conv2d", self, window, RUN)?;
        let sweep: Sweep = swept.sweep;
        require!(
            weight.rank() == 4
                && weight.shape()[1..] == [self.shape()[1], window.size[0], window.size[1]],
            "conv2d",
            "the weight {weight:?} does not fit {self:?} and a window of {:?}",
            window.size
        );
        if let Some(bias) = bias {
            check_factors("conv2d", weight, bias)?;
            weight.check_along("conv2d", 0, &[bias])?;
        }
        let values: Self = self.autocast()?.channels_last()?;
        let layout: Layout = swept.layout(sweep.output, sweep.pitch)?;
        let patches: Self = with_type!(float T = values.dtype() => match self.shape()[1] % RUN {
            0 => Self::make::<T>(layout, |out| {
                let lanes: usize = out.len() / (window.size[0] * window.size[1] * RUN);
                unfold_runs::<T>::launch(cover(lanes), sweep, &values.elements::<T>(), out)
            }),
            _ => Self::make_runs::<T>(layout, RUN, |grid, out| unfold::<T>::launch(grid, sweep, &values.elements::<T>(), out)),
        })?;
        let patches: Self = patches.record("conv2d", &[&values], move |gradient, _| {
            swept.fold(gradient)
        });
        let rows: Self = weight.channels_last()?.flatten(1, 3)?;
        patches
            .linear(&rows.pad(1, 0, sweep.pitch as usize - rows.size(1)?)?, bias)?
            .permute(&[0, 3, 1, 2])
    }

    /// The greatest value in each window of each channel.
    pub fn max_pool2d(&self, window: Window) -> Result<Self> {
        self.pooled("max_pool2d", window, true)
    }

    /// The mean of each window of each channel. Padding counts, as zeros.
    pub fn avg_pool2d(&self, window: Window) -> Result<Self> {
        self.pooled("avg_pool2d", window, false)
    }

    fn pooled(&self, operation: &'static str, window: Window, is_max: bool) -> Result<Self> {
        let swept: Swept = Swept::new(operation, self, window, 1)?;
        require!(
            (0..2).all(|axis| window.padding[axis] <= window.size[axis] / 2),
            operation,
            "{window:?} has more padding than half its size"
        );
        let (sweep, values, channels): (Sweep, Self, usize) =
            (swept.sweep, self.channels_last()?, self.shape()[1]);
        let result: Self = with_type!(float T = self.dtype() => Self::make_runs::<T>(swept.layout(sweep.output, sweep.channels)?, channels, |grid, out| {
            pool::<T>::launch(grid, sweep, is_max, &values.elements::<T>(), out)
        }))?;
        let kept: Option<[Self; 2]> = is_max.then(|| [values.detach(), result.clone()]);
        let back = move |gradient: &Self, _: usize| {
            let (gradient, taps): (Self, usize) =
                (gradient.contiguous()?, window.size[0] * window.size[1]);
            let Some([values, result]) = &kept else {
                let shape: Vec<usize> = [&gradient.shape()[..3], &[taps, channels]].concat();
                return swept.fold(
                    &gradient
                        .div(taps as f64)?
                        .unsqueeze(3)?
                        .broadcast_to(&shape)?,
                );
            };
            swept.fold(&with_type!(float T = gradient.dtype() => Self::make_runs::<T>(swept.layout(sweep.output, sweep.pitch)?, channels, |grid, out| {
                let [values, results, gradients] = [values, result, &gradient].map(Self::elements::<T>);
                max_pool_back::<T>::launch(grid, sweep, &values, &results, &gradients, out)
            }))?)
        };
        result
            .record(operation, &[&values], back)
            .permute(&[0, 3, 1, 2])
    }
}
