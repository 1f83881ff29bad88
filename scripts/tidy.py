"""Runs clang-tidy on source files, skipping those that passed before with the same contents."""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "assay" / "tidy"
# Earlier versions search the system headers too, and take half as long again.
TIDY = "clang-tidy-22"


@dataclass(frozen=True)
class Unit:
    folder: Path
    command: list[str]


def read_units() -> dict[Path, Unit]:
    """A file that both builds compile is checked as the native one does."""
    units = {}
    for database in ("build/aarch64/compile_commands.json", "build/compile_commands.json"):
        if (ROOT / database).exists():
            for entry in json.loads((ROOT / database).read_text()):
                command = shlex.split(entry["command"])
                output = command.index("-o")
                del command[output : output + 2]
                units[Path(entry["file"]).resolve()] = Unit(Path(entry["directory"]), command)
    return units


def fingerprint(unit: Unit, settings: bytes) -> str:
    """Covers the command and every file of ours that it reads, wherever the checkout is."""
    rule = subprocess.run(
        [*unit.command, "-MM"], cwd=unit.folder, capture_output=True, text=True, check=False
    ).stdout
    digest = hashlib.sha256(settings)
    digest.update(" ".join(unit.command).replace(str(ROOT), "").encode())
    for dependency in shlex.split(rule.replace("\\\n", " "))[1:]:
        digest.update((unit.folder / dependency).read_bytes())
    return digest.hexdigest()


def findings(source: Path, unit: Unit | None, settings: bytes) -> str:
    if unit is None:
        return f"{source}: not in build/; scripts/build and scripts/peers configure every file\n"
    # The source is added here, as GCC lists nothing for a file that only clang can compile.
    passed = CACHE / fingerprint(unit, settings + source.read_bytes())
    if passed.exists():
        return ""
    target = ["--target=aarch64-linux-gnu"] if "aarch64" in unit.command[0] else []
    flags = [word for word in unit.command[1:-1] if word != "-c"]
    # The compiler's own warnings are the build's to report.
    flags += ["-w", "-Wno-unknown-warning-option", "-Qunused-arguments"]
    done = subprocess.run(
        [TIDY, "--quiet", source, "--", *target, *flags],
        cwd=unit.folder,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        return done.stdout + done.stderr
    passed.touch()
    return ""


def main() -> int:
    CACHE.mkdir(parents=True, exist_ok=True)
    units = read_units()
    version = subprocess.run([TIDY, "--version"], capture_output=True, check=True).stdout
    settings = version.splitlines()[0] + (ROOT / ".clang-tidy").read_bytes()
    sources = [Path(name).resolve() for name in sys.argv[1:]]
    failed = False
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for text in pool.map(lambda path: findings(path, units.get(path), settings), sources):
            print(text, end="", flush=True)
            failed = failed or bool(text)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
