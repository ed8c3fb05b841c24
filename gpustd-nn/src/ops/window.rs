//! Convolutions and pooling.
//!
//! A picture's shape is `[pictures, channels, height, width]`, as in PyTorch. In memory the results have their channels last,
//! so that a convolution is one matrix product of the patches and the weights. The order of pictures and lines is not fixed.

use gpustd_nn_kernels::run::RUN;
use gpustd_nn_kernels::tiles::STEP;
use gpustd_nn_kernels::window::{Sweep, fold, max_pool_back, pool, unfold, unfold_runs};

use super::multiply::multiply_wrapped;
use super::product::check_factors;
use crate::dtype::with_type;
use crate::error::{Result, invalid, require};
use crate::layout::{Layout, MAX_LEN};
use crate::tensor::{Tensor, cover, is_recorded};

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
    /// Also gives the input as `[pictures, height, width, channels]`. A patch's length is a multiple of `grain`.
    fn new(
        operation: &'static str,
        input: &Tensor,
        window: Window,
        grain: usize,
    ) -> Result<(Self, Tensor)> {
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
        let values: Tensor = match input.permute(&[0, 2, 3, 1])? {
            values if values.layout.strides[2..] == [channels, 1] => values,
            values => values.contiguous()?,
        };
        let sweep = Sweep {
            input: pair([height, width]),
            output,
            size: pair(window.size),
            stride: pair(window.stride),
            padding: pair(window.padding),
            dilation: pair(window.dilation),
            channels: channels as u32,
            pitch: patch.len().next_multiple_of(grain) as u32,
            steps: pair([values.layout.strides[0], values.layout.strides[1]]),
            interleaved: 0,
        };
        Ok((
            Self {
                operation,
                pictures,
                sweep,
            },
            values,
        ))
    }

    fn unfold(&self, values: &Tensor) -> Result<Tensor> {
        let (sweep, layout): (Sweep, Layout) = (
            self.sweep,
            self.layout(self.sweep.output, self.sweep.pitch)?,
        );
        with_type!(float T = values.dtype() => match sweep.channels as usize % RUN {
            0 => Tensor::make::<T>(layout, |out| {
                let lanes: usize = out.len() / (sweep.size[0] as usize * sweep.size[1] as usize * RUN);
                unfold_runs::<T>::launch(cover(lanes), sweep, &values.elements::<T>(), out)
            }),
            _ => Tensor::make_runs::<T>(layout, RUN, |grid, out| unfold::<T>::launch(grid, sweep, &values.elements::<T>(), out)),
        })
    }

    /// A convolution of half floats that is not recorded, and is not dilated downwards.
    ///
    /// It unfolds only a *band* of the window: as many lines as it moves by. The window's next band is then the same patch
    /// one line further down, so the product reads it from there. The weight is `[outputs, height, width, channels]`.
    fn convolve_bands(
        mut self,
        values: &Tensor,
        weight: &Tensor,
        bias: Option<&Tensor>,
    ) -> Result<Tensor> {
        let &[outputs, height, width, channels] = weight.shape() else {
            unreachable!("the weight was checked");
        };
        let [lines, columns] = self.sweep.output.map(|size| size as usize);
        let band: usize = height.min(self.sweep.stride[0] as usize);
        let (bands, len): (usize, usize) = (height.div_ceil(band), band * width * channels);
        self.sweep.size[0] = band as u32;
        self.sweep.output[0] += bands as u32 - 1;
        self.sweep.pitch = len.next_multiple_of(RUN) as u32;
        self.sweep.interleaved = self.pictures as u32;
        let (padded, line): (usize, usize) = (len.next_multiple_of(STEP), self.pictures * columns);
        let rows: Tensor = weight
            .pad(1, 0, bands * band - height)?
            .reshape(&[outputs, bands, len])?
            .pad(2, 0, padded - len)?;
        let depth: usize = (bands - 1) * padded + (height - (bands - 1) * band) * width * channels;
        multiply_wrapped(
            &self.unfold(values)?,
            [lines * line, line],
            &rows.flatten(1, 2)?.t()?,
            depth,
            bias,
        )?
        .reshape(&[lines, self.pictures, columns, outputs])?
        .permute(&[1, 3, 0, 2])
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
    /// Convolves pictures with a weight of `[outputs, channels, height, width]`, whose last two sizes are the window's.
    ///
    /// With half floats and a stride, a pixel that is not finite may also spoil windows that end less than a stride above it.
    pub fn conv2d(&self, weight: &Self, bias: Option<&Self>, window: Window) -> Result<Self> {
        check_factors("conv2d", self, weight)?;
        let (swept, values): (Swept, Self) = Swept::new("conv2d", &self.autocast()?, window, RUN)?;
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
        let weight: Self = weight.permute(&[0, 2, 3, 1])?;
        let inputs: Vec<&Self> = [self, &weight].into_iter().chain(bias).collect();
        if values.dtype().is_half()
            && window.dilation[0] == 1
            && !is_recorded(&inputs)
            && !self.is_empty()
            && !weight.is_empty()
        {
            return swept.convolve_bands(&values, &weight.autocast()?, bias);
        }
        let patches: Self =
            swept
                .unfold(&values)?
                .record("conv2d", &[&values], move |gradient, _| {
                    swept.fold(gradient)
                });
        let rows: Self = weight.flatten(1, 3)?;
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
        let (swept, values): (Swept, Self) = Swept::new(operation, self, window, 1)?;
        require!(
            (0..2).all(|axis| window.padding[axis] <= window.size[axis] / 2),
            operation,
            "{window:?} has more padding than half its size"
        );
        let (sweep, channels): (Sweep, usize) = (swept.sweep, self.shape()[1]);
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
