#!/usr/bin/env python3
"""Times rebuilding hello world after an edit, and shows how linking and loading grow with a program.

It uses the toolchain in $GPUSTD_HOME, on two cores. With --keep it leaves the images in a folder, and
`build-times.py --load FOLDER` on a GPU machine then times their first runs.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BIN = Path(os.environ.get("GPUSTD_HOME") or Path.home() / ".gpustd").resolve() / "bin"
REBUILD_TARGET = 3.0

# Each unit makes the compiler generate a map, a sort and formatting for a type of its own.
UNIT = """
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Key@(u64, u16);

#[inline(never)]
fn unit@(count: u64) -> usize {
    let mut map = std::collections::BTreeMap::new();
    for n in 0..count {
        map.insert(Key@(n * (@ + 1), n as u16), [n as u8; @ + 1]);
    }
    let mut keys: Vec<_> = map.into_iter().collect();
    keys.sort_by_key(|(key, _)| std::cmp::Reverse(*key));
    usize::from(format!("{keys:?}").starts_with("[(Key@("))
}
"""


def measure(command: list[str | Path], folder: Path, **variables: str) -> tuple[float, float]:
    """The seconds that a command takes, and the MiB of its largest process."""
    environment = {name: value for name, value in os.environ.items() if name != "CARGO_TARGET_DIR"} | variables
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - start, status
        if status != 0:
            log.seek(0)
            sys.exit(f"{Path(command[0]).name} failed:\n{log.read().decode(errors='replace')}")
    return seconds, usage.ru_maxrss / 1024


def rebuild(scratch: Path) -> None:
    cargo, project = BIN / "cargo-gpustd", scratch / "hello"
    measure([cargo, "new", "hello"], scratch)
    for profile in ("dev", "release"):
        times: list[float] = []
        for edit in range(6):
            # The run's own number keeps the edit out of the linker's cache.
            (project / "src/main.rs").write_text(f'fn main() {{ println!("hello {edit} {time.time_ns()}"); }}\n')
            times.append(measure([cargo, "build", "--profile", profile], project)[0])
        median = statistics.median(times[1:])
        verdict = "met" if median <= REBUILD_TARGET else "MISSED"
        print(f"rebuilding hello world, {profile}: {median:.2f} s; target {REBUILD_TARGET:g} s {verdict}", flush=True)


def growth(scratch: Path, sizes: list[int], keep: Path | None) -> None:
    print("\nunits  image KiB  compile s  link s  link MiB")
    for units in sizes:
        calls = " + ".join(f"unit{unit}(count)" for unit in range(units))
        source = "".join(UNIT.replace("@", str(unit)) for unit in range(units)) + f"pub fn all(count: u64) -> usize {{ {calls} }}"
        # A new name each time keeps the code out of the linker's cache.
        name = f"units{time.time_ns()}"
        (scratch / "lib.rs").write_text(source)
        (scratch / "main.rs").write_text(f"fn main() {{ assert_eq!({name}::all(std::hint::black_box(20)), {units}); }}")
        rustc: list[str | Path] = [BIN / "gpustd-rustc", "--edition=2024", "-O"]
        compiled, _ = measure([*rustc, "lib.rs", "--crate-type=rlib", f"--crate-name={name}"], scratch)
        image = (keep or scratch) / f"units-{units:04}.gpu"
        linked, memory = measure([*rustc, "main.rs", f"--extern={name}=lib{name}.rlib", "-o", image], scratch)
        print(f"{units:5}  {image.stat().st_size // 1024:9}  {compiled:9.2f}  {linked:6.2f}  {memory:8.0f}", flush=True)
    if keep:
        shutil.copy(BIN / "gpustd-run", keep)
        shutil.copy(__file__, keep)


def load(scratch: Path, folder: Path) -> None:
    print("image           first run s  MiB")
    for image in sorted(folder.glob("units-*.gpu")):
        seconds, memory = measure([folder / "gpustd-run", image], scratch, CUDA_CACHE_PATH=str(scratch / image.name))
        print(f"{image.name}  {seconds:11.2f}  {memory:.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--units", type=int, nargs="+", default=[2, 20, 60, 180], metavar="N", help="the sizes [2 20 60 180]")
    parser.add_argument("--keep", type=Path, metavar="FOLDER")
    parser.add_argument("--load", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    if min(options.units) < 1:
        parser.error("a size must be at least 1")
    with tempfile.TemporaryDirectory() as scratch:
        if options.load:
            if not (options.load / "gpustd-run").exists():
                parser.error(f"{options.load} must come from --keep")
            os.environ.setdefault("GPUSTD_DEVICE", "cuda")
            load(Path(scratch), options.load.resolve())
            return
        if not (BIN / "cargo-gpustd").exists():
            parser.error(f"gpustd is not installed in {BIN.parent}; run scripts/setup.sh --std")
        if options.keep:
            try:
                options.keep.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                parser.error(f"cannot make the folder {options.keep}: {error.strerror}")
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
        rebuild(Path(scratch))
        growth(Path(scratch), options.units, options.keep and options.keep.resolve())


if __name__ == "__main__":
    main()
