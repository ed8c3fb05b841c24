//! The runner of Rust's own suites, on a suite that misbehaves.

use crate::support::{Expect, checkout, command, folder, home};

const SUITE: &str = r#"
    #[test] fn a_passes() {}
    #[test] fn b_aborts() { std::process::abort() }
    #[test] fn c_hangs() { loop { std::thread::park() } }
    #[test] fn d_fails() { panic!("wrong sum") }
    #[test] #[ignore] fn e_ignored() {}
    #[test] fn f_passes() {}"#;

const NATIVE: &str = "a_passes\trun\nb_aborts\trun\nc_hangs\trun\nd_fails\trun\n\
                      e_ignored\tignored\nf_passes\trun\ng_linux_only\trun\n";

#[test]
fn a_crash_or_a_hang_costs_only_that_test() {
    let dir = folder(&[
        ("suite.rs", SUITE),
        ("mock.all.native", NATIVE),
        ("causes.txt", "mock g_.*\tIt needs Linux.\n"),
    ]);
    command("cp", &dir, "-t .")
        .arg(home().program("gpustd-run"))
        .succeeds();
    let rustc = home().program("gpustd-rustc");
    command(rustc, &dir, "suite.rs --test -o mock.all.gpu").succeeds();

    let xtask = checkout().join("scripts/lib/xtask.sh");
    let run = |args| command(&xtask, &dir, &format!("run-rust-suites --kit . {args}"));
    run("--device cpu --timeout 3")
        .exits(1)
        .has("| mock | 6 | 2 | 3 | 1 | 33.33 % |")
        .has("`b_aborts` | failed | UNEXPLAINED: ended the process")
        .has("`c_hangs` | failed | UNEXPLAINED: no end after 3 s")
        .has("wrong sum")
        .has("`g_linux_only` | skipped | It needs Linux.");
    run("--device cpu other").exits(1).has("no suite or shard");
}
