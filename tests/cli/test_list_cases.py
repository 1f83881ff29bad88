"""Listing and filtering cases makes no large tensors."""

import re
import subprocess
import sys

import pytest

LARGE = [
    "add qasymm8@0.5,1:20000x20000 qasymm8@0.5,1:20000x20000 fill=uniform",
    "softmax qasymm8@0.5,1:9000000 fill=uniform",
]


def listed(assay, *arguments):
    """The lines, and the most memory that it took, in MiB."""
    # A child's peak starts from its parent's, so a small process stands between it and pytest.
    script = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    script += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)"
    command = [sys.executable, "-c", script, assay.program, "list", "cases", *arguments]
    *lines, peak = subprocess.check_output(command, text=True).splitlines()
    return lines, int(peak)


@pytest.mark.parametrize("suite", ["nightly", "bandwidth"])
def test_a_suite_is_listed_in_little_memory(assay, suite):
    lines, peak = listed(assay, "--suite", suite)
    assert len(lines) > 100
    assert peak < 300


def test_the_huge_cases_of_nightly_keep_their_scales(assay):
    selection = ["--op", "matmul,reduce_sum,conv2d", "--filter", ":2097155x|:1x4099x4099x128"]
    lines, peak = listed(assay, "--suite", "nightly", *selection)
    scales = {line.split()[0]: re.search(r"out=qasymm8@(\S+)", line)[1] for line in lines}
    assert scales == {"matmul": "0.27,175", "reduce_sum": "39,25", "conv2d": "0.092,149"}
    assert peak < 300


@pytest.mark.parametrize("line", LARGE)
def test_a_large_line_is_listed_unfitted(assay, line):
    [complete], peak = listed(assay, "--case", line, "--filter", "uniform")
    assert " out=qasymm8 " in complete
    assert peak < 300
    assert listed(assay, "--case", complete)[0] == [complete]


def test_the_fitted_line_of_a_result_finds_its_case(assay):
    lines = [f"{op} qasymm8@0.5,1:1100000 fill=uniform" for op in ("sigmoid", "tanh")]
    cases = ["--case", lines[0], "--case", lines[1]]
    result, _ = assay.results("validate", *cases, "--backend", "opencl")
    assert "out=qasymm8@" in result["case"]
    for pattern in (result["case"], f"^{re.escape(result['case'])}$"):
        [found], _ = listed(assay, *cases, "--filter", pattern)
        assert found.startswith("sigmoid")
