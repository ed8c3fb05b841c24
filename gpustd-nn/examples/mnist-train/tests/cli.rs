#[path = "../../command.rs"]
mod command;

use std::fs;
use std::io::Write;

use command::assert_fails;
use flate2::write::GzEncoder;

fn idx(shape: &[u32], data: impl Iterator<Item = u8>) -> Vec<u8> {
    [0, 0, 8, shape.len() as u8]
        .into_iter()
        .chain(shape.iter().flat_map(|size| size.to_be_bytes()))
        .chain(data)
        .collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn it_learns_from_files_in_any_form_and_names_bad_ones() {
    let folder = tempfile::tempdir().unwrap();
    let run = |more: &[&str]| {
        command::run(
            env!("CARGO_BIN_EXE_mnist-train"),
            folder.path(),
            &[&["."], more].concat(),
        )
    };
    let write = |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    assert_fails(run(&[]), &["train-images-idx3-ubyte"]);

    // The label says which third of the picture is bright.
    let pictures = idx(
        &[6, 28, 28],
        (0..6 * 784).map(|place| 255 * u8::from(place % 784 / 262 == place / 784 % 3)),
    );
    let labels = idx(&[6], (0..6).map(|index| index % 3));
    write("train-images-idx3-ubyte.gz", &gzip(&pictures));
    write("train-labels-idx1-ubyte.gz", &labels);
    write("t10k-images.idx3-ubyte", &pictures);
    write("t10k-labels-idx1-ubyte", &labels);
    for network in ["mlp", "cnn"] {
        assert!(
            run(&["--network", network, "--batch", "4", "--until", "1"])
                .unwrap()
                .contains("accuracy 1.0000")
        );
    }
    assert_fails(
        run(&[
            "--network",
            "mlp",
            "--rate",
            "0",
            "--epochs",
            "1",
            "--until",
            "1",
        ]),
        &["did not reach"],
    );

    for (bytes, cause) in [
        (&labels[..10], "cut short"),
        (&pictures, "not an IDX file"),
        (&idx(&[6], 5..11), "above 9"),
    ] {
        write("t10k-labels-idx1-ubyte", bytes);
        assert_fails(run(&[]), &["t10k-labels-idx1-ubyte", cause]);
    }
    write("t10k-labels-idx1-ubyte", &idx(&[5], 0..5));
    assert_fails(
        run(&[]),
        &["t10k-images.idx3-ubyte", "[6, 28, 28]", "[5, 28, 28]"],
    );
    write("train-images-idx3-ubyte.gz", &gzip(&pictures)[..30]);
    assert_fails(run(&[]), &["train-images-idx3-ubyte.gz"]);
}
