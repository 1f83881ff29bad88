#!/usr/bin/python3
"""Measures assay itself: its start-up, small and large cases, and an exhaustive sweep."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ASSAY = ROOT / "build" / "bin" / "assay"


def measure(*arguments: str | Path) -> tuple[float, float]:
    """Seconds and peak MiB of one run."""
    start = time.perf_counter()
    process = subprocess.Popen([ASSAY, "validate", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"assay failed: {arguments}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def kernel_seconds(folder: Path, *arguments: str | Path) -> float:
    """Of one run of the case's one kernel."""
    results = folder / "times.json"
    options = ["--repetitions", "3", "--ceilings", "none", "--json", str(results)]
    subprocess.run([ASSAY, "bench", *arguments, *options], stdout=subprocess.DEVNULL, check=True)
    [result] = json.loads(results.read_text())["results"]
    return float(result["median_ns"]) / 1e9


def measure_large_cases(folder: Path, plugin: Path) -> None:
    """Whole outputs, with their inputs, runs and transfers."""
    bytes_line = "qasymm8@0.02,128:268435456"
    on_opencl = ["--backend", "opencl"]
    large: list[tuple[str, Sequence[str | Path], int]] = [
        # The case, its kernel, and how often a check runs that.
        ("matmul f32:4096x4096 f32:4096x4096", [*on_opencl, "--kernel", "matmul_panels"], 3),
        ("relu f32:67108864", ["--plugin", plugin], 2),
        ("tanh f32:67108864", on_opencl, 2),
        ("add f32:67108864 f32:67108864", on_opencl, 2),
        (f"add {bytes_line} {bytes_line}", on_opencl, 2),
    ]
    for line, where, runs in large:
        arguments = ["--case", f"{line} fill=uniform", *where]
        in_kernel = runs * kernel_seconds(folder, *arguments)
        seconds, memory = measure(*arguments)
        print(
            f"all of {line}: {seconds - in_kernel:.1f} s, "
            f"and {in_kernel:.1f} s in the kernel; {memory:.0f} MiB"
        )


def measure_default_suite(folder: Path) -> None:
    """For one kernel at a time: the plain loops of tests/fast_paths, and one that is emulated."""
    plugin = ROOT / "build" / "tests" / "plugins" / "fast_paths.so"
    command = [str(ASSAY), "list", "kernels", "--plugin", str(plugin), "--kernel", "*.twin.*"]
    rows = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    one_of_each_slice = {tuple(row.split()[2:4]): row.split()[1] for row in rows.splitlines()[1:]}
    times = {
        kernel: measure("--plugin", plugin, "--kernel", kernel)[0]
        for kernel in one_of_each_slice.values()
    }
    slowest = max(times, key=lambda kernel: times[kernel])
    print(
        f"the default suite for each of {len(times)} native kernels: a median of "
        f"{statistics.median(times.values()):.1f} s, and {times[slowest]:.1f} s for {slowest}"
    )
    source = ROOT / "tests" / "plugins" / "narrow.c"
    emulated = build_plugin("aarch64-linux-gnu-gcc", source, folder)
    seconds, _ = measure("--plugin", emulated, "--kernel", "tiled")
    print(f"the default suite for an emulated product: {seconds:.1f} s")


def measure_exhaustive_accuracy(folder: Path) -> None:
    """All 2^32 inputs of a native exp, through the worker and the oracle."""
    plugin = build_plugin("cc", ROOT / "tests" / "plugins" / "approximations.c", folder)
    options = ["--plugin", str(plugin), "--kernel", "exp_libm", "--exhaustive"]
    before = os.times()
    subprocess.run([ASSAY, "accuracy", *options], stdout=subprocess.DEVNULL, check=True)
    after = os.times()
    user = after.children_user - before.children_user
    system = after.children_system - before.children_system
    print(
        f"accuracy --exhaustive on a native exp: {after.elapsed - before.elapsed:.0f} s, "
        f"and {user + system:.0f} s of processor time"
    )


def build_plugin(compiler: str, source: Path, folder: Path) -> Path:
    plugin = folder / f"{source.stem}.so"
    options = ["-O2", "-shared", "-fPIC", f"-I{ROOT}/framework/plugin"]
    subprocess.run([compiler, *options, source, "-o", plugin, "-lm"], check=True)
    return plugin


def main() -> None:
    cores = sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        plugin = build_plugin("cc", ROOT / "examples" / "c_plugin" / "my_relu.c", folder)

        os.sched_setaffinity(0, cores[:2])
        measure_default_suite(folder)
        measure_large_cases(folder, plugin)
        measure_exhaustive_accuracy(folder)

        # assay and its worker share one core.
        os.sched_setaffinity(0, cores[:1])
        for where in (["--plugin", str(plugin)], ["--backend", "neon"], ["--backend", "opencl"]):
            runs = [measure("--case", "relu f32:8 fill=uniform", *where)[0] for _ in range(7)]
            print(f"one result on {Path(where[1]).name}: {statistics.median(runs):.3f} s")

        for count in (10_000, 50_000, 100_000):
            cases = folder / "many.cases"
            cases.write_text(
                "".join(f"relu f32:{1 + i % 64} fill=uniform seed={i}\n" for i in range(count))
            )
            seconds, memory = measure(cases, "--plugin", plugin, "--json", folder / "out.json")
            print(
                f"{count} cases: {seconds:.1f} s, {count / seconds:.0f} a second, {memory:.0f} MiB"
            )


if __name__ == "__main__":
    main()
