//! The cases: what each runs, its sizes and its target.

use super::case::Method::{
    Approximate, Checksummed, FirstToken, Load, Mnist, Network, OnLog, Printing, Reading, Sampled,
    Writing,
};
use super::case::Program::{AsSm80, Cuda, Host, Image, Python};
use super::case::Target::{AtMost, Figure, Reported, SpeedUp};
use super::case::{Baseline, Case, Expected, MIB, Method, Program, Size, Target, Unit};

/// For the geometric mean of the speed-ups of the plain rayon programs.
pub const RAYON_MEAN_TARGET: f64 = 5.0;
const RAYON: Program = Image("bench-rayon");
/// Each side of this case prints how much memory it took.
pub const TRAINING: &str = "gpt2_train";
pub const ROWS: u64 = 100_000_000;

const KIB: u64 = 1 << 10;
const GIB: u64 = 1 << 30;
const LANES: u64 = 67_584;

const THOUSANDS: Unit = Unit::Rate("k/s", 1e3);
const MILLIONS: Unit = Unit::Rate("M/s", 1e6);
const GIGABYTES: Unit = Unit::Rate("GB/s", 1e9);
const GFLOPS: Unit = Unit::Rate("GFLOP/s", 1e9);
const TFLOPS: Unit = Unit::Rate("TFLOP/s", 1e12);
const MICROS: Unit = Unit::Time("us", 1e-6);
const MILLIS: Unit = Unit::Time("ms", 1e-3);
const SECONDS: Unit = Unit::Time("s", 1.0);

const RUNTIME: Program = Image("bench-runtime");
const PARALLEL: Program = Image("bench-parallel");
const KERNELS: Program = Host("bench-kernels");
const TILES: Program = Host("bench-tiles");
const NN: Program = Host("bench-nn");

const MALLOC: Option<Baseline> = cuda("CUDA malloc and free");
const LAUNCH: Option<Baseline> = cuda("CUDA launch and sync");
const NVCC: Option<Baseline> = cuda("nvcc -O3");
const CUBLAS: Option<Baseline> = cuda("cuBLAS");
const CUB: Option<Baseline> = cuda("CUB");
const CORES: &str = "native, all cores";

const FIELDS: &[&str] = &["--by", "service", "--sum", "bytes", "--sum", "timing.ms"];
const TIMED: &[&str] = &[
    "--by",
    "service",
    "--sum",
    "bytes",
    "--sum",
    "timing.ms",
    "--time",
];

