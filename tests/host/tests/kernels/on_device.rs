//! `#[gpu_test]`, and the ways in which a user's hostcall fails.

use gpustd::device::Hostcall;
use gpustd::{gpu, gpu_test, host, kernel};
use serde::{Deserialize, Serialize};

#[gpu_test]
fn the_body_runs_on_the_device() {
    assert_eq!(std::env::consts::ARCH, "nvptx64");
}

#[gpu_test]
#[should_panic(expected = "left: 27")]
fn a_failed_assertion_fails_the_test() {
    assert_eq!(gpustd_host_tests::cube(3), 28);
}

#[cfg(test)]
mod nested {
    #[gpustd::gpu_test]
    #[should_panic(expected = "the test returned an error")]
    fn a_failed_assertion_fails_the_test() -> Result<(), std::num::ParseIntError> {
        "x".parse::<u8>().map(drop)
    }
}

#[derive(Serialize, Deserialize)]
struct Repeat(String, usize);

impl Hostcall for Repeat {
    const NAME: &str = "repeat";
    type Reply = String;
}

#[kernel]
fn call_host(has_handler: bool) {
    let failure = |count| {
        Repeat("ab".to_owned(), count)
            .call()
            .unwrap_err()
            .to_string()
    };
    if !has_handler {
        return assert!(failure(1).contains("`repeat` failed: it has no handler"));
    }
    assert_eq!(
        Repeat("abcde".repeat(2000), 9).call().unwrap(),
        "abcde".repeat(18_000)
    );
    assert!(failure(0).contains("its handler panicked"));
    assert!(failure(9 << 20).contains("may take 16 MiB"));
}

#[test]
fn hostcalls_carry_large_values_and_report_failures() {
    let kernel = gpu::custom("call_host").prepare().unwrap();
    kernel.launch((false,)).unwrap();
    host::register(|Repeat(text, count)| {
        assert_ne!(count, 0);
        text.repeat(count)
    });
    kernel.launch((true,)).unwrap();
    assert_eq!(Repeat("a".to_owned(), 2).call().unwrap(), "aa");
}
