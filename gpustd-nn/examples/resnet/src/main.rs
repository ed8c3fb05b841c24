//! Says what a picture shows.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Parser;
use gpustd_nn::{DType, Layer, Module, Tensor, autocast, no_grad};
use image::imageops::FilterType;
use image::{DynamicImage, ImageDecoder, ImageReader, RgbImage};
use resnet::ResNet18;
use serde::Deserialize;

/// The model sees the middle 95 % of the picture, scaled to this size, with ImageNet's means and deviations removed.
const SIDE: u32 = 224;
const MEANS: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATIONS: [f32; 3] = [0.229, 0.224, 0.225];

/// Says what a picture shows, with ResNet-18.
#[derive(Parser)]
struct Options {
    /// A JPEG or PNG file.
    picture: PathBuf,
    /// A safetensors file. The default is timm/resnet18.a1_in1k, which is fetched once.
    #[arg(long)]
    weights: Option<PathBuf>,
    /// A JSON file whose `id2label` names the classes. The default is that of microsoft/resnet-50, which is fetched once.
    #[arg(long)]
    labels: Option<PathBuf>,
    /// Computes in f32, not bf16.
    #[arg(long)]
    f32: bool,
}

#[derive(Deserialize)]
struct Labels {
    id2label: HashMap<usize, String>,
}

fn read_picture(path: &Path) -> Result<RgbImage> {
    let mut decoder = ImageReader::open(path)?
        .with_guessed_format()?
        .into_decoder()?;
    let orientation = decoder.orientation()?;
    let mut picture: DynamicImage = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);
    let side: u32 = (picture.width().min(picture.height()) * 19).div_ceil(20);
    let middle: RgbImage = picture
        .crop_imm(
            (picture.width() - side) / 2,
            (picture.height() - side) / 2,
            side,
            side,
        )
        .into_rgb8();
    Ok(image::imageops::resize(
        &middle,
        SIDE,
        SIDE,
        FilterType::CatmullRom,
    ))
}

fn main() -> Result<()> {
    let options: Options = Options::parse();
    let picture: RgbImage = read_picture(&options.picture)
        .with_context(|| format!("cannot read {}", options.picture.display()))?;
    let fetch =
        |model: &str, name: &str| hub::fetch(model, &[name]).map(|folder| folder.join(name));
    let labels: Labels = hub::read_json(
        &options
            .labels
            .map_or_else(|| fetch("microsoft/resnet-50", "config.json"), Ok)?,
    )?;
    let model: ResNet18 = ResNet18::new()?;
    model.load(
        &options
            .weights
            .map_or_else(|| fetch("timm/resnet18.a1_in1k", "model.safetensors"), Ok)?,
    )?;
    model.set_training(false);

    let colours: Tensor = Tensor::from_slice(&picture, &[1, SIDE as usize, SIDE as usize, 3])?
        .to_dtype(DType::F32)?
        .div(255.0)?;
    let input: Tensor = colours
        .sub(&Tensor::from_slice(&MEANS, &[3])?)?
        .div(&Tensor::from_slice(&DEVIATIONS, &[3])?)?
        .permute(&[0, 3, 1, 2])?;
    let logits: Tensor = no_grad(|| {
        autocast(if options.f32 { DType::F32 } else { DType::BF16 }, || {
            model.forward(&input)
        })
    })?;
    let mut shares: Vec<(usize, f32)> = logits
        .to_dtype(DType::F32)?
        .softmax(1)?
        .to_vec()?
        .into_iter()
        .enumerate()
        .collect();
    shares.sort_by(|left, right| right.1.total_cmp(&left.1));
    for (class, share) in &shares[..5] {
        let label: &String = labels
            .id2label
            .get(class)
            .with_context(|| format!("the labels lack class {class}"))?;
        println!("{:5.1} %  {label}", 100.0 * share);
    }
    Ok(())
}
