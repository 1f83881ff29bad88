#!/usr/bin/python3
"""Scores the default suite on tests/fast_paths. Other options go to `assay validate`."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "build"
ASSAY = BUILD / "bin" / "assay"
PLUGIN = BUILD / "tests" / "plugins" / "fast_paths.so"


def kernels(kind: str) -> set[str]:
    command = [str(ASSAY), "list", "kernels", "--plugin", str(PLUGIN), "--kernel", f"*.{kind}.*"]
    rows = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return {row.split()[1] for row in rows.splitlines()[1:]}


def rejected(glob: str, options: Sequence[str]) -> set[str]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "results.json"
        command = [str(ASSAY), "validate", "--plugin", str(PLUGIN), "--kernel", glob, *options]
        done = subprocess.run(
            [*command, "--shrink", "0", "--json", str(path)], stdout=subprocess.DEVNULL, check=False
        )
        if done.returncode not in (0, 1):
            raise SystemExit(f"assay exited with {done.returncode} on {glob}")
        results = json.loads(path.read_text())["results"]
    return {each["kernel"] for each in results if each["status"] not in ("pass", "unsupported")}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["faulty", "twin"], help="must all fail, or all pass")
    parser.add_argument("seeds", type=int, nargs="+")
    arguments, options = parser.parse_known_args()
    names = kernels(arguments.kind)
    is_perfect = True
    for seed in arguments.seeds:
        seeded = ["--seed", str(seed), *options]
        if arguments.kind == "faulty":
            wrong = {name for name in names if not rejected(name, [*seeded, "--gtest_fail_fast"])}
        else:
            wrong = rejected("*.twin.*", seeded)
        right = len(names) - len(wrong)
        print(f"seed {seed}: {right} of {len(names)} judged rightly", *sorted(wrong), flush=True)
        is_perfect = is_perfect and not wrong
    return 0 if is_perfect else 1


if __name__ == "__main__":
    sys.exit(main())
