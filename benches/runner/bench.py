"""Runs the two sides of a case, and checks what they make."""

import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from cases import MIB, ROWS, Case, Scale

KERNELS = {"saxpy", "reduce", "stencil", "sgemm", "launch", "graph"}
ALGORITHMS = {"sort", "scan", "filter", "group_by"}
TILES = {"gemm_4096", "gemm_8192", "gemm_gpt2", "gemm_odd", "gemm_sm80", "attention"}
NETWORKS = {"gpt2_generate", "gpt2_train", "gpt2_compiled", "resnet", "mnist", "gpt2_start"}
FASHION_MNIST = os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist")
# torch.compile takes this many times as long as other programs may.
COMPILING = 5
# How far such a result may be from its baseline's, as a share of that one's size plus their usual size.
TOLERANCE = 0.01
# The cases that run a whole program on a generated log, and that program.
ON_LOGS = {"jsonl": "log-stats", "jsonl_total": "log-stats", "jsonl_plain": "jsonl_plain", "readme": "readme"}
LOG_FIELDS = ["--by", "service", "--sum", "bytes", "--sum", "timing.ms"]
# What the load program adds up: the even ids below 64, and after the edit their squares.
LOAD_TOTALS = {"load_cold": sum(range(0, 64, 2)), "load_edit": sum(n * n for n in range(0, 64, 2))}

Command = list[str | Path]


class Failure(Exception):
    """A program failed, or its result was wrong."""


@dataclass
class Finished:
    stdout: str
    stderr: str
    seconds: float


