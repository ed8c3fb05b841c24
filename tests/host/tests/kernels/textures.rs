//! Arrays, sampled as textures and written as surfaces. The expected values follow from CUDA's definitions.

use std::fmt::Debug;

use gpustd::device::{Disjoint, Lane, Surface, Texel, Texture};
use gpustd::host::{Array, Buffer, Edge, Filter, Graph, Instance, Sampler, Shape};
use gpustd::{AnyBits, kernel};
use gpustd_host_tests::{assert_fails, device};

#[kernel(instances(<f32, 1>, <f32, 2>, <f32, 3>, <[u8; 4], 2>, <[i16; 2], 1>, <i32, 1>))]
fn sample_at<T: Texel<Sample: AnyBits>, const D: usize>(
    texture: Texture<T, D>,
    points: &[[f32; D]],
    mut samples: Disjoint<T::Sample>,
) {
    samples
        .iter_mut()
        .for_each(|(i, sample)| *sample = texture.sample(points[i]));
}

fn sample<T: Texel<Sample: AnyBits>, const D: usize>(
    array: &Array<T, D>,
    sampler: Sampler,
    points: &[[f32; D]],
) -> gpustd::host::Result<Vec<T::Sample>>
where
    sample_at<T, D>: Instance,
{
    let mut samples = Buffer::unfilled(device(), points.len())?;
    let points = Buffer::from_slice(device(), points)?;
    sample_at::<T, D>::launch(Shape::new(1, 32), (array, sampler), &points, &mut samples).wait()?;
    samples.to_vec()
}

#[track_caller]
fn assert_near(got: &[f32], expected: &[f32]) {
    let is_near =
        |(got, expected): (&f32, &f32)| (got - expected).abs() <= 1e-4 * expected.abs().max(1.0);
    assert!(
        got.len() == expected.len() && got.iter().zip(expected).all(is_near),
        "{got:?} is not {expected:?}"
    );
}

#[test]
fn each_filter_and_edge_gives_its_values() {
    let line = Array::from_slice(device(), [4], &[10.0, 20.0, 30.0, 40.0]).unwrap();
    let places = [-1.5, 0.25, 1.5, 1.75, 3.75, 5.5];
    for (filter, edge, expected) in [
        (
            Filter::Nearest,
            Edge::Clamp,
            [10.0, 10.0, 20.0, 20.0, 40.0, 40.0],
        ),
        (
            Filter::Nearest,
            Edge::Border,
            [0.0, 10.0, 20.0, 20.0, 40.0, 0.0],
        ),
        (
            Filter::Nearest,
            Edge::Wrap,
            [30.0, 10.0, 20.0, 20.0, 40.0, 20.0],
        ),
        (
            Filter::Nearest,
            Edge::Mirror,
            [20.0, 10.0, 20.0, 20.0, 40.0, 30.0],
        ),
        (
            Filter::Linear,
            Edge::Clamp,
            [10.0, 10.0, 20.0, 22.5, 40.0, 40.0],
        ),
        (
            Filter::Linear,
            Edge::Border,
            [0.0, 7.5, 20.0, 22.5, 30.0, 0.0],
        ),
        (
            Filter::Linear,
            Edge::Wrap,
            [30.0, 17.5, 20.0, 22.5, 32.5, 20.0],
        ),
        (
            Filter::Linear,
            Edge::Mirror,
            [20.0, 10.0, 20.0, 22.5, 40.0, 30.0],
        ),
    ] {
        let sampler = Sampler::new(filter, edge);
        assert_near(
            &sample(&line, sampler.normalised(), &places.map(|x| [x / 4.0])).unwrap(),
            &expected,
        );
        match sample(&line, sampler, &places.map(|x| [x])) {
            refused if matches!(edge, Edge::Wrap | Edge::Mirror) => {
                assert_fails(refused, &format!("`{edge:?}` needs"))
            }
            samples => assert_near(&samples.unwrap(), &expected),
        }
    }
}

#[test]
fn a_kernel_that_samples_needs_no_stack() {
    for ptx in [
        sample_at::<f32, 3>::PTX_STR,
        sample_at::<[u8; 4], 2>::PTX_STR,
    ] {
        assert!(ptx.contains("\ttex.") && !ptx.contains("\tcall"), "{ptx}");
    }
}

#[test]
fn pictures_and_volumes_are_mixed_along_each_axis() {
    let linear = Sampler::new(Filter::Linear, Edge::Clamp);
    // A texel is x + 3y + 12z.
    let texels: Vec<f32> = (0..24).map(|i| i as f32).collect();
    let picture = Array::from_slice(device(), [3, 8], &texels).unwrap();
    assert_near(
        &sample(&picture, linear, &[[2.5, 7.5], [1.0, 2.75]]).unwrap(),
        &[23.0, 7.25],
    );
    let volume = Array::from_slice(device(), [3, 4, 2], &texels).unwrap();
    assert_near(
        &sample(&volume, linear, &[[0.5, 1.5, 1.5], [1.0, 2.0, 0.75]]).unwrap(),
        &[15.0, 8.0],
    );
}

