import sys
import textwrap

import pytest


@pytest.fixture
def plugin(assay, monkeypatch):
    """Gives a function that writes a plugin in Python, and returns the options that load it."""
    monkeypatch.setenv("ASSAY_PYTHON", sys.executable)

    def write(source, name="mine.py"):
        (assay.folder / name).write_text("import assay, numpy as np\n" + textwrap.dedent(source))
        return ["--plugin", name]

    return write


@pytest.fixture
def verdicts(assay):
    """Gives a function from a plugin and case lines to each result's status and message."""

    def check(options, *lines, status=0):
        cases = []
        for line in lines:
            cases += ["--case", line if "fill=" in line else f"{line} fill=uniform"]
        quickly = ["--shrink", 0, "--suggest", 0, "--jobs", 1]
        results = assay.results("validate", *options, *cases, *quickly, status=status)
        return [(each["status"], each.get("message", "")) for each in results]

    return check
