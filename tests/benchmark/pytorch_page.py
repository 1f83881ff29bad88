"""What docs/peers.md says of PyTorch, for the tests on the host and on CUDA."""

from pathlib import Path
from typing import NamedTuple

SOURCE = Path(__file__).resolve().parents[2]
SECTION = (SOURCE / "docs" / "peers.md").read_text().split("\n## PyTorch\n")[1].split("\n## ")[0]
KNOWN = SOURCE / "benchmark" / "peers" / "known.txt"
ENTRIES = [line for line in KNOWN.read_text().splitlines() if line.startswith("pytorch/")]


class Fault(NamedTuple):
    case: str
    gives: str
    only_on: str

    def shows_in(self, message):
        seen, _, expected = self.gives.partition(" for ")
        if expected:
            seen = "got " if seen == "garbage" else f"got {seen},"
        return seen in message.replace("-nan", "nan")


def listed_faults():
    table = SECTION.split("| Fault | Minimal case | Gives | Only on |\n")[1].split("\n\n")[0]
    rows = [row.split("|")[2:-1] for row in table.splitlines()[1:]]
    return [Fault(*(cell.strip(" `") for cell in row)) for row in rows]


def faults_that_do_not_show(assay, options, places):
    """They run as known failures, which are not tried again in new workers."""
    faults = [fault for fault in listed_faults() if fault.only_on in {"", *places}]
    assert faults
    (assay.folder / "faults.cases").write_text("".join(f"{fault.case}\n" for fault in faults))
    (assay.folder / "any.txt").write_text("pytorch/*  # is to fail\n")
    quickly = ["--known", "any.txt", "--shrink", 0]
    results = assay.results("validate", "faults.cases", *quickly, *options)
    shown = set()
    for result in results:
        fault = faults[int(result["source"].rpartition(":")[2]) - 1]
        if result["status"] != "pass" and fault.shows_in(result["message"]):
            shown.add(fault)
    return set(faults) - shown
