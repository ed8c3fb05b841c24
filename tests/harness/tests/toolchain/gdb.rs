//! gdb, on the cpu device.

use std::process::Command;

use crate::cargo::{gpustd, project};
use crate::support::{Expect, checkout, command, home};

/// `poke` becomes one instruction of its caller.
const PROGRAM: &str = "#[inline(always)] fn poke(place: *mut u8) {
    unsafe { *place = 1 };
}
#[inline(never)] fn address(index: usize) -> *mut u8 {
    std::hint::black_box(8 + index) as *mut u8
}
fn main() {
    gpustd::par::for_each(0..1, |index| {
        poke(address(index));
    });
}
";

#[test]
fn it_stops_at_a_function_and_shows_the_closure_behind_a_wild_pointer() {
    if Command::new("gdb").arg("--version").output().is_err() {
        // The test harness hides what `eprintln!` writes.
        let skipped = b"skipped the test of gdb: it is not installed\n";
        return std::io::Write::write_all(&mut std::io::stderr(), skipped).unwrap();
    }
    let manifest = format!(
        "[dependencies]\ngpustd = {{ path = {:?}, default-features = false, features = [\"std\"] }}\n",
        checkout().join("gpustd")
    );
    let dir = project(&manifest, &[("src/main.rs", PROGRAM)]);
    gpustd(&dir, "build").succeeds();
    let steps = [
        "set breakpoint pending on",
        "break app::address",
        "run",
        "continue",
        "backtrace",
    ];
    command("gdb", &dir, "-nx -batch")
        .args(steps.map(|step| format!("--eval-command={step}")))
        .arg("--args")
        .arg(home().program("gpustd-run"))
        .args([
            "--device=cpu",
            "target/nvptx64-nvidia-cuda-std/debug/app.gpu",
        ])
        .succeeds()
        .has("hit Breakpoint 1")
        .has("src/main.rs:5")
        .has("SIGSEGV")
        .has("app::poke (")
        .has("src/main.rs:2")
        .has("app::main::{closure#0} (")
        .has("src/main.rs:9");
}
