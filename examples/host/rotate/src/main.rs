//! Rotates a picture through a texture, and writes it as a PNG: `rotate [DEGREES [FILE]]`.

use std::error::Error;
use std::fs::File;

use gpustd::device::{Lane, Surface, Texture};
use gpustd::host::{Array, Device, Edge, Filter, Sampler, Shape};

type Pixel = [u8; 4];

const SIDE: u32 = 256;

#[gpustd::kernel]
fn rotate(lane: Lane, sin: f32, cos: f32, from: Texture<Pixel, 2>, to: Surface<Pixel, 2>) {
    let (block, size, own) = (lane.block_idx(), lane.block_dim(), lane.thread_idx());
    let place = [block.x * size.x + own.x, block.y * size.y + own.y];
    if to.contains(place) {
        let middle = SIDE as f32 / 2.0;
        let [x, y] = place.map(|index| index as f32 + 0.5 - middle);
        let colour = from.sample([x * cos + y * sin + middle, y * cos - x * sin + middle]);
        to.set(place, colour.map(|share| (share * 255.0 + 0.5) as u8));
    }
}

/// A chessboard that grows redder to the right, and greener downwards.
fn picture() -> Vec<Pixel> {
    let pixel = |x: u32, y: u32| [x as u8, y as u8, ((x ^ y) / 32 % 2 * 255) as u8, 255];
    (0..SIDE * SIDE)
        .map(|index| pixel(index % SIDE, index / SIDE))
        .collect()
}

/// Turns it clockwise. What comes from beyond the edge is transparent.
fn rotated(from: &Array<Pixel, 2>, degrees: f32) -> gpustd::host::Result<Vec<Pixel>> {
    let mut to = Array::unfilled(from.device(), from.size())?;
    let (sin, cos) = degrees.to_radians().sin_cos();
    let shape = Shape::new((SIDE.div_ceil(16), SIDE.div_ceil(16)), (16, 16));
    let sampler = Sampler::new(Filter::Linear, Edge::Border);
    rotate::launch(shape, sin, cos, (from, sampler), &mut to).wait()?;
    to.to_vec()
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let degrees: String = arguments.next().unwrap_or("30".to_owned());
    let degrees: f32 =
        (degrees.parse()).map_err(|_| format!("{degrees} is not a number of degrees"))?;
    let path: String = arguments.next().unwrap_or("rotated.png".to_owned());

    let from = Array::from_slice(Device::get()?, [SIDE; 2], &picture())?;
    assert!(rotated(&from, 180.0)?.iter().eq(picture().iter().rev()));

    let mut encoder = png::Encoder::new(File::create(&path)?, SIDE, SIDE);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(rotated(&from, degrees)?.as_flattened())?;
    writer.finish()?;
    println!("rotate: wrote {path}, turned by {degrees} degrees");
    Ok(())
}
