"""Usage: list_skips.py LOG. Prints what CTest's log shows was skipped, and why."""

import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

START_OF_TEST = re.compile(r"^\d+/\d+ Test: (.+)$", re.MULTILINE)
PYTEST_SKIP = re.compile(r"^SKIPPED \[(\d+)\] .+?(?::\d+)?: (.*)$", re.MULTILINE)
GOOGLETEST_SKIP = re.compile(r"^.+:\d+: Skipped\n(.*)$", re.MULTILINE)


def skips_by_reason(log: str) -> dict[str, Counter[str]]:
    """For each reason, how many tests it skipped within each of CTest's."""
    skips: dict[str, Counter[str]] = defaultdict(Counter)
    _, *names_and_outputs = START_OF_TEST.split(log)
    for name, output in zip(names_and_outputs[::2], names_and_outputs[1::2], strict=True):
        for count, reason in PYTEST_SKIP.findall(output):
            skips[reason][name] += int(count)
        for reason in GOOGLETEST_SKIP.findall(output):
            skips[reason][name] += 1
    return skips


def main() -> None:
    skips = skips_by_reason(Path(sys.argv[1]).read_text(errors="replace"))
    if skips:
        print("\nSkipped, and so not tested:")
    for reason, counts in sorted(skips.items()):
        places = ", ".join(f"{count} in {name}" for name, count in sorted(counts.items()))
        print(f"  {reason}\n    {places}")


if __name__ == "__main__":
    main()
