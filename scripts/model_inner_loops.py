#!/usr/bin/env python3
"""Runs the inner loops of the built NEON products through llvm-mca's models of Arm cores.

At its peak a loop keeps either all vector pipes or all load pipes busy with useful work, whichever
takes longer, and spends no cycle on anything else. In a plain product only multiplications are
useful. A block product must also unpack codes and apply scales, so all its vector arithmetic
counts, and the loads of its operands. Copies of registers and loads of constants never count.

Exits 1 if a loop spills or falls short of its share of that peak: 90% for a plain product, and 85%
for a block product. The models assume that every load hits the L1 cache, so this is a stand-in for
timing on Arm hardware.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

PLAIN_SHARE = 0.9
BLOCK_SHARE = 0.85
ITERATIONS = 200
SMMLA_IN_FOUR_ROWS = 64  # in each turn of the loop for a last, lower tile
BOTH_CORES = ("neoverse-n1", "neoverse-v2")
LOAD_PIPES = {"neoverse-n1": 2, "neoverse-n2": 3, "neoverse-v2": 3}
# In the order of Packing, in neon/lowbit/codes.h.
PACKINGS = ("s2", "u2", "s3", "s4", "u4", "table4", "s5", "u5", "s6", "s8")
DEFAULT_PLUGIN = Path(__file__).resolve().parents[1] / "build/lib/assay/aarch64/backends/neon.so"


@dataclass(frozen=True)
class Microkernel:
    name: str
    arithmetic: str  # the C++ type that the loops are instantiated with
    multiply: str  # the mnemonic
    cores: tuple[str, ...]
    always_packs: bool = False


MICROKERNELS = (
    Microkernel("f32", "Singles", "fmla", BOTH_CORES),
    Microkernel("f16", "Halves", "fmla", BOTH_CORES),
    Microkernel("dotprod", "DotProducts", "sdot", BOTH_CORES),
    Microkernel("i8mm", "MatrixProducts", "smmla", ("neoverse-v2",), always_packs=True),
)


@dataclass(frozen=True)
class Loop:
    name: str
    lines: list[str]
    multiply: str  # the mnemonic
    cores: tuple[str, ...]
    is_block_product: bool = False

    def multiplies(self) -> int:
        return count_of(self.multiply, self.lines)

    def useful_arithmetic(self) -> int:
        if not self.is_block_product:
            return self.multiplies()
        return sum(bool(re.match(r"(?!ld|st|mov)\w+\s+v\d", line)) for line in self.lines)

    def useful_loads(self) -> int:
        """How many vectors of operands it reads."""
        if not self.is_block_product:
            return 0
        vectors = 0
        for index, line in enumerate(self.lines):
            load = re.match(r"(ld\w+)\s+(.*?), \[", line)
            if load is None or self.starts_sums(index):
                continue
            vectors += 2 if load[1] == "ld4r" else load[2].count(",") + 1
        return vectors

    def starts_sums(self, index: int) -> bool:
        """Whether products are added to what that line loads, which is then a constant."""
        register = re.findall(r"\b[vqd](\d+)\b", self.lines[index])[:1]
        for line in self.lines[index + 1 :]:
            registers = re.findall(r"\b[vqd](\d+)\b", line)
            if set(register) & set(registers):
                return line.startswith(self.multiply) and registers[:1] == register
        return False

    def spills(self) -> int:
        """A loop has nothing to store, and nothing to fetch from the stack."""
        return sum(bool(re.match(r"st|.*\[sp\b", line)) for line in self.lines)


@dataclass(frozen=True)
class Timing:
    cycles: float  # of an iteration
    slot: float  # the cycles for each instruction, when all vector pipes are busy


def refuse(message: str) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(2)


def run_llvm(tool: str, arguments: list[str], source: str = "") -> str:
    program = shutil.which(f"{tool}-19")
    if program is None:
        refuse(f"{tool}-19 is missing; it is in the package llvm-19")
    done = subprocess.run(
        [program, *arguments], input=source, capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        refuse(done.stderr.strip())
    return done.stdout


def loops_of(function: str) -> Iterator[list[str]]:
    """Each loop that has no branch but its last instruction, as assembly."""
    body: dict[int, str] = {}
    for address, text in re.findall(r"^ *([0-9a-f]+):\s+(.*?)\s*(?://.*)?$", function, re.M):
        body[int(address, 16)] = text
        if not re.match(r"(b|bl|br|blr|ret|b\.\w+|[ct]bn?z)(\s|$)", text):
            continue
        branch = re.match(r"(.*\s)0x([0-9a-f]+) <", text)
        if branch and (start := int(branch[2], 16)) in body:
            kept = [line for at, line in body.items() if at >= start]
            yield [*kept[:-1], f"{branch[1]}."]
        body = {}


def count_of(mnemonic: str, lines: list[str]) -> int:
    return sum(line.split()[0] == mnemonic for line in lines)


def inner_loops(
    listing: str, name: str, multiply: str, limit: int = sys.maxsize
) -> list[tuple[tuple[str, ...], list[str]]]:
    """For each function that matches `name`, its groups and the loop that multiplies the most.

    Loops of more than `limit` multiplications are passed over.
    """
    found = []
    for function in re.finditer(r"^[0-9a-f]+ <([^\n]*)>:\n((?:[^\n]+\n)+)", listing, re.M):
        if match := re.search(name, function[1]):
            loops = (each for each in loops_of(function[2]) if count_of(multiply, each) <= limit)
            loop = max(loops, key=lambda each: count_of(multiply, each), default=[])
            if count_of(multiply, loop) == 0:
                refuse(f"found no loop of {multiply} without branches in {function[1]}")
            found.append((match.groups(), loop))
    if not found:
        refuse(f"found no function like {name}; is this the neon plugin, with its symbols?")
    return found


def plain_loops(listing: str) -> Iterator[Loop]:
    for kernel in MICROKERNELS:
        forms = [("packed", "multiply_tiles", sys.maxsize)]
        if kernel.always_packs:
            forms.append(("4 packed rows", "multiply_tiles", SMMLA_IN_FOUR_ROWS))
        else:
            forms.append(("as stored", "multiply_rows", sys.maxsize))
        for form, function, limit in forms:
            name = rf"{function}<.*::{kernel.arithmetic}, 4>"
            for _, lines in inner_loops(listing, name, kernel.multiply, limit):
                yield Loop(f"{kernel.name}, {form}", lines, kernel.multiply, kernel.cores)


def form_of(depth: str, has_zero_points: str, has_long_groups: str = "false") -> str:
    words = [f"{depth} deep"]
    if has_long_groups == "true":
        words.append("long groups")
    if has_zero_points == "true":
        words.append("zero points")
    return ", ".join(words)


def block_loops(listing: str) -> Iterator[Loop]:
    of_rows = r"multiply_row<.*::RowDots, \(.*Packing\)(\d+), (\d+), (\w+), (\w+)>"
    for (packing, *form), lines in sorted(inner_loops(listing, of_rows, "sdot")):
        name = f"1 row, {PACKINGS[int(packing)]}, {form_of(*form)}"
        yield Loop(name, lines, "sdot", BOTH_CORES, is_block_product=True)
    for (rows,), lines in sorted(inner_loops(listing, r"multiply_few_rows<(\d+)>", "sdot")):
        name = f"{rows} rows, s4, 32 deep, long groups"
        yield Loop(name, lines, "sdot", BOTH_CORES, is_block_product=True)
    for extension, arithmetic, multiply, cores in (
        ("dotprod", "TileDots", "sdot", BOTH_CORES),
        ("i8mm", "TileMatrices", "smmla", ("neoverse-n2", "neoverse-v2")),
    ):
        of_tiles = rf"multiply_whole_tile<.*::{arithmetic}, (\d+), (\d+), (\w+)>"
        for (rows, *form), lines in sorted(inner_loops(listing, of_tiles, multiply)):
            name = f"{rows} rows, {extension}, {form_of(*form)}"
            yield Loop(name, lines, multiply, cores, is_block_product=True)


def model(loop: Loop, core: str) -> Timing:
    arguments = ["-mtriple=aarch64", f"-mcpu={core}", f"-iterations={ITERATIONS}", "-json"]
    region = json.loads(run_llvm("llvm-mca", arguments, "\n".join(loop.lines)))["CodeRegions"][0]
    mnemonics = [line.split()[0] for line in loop.lines]
    multiply = region["InstructionInfoView"]["InstructionList"][mnemonics.index(loop.multiply)]
    return Timing(region["SummaryView"]["TotalCycles"] / ITERATIONS, multiply["RThroughput"])


def report(loop: Loop, core: str) -> bool:
    """Prints a row of the table, and says whether the loop is good enough on that core."""
    timing = model(loop, core)
    peak = max(loop.useful_arithmetic() * timing.slot, loop.useful_loads() / LOAD_PIPES[core])
    share = peak / timing.cycles
    multiplying = loop.multiplies() * timing.slot / timing.cycles
    wanted = BLOCK_SHARE if loop.is_block_product else PLAIN_SHARE
    is_good = loop.spills() == 0 and share >= wanted
    cells = [loop.name, core, len(loop.lines), loop.multiplies(), f"{timing.cycles:.1f}"]
    cells += [f"{share:.1%}", f"{multiplying:.1%}", loop.spills(), "" if is_good else "short"]
    print("|", " | ".join(map(str, cells)), "|")
    return is_good


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plugin", nargs="?", type=Path, default=DEFAULT_PLUGIN)
    parser.add_argument("--show", action="store_true", help="also print each loop")
    parser.add_argument("--only", default="", help="only the loops whose names contain this")
    options = parser.parse_args()
    arguments = ["--disassemble", "--demangle", "--no-show-raw-insn", str(options.plugin)]
    listing = run_llvm("llvm-objdump", arguments)
    loops = [*plain_loops(listing), *block_loops(listing)]
    loops = [loop for loop in loops if options.only in loop.name]
    if not loops:
        refuse(f"no loop's name contains {options.only!r}")

    print("| Loop | Core | Instructions | Multiplies | Cycles | Of peak | Multiplying | Spills | |")
    print("|---|---|--:|--:|--:|--:|--:|--:|---|")
    verdicts = [report(loop, core) for loop in loops for core in loop.cores]
    if options.show:
        for loop in loops:
            print(f"\n{loop.name}:", *loop.lines, sep="\n  ")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
