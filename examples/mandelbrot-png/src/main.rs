//! Draws the Mandelbrot set on every lane, and writes it as a PNG. All of it runs on the GPU.
//@ profile: release

use std::error::Error;
use std::fs::File;
use std::io::{BufReader, BufWriter};

use gpustd::par;

const WIDTH: usize = 768;
const HEIGHT: usize = 512;

/// Black inside the set, and brighter the longer a point takes to escape.
fn shade(pixel: usize) -> u8 {
    let re = (pixel % WIDTH) as f64 / WIDTH as f64 * 3.0 - 2.2;
    let im = (pixel / WIDTH) as f64 / HEIGHT as f64 * 2.0 - 1.0;
    let (mut x, mut y) = (0.0, 0.0);
    let escape = (1..=255_u8).find(|_| {
        (x, y) = (x * x - y * y + re, 2.0 * x * y + im);
        x * x + y * y > 4.0
    });
    escape.map_or(0, |steps| steps.saturating_mul(8))
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).unwrap_or("mandelbrot.png".into());
    let pixels: Vec<u8> = par::map(0..WIDTH * HEIGHT, shade);

    let file = BufWriter::new(File::create(&path)?);
    let mut encoder = png::Encoder::new(file, WIDTH as u32, HEIGHT as u32);
    encoder.set_compression(png::Compression::Fastest);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;

    let mut decoded = vec![0; pixels.len()];
    let decoder = png::Decoder::new(BufReader::new(File::open(&path)?));
    decoder.read_info()?.next_frame(&mut decoded)?;
    assert!(decoded == pixels);
    assert!(
        (0..pixels.len())
            .step_by(997)
            .all(|at| pixels[at] == shade(at))
    );
    let inside = pixels.iter().filter(|&&shade| shade == 0).count();
    println!("wrote {path}: {inside} pixels are inside the set");
    Ok(())
}
