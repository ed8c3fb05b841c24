use std::fs;

use super::{Crate, Cut};

fn cut_of(source: &str, cfgs: &[&str]) -> Cut {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("main.rs");
    fs::write(&root, source).unwrap();
    let main = Crate {
        name: "main".to_owned(),
        root,
        edition: "2024".to_owned(),
        cfgs: cfgs.iter().map(|cfg| cfg.to_string()).collect(),
    };
    let cut = super::read(&main, None).unwrap().cut(&[]);
    for (_, text) in cut.device.iter().chain(&cut.host) {
        syn::parse_file(text).expect("what is left parses");
    }
    cut
}

/// What the device gets of a crate of one file, and the names that start its paths.
fn cut(source: &str, is_test: bool) -> (String, Vec<String>) {
    let mut cut = cut_of(source, is_test.then_some("test").as_slice());
    (cut.device.remove(0).1, cut.heads.into_iter().collect())
}

#[test]
fn host_code_and_its_crates_go_and_lines_stay() {
    let source = "use tokio::{time::sleep, fs};\n\
        use std::{io::Write, thread, os::unix::process::CommandExt};\n\
        use gpustd::{device::Lane, host::{Buffer, Error}};\n\
        /// Döcs.\nasync fn input() { tokio::spawn(1); }\n\
        const LIMIT: u32 = 3;\n\
        struct P; impl P { fn area(&self) {} fn save(&self) { reqwest::get() } }\n\
        #[gpustd::kernel] fn k(input: P) { thread::sleep(input.area()); std::fs::read(\"{LIMIT}\"); }\n\
        fn main() { input(); }";
    let (text, names) = cut(source, false);
    for gone in ["tokio", "reqwest", "Buffer", "CommandExt", "main", "Döcs"] {
        assert!(
            !text.contains(gone) && !names.iter().any(|name| name == gone),
            "{gone} in {text}"
        );
    }
    for kept in ["io::Write", "thread,", "const LIMIT", "fn area"] {
        assert!(text.contains(kept), "{kept} not in {text}");
    }
    assert_eq!(
        text.lines().position(|line| line.contains("fn k(")),
        Some(7)
    );
}

#[test]
fn traits_macros_and_crates_that_a_kernel_uses_stay() {
    let source = "use serde::Serialize; use rand::Rng; use glam::Vec3;
        trait Twice { fn twice(self) -> Self; } impl Twice for u32 { fn twice(self) -> u32 { half!(self) } }
        macro_rules! half { ($x:expr) => { $x / 2 } }
        thread_local! { static SEEN: u32 = 0; } thread_local! { static OTHER: u32 = 0; }
        #[derive(Serialize)] struct Call; impl Drop for Call { fn drop(&mut self) {} }
        #[kernel] fn k() { 1.twice(); SEEN.get(); Call; rand::rng().random(); }";
    let (text, names) = cut(source, false);
    for kept in [
        "impl Twice",
        "macro_rules! half",
        "static SEEN",
        "impl Drop",
        "rand::Rng",
    ] {
        assert!(text.contains(kept), "{kept} not in {text}");
    }
    assert!(!text.contains("OTHER") && !text.contains("glam"), "{text}");
    assert!(names.contains(&"serde".to_owned()));
}

#[test]
fn test_modules_count_only_in_a_test_build() {
    let source =
        "#[cfg(test)] mod tests { #[gpu_test] fn t() {} #[test] fn host() {} } #[kernel] fn k() {}";
    assert!(!cut(source, false).0.contains("fn t("));
    let (text, _) = cut(source, true);
    assert!(text.contains("fn t(") && !text.contains("host"), "{text}");
}

#[test]
fn each_side_gets_its_own_twin_and_the_hosts_has_no_body() {
    let source = r#"#[cfg(target_os = "cuda")] fn side() { on_gpu() } fn on_gpu() {}
        #[cfg(all(unix, fast))] fn side() { tokio::spawn(1); }
        #[cfg(feature = "off")] fn side() { absent() }
        #[kernel] fn k() { side() }"#;
    let cut = cut_of(source, &["fast"]);
    let (device, host) = (&cut.device[0].1, &cut.host[0].1);
    assert_eq!(device.matches("fn side").count(), 1, "{device}");
    assert!(device.contains("fn on_gpu"), "{device}");
    assert!(host.contains("fast))] fn side() {loop{}}"), "{host}");
    assert!(!cut.heads.contains("tokio") && !host.contains("absent"));
}

#[test]
fn a_function_goes_though_a_module_or_macro_of_its_name_stays() {
    let source = "mod layer { pub const WIDE: u32 = 1; }
        fn layer() { on_host() } #[test] fn shared() { on_host() }
        fn generic<T>() {} fn compared() {} #[generates] fn made() {}
        #[kernel] fn k() { layer::WIDE; shared!(); generic::<u8>(); compared != other; made::X; }";
    let (text, _) = cut(source, true);
    assert!(!text.contains("on_host"), "{text}");
    for kept in ["const WIDE", "fn generic", "fn compared", "fn made"] {
        assert!(text.contains(kept), "{kept} not in {text}");
    }
}
