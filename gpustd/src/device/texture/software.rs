//! What a GPU's texture units do, for an array in plain memory.

use super::sampler::{Binding, Edge, Filter};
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

/// Along one axis: the first texel that the sample draws on, and the share of the next.
#[inline(always)]
fn locate(binding: &Binding, axis: usize, coordinate: f32) -> (i32, f32) {
    let point: f32 = match binding.sampler.is_normalised {
        true => coordinate * binding.size[axis] as f32,
        false => coordinate,
    };
    match binding.sampler.filter {
        Filter::Nearest => (floor(point), 0.0),
        Filter::Linear => {
            let in_256ths: i32 = floor((point - 0.5) * 256.0 + 0.5);
            (in_256ths >> 8, (in_256ths & 255) as f32 / 256.0)
        }
    }
}

/// # Safety
///
/// The caller is a lane, and the binding is of an array of `T` in plain memory, with `D` dimensions.
#[inline(always)]
pub(super) unsafe fn sample<T: Texel, const D: usize>(
    binding: &Binding,
    point: [f32; D],
) -> Channels {
    let starts: [(i32, f32); D] = core::array::from_fn(|axis| locate(binding, axis, point[axis]));
    let mut sum: [f32; 4] = [0.0; 4];
    for corner in 0..1 << D {
        let (mut place, mut weight): ([u32; 3], f32) = ([0; 3], 1.0);
        for (axis, &(start, share)) in starts.iter().enumerate() {
            let step: i32 = corner >> axis & 1;
            let index: Option<u32> = within(
                start.wrapping_add(step),
                binding.size[axis],
                binding.sampler.edge,
            );
            place[axis] = index.unwrap_or(0);
            weight *= index.map_or(0.0, |_| if step == 0 { 1.0 - share } else { share });
        }
        if weight == 0.0 {
            continue;
        }
        // SAFETY: the place is within the array.
        let channels: Channels = unsafe { T::__load(address(binding, place)) }.widen();
        if weight == 1.0 {
            return channels;
        }
        for (sum, bits) in sum.iter_mut().zip(channels) {
            *sum += weight * f32::from_bits(bits);
        }
    }
    sum.map(f32::to_bits)
}
