#[path = "../../command.rs"]
mod command;

use std::fs;

use gpustd_nn::{DType, Module, Tensor};

#[test]
fn it_names_the_likeliest_class() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let run = |picture: &str| {
        command::run(
            env!("CARGO_BIN_EXE_resnet"),
            folder.path(),
            &[picture, "--weights", "weights", "--labels", "labels"],
        )
    };
    let model = resnet::ResNet18::new()?;
    let (_, bias) = model.parameters().pop().unwrap();
    bias.set(&Tensor::full(&[1], 99.0, DType::F32)?.pad(0, 7, 992)?)?;
    model.save(&folder.path().join("weights"))?;
    let labels = Vec::from_iter((0..1000).map(|class| format!(r#""{class}": "class {class}""#)));
    fs::write(
        folder.path().join("labels"),
        format!(r#"{{"id2label": {{{}}}}}"#, labels.join(",")),
    )?;
    // Its name says another format than it has.
    image::GrayImage::new(3, 1)
        .save_with_format(folder.path().join("grey.jpg"), image::ImageFormat::Png)?;
    assert!(run("grey.jpg").unwrap().starts_with("100.0 %  class 7\n"));
    command::assert_fails(run("labels"), &["cannot read labels"]);
    Ok(())
}
