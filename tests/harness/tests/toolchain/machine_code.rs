//! Adding machine code to images. The installation needs `setup.sh --assembler`.

use std::fs::{self, File};
use std::path::Path;
use std::time::SystemTime;

use gpustd_driver::TARGET;
use gpustd_image::Image;

use crate::support::{Expect, checkout, command, folder, home};

const KERNEL: &str = include_str!("../../../../scripts/smoke-kernel.rs");
const MANIFEST: &str = "[package]\nname = 'squares'\nedition = '2024'\n\
                        [lib]\ncrate-type = ['cdylib']\n[profile.dev]\npanic = 'abort'\n";
const AS_KERNELS: &str = "--edition 2024 -O -Cpanic=abort --crate-type cdylib";

fn read(path: impl AsRef<Path>) -> Image {
    Image::decode(&fs::read(path).unwrap()).unwrap()
}

/// The kinds of GPU for which the image holds a linked ELF file with the kernel in it.
fn archs(path: impl AsRef<Path>) -> Vec<u32> {
    const EXECUTABLE: u8 = 2;
    let codes = read(path).machine_code;
    for code in &codes {
        assert!(code.cubin.starts_with(b"\x7fELF") && code.cubin[16] == EXECUTABLE);
        assert!(gpustd_tests::contains(&code.cubin, ".text.squares"));
    }
    codes.iter().map(|code| code.arch.0).collect()
}

#[test]
fn cargo_links_again_whenever_the_request_changes() {
    let dir = folder(&[("Cargo.toml", MANIFEST), ("src/lib.rs", KERNEL)]);
    let image = dir
        .path()
        .join(format!("target/{TARGET}/debug/squares.gpu"));
    let cargo = |args| command(home().program("cargo-gpustd"), &dir, args);

    cargo("build").succeeds();
    assert!(archs(&image).is_empty());
    cargo("build --arch sm_90 --arch=sm_75").succeeds();
    assert_eq!(archs(&image), [75, 90]);
    cargo("build")
        .env("GPUSTD_ARCH", "sm_90,sm_75")
        .succeeds()
        .lacks("Compiling");

    fs::create_dir(dir.path().join("my cuda")).unwrap();
    for name in ["ptxas", "nvlink"] {
        fs::copy(
            home().ptxas().with_file_name(name),
            dir.path().join("my cuda").join(name),
        )
        .unwrap();
    }
    let with_own = || {
        cargo("build --arch sm_90,sm_75")
            .env("GPUSTD_PTXAS", "my cuda/ptxas")
            .succeeds()
    };
    with_own().has("Compiling");
    with_own().lacks("Compiling");
    let ptxas = File::open(dir.path().join("my cuda/ptxas")).unwrap();
    ptxas.set_modified(SystemTime::now()).unwrap();
    with_own().has("Compiling");

    cargo("build").succeeds();
    assert!(archs(&image).is_empty());
    fs::create_dir(dir.path().join(".cargo")).unwrap();
    fs::write(
        dir.path().join(".cargo/config.toml"),
        "env.GPUSTD_ARCH = 'sm_90'",
    )
    .unwrap();
    cargo("build").succeeds();
    assert_eq!(archs(&image), [90]);
}

#[test]
fn assembling_later_gives_the_same_code_as_building_with_it() {
    let dir = folder(&[("k.rs", KERNEL)]);
    let run = |program, args: &str| command(home().program(program), &dir, args).succeeds();
    run("gpustd-rustc", &format!("k.rs {AS_KERNELS} -o plain.gpu"));
    run(
        "gpustd-rustc",
        &format!("k.rs {AS_KERNELS} -o built.gpu --arch sm_90"),
    );
    run("gpustd-assemble", "plain.gpu --arch sm_90 -o later.gpu");
    let [plain, built, later] =
        ["plain.gpu", "built.gpu", "later.gpu"].map(|name| dir.path().join(name));
    assert_eq!((archs(plain), archs(&built)), (vec![], vec![90]));
    assert!(read(built).machine_code == read(later).machine_code);
    run("gpustd-run", "--device cpu --inspect later.gpu")
        .has("of machine code for sm_90 from ptxas");
}

