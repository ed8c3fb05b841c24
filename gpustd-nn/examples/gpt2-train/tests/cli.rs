#[path = "../../command.rs"]
mod command;

use std::fs;

#[test]
fn it_learns_draws_and_resumes_exactly() {
    let folder = tempfile::tempdir().unwrap();
    let options = [
        "--scratch",
        "1",
        "--steps",
        "2",
        "--batch",
        "1",
        "--context",
        "4",
        "--rate",
        "0.01",
    ];
    let run = |more: &[&str]| {
        command::run(
            env!("CARGO_BIN_EXE_gpt2-train"),
            folder.path(),
            &[&options[..], more].concat(),
        )
    };
    let read = |name: &str| fs::read(folder.path().join(name)).unwrap();
    fs::write(folder.path().join("unix"), "la\n".repeat(9)).unwrap();
    fs::write(
        folder.path().join("windows"),
        format!("\u{feff}{}", "la\r\n".repeat(9)),
    )
    .unwrap();
    fs::write(folder.path().join("latin"), b"caf\xe9").unwrap();
    command::assert_fails(run(&["latin"]), &["latin", "UTF-8"]);

    run(&["unix", "--out", "whole"]).unwrap();
    run(&["windows", "--out", "parts", "--pause-at", "1"]).unwrap();
    assert!(
        run(&["windows", "--out", "parts"])
            .unwrap()
            .starts_with("step 2 of 2")
    );
    for name in ["model.safetensors", "loss.txt", "loss.svg"] {
        assert!(
            read(&format!("whole/{name}")) == read(&format!("parts/{name}")),
            "{name}"
        );
    }
    let losses: Vec<f32> = String::from_utf8(read("whole/loss.txt"))
        .unwrap()
        .lines()
        .map(|line| line.parse().unwrap())
        .collect();
    assert!(losses[1] < losses[0] - 0.1, "{losses:?}");
}
