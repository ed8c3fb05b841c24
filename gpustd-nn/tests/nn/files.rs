use std::collections::BTreeMap;
use std::fs;

use gpustd_nn::layers::{Linear, Relu, Sequential};
use gpustd_nn::{DType, Module, Result, Tensor, load_tensors, save_tensors};

use crate::{assert_error, read};

fn network(sizes: &[usize]) -> Sequential {
    sizes.windows(2).fold(Sequential::new(), |network, pair| {
        network
            .then(Linear::new(pair[0], pair[1]).unwrap())
            .then(Relu)
    })
}

pub fn numbers(model: &impl Module) -> Vec<Vec<f32>> {
    model
        .parameters()
        .iter()
        .map(|(_, parameter)| read(&parameter.get()))
        .collect()
}

#[test]
fn tensors_of_each_type_come_back() -> Result<()> {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let matrix = Tensor::arange(0..6)?.reshape(&[2, 3])?.t()?;
    let types = [DType::F32, DType::BF16, DType::F16, DType::I64, DType::U8];
    save_tensors(
        &path,
        &BTreeMap::from(types.map(|dtype| (dtype.to_string(), matrix.to_dtype(dtype).unwrap()))),
    )?;
    let back = load_tensors(&path)?;
    for dtype in types {
        let tensor = &back[&dtype.to_string()];
        assert_eq!(
            (tensor.dtype(), tensor.shape(), read(tensor)),
            (dtype, &[3, 2][..], vec![0.0, 3.0, 1.0, 4.0, 2.0, 5.0])
        );
    }
    Ok(())
}

#[test]
fn weights_come_back_under_their_names() -> Result<()> {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let (saved, loaded) = (network(&[3, 4, 2]), network(&[3, 4, 2]));
    saved.convert(DType::BF16)?;
    saved.save(&path)?;
    assert_eq!(
        Vec::from_iter(load_tensors(&path)?.into_keys()),
        ["0.bias", "0.weight", "2.bias", "2.weight"]
    );
    loaded.load(&path)?;
    assert_eq!(numbers(&loaded), numbers(&saved));
    assert_eq!(loaded.parameters()[0].1.get().dtype(), DType::F32);
    Ok(())
}

#[test]
fn a_bad_file_is_named_with_its_tensor_and_changes_nothing() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let (path, model) = (folder.path().join("my weights"), network(&[3, 4, 2]));
    let before = numbers(&model);
    let refuses =
        |parts: &[&str]| assert_error(model.load(&path), &[parts, &["my weights: "]].concat());
    refuses(&["No such file"]);
    network(&[3, 4]).save(&path)?;
    refuses(&["lacks", "`2.weight`"]);
    network(&[3, 4, 2, 2]).save(&path)?;
    refuses(&["no place", "`4.bias`"]);
    network(&[3, 4, 5]).save(&path)?;
    refuses(&["`2.bias`", "f32 [5]", "f32 [2]"]);
    network(&[3, 4, 2]).save(&path)?;
    let whole = fs::read(&path).unwrap();
    for len in 0..whole.len() {
        fs::write(&path, &whole[..len]).unwrap();
        refuses(if len + 32 >= whole.len() {
            &["cut short", "`2.weight`"]
        } else {
            &[]
        });
    }
    fs::write(&path, "version https://git-lfs.github.com/spec/v1\n").unwrap();
    refuses(&["not a safetensors file"]);
    assert_eq!(numbers(&model), before);
    Ok(())
}

#[test]
fn a_failed_save_leaves_the_old_file_and_no_other() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let (path, model) = (folder.path().join("weights"), network(&[3, 4]));
    model.save(&path)?;
    let old = fs::read(&path).unwrap();
    let wrong = Tensor::arange(0..2)?.index_select(0, &Tensor::arange(0..3)?)?;
    assert_error(
        save_tensors(&path, &BTreeMap::from([("x".to_owned(), wrong)])),
        &["index is 2"],
    );
    assert_error(
        model.save(&folder.path().join("nowhere/weights")),
        &["nowhere/weights", "cannot write"],
    );
    assert_eq!(
        (
            fs::read(&path).unwrap(),
            fs::read_dir(&folder).unwrap().count()
        ),
        (old, 1)
    );
    Ok(())
}
