"""Runs clang-tidy on source files, skipping those that passed before with the same contents.

Most of its time goes on headers, so files of one target are checked together, as one text. That
can only pass them: a finding is reported from a run on its file alone.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "assay" / "tidy"
# Earlier versions search the system headers too, and take half as long again.
TIDY = "clang-tidy-22"
LARGEST_BATCH = 16
# clang-format starts each declaration of a namespace in the first column.
DECLARATION = re.compile(
    r"^(?!namespace|using namespace)[a-zA-Z].*?([\w:]+)(?:[(\[{;]| [={:])", re.MULTILINE
)
PLAIN_ENUM = re.compile(r"^enum (?!class)[^{]*\{([^}]*)", re.MULTILINE)
# Unused `using` declarations are looked for only in the main file, and macros would leak.
NEEDS_OWN_RUN = re.compile(r"^\s*(using (?!namespace)[^=\n]*;|#define)", re.MULTILINE)


@dataclass(frozen=True)
class Unit:
    folder: Path
    command: list[str]

    @property
    def flags(self) -> list[str]:
        target = ["--target=aarch64-linux-gnu"] if "aarch64" in self.command[0] else []
        # The compiler's own warnings are the build's to report.
        quiet = ["-w", "-Wno-unknown-warning-option", "-Qunused-arguments"]
        return [*target, *(word for word in self.command[1:-1] if word != "-c"), *quiet]

    @property
    def source(self) -> Path:
        return Path(self.command[-1]).resolve()


@dataclass
class Batch:
    units: list[Unit] = field(default_factory=list)
    names: set[str] = field(default_factory=set)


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
    # The source is added here, as GCC lists nothing for a file that only clang can compile.
    digest = hashlib.sha256(settings + unit.source.read_bytes())
    digest.update(" ".join(unit.command).replace(str(ROOT), "").encode())
    for dependency in shlex.split(rule.replace("\\\n", " "))[1:]:
        digest.update((unit.folder / dependency).read_bytes())
    return digest.hexdigest()


def declared_names(text: str) -> set[str]:
    """A guess: a name that it misses costs only time."""
    names = set(DECLARATION.findall(text))
    for members in PLAIN_ENUM.findall(text):
        names.update(re.findall(r"[a-z]\w*", members))
    return {name for name in names if not name.isupper() and name != "enum"}


def batches_of(units: list[Unit]) -> list[list[Unit]]:
    """The files of a batch have the same flags, and declare no name twice."""
    alone = []
    by_flags: dict[tuple[str, ...], list[Batch]] = {}
    for unit in units:
        text = unit.source.read_text()
        if unit.source.suffix != ".cpp" or NEEDS_OWN_RUN.search(text):
            alone.append([unit])
            continue
        names = declared_names(text)
        batches = by_flags.setdefault(tuple(unit.flags), [])
        with_room = (batch for batch in batches if len(batch.units) < LARGEST_BATCH)
        batch = next((batch for batch in with_room if not batch.names & names), None)
        if batch is None:
            batches.append(batch := Batch())
        batch.units.append(unit)
        batch.names |= names
    return [batch.units for batches in by_flags.values() for batch in batches] + alone


def tidy(source: Path, unit: Unit, *options: str) -> str:
    """What clang-tidy finds in the source, with the unit's flags."""
    done = subprocess.run(
        [TIDY, "--quiet", f"--config-file={ROOT}/.clang-tidy", *options, source, "--", *unit.flags],
        cwd=unit.folder,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode == 0:
        return ""
    return done.stdout + done.stderr or f"{source}: {TIDY} ended with {done.returncode}\n"


def findings(batch: list[Unit]) -> dict[Path, str]:
    """For each file that has any."""
    if len(batch) == 1:
        text = tidy(batch[0].source, batch[0])
        return {batch[0].source: text} if text else {}
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as joined:
        joined.writelines(f'#include "{unit.source}"\n' for unit in batch)
        joined.flush()
        text = tidy(Path(joined.name), batch[0], "--header-filter=.*")
    if not text:
        return {}
    # Either a file has a finding, or two of them clash.
    blamed = [unit for unit in batch if re.search(f"{re.escape(str(unit.source))}:.* error:", text)]
    others = [unit for unit in batch if unit not in blamed]
    if not (blamed and others):
        blamed, others = batch[::2], batch[1::2]
    return findings(blamed) | findings(others)


def main() -> int:
    CACHE.mkdir(parents=True, exist_ok=True)
    known = read_units()
    version = subprocess.run([TIDY, "--version"], capture_output=True, check=True).stdout
    settings = version.splitlines()[0] + (ROOT / ".clang-tidy").read_bytes()
    sources = [Path(name).resolve() for name in sys.argv[1:]]
    failed = False
    for source in sources:
        if source not in known:
            print(f"{source}: not in build/; scripts/build and scripts/peers configure every file")
            failed = True
    units = [known[source] for source in sources if source in known]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        prints = pool.map(lambda unit: fingerprint(unit, settings), units)
        marks = {unit.source: CACHE / name for unit, name in zip(units, prints, strict=True)}
        batches = batches_of([unit for unit in units if not marks[unit.source].exists()])
        for batch, found in zip(batches, pool.map(findings, batches), strict=True):
            print(*found.values(), sep="", end="", flush=True)
            failed = failed or bool(found)
            for unit in batch:
                if unit.source not in found:
                    marks[unit.source].touch()
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
