//! `gpustd-run --profile`.

use std::fs;

use serde_json::Value;

use crate::cargo::{gpustd, project};
use crate::support::{Expect, checkout};

const PROGRAM: &str = r#"use rayon::prelude::*;
fn main() {
    let text = "a line\n".repeat(10_000);
    let lines: Vec<&str> = text.lines().collect();
    for _ in 0..3 {
        std::hint::black_box(lines.par_iter().map(|line| line.len()).sum::<usize>());
    }
    let nap = |_| std::thread::sleep(std::time::Duration::from_millis(100));
    gpustd::par::for_each(0..2, nap);
    std::thread::spawn(|| std::fs::metadata(".").unwrap()).join().unwrap();
    std::fs::write("out.txt", text).unwrap();
    std::process::exit(3);
}
"#;

#[test]
fn a_profile_names_each_parallel_call_and_hostcall() {
    let manifest = format!(
        "[dependencies]\nrayon = \"1.12\"\n\
         gpustd = {{ path = {:?}, default-features = false, features = [\"std\"] }}\n",
        checkout().join("gpustd")
    );
    let dir = project(&manifest, &[("src/main.rs", PROGRAM)]);
    let run = |variable: &str, value: &str| {
        let mut run = gpustd(&dir, "run --quiet --device cpu");
        run.env(variable, value);
        run
    };
    run("GPUSTD_PROFILE", "0").exits(3).lacks("MAIN THREAD");
    run("GPUSTD_PROFILE", "1")
        .exits(3)
        .has("by itself, or waiting for threads")
        .has(" 3  sum at src/main.rs:6")
        .has(" 1  par::for_each at src/main.rs:9")
        .has("std: cutting a text")
        .has("hostcall Write")
        .has("OTHER THREADS AND LANES");
    run("GPUSTD_PROFILE_TRACE", "missing/trace.json")
        .exits(125)
        .has("cannot write missing/trace.json");

    let file = dir.path().join("trace.json");
    fs::write(&file, "an earlier trace").unwrap();
    run("GPUSTD_PROFILE_TRACE", "trace.json")
        .exits(3)
        .has("MAIN THREAD");
    let events: Vec<Value> = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    let event = |name: &str| events.iter().find(|event| event["name"] == name).unwrap();
    let (main, nap) = (event("main"), event("par::for_each at src/main.rs:9"));
    let length = |event: &Value| event["dur"].as_f64().unwrap();
    assert!((100_000.0..length(main)).contains(&length(nap)));
    assert!(nap["tid"] == main["tid"] && event("hostcall Stat")["tid"] != main["tid"]);
}

/// A job runs without a grid while late lanes of earlier jobs hold every slot, so each waits for those to go.
const BULK_PROGRAM: &str = r#"use std::hint::black_box;
fn main() {
    let settle = || std::thread::sleep(std::time::Duration::from_millis(300));
    let mut words = vec![String::from("a word"); 5000];
    settle();
    black_box(&mut words).sort();
    settle();
    let text = words.join(" ");
    settle();
    assert!(!black_box(&text).contains('!'));
    settle();
    assert_eq!(text.split(' ').collect::<Vec<_>>().len(), 10_000);
    settle();
}
"#;

/// Their results are the same without a grid, so only a profile tells that they had one.
#[test]
fn bulk_operations_have_a_grid_in_either_profile() {
    let dir = project("", &[("src/main.rs", BULK_PROGRAM)]);
    for flags in ["", "--release"] {
        gpustd(&dir, &format!("run --quiet --device cpu {flags}"))
            .env("GPUSTD_PROFILE", "1")
            .succeeds()
            .has("std: cloning")
            .has("std: sorting")
            .has("std: joining")
            .has("std: searching")
            .has("std: cutting")
            .has("std: dropping");
    }
}
