#!/usr/bin/env python3
"""Times suites, and prints the results that come nearest to their limits.

Exits with 1 if one is too far above its limit, or has none. Other options go to `assay bench`.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parent.parent
HIGHEST_SHARES = {"quick": 1.0, "operators": 1.1, "bandwidth": 1.1, "matmul": 1.1}


def bench(assay: Path, suite: str, options: list[str], path: Path) -> Any:
    command = [str(assay), "bench", "--suite", suite, "--backend", "opencl", "--json", str(path)]
    done = subprocess.run([*command, *options], stdout=subprocess.DEVNULL, check=False)
    if done.returncode != 0:
        sys.exit(f"{suite}: assay exited with {done.returncode}")
    return json.loads(path.read_text())


def print_ceilings(device: Any) -> None:
    print(f"  {device['name']}")
    for ceiling in device.get("ceilings", []):
        unit = "GB/s" if "bytes_per_second" in ceiling else "GFLOP/s"
        rate = ceiling.get("bytes_per_second") or ceiling["flops_per_second"]
        size = f", {ceiling['working_set'] >> 10:,} KiB" if "working_set" in ceiling else ""
        print(f"    {ceiling['name']:<12} {rate / 1e9:>12,.1f} {unit}{size}")


def check(suite: str, run: Any, shown: int) -> bool:
    timed = [result for result in run["results"] if "median_ns" in result]
    placed = [result for result in timed if "roofline_share" in result]
    placed.sort(key=lambda result: -result["roofline_share"])
    above = sum(result["roofline_share"] > HIGHEST_SHARES[suite] for result in placed)
    print(
        f"{suite}: {len(timed)} results, {above} above {HIGHEST_SHARES[suite]:.0%},"
        f" {len(timed) - len(placed)} without a limit"
    )
    for device in run["context"]["devices"]:
        if "ceilings" in device:
            print_ceilings(device)
    for result in placed[:shown]:
        share, limit = result["roofline_share"], result["limit"]
        print(f"  {share:6.1%} of {limit:<12} {result['kernel']:<20} {result['case'][:70]}")
    return above == 0 and 0 < len(placed) == len(timed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--assay", type=Path, default=SOURCE / "build" / "bin" / "assay")
    parser.add_argument("--suites", nargs="+", choices=HIGHEST_SHARES, default=list(HIGHEST_SHARES))
    parser.add_argument("--show", type=int, default=5, help="how many results of each suite")
    parser.add_argument("--keep", type=Path, help="a folder for the results files")
    arguments, options = parser.parse_known_args()

    all_within = True
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for suite in arguments.suites:
            run = bench(arguments.assay, suite, options, folder / f"{suite}.json")
            all_within &= check(suite, run, arguments.show)
            sys.stdout.flush()
    sys.exit(0 if all_within else 1)


if __name__ == "__main__":
    main()