class Bench:
    def __init__(self, folder: Path, scratch: Path, built: Path, device: str, scale: Scale, timeout: float) -> None:
        """`scratch` is for data. `built` is for programs, which a tmpfs may refuse to run."""
        self.folder, self.scratch, self.built, self.device = folder, scratch, built, device
        self.scale, self.timeout = scale, timeout
        self.prepared: dict[str, Future[Finished]] = {}
        self.loaded: dict[str, float | Failure] = {}
        self.warm_images: set[str] = set()
        self.readme_line: str | None = None
        self.checksums: dict[str, set[str]] = {}
        # The bytes that each side of gpt2_train took, by whether it is ours.
        self.training_bytes: dict[bool, int] = {}
        self.results: dict[str, list[float]] = {}

    def run(self, command: Command, stdout: Path | None = None, cache: str = "cache", patience: int = 1) -> Finished:
        name = Path(command[0]).name
        # The driver's cache starts empty, so no figure depends on an earlier run.
        environment = os.environ | {"GPUSTD_DEVICE": self.device, "CUDA_CACHE_PATH": str(self.built / cache)}
        environment.pop("CUDA_CACHE_DISABLE", None)
        with open(stdout or os.devnull, "wb") as file:
            start = time.perf_counter()
            try:
                done = subprocess.run(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=file if stdout else subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    env=environment,
                    timeout=patience * self.timeout,
                    errors="replace",
                    check=False,
                )
            except subprocess.TimeoutExpired:
                raise Failure(f"{name} ran for over {patience * self.timeout:g} s; raise --timeout") from None
            except OSError as error:
                raise Failure(f"cannot run {name}: {error.strerror}") from None
            seconds = time.perf_counter() - start
        if done.returncode != 0:
            said = re.sub(r"(?m)^sample .*\n", "", done.stderr).strip()[-600:]
            raise Failure(f"{name} ended with status {done.returncode}: {said}")
        return Finished(done.stdout or "", done.stderr, seconds)

    def image(self, name: str) -> Command:
        return [self.folder / "gpustd-run", self.folder / f"{name}.gpu"]

    def has_baseline(self, case: Case) -> bool:
        return case.baseline is not None and (self.device != "cpu" or self.is_native(case))

    @staticmethod
    def is_native(case: Case) -> bool:
        return case.id in ("spawn", "group_by", "device_queue", *ON_LOGS) or case.id.startswith("rayon")

    def prepare(self, cases: list[Case], compared: list[Case]) -> None:
        """Compiles the baselines and makes the inputs, all at once and before anything is timed."""
        commands: dict[str, Command] = {}
        for case in cases:
            count, _ = case.size(self.scale)
            if case in compared and not self.is_native(case) and case.id not in ("attention", *NETWORKS):
                nvcc = shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
                source = self.folder / "baselines/main.cu"
                commands["nvcc"] = [nvcc, "-O3", "-arch=native", source, "-lcublas", "-o", self.built / "baselines"]
            if case.id == "file_read":
                commands["file"] = [self.folder / "bench-runtime", "make_file", str(count), "1", self.scratch / case.id]
            if case.id in ON_LOGS:
                commands[f"log{count}"] = [self.folder / "generate", self.scratch / f"log{count}", str(count // MIB)]
        with ThreadPoolExecutor() as pool:
            self.prepared = {name: pool.submit(self.run, command) for name, command in commands.items()}

    def measure(self, case: Case, ours: bool) -> float:
        """The median of one side, in the case's unit."""
        if case.id.startswith("load"):
            return self.load(case.id)
        if case.id in NETWORKS:
            return case.figure(statistics.median(self.on_network(case, ours)))
        if case.id in TILES:
            return case.figure(statistics.median(self.on_tiles(case, ours)))
        sample = self.on_log if case.id in ON_LOGS else self.with_rayon if case.id.startswith("rayon") else self.sampled
        return case.figure(statistics.median(sample(case, ours)))

    def with_rayon(self, case: Case, ours: bool) -> list[float]:
        program = self.image("bench-rayon") if ours else [self.folder / "bench-rayon"]
        done = self.run([*program, case.id, *map(str, case.size(self.scale))])
        checksums = self.checksums.setdefault(case.id, set())
        checksums.update(done.stdout.split())
        if len(checksums) != 1:
            raise Failure(f"the checksums differ: {sorted(checksums)}")
        samples = parse_samples(done)
        return samples[1:] or samples

    def on_tiles(self, case: Case, ours: bool) -> list[float]:
        program: Command
        if ours:
            is_earlier = case.id == "gemm_sm80" and self.device != "cpu"
            program = [*(["env", "GPUSTD_CODE=sm_80"] if is_earlier else []), self.folder / "bench-tiles"]
        elif case.id == "attention":
            program = [sys.executable, self.folder / "baselines/attention.py"]
        else:
            self.prepared["nvcc"].result()
            program = [self.built / "baselines"]
        done = self.run([*program, case.id, *map(str, case.size(self.scale))])
        results = [float(word) for word in done.stdout.split()]
        usual = statistics.fmean(map(abs, results))
        for own, other in zip(self.results.setdefault(case.id, results), results, strict=True):
            if not abs(own - other) <= TOLERANCE * (abs(other) + usual):
                raise Failure(f"a result is {own}, and the baseline's is {other}")
        samples = parse_samples(done)
        return samples[1:] or samples

    def on_network(self, case: Case, ours: bool) -> list[float]:
        (count, each), name = case.size(self.scale), case.id
        sizes, model = [str(count), str(each)], self.scratch / "gpt2"
        program: Command = [sys.executable, self.folder / "baselines/networks.py", name, *sizes, FASHION_MNIST]
        if name == "gpt2_start":
            self.run([self.folder / "bench-nn", "write_gpt2", *sizes, model])
            program = [self.folder / "gpt2-inference", "--model", model, "--tokens", "1", "Hello"]
        elif ours and name == "mnist":
            program = [self.folder / "mnist-train", FASHION_MNIST, "--epochs", "10", "--until", str(count / 100)]
        elif ours and name == "gpt2_generate":
            program = [*self.image("bench-nn"), name, *sizes]
        elif ours:
            program = [self.folder / "bench-nn", name.replace("compiled", "train"), *sizes]
        if name in ("mnist", "gpt2_start"):
            # The first run fills the driver's cache.
            return [self.run(program).seconds for _ in range(1 + each)][1:]
        done = self.run(program, patience=COMPILING if name == "gpt2_compiled" else 1)
        if name == "gpt2_train":
            self.training_bytes[ours] = int(done.stdout)
        samples = parse_samples(done)
        return samples[1:] or samples

    def sampled(self, case: Case, ours: bool) -> list[float]:
        program: Command
        name = "bench-parallel" if case.id in ALGORITHMS else "bench-queue" if case.id == "device_queue" else "bench-runtime"
        if ours:
            program = [self.folder / "bench-kernels"] if case.id in KERNELS else self.image(name)
        elif self.is_native(case):
            program = [self.folder / name]
        else:
            self.prepared["nvcc"].result()
            program = [self.built / "baselines"]
        if case.id == "file_read":
            self.prepared["file"].result()
        count, each = case.size(self.scale)
        file = self.scratch / case.id
        if case.id == "println":
            lines = min(each, 2)
            done = self.run([*program, case.id, str(count), str(lines)], stdout=file)
            check_lines(file.read_bytes(), count, lines, len(parse_samples(done)), ours)
        samples = parse_samples(self.run([*program, case.id, str(count), str(each), file], stdout=Path(os.devnull)))
        if case.id != "file_read":
            file.unlink(missing_ok=True)
        # The first one warms up, unless it was slow enough to be the only one.
        return samples[1:] or samples

    def on_log(self, case: Case, ours: bool) -> list[float]:
        count, runs = case.size(self.scale)
        name, log = ON_LOGS[case.id], self.scratch / f"log{count}"
        expected = self.prepared[log.name].result().stdout
        if case.id == "readme":
            expected = self.readme_line = self.readme_line or self.run([self.folder / name, log]).stdout
        program = self.image(name) if ours else [self.folder / name]
        options = {"jsonl": [*LOG_FIELDS, "--time"], "jsonl_total": LOG_FIELDS}.get(case.id, [])
        if ours and name not in self.warm_images:
            # The driver compiles the image once. load_cold is the case that times that.
            self.run([*program, os.devnull, *options])
            self.warm_images.add(name)
        samples: list[float] = []
        for _ in range(runs):
            done = self.run([*program, log, *options])
            if done.stdout != expected:
                raise Failure(f"{name} printed {done.stdout[:200]!r}, not {expected[:200]!r}")
            computed = re.search(r"computed for (\S+) s", done.stderr)
            samples.append(float(computed[1]) / count if computed else done.seconds)
        return samples

    def load(self, name: str) -> float:
        """The first run of an image. The edited one finds what the original left in the cache."""
        if name == "load_rayon":
            return self.run([*self.image("bench-rayon"), "rayon_select", "100", "1"], cache="rayon-cache").seconds
        if name == "load_edit":
            self.load("load_cold")
        if name not in self.loaded:
            try:
                done = self.run(self.image(name), cache="load-cache")
                if done.stdout != f"{LOAD_TOTALS[name]}\n":
                    raise Failure(f"{name} printed {done.stdout!r}, not {LOAD_TOTALS[name]}")
                self.loaded[name] = done.seconds
            except Failure as failure:
                self.loaded[name] = failure
        result = self.loaded[name]
        if isinstance(result, Failure):
            raise result
        return result

    def usable_heap(self) -> float:
        """The share of the heap that holds live blocks when it is full, after a long churn."""
        heap, rounds = (64 * MIB, 4) if self.scale == "tiny" else (1024 * MIB, 200)
        launcher, image = self.image("bench-runtime")
        done = self.run([launcher, "--heap-size", str(heap), image, "heap_churn", str(heap), str(rounds)])
        usable = re.search(r"usable (\d+)", done.stderr)
        if not usable:
            raise Failure("heap_churn printed no figure")
        return int(usable[1]) / heap

    def beyond_memory(self) -> list[str]:
        """The programs that fail with a heap of three times their input and output, at a size or a tenth of it."""
        rows, text = (4_000_000, 40 * MIB) if self.scale == "tiny" else (ROWS, 1000 * MIB)
        failed: list[str] = []
        for count, size in [(rows // 10, text // 10), (rows, text)]:
            log = self.scratch / "memory"
            self.run([self.folder / "generate", log, str(size // MIB)])
            keys = count // 100
            # Each program's arguments, and the bytes of its input and output.
            runs: dict[str, tuple[str, Command, int]] = {
                "sort": ("bench-parallel", ["sort", str(count), "1"], 4 * count),
                "scan": ("bench-parallel", ["scan", str(count), "1"], 4 * count),
                "filter": ("bench-parallel", ["filter", str(count), "1"], 6 * count),
                "group_by": ("bench-parallel", ["group_by", str(count), str(keys)], 16 * (count + keys)),
                "readme": ("readme", [log], 2 * size),
                "jsonl_plain": ("jsonl_plain", [log], size),
            }
            for name, (program, arguments, used) in runs.items():
                launcher, image = self.image(program)
                try:
                    self.run([launcher, "--heap-size", str(3 * used), image, *arguments])
                except Failure as failure:
                    failed.append(f"{name} with {3 * used // MIB} MiB: {failure}")
            log.unlink()
        return failed


def parse_samples(done: Finished) -> list[float]:
    """Seconds for each unit of work."""
    found = re.findall(r"(?m)^sample (\d+) (\d+)$", done.stderr)
    if not found:
        raise Failure("the program printed no sample")
    return [int(nanoseconds) / 1e9 / int(units) for nanoseconds, units in found]


def check_lines(text: bytes, lanes: int, each: int, rounds: int, is_ordered: bool) -> None:
    """Requires every line whole and once a round, and with `is_ordered` each lane's lines in order."""
    lines = text.splitlines()
    expected = [[b"%d %d %d" % (lane, line, lane * 7 + line) for line in range(each)] for lane in range(lanes)]
    if Counter(lines) != {line: rounds for own in expected for line in own}:
        raise Failure(f"lines were lost or torn: {len(lines)} arrived of {lanes * each * rounds}")
    last_place = {line: place for place, line in enumerate(lines)}
    if is_ordered and any(own != sorted(own, key=last_place.__getitem__) for own in expected):
        raise Failure("a lane's lines came out of order")
