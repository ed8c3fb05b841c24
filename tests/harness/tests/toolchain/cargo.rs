//! `cargo gpustd`.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::support::{Expect, command, folder, home};

pub fn gpustd(dir: impl AsRef<Path>, args: &str) -> Command {
    command(
        home().program("cargo-gpustd"),
        dir,
        &format!("gpustd {args}"),
    )
}

fn native(dir: impl AsRef<Path>, args: &str) -> Command {
    let mut cargo = command(home().toolchain_program("cargo"), dir, args);
    cargo.env("RUSTC", home().toolchain_program("rustc"));
    cargo
}

/// A package named app. `manifest` is added to its Cargo.toml.
pub fn project(manifest: &str, files: &[(&str, &str)]) -> TempDir {
    let manifest = format!("[package]\nname = \"app\"\nedition = \"2024\"\n{manifest}");
    folder(&[files, &[("Cargo.toml", &manifest)]].concat())
}

#[test]
fn a_new_project_runs() {
    let dir = folder(&[]);
    gpustd(&dir, "new app --vcs none").succeeds();
    let app = dir.path().join("app");
    gpustd(&app, "run --device cpu")
        .succeeds()
        .has("Hello from nvptx64! The sum is 5050.");
    assert!(
        app.join("target/nvptx64-nvidia-cuda-std/debug/app.gpu")
            .is_file()
    );
    let main = r#"fn main() { print!("{}", cfg!(all(unix, target_os = "cuda"))) }"#;
    fs::write(app.join("src/main.rs"), main).unwrap();
    gpustd(&app, "run --device cpu").succeeds().has("true");
    gpustd(&dir, "new app").exits(1).has("already exists");
}

#[test]
fn a_new_project_does_not_join_a_workspace_with_another_copy_of_gpustd() {
    let root = "[workspace]\nmembers = [\"library\"]\n";
    let library = "[package]\nname = \"gpustd\"\nversion = \"0.1.0\"\n";
    let dir = folder(&[
        ("clone/Cargo.toml", root),
        ("clone/library/Cargo.toml", library),
        ("clone/library/src/lib.rs", ""),
    ]);
    let clone = dir.path().join("clone");
    for args in ["new app", "new deeper/app", "init app"] {
        gpustd(&clone, args).exits(1).has("outside that folder");
    }
    assert_eq!(fs::read_to_string(clone.join("Cargo.toml")).unwrap(), root);
    assert_eq!(fs::read_dir(&clone).unwrap().count(), 2);

    gpustd(&clone, "new ../app --vcs none").succeeds();
    gpustd(dir.path().join("app"), "new member --vcs none").succeeds();
}

#[test]
fn a_clone_of_a_new_project_finds_the_installation() {
    let main = "use gpustd::host::AutoTuner; fn main() {}";
    let dir = folder(&[
        ("app/src/main.rs", main),
        ("app/.cargo/config.toml", "env.MINE = 'kept'\n"),
    ]);
    let (app, clone) = (dir.path().join("app"), dir.path().join("deeper/clone"));
    gpustd(&app, "init --vcs git").succeeds();
    native(&app, "generate-lockfile").succeeds();
    for args in [
        "add .",
        "-c user.name=a -c user.email=a commit -m first",
        "clone . ../deeper/clone",
    ] {
        command("git", &app, args).succeeds();
    }
    command("git", &clone, "grep -F")
        .arg(
            home()
                .root()
                .file_name()
                .map(|name| Path::new(name).join("src"))
                .unwrap(),
        )
        .exits(1);
    command("git", &clone, "grep MINE").succeeds();
    native(&clone, "tree").exits(101).has("gpustd");

    gpustd(&clone, "check --locked")
        .exits(101)
        .has("no `AutoTuner`")
        .has("If this is a host program");
    native(&clone, "tree --locked --depth 1")
        .succeeds()
        .has(home().sources().to_str().unwrap());
    assert_eq!(command("git", &clone, "status --short").succeeds().0, "");
}