#[rustfmt::skip]
pub const CASES: &[Case] = &[
    case("hostcall_latency", MICROS, RUNTIME, cuda("flag ping-pong"), AtMost(1.25), (4000, 5000), (8, 20)),
    case("hostcall_rate", MILLIONS, RUNTIME, None, Figure(20.0), (LANES, 16), (64, 2)),
    case("println", MILLIONS, RUNTIME, cuda("CUDA printf"), SpeedUp(30.0), (LANES, 8), (64, 3)).quick((LANES, 2)).by(Printing),
    case("alloc", MILLIONS, RUNTIME, MALLOC, SpeedUp(300.0), (LANES, 24), (64, 8)),
    case("alloc_mixed", MILLIONS, RUNTIME, MALLOC, SpeedUp(100.0), (LANES, 1), (64, 1)),
    case("alloc_single", MICROS, RUNTIME, MALLOC, SpeedUp(30.0), (1, 1000), (1, 100)),
    case("spawn", MICROS, RUNTIME, native("native Linux", "bench-runtime"), SpeedUp(1.0), (1, 300), (1, 5)),
    case("file_read", GIGABYTES, RUNTIME, cuda("read, cudaMemcpy"), SpeedUp(3.0), (2 * GIB, 1), (MIB, 1)).quick((512 * MIB, 1)).by(Reading),
    case("file_write", GIGABYTES, RUNTIME, cuda("cudaMemcpy, write"), SpeedUp(1.0), (2 * GIB, 1), (MIB, 1)).quick((256 * MIB, 1)).by(Writing),
    case("copy_large", GIGABYTES, RUNTIME, cuda("cudaMemcpy"), SpeedUp(0.8), (256 * MIB, 1), (MIB, 1)),
    case("copy_small", GIGABYTES, RUNTIME, cuda("one lane's loop"), SpeedUp(30.0), (16 * KIB, 100), (16 * KIB, 4)),

    case("saxpy", GIGABYTES, KERNELS, NVCC, SpeedUp(0.95), (1 << 26, 20), (1000, 2)),
    case("reduce", GIGABYTES, KERNELS, NVCC, SpeedUp(0.95), (1 << 26, 50), (8192, 2)),
    case("stencil", GIGABYTES, KERNELS, NVCC, SpeedUp(0.95), (8192, 20), (64, 2)),
    case("sgemm", GFLOPS, KERNELS, NVCC, SpeedUp(0.95), (4096, 3), (128, 1)),
    case("launch", MICROS, KERNELS, LAUNCH, AtMost(1.2), (1, 1000), (1, 5)),
    case("graph", MICROS, KERNELS, cuda("CUDA graph"), SpeedUp(0.9), (4096, 50), (100, 2)),
    case("device_queue", MICROS, Image("bench-queue"), native("the host's queue", "bench-queue"), AtMost(1.5), (4096, 100), (100, 5)),

    case("gemm_4096", TFLOPS, TILES, CUBLAS, SpeedUp(0.9), (4096, 50), (72, 1)).by(Approximate),
    case("gemm_8192", TFLOPS, TILES, CUBLAS, SpeedUp(0.9), (8192, 10), (136, 1)).by(Approximate),
    case("gemm_gpt2", TFLOPS, TILES, CUBLAS, SpeedUp(0.75), (16_384, 5), (1, 1)).by(Approximate),
    case("gemm_odd", TFLOPS, TILES, CUBLAS, SpeedUp(0.75), (4097, 10), (65, 1)).by(Approximate),
    case("gemm_sm80", TFLOPS, AsSm80("bench-tiles"), CUBLAS, SpeedUp(0.5), (4096, 20), (72, 1)).by(Approximate),
    case("attention", TFLOPS, TILES, Some(Baseline("PyTorch", Python("attention.py"))), SpeedUp(0.8), (1024, 50), (64, 1)).by(Approximate),

    case("par_call", MICROS, RUNTIME, LAUNCH, AtMost(1.5), (LANES, 500), (1000, 5)),
    case("sort", MILLIONS, PARALLEL, CUB, SpeedUp(0.7), (ROWS, 1), (10_000, 1)),
    case("scan", MILLIONS, PARALLEL, CUB, SpeedUp(0.8), (ROWS, 1), (10_000, 1)),
    case("filter", MILLIONS, PARALLEL, CUB, SpeedUp(0.7), (ROWS, 1), (10_000, 1)),
    case("group_by", MILLIONS, PARALLEL, native("rayon, all cores", "bench-parallel"), SpeedUp(20.0), (ROWS, 1_000_000), (10_000, 100)),

    rayon("rayon_fractal", ROWS),
    rayon("rayon_nearest", ROWS / 10),
    rayon("rayon_median", ROWS),
    rayon("rayon_select", 4 * ROWS),
    rayon("rayon_format", ROWS / 5),
    rayon("rayon_regex", ROWS / 5),
    rayon("rayon_json", ROWS / 5),
    rayon("rayon_count", ROWS / 5),

    on_log("jsonl", GIGABYTES, "log-stats", 3.0, (8 * GIB, 1)).by(OnLog(TIMED, Expected::Totals)),
    on_log("jsonl_total", SECONDS, "log-stats", 1.5, (8 * GIB, 3)).by(OnLog(FIELDS, Expected::Totals)),
    on_log("jsonl_plain", SECONDS, "jsonl_plain", 2.0, (8 * GIB, 3)).by(OnLog(&[], Expected::Totals)),
    on_log("readme", SECONDS, "readme", 2.0, (GIB, 3)).quick((GIB, 3)).by(OnLog(&[], Expected::AsNative)),

    case("gpt2_generate", THOUSANDS, Image("bench-nn"), torch("PyTorch, CUDA graph"), SpeedUp(2.0), (256, 1), (4, 1)).by(Network("gpt2_generate")),
    case(TRAINING, THOUSANDS, NN, torch("eager PyTorch"), SpeedUp(2.0), (1024, 16), (8, 2)).by(Network(TRAINING)),
    case("gpt2_compiled", THOUSANDS, NN, torch("torch.compile"), Reported, (1024, 16), (8, 2)).by(Network(TRAINING)),
    case("resnet", THOUSANDS, NN, torch("PyTorch"), SpeedUp(0.7), (224, 64), (8, 1)).by(Network("resnet")),
    case("mnist", SECONDS, Host("mnist-train"), torch("PyTorch"), SpeedUp(3.0), (90, 3), (0, 1)).by(Mnist),
    case("gpt2_start", SECONDS, Host("gpt2-inference"), None, Figure(1.5), (1024, 3), (8, 1)).by(FirstToken),

    // The program adds up the even ids below 64, and after the edit their squares.
    load("load_cold", Image("load_cold"), 8.0).by(Load { arguments: &[], after: None, prints: Some(992) }),
    load("load_edit", Image("load_edit"), 2.0).by(Load { arguments: &[], after: Some("load_cold"), prints: Some(41_664) }),
    load("load_rayon", RAYON, 8.0).by(Load { arguments: &["rayon_select", "100", "1"], after: None, prints: None }),
];

const fn case(
    id: &'static str,
    unit: Unit,
    ours: Program,
    baseline: Option<Baseline>,
    target: Target,
    full: Size,
    tiny: Size,
) -> Case {
    Case {
        id,
        unit,
        method: Sampled,
        ours,
        baseline,
        target,
        sizes: [full, full, tiny],
    }
}

impl Case {
    const fn quick(mut self, size: Size) -> Self {
        self.sizes[1] = size;
        self
    }

    const fn by(self, method: Method) -> Self {
        Self { method, ..self }
    }
}

const fn rayon(id: &'static str, items: u64) -> Case {
    let baseline: Option<Baseline> = native(CORES, "bench-rayon");
    case(
        id,
        MILLIS,
        RAYON,
        baseline,
        SpeedUp(1.0),
        (items, 1),
        (10_000, 1),
    )
    .by(Checksummed)
}

const fn on_log(id: &'static str, unit: Unit, name: &'static str, least: f64, full: Size) -> Case {
    let (ours, baseline) = (Image(name), native(CORES, name));
    case(id, unit, ours, baseline, SpeedUp(least), full, (2 * MIB, 1)).quick((GIB, 1))
}

const fn load(id: &'static str, image: Program, seconds: f64) -> Case {
    case(id, SECONDS, image, None, Figure(seconds), (1, 1), (1, 1))
}

const fn cuda(label: &'static str) -> Option<Baseline> {
    Some(Baseline(label, Cuda))
}

const fn native(label: &'static str, program: &'static str) -> Option<Baseline> {
    Some(Baseline(label, Host(program)))
}

const fn torch(label: &'static str) -> Option<Baseline> {
    Some(Baseline(label, Python("networks.py")))
}
