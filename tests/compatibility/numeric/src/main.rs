//! ndarray's products and views, and image's codecs and filters.
//@ profile: release
use image::{Rgb, RgbImage, imageops};
use ndarray::{Array2, Axis, s};

fn checksum(bytes: &[u8]) -> u64 {
    let mix = |sum: u64, &byte: &u8| sum.wrapping_mul(31).wrapping_add(byte.into());
    bytes.iter().fold(0, mix)
}

fn main() -> image::ImageResult<()> {
    // Small integers, so that the result does not depend on the CPU's fused multiply-add.
    let a = Array2::from_shape_fn((48, 32), |(i, j)| ((i * 7 + j * 3) % 11) as f64 - 5.0);
    let product = a.dot(&a.t());
    println!("{}", product.slice(s![..4, ..;12]));
    println!("{} {}", product.diag().sum(), a.sum_axis(Axis(0)));

    let picture = RgbImage::from_fn(96, 64, |x, y| Rgb([x as u8 * 2, y as u8 * 3, 128]));
    picture.save("picture.png")?;
    println!("{}", image::open("picture.png")?.into_rgb8() == picture);
    let turned = imageops::rotate90(&picture);
    let small = imageops::resize(&turned, 20, 30, imageops::FilterType::Triangle);
    println!("{:x}", checksum(&small));
    println!("{:x}", checksum(&imageops::grayscale(&picture)));

    picture.save("picture.jpg")?;
    println!("{:x}", checksum(&std::fs::read("picture.jpg")?));
    // The decoder's SIMD and portable paths round differently.
    let lossy = image::open("picture.jpg")?.into_rgb8();
    let mut errors = std::iter::zip(lossy.iter(), picture.iter()).map(|(a, b)| a.abs_diff(*b));
    println!(
        "{:?} {}",
        lossy.dimensions(),
        errors.all(|error| error < 12)
    );
    Ok(())
}
