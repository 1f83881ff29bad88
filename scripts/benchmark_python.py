#!/usr/bin/env python3
"""Measures assay on kernels in Python and CUDA. The kernels run in this script's interpreter."""

import argparse
import importlib.util
import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("ASSAY_BUILD", ROOT / "build")).resolve()
ASSAY = BUILD / "bin" / "assay"
PACKAGE_FOLDER = BUILD / "lib" / "assay" / "python"
TRITON_EXAMPLE = ROOT / "examples" / "triton_kernel" / "my_softmax.py"
CUDA_TESTS = ROOT / "tests" / "cuda"

NUMPY_RELU = """
import assay, numpy

@assay.kernel("relu", dtypes=["f32"])
def relu(x):
    return numpy.maximum(x, 0)
"""


def run(*command: str | Path, statuses: Sequence[int] = (0,), **variables: str) -> str:
    """The command's output. Any other exit status ends the script."""
    environment = {**os.environ, "ASSAY_PYTHON": sys.executable, **variables}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode not in statuses:
        words = " ".join(map(str, command))
        sys.exit(f"exit {done.returncode}: {words}\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return done.stdout


def results_in(file: Path) -> list[dict[str, Any]]:
    return list(json.loads(file.read_text())["results"])


def count_passes(file: Path) -> int:
    return sum(result["status"] == "pass" for result in results_in(file))


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print("|---" * len(names) + "|")


def print_versions(*modules: str) -> None:
    versions = [f"{name} {importlib.import_module(name).__version__}" for name in modules]
    if "torch" in modules:
        gpus = run("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader")
        versions.append(gpus.splitlines()[0].replace(", ", " with driver "))
    python = f"Python {platform.python_version()}"
    cores = f"{len(os.sched_getaffinity(0))} cores"
    print("", ", ".join([run(ASSAY, "--version").strip(), python, *versions, cores]), sep="\n")


def measure_small_checks(folder: Path, count: int) -> None:
    """The cases of benchmark_assay.py, with assay and its worker on one core, start-up included."""
    numpy_plugin = folder / "numpy_relu.py"
    numpy_plugin.write_text(NUMPY_RELU)
    c_plugin = folder / "c_relu.so"
    c_source = ROOT / "examples" / "c_plugin" / "my_relu.c"
    run("cc", "-O2", "-shared", "-fPIC", f"-I{ROOT}/framework/plugin", c_source, "-o", c_plugin)
    cases = folder / "many.cases"
    cases.write_text(
        "".join(f"relu f32:{1 + i % 64} fill=uniform seed={i}\n" for i in range(count))
    )
    file = folder / "checks.json"
    on_one_core = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    print_header("relu, on one core", "Checks", "Seconds", "Checks a second")
    for name, plugin in ("NumPy", numpy_plugin), ("C", c_plugin):
        start = time.perf_counter()
        run(*on_one_core, ASSAY, "validate", cases, "--plugin", plugin, "--json", file)
        seconds = time.perf_counter() - start
        passes = count_passes(file)
        print_row(name, passes, f"{seconds:.1f}", f"{passes / seconds:.0f}")
    print_versions("numpy")


def measure_verdict(folder: Path) -> None:
    file = folder / "verdict.json"
    cache = folder / "triton"
    print_header("The Triton example", "Passes", "Kernels compiled", "Seconds")
    for name in "with an empty Triton cache", "again":
        earlier = set(cache.glob("*/*.cubin"))
        start = time.perf_counter()
        command: list[str | Path] = [ASSAY, "validate", "--plugin", TRITON_EXAMPLE, "--json", file]
        run(*command, TRITON_CACHE_DIR=str(cache))
        seconds = time.perf_counter() - start
        compiled = set(cache.glob("*/*.cubin")) - earlier
        print_row(name, count_passes(file), len(compiled), f"{seconds:.1f}")
    print_versions("torch", "triton")


def import_plugin(file: Path) -> ModuleType:
    sys.path[:0] = [str(file.parent), str(PACKAGE_FOLDER)]
    return importlib.import_module(file.stem)


def compare_times(
    folder: Path, plugin: Path, kernel: str, op: str, cases: list[list[str]], **params: float
) -> None:
    """Each case is the shapes of its inputs. Both sides empty the cache before each run."""
    torch = importlib.import_module("torch")
    do_bench = importlib.import_module("triton.testing").do_bench
    function = getattr(import_plugin(plugin), kernel)
    file = folder / "times.json"
    lines = [" ".join([op, *(f"f32:{shape}" for shape in shapes)]) for shapes in cases]
    selection = ["--kernel", kernel, *(f"--case={line} fill=uniform" for line in lines)]
    options: list[str | Path] = ["--cold", "--ceilings", "none", "--json", file]
    run(ASSAY, "bench", "--plugin", plugin, *selection, *options)
    for line, shapes in zip(lines, cases, strict=True):
        [result] = [each for each in results_in(file) if each["case"].startswith(f"{line} ")]
        sizes = [list(map(int, shape.split("x"))) for shape in shapes]
        inputs = [torch.empty(size, device="cuda").uniform_(-1, 1) for size in sizes]
        ours = result["median_ns"] / 1e3
        # Its calls differ from each other by up to a microsecond.
        call = partial(function, *inputs, **params)
        calls = sorted(1e3 * do_bench(call, return_mode="median") for _ in range(5))
        theirs = statistics.median(calls)
        spread = f"{calls[0]:.2f} to {calls[-1]:.2f}"
        print_row(line, f"{ours:.2f}", f"{theirs:.2f}", spread, f"{ours / theirs:.3f}")


def measure_times(folder: Path) -> None:
    print_header("Case", "assay bench --cold, µs", "do_bench, µs", "Its five calls", "Ratio")
    rows = [[f"{count}x4096"] for count in (1536, 4096, 16384)]
    compare_times(folder, TRITON_EXAMPLE, "my_softmax", "softmax", rows, axis=1, beta=1.0)
    squares = [[f"{side}x{side}"] * 2 for side in (512, 1024, 2304)]
    compare_times(folder, CUDA_TESTS / "triton_kernels.py", "matmul_ieee", "matmul", squares)
    print_versions("torch", "triton")


class FaultyKernel(NamedTuple):
    plugin: Path
    name: str
    op: str
    dtype: str

    def allclose_verdict(self) -> str:
        check = CUDA_TESTS / "usual_check.py"
        return run(sys.executable, "-B", check, *self, PYTHONPATH=str(PACKAGE_FOLDER)).strip()

    def assay_verdict(self, folder: Path) -> str:
        file = folder / f"{self.name}.json"
        selection: list[str | Path] = ["--plugin", self.plugin, "--kernel", self.name]
        to_the_first_failure = ["--jobs=1", "--shrink=0", "--suggest=0", "--gtest_fail_fast"]
        run(ASSAY, "validate", *selection, *to_the_first_failure, "--json", file, statuses=(0, 1))
        for result in results_in(file):
            if result["status"] not in ("pass", "unsupported"):
                return f"rejects, on {result['case']}"
        return "passes"


def faulty_kernels_of(plugin: Path) -> list[FaultyKernel]:
    listing = run(ASSAY, "list", "kernels", "--plugin", plugin, "--kernel", "faulty_*")
    return [FaultyKernel(plugin, *row.split()[1:4]) for row in listing.splitlines()[1:]]


def measure_allclose(folder: Path, with_assay: bool) -> None:
    native = folder / "native_kernels.so"
    options = ["-std=c++20", "-arch=native", "-shared", "-Xcompiler", "-fPIC"]
    source = CUDA_TESTS / "native_kernels.cu"
    run("nvcc", *options, f"-I{ROOT}/framework/plugin", source, "-o", native)
    plugins = [CUDA_TESTS / "triton_kernels.py", CUDA_TESTS / "cupy_kernels.py", native]
    with ThreadPoolExecutor(max_workers=4) as pool:
        kernels = [kernel for each in pool.map(faulty_kernels_of, plugins) for kernel in each]
        columns = {
            "Kernel": [f"{kernel.plugin.stem}/{kernel.name}" for kernel in kernels],
            "allclose": list(pool.map(FaultyKernel.allclose_verdict, kernels)),
        }
        if with_assay:
            columns["assay"] = list(pool.map(lambda each: each.assay_verdict(folder), kernels))
    print_header(*columns)
    for row in zip(*columns.values(), strict=True):
        print_row(*row)
    passes = columns["allclose"].count("passes")
    print(f"\nallclose at 1e-2, on 1024 x 1024 of randn, passes {passes} of {len(kernels)}")
    print_versions("torch", "triton", "cupy")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    figures = parser.add_subparsers(dest="figure", required=True)
    checks = figures.add_parser("checks", help="small checks a second, for a NumPy kernel")
    checks.add_argument("--count", type=int, default=20_000, help="of cases (%(default)s)")
    figures.add_parser("verdict", help="the time of the Triton example's default suite")
    figures.add_parser("times", help="assay bench --cold beside Triton's do_bench")
    allclose = figures.add_parser("allclose", help="which faulty kernels allclose passes")
    allclose.add_argument("--with-assay", action="store_true", help="give assay's verdicts too")
    arguments = parser.parse_args()
    if not ASSAY.exists():
        parser.error(f"there is no {ASSAY}: build it, or name its folder in ASSAY_BUILD")

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if arguments.figure == "checks":
            measure_small_checks(folder, arguments.count)
        elif arguments.figure == "verdict":
            measure_verdict(folder)
        elif arguments.figure == "times":
            measure_times(folder)
        else:
            measure_allclose(folder, arguments.with_assay)


if __name__ == "__main__":
    main()
