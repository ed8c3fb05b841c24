"""The cases: what each measures, its sizes and its target."""

from dataclasses import dataclass
from typing import Literal

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
LANES = 67_584
ROWS = 100_000_000

Scale = Literal["full", "quick", "tiny"]
# COUNT and EACH, as measure.rs describes them.
Size = tuple[int, int]

# For a rate, the units of work in one; for a time, the seconds in one.
UNITS: dict[str, float] = {"k/s": 1e3, "M/s": 1e6, "GB/s": 1e9, "GFLOP/s": 1e9, "TFLOP/s": 1e12, "us": 1e-6, "ms": 1e-3, "s": 1.0}


def number(value: float | None) -> str:
    return "-" if value is None else f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"


@dataclass(frozen=True)
class Case:
    id: str
    unit: str
    # What it is compared with, or None.
    baseline: str | None
    # A speed-up, or with `at_most` a ratio of times. With no baseline, a figure in `unit`. 0 if it is only reported.
    target: float
    full: Size
    tiny: Size
    quick: Size | None = None
    at_most: bool = False

    @property
    def is_rate(self) -> bool:
        return self.unit.endswith("/s")

    def size(self, scale: Scale) -> Size:
        return {"full": self.full, "quick": self.quick or self.full, "tiny": self.tiny}[scale]

    def figure(self, seconds_per_unit: float) -> float:
        return (1 / seconds_per_unit if self.is_rate else seconds_per_unit) / UNITS[self.unit]

    def speed_up(self, ours: float, baseline: float) -> float:
        return ours / baseline if self.is_rate else baseline / ours

    def least_speed_up(self) -> float:
        return 1 / self.target if self.at_most else self.target

    def is_met(self, ours: float, baseline: float | None) -> bool:
        if baseline is None:
            return self.speed_up(ours, self.target) >= 1
        return self.speed_up(ours, baseline) >= self.least_speed_up()

    def describe_target(self) -> str:
        if not self.target:
            return "none"
        if self.baseline is None:
            return f"{self.target:g} {self.unit}"
        return f"at most {self.target:g}x the time" if self.at_most else f"{self.target:g}x"


MALLOC, NVCC, CUB, CORES = "CUDA malloc and free", "nvcc -O3", "CUB", "native, all cores"

RAYON_ITEMS: dict[str, int] = {
    "fractal": ROWS,
    "nearest": ROWS // 10,
    "median": ROWS,
    "select": 4 * ROWS,
    "format": ROWS // 5,
    "regex": ROWS // 5,
    "json": ROWS // 5,
    "count": ROWS // 5,
}
# For the geometric mean of those cases' speed-ups.
RAYON_MEAN_TARGET = 5

CASES: list[Case] = [
    Case("hostcall_latency", "us", "flag ping-pong", 1.25, (4000, 5000), (8, 20), at_most=True),
    Case("hostcall_rate", "M/s", None, 20, (LANES, 16), (64, 2)),
    Case("println", "M/s", "CUDA printf", 30, (LANES, 8), (64, 3), quick=(LANES, 2)),
    Case("alloc", "M/s", MALLOC, 300, (LANES, 24), (64, 8)),
    Case("alloc_mixed", "M/s", MALLOC, 100, (LANES, 1), (64, 1)),
    Case("alloc_single", "us", MALLOC, 30, (1, 1000), (1, 100)),
    Case("spawn", "us", "native Linux", 1, (1, 300), (1, 5)),
    Case("file_read", "GB/s", "read, cudaMemcpy", 3, (2 * GIB, 1), (MIB, 1), quick=(512 * MIB, 1)),
    Case("file_write", "GB/s", "cudaMemcpy, write", 1, (2 * GIB, 1), (MIB, 1), quick=(256 * MIB, 1)),
    Case("copy_large", "GB/s", "cudaMemcpy", 0.8, (256 * MIB, 1), (MIB, 1)),
    Case("copy_small", "GB/s", "one lane's loop", 30, (16 * KIB, 100), (16 * KIB, 4)),
    Case("saxpy", "GB/s", NVCC, 0.95, (1 << 26, 20), (1000, 2)),
    Case("reduce", "GB/s", NVCC, 0.95, (1 << 26, 50), (8192, 2)),
    Case("stencil", "GB/s", NVCC, 0.95, (8192, 20), (64, 2)),
    Case("sgemm", "GFLOP/s", NVCC, 0.95, (4096, 3), (128, 1)),
    Case("launch", "us", "CUDA launch and sync", 1.2, (1, 1000), (1, 5), at_most=True),
    Case("graph", "us", "CUDA graph", 0.9, (4096, 50), (100, 2)),
    Case("device_queue", "us", "the host's queue", 1.5, (4096, 100), (100, 5), at_most=True),
    Case("gemm_4096", "TFLOP/s", "cuBLAS", 0.9, (4096, 50), (72, 1)),
    Case("gemm_8192", "TFLOP/s", "cuBLAS", 0.9, (8192, 10), (136, 1)),
    Case("gemm_gpt2", "TFLOP/s", "cuBLAS", 0.75, (16_384, 5), (1, 1)),
    Case("gemm_odd", "TFLOP/s", "cuBLAS", 0.75, (4097, 10), (65, 1)),
    Case("gemm_sm80", "TFLOP/s", "cuBLAS", 0.5, (4096, 20), (72, 1)),
    Case("attention", "TFLOP/s", "PyTorch", 0.8, (1024, 50), (64, 1)),
    Case("par_call", "us", "CUDA launch and sync", 1.5, (LANES, 500), (1000, 5), at_most=True),
    Case("sort", "M/s", CUB, 0.7, (ROWS, 1), (10_000, 1)),
    Case("scan", "M/s", CUB, 0.8, (ROWS, 1), (10_000, 1)),
    Case("filter", "M/s", CUB, 0.7, (ROWS, 1), (10_000, 1)),
    Case("group_by", "M/s", "rayon, all cores", 20, (ROWS, 1_000_000), (10_000, 100)),
    *(Case(f"rayon_{name}", "ms", CORES, 1, (count, 1), (10_000, 1)) for name, count in RAYON_ITEMS.items()),
    # Here EACH is the number of runs of the whole program.
    Case("jsonl", "GB/s", CORES, 3, (8 * GIB, 1), (2 * MIB, 1), quick=(GIB, 1)),
    Case("jsonl_total", "s", CORES, 1.5, (8 * GIB, 3), (2 * MIB, 1), quick=(GIB, 1)),
    Case("jsonl_plain", "s", CORES, 2, (8 * GIB, 3), (2 * MIB, 1), quick=(GIB, 1)),
    Case("readme", "s", CORES, 2, (GIB, 3), (2 * MIB, 1)),
    Case("gpt2_generate", "k/s", "PyTorch, CUDA graph", 2, (256, 1), (4, 1)),
    Case("gpt2_train", "k/s", "eager PyTorch", 2, (1024, 16), (8, 2)),
    Case("gpt2_compiled", "k/s", "torch.compile", 0, (1024, 16), (8, 2)),
    Case("resnet", "k/s", "PyTorch", 0.7, (224, 64), (8, 1)),
    # Here COUNT is the accuracy to reach, in per cent.
    Case("mnist", "s", "PyTorch", 3, (90, 3), (0, 1)),
    Case("gpt2_start", "s", None, 1.5, (1024, 3), (8, 1)),
    Case("load_cold", "s", None, 8, (1, 1), (1, 1)),
    Case("load_edit", "s", None, 2, (1, 1), (1, 1)),
    Case("load_rayon", "s", None, 8, (1, 1), (1, 1)),
]
