//! Sliding a window over pictures that are stored as `[picture, y, x, channel]`.
//!
//! A *tap* is one pixel of the window, and a *patch* is a row with all the channels of all the taps at one position.

use gpustd::DeviceCopy;
use gpustd::device::{Chunks, Disjoint, Lane};
use half::{bf16, f16};

use crate::run::{RUN, Run, copy, each, load_or, produce, split, zip};
use crate::scalar::{Real, Wide};

/// Each pair is for y, and then x.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Sweep {
    pub input: [u32; 2],
    pub output: [u32; 2],
    pub size: [u32; 2],
    pub stride: [u32; 2],
    pub padding: [u32; 2],
    pub dilation: [u32; 2],
    pub channels: u32,
    /// The length of a patch, which may end in zeros.
    pub pitch: u32,
    /// How far apart the input's pictures lie, and its lines.
    pub steps: [u32; 2],
    /// With a number of pictures, patches are unfolded as `[y, picture, x]`.
    pub interleaved: u32,
}

/// The picture, y and x of a pixel with this number.
#[inline(always)]
fn pixel(index: u32, [height, width]: [u32; 2]) -> [u32; 3] {
    let (line, x): (u32, u32) = split(index, width);
    let (picture, y): (u32, u32) = split(line, height);
    [picture, y, x]
}

impl Sweep {
    /// Where the input has that channel of a position's tap. Padding lies beyond any input, so it loads as nothing.
    #[inline(always)]
    fn source(&self, [picture, y, x]: [u32; 3], tap: [u32; 2], channel: u32) -> usize {
        let along = |axis: usize, place: u32| {
            (place * self.stride[axis] + tap[axis] * self.dilation[axis])
                .wrapping_sub(self.padding[axis])
        };
        let (y, x): (u32, u32) = (along(0, y), along(1, x));
        if tap[0] < self.size[0] && y < self.input[0] && x < self.input[1] {
            (picture * self.steps[0] + y * self.steps[1] + x * self.channels + channel) as usize
        } else {
            u32::MAX as usize
        }
    }

    /// The picture, y and x of the patch with this number.
    #[inline(always)]
    fn patch(&self, index: u32) -> [u32; 3] {
        let is_plain: bool = self.interleaved == 0;
        let middle: u32 = if is_plain {
            self.output[0]
        } else {
            self.interleaved
        };
        let [outer, middle, x] = pixel(index, [middle, self.output[1]]);
        if is_plain {
            [outer, middle, x]
        } else {
            [middle, outer, x]
        }
    }

    /// The tap and the channel of a patch's column.
    #[inline(always)]
    fn column(&self, column: u32) -> ([u32; 2], u32) {
        let (tap, channel): (u32, u32) = split(column, self.channels);
        (split(tap, self.size[1]).into(), channel)
    }

    #[inline(always)]
    fn for_taps(&self, mut each: impl FnMut([u32; 2])) {
        for down in 0..self.size[0] {
            for right in 0..self.size[1] {
                each([down, right]);
            }
        }
    }
}

/// The patches. Their pitch is a multiple of a run.
#[gpustd::kernel(instances(<f32>, <bf16>, <f16>))]
pub fn unfold<T: Real>(sweep: Sweep, values: &[T], mut out: Chunks<T>) {
    produce(&mut out, |first, _| {
        let (position, column): (u32, u32) = split(first, sweep.pitch);
        let (position, (mut tap, mut channel)) = (sweep.patch(position), sweep.column(column));
        each(|_| {
            let value: Option<&T> = values.get(sweep.source(position, tap, channel));
            channel += 1;
            if channel == sweep.channels {
                (channel, tap) = (
                    0,
                    if tap[1] + 1 == sweep.size[1] {
                        [tap[0] + 1, 0]
                    } else {
                        [tap[0], tap[1] + 1]
                    },
                );
            }
            value.map_or(0.0, |value| value.widen())
        })
    });
}

