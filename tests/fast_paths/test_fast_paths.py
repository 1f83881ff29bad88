"""Faults in fast paths, and their twins. scripts/score_fast_paths.py has the whole score."""

import shlex
from pathlib import Path

import pytest


def read_proofs():
    """By SET.{}.WHAT.OP, the arguments that tell the faulty kernel from its twin."""
    proofs = {}
    for path in sorted(Path(__file__).parent.glob("*/proofs.txt")):
        for row in path.read_text().splitlines():
            name, line, *more = row.split("\t")
            options = shlex.split("".join(more))
            proofs[f"{path.parent.name}.{{}}.{name}"] = ["--case", line, *options]
    return proofs


PROOFS = read_proofs()


def selection(assay, kernel):
    return "--plugin", assay.plugin("fast_paths"), "--kernel", kernel, "--shrink", 0, "--suggest", 0


def test_every_kernel_has_a_proof(assay):
    rows = assay("list", "kernels", "--plugin", assay.plugin("fast_paths")).stdout.splitlines()[1:]
    proven = {name.format(kind) for name in PROOFS for kind in ("faulty", "twin")}
    assert {row.split()[1] for row in rows} == proven


@pytest.mark.parametrize("name", PROOFS)
def test_a_proof_fails_the_faulty_kernel_alone(assay, name):
    for kind, status in (("faulty", 1), ("twin", 0)):
        kernel = selection(assay, name.format(kind))
        assay("validate", *kernel, "--jobs", 1, *PROOFS[name], status=status)


@pytest.mark.parametrize(
    "kernel",
    [
        "tensors.faulty.root_of_negative_infinity.pow",  # a constant as an operand
        "tensors.faulty.third_leftover_column_lost.concat",  # a count of inputs
        "tensors.faulty.doubling_ignores_scales.resize",  # a parameter just off a round one
        "tensors.faulty.corner_block_skipped.transpose",  # two large sizes
        "layers.faulty.pointwise_ignores_end_padding.conv2d",  # several parameters at once
        "mobile.faulty.table_key_lacks_zero_points.hard_swish",  # like cases in a row
    ],
)
def test_generated_cases_find_each_kind_of_fault(assay, kernel):
    options = ("--suite", "generated", "--gtest_fail_fast")
    results = assay.results("validate", *selection(assay, kernel), *options, status=1)
    assert "fail" in {result["status"] for result in results}


def test_the_twins_pass_a_few_generated_cases(assay):
    options = ("--suite", "generated", "--generate", 60)
    results = assay.results("validate", *selection(assay, "*.twin.*"), *options)
    assert {result["kernel"] for result in results} == {name.format("twin") for name in PROOFS}
