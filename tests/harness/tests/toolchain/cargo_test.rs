//! `cargo gpustd test`.

use crate::cargo::gpustd;
use crate::support::{Expect, checkout, folder};

const LIBRARY: &str = r#"
    /// ```
    /// assert_eq!(app::arch(), "nvptx64");
    /// ```
    /// ```should_panic
    /// assert!(!include_str!("lib.rs").contains("should_panic"));
    /// ```
    /// ```compile_fail
    /// let number: u8 = app::arch();
    /// ```
    /// ```no_run
    /// panic!();
    /// ```
    /// ```ignore-cuda
    /// # let wanted = "x86_64";
    /// assert_eq!(app::arch(), wanted);
    /// ```
    /// ```ignore,compile_fail
    /// app::arch();
    /// ```
    pub fn arch() -> &'static str { std::env::consts::ARCH }
    #[test] fn prints() { gpustd::par::launch(1, 2, |_| println!("chatter")).unwrap(); println!("chatter"); assert_eq!(arch(), "nvptx64") }
    #[test] #[should_panic = "expected"] fn panics() { panic!("expected") }
    #[test] fn returns_ok() -> Result<(), std::num::ParseIntError> { "1".parse::<u8>().map(drop) }
    #[test] #[ignore] fn fails() {
        std::thread::spawn(|| println!("shown on failure")).join().unwrap();
        gpustd::par::launch(1, 32, |lane| {
            if lane.index() == 0 { println!("from a lane") }
            lane.sync_block();
            panic!("one bug")
        }).unwrap()
    }
    #[test] #[ignore] fn returns_err() -> Result<(), &'static str> { Err("no luck") }
    #[test] #[ignore] #[should_panic] fn stays_calm() {}"#;

/// Each waits for the other two, so they pass only if all three run at once.
const TOGETHER: &str = r#"
    use std::sync::{Condvar, Mutex};
    static ARRIVED: (Mutex<u32>, Condvar) = (Mutex::new(0), Condvar::new());
    fn meet() {
        let mut arrived = ARRIVED.0.lock().unwrap();
        *arrived += 1;
        ARRIVED.1.notify_all();
        let limit = std::time::Duration::from_secs(30);
        assert!(!ARRIVED.1.wait_timeout_while(arrived, limit, |n| *n < 3).unwrap().1.timed_out());
        assert_eq!(app::arch(), "nvptx64");
        assert!(std::fs::read_to_string("Cargo.toml").unwrap().contains("other"));
    }
    #[test] fn first() { meet() }
    #[test] fn second() { meet() }
    #[test] fn third() {
        meet();
        let child = std::process::Command::new(env!("CARGO_BIN_EXE_tool")).output().unwrap();
        assert_eq!((&*child.stdout, &*child.stderr), (&b"nvptx64"[..], &b""[..]));
    }"#;

/// One workspace, because linking libtest takes the time.
#[test]
fn libtest_acts_as_it_does_natively() {
    let package = |name: &str| format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n");
    let other = package("other")
        + "[lib]\ntest = false\n[[bin]]\nname = \"tool\"\ntest = false\n[dependencies]\napp.path = \"../app\"\n";
    let library = checkout().join("gpustd");
    let app = package("app")
        + &format!(
            "[dependencies]\ngpustd = {{ path = {library:?}, default-features = false, features = [\"std\"] }}\n"
        );
    let members = "[workspace]\nresolver = \"3\"\nmembers = [\"app\", \"other\"]\n";
    let dir = folder(&[
        ("Cargo.toml", members),
        ("app/Cargo.toml", &app),
        ("app/src/lib.rs", LIBRARY),
        ("other/Cargo.toml", &other),
        ("other/src/lib.rs", ""),
        (
            "other/src/bin/tool.rs",
            "fn main() { print!(\"{}\", app::arch()) }",
        ),
        ("other/tests/together.rs", TOGETHER),
    ]);
    let test = |args: &str| gpustd(&dir, &format!("test --device cpu {args}"));

    test("--workspace -- --test-threads 3")
        .succeeds()
        .has("3 passed; 0 failed; 3 ignored")
        .has("3 passed; 0 failed; 0 ignored")
        .has("src/lib.rs - arch (line 2)")
        .has("4 passed; 0 failed; 2 ignored")
        .lacks("chatter");
    test("-p app prints -- --nocapture")
        .succeeds()
        .has("chatter")
        .has("1 passed; 0 failed; 0 ignored; 0 measured; 5 filtered out");
    let said = test("-p app -- --ignored")
        .exits(101)
        .has("---- fails stdout ----\nshown on failure\nfrom a lane\n\nthread")
        .has("Error: \"no luck\"")
        .has("did not panic as expected")
        .has("0 passed; 3 failed");
    // Four messages are shown at once, and so is that of the lane that fails the launch, if it is another.
    let shown = said.0.matches("one bug").count();
    assert!(matches!(shown, 4 | 5), "{}", said.0);
    said.has(&format!(
        "the panics of {} more lanes are not shown",
        32 - shown
    ));
    test("-p app --doc -- --ignored 14 18")
        .exits(101)
        .has("panicked at app/src/lib.rs:16:1")
        .has("is marked `compile_fail`")
        .has("0 passed; 2 failed");
    test("--test together -- --list")
        .succeeds()
        .has("second: test");
}
