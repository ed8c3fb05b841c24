#[path = "../../command.rs"]
mod command;

use command::assert_fails;
use gpt2::{Config, Gpt2};
use gpustd_nn::{DType, Module, Tensor};

#[test]
fn it_continues_a_prompt_and_names_a_bad_file() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let run = |more: &[&str]| {
        command::run(
            env!("CARGO_BIN_EXE_gpt2-inference"),
            folder.path(),
            &[&["--model", "."], more].concat(),
        )
    };
    assert_fails(run(&["Hi"]), &["config.json"]);

    // This model always foretells token 995, " world".
    let model = Gpt2::new(Config {
        n_positions: 8,
        n_embd: 64,
        n_head: 1,
        n_layer: 1,
        ..Config::SMALL
    })?;
    for (name, parameter) in model.parameters() {
        match name.as_str() {
            "wte.weight" => {
                parameter.set(&Tensor::ones(&[1, 64], DType::F32)?.pad(0, 995, 50_256 - 995)?)?
            }
            "ln_f.bias" => parameter.set(&Tensor::ones(&[64], DType::F32)?)?,
            _ => {}
        }
    }
    model.write(folder.path())?;
    assert_eq!(
        run(&["Hello,", "--tokens", "2"]).unwrap(),
        "Hello, world world\n"
    );
    assert_eq!(
        run(&["né", "--tokens", "1", "--f32", "--temperature", "0.5"]).unwrap(),
        "né world\n"
    );
    assert_fails(run(&["Hi", "--tokens", "8"]), &["do not fit"]);
    assert_fails(run(&["Hi", "--temperature", "NaN"]), &["temperature"]);
    Ok(())
}