#[test]
fn narrow_channels_become_floats_and_wide_ones_stay_integers() {
    let (nearest, linear) = (
        Sampler::default(),
        Sampler::new(Filter::Linear, Edge::Clamp),
    );
    let colours = Array::from_slice(
        device(),
        [2, 1],
        &[[0_u8, 51, 255, 255], [255, 153, 0, 255]],
    )
    .unwrap();
    assert_near(
        &sample(&colours, linear, &[[1.0, 0.5]]).unwrap()[0],
        &[0.5, 0.4, 0.5, 1.0],
    );
    let pairs = Array::from_slice(device(), [1], &[[i16::MIN, i16::MAX]]).unwrap();
    assert_near(&sample(&pairs, nearest, &[[0.5]]).unwrap()[0], &[-1.0, 1.0]);
    let integers = Array::from_slice(device(), [2], &[i32::MIN + 1, -1]).unwrap();
    assert_eq!(
        sample(&integers, nearest, &[[1.5], [0.5]]).unwrap(),
        [-1, i32::MIN + 1]
    );
    assert_fails(
        sample(&integers, linear, &[[0.5]]),
        "`i32` cannot have the filter `Linear`",
    );
}

/// Copies an array with x reversed.
#[kernel(instances(<u8, 1>, <[i8; 2], 2>, <f32, 3>, <[u16; 4], 2>, <[f32; 4], 3>))]
fn flip<T: Texel, const D: usize>(lane: Lane, from: Surface<T, D>, to: Surface<T, D>) {
    let index: [u32; 3] = lane.thread_idx().into();
    let place: [u32; D] = std::array::from_fn(|axis| index[axis]);
    let mut other = place;
    other[0] = from.size()[0].wrapping_sub(place[0] + 1);
    to.set(other, from.get(place));
}

fn check_flip<T: Texel + PartialEq + Debug, const D: usize>(size: [u32; D], texel: fn(u8) -> T)
where
    flip<T, D>: Instance,
{
    let mut texels: Vec<T> = (0..size.iter().product::<u32>() as u8).map(texel).collect();
    let mut from = Array::from_slice(device(), size, &texels).unwrap();
    let mut to = Array::unfilled(device(), size).unwrap();
    let along = |axis: usize| size.get(axis).copied().unwrap_or(1);
    flip::<T, D>::launch(
        Shape::new(1, (along(0), along(1), along(2))),
        &mut from,
        &mut to,
    )
    .detach()
    .unwrap();
    texels.chunks_mut(size[0] as usize).for_each(<[T]>::reverse);
    assert_eq!(to.to_vec().unwrap(), texels);
}

#[test]
fn surfaces_move_texels_of_every_size() {
    check_flip([200], |i| i);
    check_flip([5, 3], |i| [i as i8, -(i as i8)]);
    check_flip([5, 3, 2], |i| f32::from(i) - 0.5);
    check_flip([3, 7], |i| {
        [1, 20, 300, 3000].map(|scale: u16| scale * u16::from(i))
    });
    check_flip([2, 3, 4], |i| {
        [1.0, -2.0, 0.5, 9.0].map(|scale: f32| scale * f32::from(i))
    });
}

#[test]
fn a_place_outside_a_surface_is_a_panic() {
    let [mut from, mut to] =
        [(); 2].map(|()| Array::from_slice(device(), [4], &[0_u8; 4]).unwrap());
    let launch = flip::<u8, 1>::launch(Shape::new(1, 5), &mut from, &mut to);
    assert_fails(
        launch.wait(),
        "the surface's size is 4 but the coordinate is 4",
    );
}

#[test]
fn a_bad_size_is_an_error_with_its_numbers() {
    assert_fails(
        Array::<u8, 2>::unfilled(device(), [4, 0]),
        "the size [4, 0]",
    );
    assert_fails(
        Array::<u8, 3>::unfilled(device(), [1, 1, 16_385]),
        "to [16384, 16384, 16384]",
    );
    assert_fails(
        Array::from_slice(device(), [2, 2], &[0_u8; 3]),
        "3 elements to a place for 4",
    );
    assert_eq!(
        Array::<u8, 1>::unfilled(device(), [32_768]).unwrap().size(),
        [32_768]
    );
}

#[test]
fn a_graph_samples_what_the_array_holds_at_each_replay() {
    let mut line = Array::<f32, 1>::unfilled(device(), [1]).unwrap();
    let mut samples = Buffer::unfilled(device(), 1).unwrap();
    let mut graph = Graph::record(device(), |stream| {
        let (shape, points) = (
            Shape::new(1, 1).on(stream),
            Buffer::from_slice(device(), &[[0.5]])?,
        );
        sample_at::<f32, 1>::launch(shape, (&line, Sampler::default()), &points, &mut samples)
            .detach()
    })
    .unwrap();
    for value in [3.0, 4.0] {
        line.copy_from(&[value]).unwrap();
        graph
            .launch(device().stream(), (&line, &mut samples))
            .detach()
            .unwrap();
        assert_eq!(samples.to_vec().unwrap(), [value]);
    }
}
