#!/usr/bin/env python3
"""Measures how often `assay bench --against` cries wolf, and how often it catches a slowdown.

A run has many benchmarks. In a slower build only one of them, another each time, does more work.
"""

import argparse
import multiprocessing
import random
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
PACED = SOURCE / "tests" / "benchmark" / "paced"


@dataclass(frozen=True)
class Kernel:
    """An f32 add, and the sizes that it is run on."""

    sizes: range
    compiler: str = "cc"
    passes: int = 1
    is_opencl: bool = False


HOST = Kernel(range(4000, 54000, 1000))
COUNTED = Kernel(HOST.sizes, compiler="aarch64-linux-gnu-gcc")
OPENCL = Kernel(range(10000, 22000, 2000), is_opencl=True)
MILLISECONDS = Kernel(range(30000, 60000, 10000), passes=300)

# Each row's kernel, and how many percent more work the new build does.
ROWS = {
    "host-same": (HOST, 0),
    "host-slower": (HOST, 10),
    "instructions-slower": (COUNTED, 1),
    "opencl-same": (OPENCL, 0),
    "opencl-slower": (OPENCL, 10),
    "milliseconds-same": (MILLISECONDS, 0),
    "milliseconds-slower": (MILLISECONDS, 10),
}


def disturb() -> None:
    """Keeps a core computing, copying or idle, for random spells."""
    chance = random.Random(1)
    memory = bytearray(64 << 20)
    activities: list[Callable[[], object]] = [
        lambda: sum(range(10000)),
        memory.copy,
        lambda: time.sleep(0.01),
    ]
    while True:
        activity = chance.choice(activities)
        end = time.monotonic() + chance.uniform(0.01, 0.5)
        while time.monotonic() < end:
            activity()


def build(folder: Path, kernel: Kernel, percent: int = 0, size: int = 0) -> Path:
    """A plugin that does `percent` more work on tensors of `size`. A host's has its own library."""
    folder.mkdir(exist_ok=True)
    command = [kernel.compiler, "-O2", "-shared", "-fPIC", f"-I{SOURCE}/framework/plugin"]
    command += [f"-DEXTRA_PERCENT={percent}", f"-DSLOW_SIZE={size}", f"-DPASSES={kernel.passes}"]
    if kernel.is_opencl:
        sources = [f"{PACED}/opencl.c"]
    else:
        library = [*command, f"{PACED}/library.c", "-o", "libpaced.so"]
        subprocess.run(library, cwd=folder, check=True)
        sources = [f"{PACED}/plugin.c", "-L.", "-lpaced", "-Wl,-rpath,$ORIGIN"]
    subprocess.run([*command, *sources, "-o", "paced.so"], cwd=folder, check=True)
    return folder / "paced.so"


def slower_cases(assay: Path, new: Path, old: Path, sizes: range) -> list[str]:
    command = [str(assay), "bench", f"--plugin={new}", f"--against={old}", "--ceilings=none"]
    command += [f"--case=add f32:{size} f32:{size}" for size in sizes]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    slower = [line for line in done.stdout.splitlines() if line.startswith("slower")]
    if done.returncode != (1 if slower else 0):
        raise SystemExit(done.stdout + done.stderr)
    return slower


def measure(assay: Path, kernel: Kernel, percent: int, runs: int) -> str:
    caught = false_alarms = 0
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as name:
        old = build(Path(name) / "old", kernel)
        for size in random.Random(percent).choices(kernel.sizes, k=runs):
            new = build(Path(name) / "new", kernel, percent, size)
            slower = slower_cases(assay, new, old, kernel.sizes)
            rightly = percent > 0 and any(f"f32:{size} " in line for line in slower)
            caught += rightly
            false_alarms += len(slower) > rightly
    seconds = (time.monotonic() - start) / runs
    detection = f"{percent}% more work caught in {caught} of {runs}, " if percent else ""
    return f"{detection}a false alarm in {false_alarms} of {runs}, {seconds:.1f} s a run"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--assay", type=Path, default=SOURCE / "build" / "bin" / "assay")
    parser.add_argument("--runs", type=int, default=20, help="of each row")
    parser.add_argument("--row", action="append", choices=ROWS, help="by default, all")
    options = parser.parse_args()
    multiprocessing.Process(target=disturb, daemon=True).start()
    for row in options.row or ROWS:
        kernel, percent = ROWS[row]
        print(f"{row}: {measure(options.assay, kernel, percent, options.runs)}", flush=True)


if __name__ == "__main__":
    main()
