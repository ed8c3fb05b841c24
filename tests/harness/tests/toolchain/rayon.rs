//! What decides whether rayon's work runs on lanes.

use std::os::unix::process::ExitStatusExt;

use crate::cargo::{gpustd, project};
use crate::support::Expect;

const PROGRAM: &str = r#"
use rayon::prelude::*;
use std::collections::HashSet;
use std::hint::black_box;
use std::thread;

#[allow(unconditional_recursion)]
fn endless(n: u64) -> u64 {
    let frame = black_box([n; 500]);
    endless(black_box(n + 1)) ^ black_box(frame)[7]
}

fn main() {
    let builder = rayon::ThreadPoolBuilder::new();
    match std::env::args().nth(1).as_deref() {
        Some("plain") => builder.build_global().unwrap(),
        Some("counted") => builder.num_threads(3).build_global().unwrap(),
        Some("handler") => builder.start_handler(drop).build_global().unwrap(),
        Some("endless") => (0..5000).into_par_iter().for_each(|n| _ = black_box(endless(n))),
        _ => {}
    }
    #[cfg(feature = "broadcast")]
    let _later = black_box::<fn()>(|| _ = rayon::broadcast(|_| ()));
    let id = |_| (thread::yield_now(), thread::current().id());
    let ids: Vec<_> = (0..20_000).into_par_iter().map(id).collect();
    let is_on_lanes = HashSet::<_>::from_iter(ids).len() > rayon::current_num_threads();
    println!("on {}", if is_on_lanes { "lanes" } else { "threads" });
}
"#;

#[test]
fn lanes_serve_only_a_global_pool_that_asks_nothing_of_its_threads() {
    let manifest = "[dependencies]\nrayon = \"1.12\"\n[features]\nbroadcast = []\n";
    let dir = project(manifest, &[("src/main.rs", PROGRAM)]);
    let run = |args: &str| {
        let mut run = gpustd(&dir, &format!("run --quiet {args}"));
        run.env("GPUSTD_DEVICE", "cpu")
            .env_remove("RAYON_NUM_THREADS");
        run
    };
    run("").succeeds().has("on lanes").lacks("warning");
    run("plain").succeeds().has("on lanes");
    run("counted").succeeds().has("on threads");
    run("handler").succeeds().has("on threads");
    run("")
        .env("RAYON_NUM_THREADS", "3")
        .succeeds()
        .has("on threads");
    run("")
        .env("GPUSTD_RAYON", "threads")
        .succeeds()
        .has("on threads");
    run("")
        .env("GPUSTD_RAYON", "off")
        .exits(101)
        .has("set it to `lanes` or `threads`");

    let overflow = run("endless").output().unwrap();
    let said = String::from_utf8_lossy(&overflow.stderr);
    assert_eq!(overflow.status.signal(), Some(libc::SIGABRT), "{said}");
    assert!(said.contains("--thread-stack-size"), "{said}");

    run("--features broadcast").succeeds().has("on threads");
}

#[test]
fn other_versions_are_adjusted_or_warned_of() {
    let check = |version: &str| {
        let dependencies = format!("[dependencies]\nrayon = \"={version}\"\n");
        gpustd(
            project(&dependencies, &[("src/lib.rs", "")]).path(),
            "check",
        )
        .succeeds()
    };
    check("1.10.0").lacks("warning");
    check("1.11.0").lacks("warning");
    check("1.9.0").has("its work runs on threads and not on lanes");
}