#[test]
fn bench_and_doc_are_for_the_gpu() {
    let lib =
        r#"#[cfg(target_os = "cuda")] pub fn on_gpu() -> &'static str { std::env::consts::ARCH }"#;
    let bench = r#"fn main() { print!("{} {:?}", app::on_gpu(), std::env::args().nth(1)) }"#;
    let dir = project(
        "[[bench]]\nname = 'own'\nharness = false\n",
        &[("src/lib.rs", lib), ("benches/own.rs", bench)],
    );
    gpustd(&dir, "bench --bench own --device cpu")
        .succeeds()
        .has(r#"nvptx64 Some("--bench")"#);
    gpustd(&dir, "doc").succeeds();
    let page = "target/nvptx64-nvidia-cuda-std/doc/app/fn.on_gpu.html";
    assert!(dir.path().join(page).is_file());
}

#[test]
fn install_gives_cargo_an_executable_of_the_present_source() {
    let main =
        |word: &str| format!(r#"fn main() {{ print!("{word} {{}}", std::env::consts::ARCH) }}"#);
    let dir = project("", &[("src/main.rs", &main("first"))]);
    let installed = dir.path().join("root/bin/app");
    gpustd(&dir, "install --path . --root root").succeeds();
    // This build leaves the first executable beside a newer image.
    fs::write(dir.path().join("src/main.rs"), main("second")).unwrap();
    gpustd(&dir, "build --release").succeeds();
    gpustd(&dir, "install --path=. --root root").succeeds();
    command(&installed, &dir, "")
        .env("GPUSTD_DEVICE", "cpu")
        .succeeds()
        .has("second nvptx64");
    native(&dir, "uninstall --root root app").succeeds();
    assert!(!installed.exists());
}

#[test]
fn the_heap_is_checked_only_while_that_is_asked_for() {
    let main = "fn main() {
        let ten = std::hint::black_box(vec![1_u32; 10]);
        let sum: u32 = (0..12).map(|i| unsafe { ten.as_ptr().add(i).read_volatile() } & 1).sum();
        println!(\"at least ten: {}\", sum >= 10);
    }";
    let dir = project("", &[("src/main.rs", main)]);
    gpustd(&dir, "run").succeeds().has("at least ten: true");
    let said = gpustd(&dir, "run --check-heap").output().unwrap().stderr;
    let said = String::from_utf8(said).unwrap();
    assert!(said.contains("goes past the end of a block"), "{said}");
    assert!(said.contains("src/main.rs:3"), "{said}");
}

#[test]
fn run_passes_on_arguments_and_the_exit_status() {
    let main = r#"fn main() {
        println!("{:?}", std::env::args().skip(1).collect::<Vec<_>>());
        std::process::exit(7);
    }"#;
    let profile =
        "[profile.release]\nlto = true\nstrip = true\npanic = \"abort\"\nopt-level = \"z\"\n";
    let dir = project(profile, &[("src/main.rs", main)]);
    let mut run = gpustd(&dir, "run --release --device cpu -- --device x --help");
    run.arg("two words")
        .env("RUSTFLAGS", "-C target-cpu=native");
    run.exits(7)
        .has(r#"["--device", "x", "--help", "two words"]"#);
}

#[test]
fn build_scripts_and_macros_run_on_the_host_and_see_a_stable_compiler() {
    let build = r##"
        use std::{env, fs, process::Command};
        fn main() {
            let var = |name| env::var(name).unwrap();
            let compiles = |source: &str| {
                fs::write(var("OUT_DIR") + "/probe.rs", source).unwrap();
                let args = ["probe.rs", "--crate-type=lib", "--emit=metadata", "--target", &var("TARGET")];
                Command::new(var("RUSTC")).args(args).current_dir(var("OUT_DIR")).status().unwrap().success()
            };
            assert!(env::var("RUSTC_BOOTSTRAP").is_err());
            assert!(compiles("pub use std::fs::File;"));
            assert!(!compiles("#![feature(error_generic_member_access)]"));
            println!("cargo::rustc-env=BUILT_ON={}", env::consts::OS);
        }"##;
    let macros = r#"
        #[proc_macro]
        pub fn os(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
            format!("{:?}", std::env::consts::OS).parse().unwrap()
        }"#;
    let main = r#"fn main() { println!("{} {} {}", env!("BUILT_ON"), macros::os!(), std::env::consts::ARCH) }"#;
    let dir = project(
        "[dependencies]\nmacros.path = \"macros\"\n",
        &[
            ("build.rs", build),
            ("src/main.rs", main),
            (
                "macros/Cargo.toml",
                "[package]\nname = \"macros\"\nedition = \"2024\"\n[lib]\nproc-macro = true\n",
            ),
            ("macros/src/lib.rs", macros),
        ],
    );
    native(&dir, "build").succeeds();
    let files =
        || ["Cargo.toml", "Cargo.lock"].map(|name| fs::read(dir.path().join(name)).unwrap());
    let before = files();

    gpustd(&dir, "run --device cpu")
        .succeeds()
        .has("linux linux nvptx64");
    assert_eq!(files(), before);
    // Neither build undoes the other.
    native(&dir, "build").succeeds().lacks("Compiling");
    gpustd(&dir, "build").succeeds().lacks("Compiling");
}

#[test]
fn a_changed_installation_rebuilds_the_project() {
    let dir = project("", &[("src/lib.rs", "")]);
    let copy = folder(&[]);
    let mut cp = command("cp", home().root(), "-R bin libexec sysroot toolchain");
    cp.arg(copy.path()).succeeds();
    let build = || command(copy.path().join("bin/cargo-gpustd"), &dir, "build").succeeds();
    build().has("Compiling");
    build().lacks("Compiling");
    fs::write(copy.path().join("sysroot/stamp"), "other libraries").unwrap();
    build().has("Compiling");
    command("touch", &copy, "bin/gpustd-link").succeeds();
    build().has("Compiling");
}

#[test]
fn check_and_clippy_see_the_code_as_the_gpu_does() {
    let lib = r#"
        #[cfg(not(target_os = "cuda"))]
        compile_error!("compiled for the host");
        pub fn none(items: &[u8]) -> bool { items.len() == 0 }"#;
    let dir = project("", &[("src/lib.rs", lib)]);
    gpustd(&dir, "check").succeeds().lacks("len_zero");
    gpustd(&dir, "clippy").succeeds().has("len_zero");
    gpustd(&dir, "clippy -- -D warnings")
        .exits(101)
        .has("len_zero");
    gpustd(&dir, "clippy --fix --allow-no-vcs").succeeds();
    gpustd(&dir, "clippy -- -D warnings").succeeds();
}

#[test]
fn a_standalone_executable_needs_no_other_file_and_can_start_itself() {
    let main = r#"fn main() {
        let args: Vec<String> = std::env::args().skip(1).collect();
        println!("{} {args:?}", std::env::consts::ARCH);
        if !args.is_empty() {
            let child = std::process::Command::new(std::env::current_exe().unwrap()).status();
            std::process::exit(child.unwrap().code().unwrap() + 1);
        }
        std::process::exit(6);
    }"#;
    let dir = project("", &[("src/main.rs", main)]);
    gpustd(&dir, "build --standalone --release").succeeds();
    let elsewhere = folder(&[]);
    let copy = elsewhere.path().join("copy");
    let built = dir
        .path()
        .join("target/nvptx64-nvidia-cuda-std/release/app");
    command("cp", &dir, "").args([&built, &copy]).succeeds();
    drop(dir);
    command(&copy, &elsewhere, "--help -- --device x")
        .env_clear()
        .env("GPUSTD_DEVICE", "cpu")
        .exits(7)
        .has(r#"nvptx64 ["--help", "--", "--device", "x"]"#)
        .has("nvptx64 []");

    let library = project("", &[("src/lib.rs", "")]);
    gpustd(&library, "build --standalone")
        .exits(1)
        .has("needs a program");
}

#[test]
fn doctor_passes_a_whole_installation_and_names_the_fix_for_a_bare_one() {
    let dir = folder(&[("bin/.keep", "")]);
    gpustd(&dir, "doctor")
        .succeeds()
        .has("run cpu")
        .lacks("FAIL");

    command("cp", &dir, "-t bin")
        .arg(home().program("cargo-gpustd"))
        .succeeds();
    let bare = |args| command(dir.path().join("bin/cargo-gpustd"), &dir, args).exits(1);
    bare("doctor")
        .has("FAIL")
        .has("scripts/setup.sh --std")
        .lacks("panicked");
    bare("build").has("scripts/setup.sh --std");
}