/// The same, for channels that are a multiple of a run. A lane copies one run of every tap, and so divides far less often.
#[gpustd::kernel(instances(<f32>, <bf16>, <f16>))]
pub fn unfold_runs<T: Real>(lane: Lane, sweep: Sweep, values: &[T], mut out: Disjoint<T>) {
    let (runs, pitch): (u32, usize) = (sweep.channels / RUN as u32, sweep.pitch as usize);
    let (Ok(index), true) = (u32::try_from(lane.index()), runs > 0) else {
        return;
    };
    let (row, run): (u32, u32) = split(index, runs);
    let (position, channel): ([u32; 3], u32) = (sweep.patch(row), run * RUN as u32);
    if (row as usize + 1) * pitch <= out.len() {
        let (patch, mut column): (*mut T, usize) = (
            out.as_mut_ptr().wrapping_add(row as usize * pitch),
            channel as usize,
        );
        sweep.for_taps(|tap| {
            if column + RUN <= pitch {
                // SAFETY: the run lies in the patch. The patch's other lanes have other channels.
                let own: &mut [T] =
                    unsafe { std::slice::from_raw_parts_mut(patch.add(column), RUN) };
                copy(values, sweep.source(position, tap, channel), own);
                column += sweep.channels as usize;
            }
        });
    }
}

/// The gradient of the pictures, from that of the patches.
#[gpustd::kernel(instances(<f32>, <bf16>, <f16>))]
pub fn fold<T: Real>(sweep: Sweep, patches: &[T], mut out: Chunks<T>) {
    produce(&mut out, |first, count| {
        let (index, channel): (u32, u32) = split(first, sweep.channels);
        let ([picture, y, x], mut total) = (pixel(index, sweep.input), [0.0; RUN]);
        sweep.for_taps(|tap| {
            let position = |axis: usize, place: u32| {
                let start: u32 =
                    (place + sweep.padding[axis]).checked_sub(tap[axis] * sweep.dilation[axis])?;
                let (position, rest): (u32, u32) = split(start, sweep.stride[axis]);
                (rest == 0 && position < sweep.output[axis]).then_some(position)
            };
            if let (Some(y), Some(x)) = (position(0, y), position(1, x)) {
                let row: u32 = (picture * sweep.output[0] + y) * sweep.output[1] + x;
                let column: u32 = (tap[0] * sweep.size[1] + tap[1]) * sweep.channels + channel;
                total = zip(
                    total,
                    load_or(patches, (row * sweep.pitch + column) as usize, count, 0.0),
                    f32::plus,
                );
            }
        });
        total
    });
}

/// The greatest value in each window, or else the mean, for which padding counts as zeros.
#[gpustd::kernel(instances(<f32>, <bf16>, <f16>))]
pub fn pool<T: Real>(sweep: Sweep, is_max: bool, values: &[T], mut out: Chunks<T>) {
    let (start, taps): (f32, u32) = if is_max {
        (f32::NEG_INFINITY, 1)
    } else {
        (0.0, sweep.size[0] * sweep.size[1])
    };
    produce(&mut out, |first, count| {
        let (position, channel): (u32, u32) = split(first, sweep.channels);
        let (position, mut total) = (pixel(position, sweep.output), [start; RUN]);
        sweep.for_taps(|tap| {
            let run: Run<f32> = load_or(values, sweep.source(position, tap, channel), count, start);
            total = if is_max {
                zip(total, run, f32::greater)
            } else {
                zip(total, run, f32::plus)
            };
        });
        zip(total, [1.0 / taps as f32; RUN], f32::times)
    });
}

/// The gradient of the patches. The first tap that has a window's greatest value gets it all.
#[gpustd::kernel(instances(<f32>, <bf16>, <f16>))]
pub fn max_pool_back<T: Real>(
    sweep: Sweep,
    values: &[T],
    results: &[T],
    gradients: &[T],
    mut out: Chunks<T>,
) {
    produce(&mut out, |first, count| {
        let (row, column): (u32, u32) = split(first, sweep.pitch);
        let (position, (own, channel)) = (pixel(row, sweep.output), sweep.column(column));
        let place: usize = (row * sweep.channels + channel) as usize;
        let (top, mut gradient) = (
            load_or(results, place, count, 0.0),
            load_or(gradients, place, count, 0.0),
        );
        let mut is_past: bool = false;
        sweep.for_taps(|tap| {
            if !is_past {
                is_past = tap[0] == own[0] && tap[1] == own[1];
                let run: Run<f32> = load_or(
                    values,
                    sweep.source(position, tap, channel),
                    count,
                    f32::NEG_INFINITY,
                );
                let is_top = |place: usize| run[place] == top[place] || run[place].is_nan();
                gradient = each(|place| {
                    if is_top(place) == is_past {
                        gradient[place]
                    } else {
                        0.0
                    }
                });
            }
        });
        gradient
    });
}