#[test]
fn mistakes_name_their_fix() {
    let dir = folder(&[("k.rs", KERNEL)]);
    let rustc = |args| {
        command(
            home().program("gpustd-rustc"),
            &dir,
            &format!("k.rs {AS_KERNELS} {args}"),
        )
    };
    rustc("--arch").exits(1).has("--arch needs a value");
    rustc("--arch h100")
        .exits(1)
        .has("`h100` is not a kind of GPU")
        .has("--list-devices");
    rustc("--arch sm_91").exits(1).has("does not know sm_91");
    let said = rustc("--arch sm_90").env("GPUSTD_PTXAS", "absent").exits(1);
    said.has("absent cannot be used")
        .has("setup.sh --assembler");

    let assemble = |args| command(home().program("gpustd-assemble"), &dir, args).exits(1);
    assemble("k.rs --arch sm_90").has("k.rs is not a gpustd image");
    assemble("a.gpu b.gpu --arch sm_90 -o c.gpu").has("--output takes one image");

    let setup = |args| command(checkout().join("scripts/setup.sh"), &dir, args).exits(1);
    setup("--assembler newest").has("not a release of CUDA");
    setup("--assembler 11.8").has("12.3 or later");
}

#[test]
fn large_statics_are_not_text() {
    let dir = folder(&[]);
    let source = checkout().join("tests/programs/codegen/large_static_pointers.rs");
    command(
        home().program("gpustd-rustc"),
        &dir,
        "--edition 2024 -O -o large.gpu",
    )
    .arg(source)
    .succeeds();
    let image = read(dir.path().join("large.gpu"));
    // A static is one line of PTX.
    let longest = image
        .ptx
        .iter()
        .flat_map(|text| text.lines())
        .map(str::len)
        .max();
    assert!(longest < Some(64 << 10), "{longest:?}");
    assert!(image.statics.address_count < 100);
}

#[test]
fn an_image_of_format_1_still_runs() {
    let released = checkout().join("image/tests/released");
    let said = command(
        home().program("gpustd-run"),
        released,
        "--device cpu format-1.gpu",
    )
    .succeeds();
    assert_eq!(said.0, "format one\n");
}

#[test]
fn the_ptx_is_written_for_the_target_cpu() {
    let dir = folder(&[("squares.rs", KERNEL)]);
    let rustc = |flags: &str| {
        let arguments = format!("squares.rs {AS_KERNELS} {flags}");
        command(home().program("gpustd-rustc"), &dir, &arguments)
    };
    for (flags, header) in [
        (
            "-Ctarget-cpu=sm_120 -Ctarget-cpu=sm_90a",
            ".version 8.3\n.target sm_90a\n",
        ),
        ("-Ctarget-cpu=sm_120", ".version 8.7\n.target sm_120\n"),
        (
            "-Ctarget-feature=+sm_80,+ptx86",
            ".version 8.6\n.target sm_80\n",
        ),
    ] {
        rustc(flags).succeeds();
        let image = read(dir.path().join("squares.gpu"));
        assert!(
            image.ptx.iter().all(|text| text.starts_with(header)),
            "{flags}"
        );
    }
    rustc("-Ctarget-cpu=sm_91")
        .exits(1)
        .has("not an architecture");
    rustc("-Ctarget-cpu=sm_90 --arch sm_80")
        .exits(1)
        .has("which sm_80 does not run");
}

/// ptxas says so if it has to run `wgmma`s one at a time, and fails at an instruction that a variant lacks.
#[test]
fn every_variant_of_a_kernel_with_tiles_assembles() {
    let dir = folder(&[]);
    let manifest = checkout().join("tests/programs/lanes/own_queue/Cargo.toml");
    let mut cargo = command(
        home().program("cargo-gpustd"),
        &dir,
        "build --release --target-dir target --manifest-path",
    );
    cargo.arg(manifest).succeeds();
    let image = read(
        dir.path()
            .join(format!("target/{TARGET}/release/own_queue.gpu")),
    );
    let variants = image
        .variants
        .iter()
        .filter(|variant| variant.ptx.contains("square"));
    let mut found: Vec<String> = Vec::new();
    for variant in variants {
        fs::write(dir.path().join("part.ptx"), &variant.ptx).unwrap();
        let arguments = format!("-c part.ptx -arch {}", variant.target);
        command(home().ptxas(), &dir, &arguments)
            .succeeds()
            .lacks("wgmma");
        let has = |name: &&str| variant.ptx.contains(name);
        let uses = Vec::from_iter(
            ["cp.async.cg", "cp.async.bulk", "mma.sync", "wgmma.mma"]
                .into_iter()
                .filter(has),
        );
        found.push(format!("{}: {}", variant.target, uses.join(" ")));
    }
    assert_eq!(
        found,
        [
            "sm_80: cp.async.cg mma.sync",
            "sm_90: cp.async.bulk mma.sync",
            "sm_90a: cp.async.bulk wgmma.mma"
        ]
    );
}
