//! What a GPU's texture units do, for an array in plain memory.

use super::sampler::{Binding, Edge, Filter, Sampler};
use super::texel::{Channels, Texel};

/// The address of the texel at a place within the array.
#[inline(always)]
pub(super) fn address<T>(binding: &Binding, [x, y, z]: [u32; 3]) -> *mut T {
    let [width, height, _] = binding.size.map(|size| size as usize);
    let index: usize = (z as usize * height + y as usize) * width + x as usize;
    core::ptr::with_exposed_provenance_mut::<T>(binding.handle as usize).wrapping_add(index)
}

/// The texel that stands for `index` along one axis. None for the border.
#[inline(always)]
fn within(index: i32, size: u32, edge: Edge) -> Option<u32> {
    let size: i32 = size as i32;
    let index: i32 = match edge {
        Edge::Clamp => index.min(size - 1).max(0),
        Edge::Border => index,
        Edge::Wrap => index.checked_rem_euclid(size)?,
        Edge::Mirror => {
            let there_and_back: i32 = index.checked_rem_euclid(2 * size)?;
            there_and_back.min(2 * size - 1 - there_and_back)
        }
    };
    (0..size).contains(&index).then_some(index as u32)
}

#[inline(always)]
fn floor(value: f32) -> i32 {
    let towards_zero: i32 = value as i32;
    towards_zero.saturating_sub((towards_zero as f32 > value).into())
}

/// Along one axis: the first or the second texel that a sample draws on, and its weight.
#[inline(always)]
fn neighbour(sampler: Sampler, size: u32, coordinate: f32, is_second: bool) -> (u32, f32) {
    let point: f32 = coordinate
        * if sampler.is_normalised {
            size as f32
        } else {
            1.0
        };
    let (first, share): (i32, f32) = match sampler.filter {
        Filter::Nearest => (floor(point), 0.0),
        Filter::Linear => {
            let in_256ths: i32 = floor((point - 0.5) * 256.0 + 0.5);
            (in_256ths >> 8, (in_256ths & 255) as f32 / 256.0)
        }
    };
    let weight: f32 = if is_second { share } else { 1.0 - share };
    within(first.wrapping_add(is_second.into()), size, sampler.edge)
        .map_or((0, 0.0), |index| (index, weight))
}

/// A GPU's kernel holds this code too. So it has no loop over an array, which would need a stack.
///
/// # Safety
///
/// The caller is a lane, and the binding is of an array of `T` in plain memory, with `D` dimensions.
#[inline(always)]
pub(super) unsafe fn sample<T: Texel, const D: usize>(
    binding: &Binding,
    point: [f32; 3],
) -> Channels {
    let mut sum: Channels = [0; 4];
    for corner in 0..1_u32 << D {
        macro_rules! along {
            ($axis:literal) => {
                match $axis < D {
                    true => neighbour(
                        binding.sampler,
                        binding.size[$axis],
                        point[$axis],
                        corner >> $axis & 1 != 0,
                    ),
                    false => (0, 1.0),
                }
            };
        }
        let (x, y, z) = (along!(0), along!(1), along!(2));
        let weight: f32 = x.1 * y.1 * z.1;
        if weight == 0.0 {
            continue;
        }
        // SAFETY: the place is within the array.
        let texel: Channels = unsafe { T::__load(address(binding, [x.0, y.0, z.0])) }.widen();
        if weight == 1.0 {
            return texel;
        }
        let add =
            |sum: u32, value: u32| (f32::from_bits(sum) + weight * f32::from_bits(value)).to_bits();
        sum = [
            add(sum[0], texel[0]),
            add(sum[1], texel[1]),
            add(sum[2], texel[2]),
            add(sum[3], texel[3]),
        ];
    }
    sum
}
