"""The score on the ops of language models. ASSAY_SCORE_SEEDS sets the correct kernels' seeds."""

import os
from collections import defaultdict

import pytest
from planted import without_op
from planted_in_language import BY_CLASS, BY_KERNEL, rejection_of

SEEDS = range(1, 1 + int(os.environ.get("ASSAY_SCORE_SEEDS", "1")))
PLUGIN = "score_language"


def kernels(assay):
    rows = assay("list", "kernels", "--plugin", assay.plugin(PLUGIN)).stdout.splitlines()[1:]
    names = {row.split()[1] for row in rows}
    correct = {name for name in names if name.startswith("correct.")}
    return correct, names - correct


def validated(assay, names, *arguments, status):
    """The results of each kernel. None of them has threads, whose variants would only cost time."""
    selection = ("--plugin", assay.plugin(PLUGIN), "--kernel", ",".join(sorted(names)))
    brief = ("--shrink", 0, "--suggest", 0, "--threads", 1)
    by_kernel = defaultdict(list)
    for result in assay.results("validate", *selection, *brief, *arguments, status=status):
        if "kernel" in result:
            by_kernel[result["kernel"]].append(result)
    assert by_kernel.keys() == names
    return by_kernel


def test_the_tables_name_the_faults_of_the_kernels(assay):
    correct, faulty = kernels(assay)
    assert BY_CLASS.keys() == {name.partition(".")[0] for name in faulty}
    assert BY_KERNEL.keys() <= set(map(without_op, faulty))
    assert {name.rpartition(".")[2] for name in faulty} == {
        name.rpartition(".")[2] for name in correct
    }


def test_the_listed_cases_reject_each_faulty_kernel_for_its_fault(assay):
    by_kernel = validated(assay, kernels(assay)[1], "--generate", 0, status=1)
    reasons = {name: rejection_of(name).objection(own) for name, own in by_kernel.items()}
    mismatches = [f"{name}: {reason}" for name, reason in reasons.items() if reason]
    assert not mismatches, "\n".join(mismatches)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_correct_kernels_pass(assay, seed):
    by_kernel = validated(assay, kernels(assay)[0], "--seed", seed, "--generate", 10, status=0)
    for name, results in by_kernel.items():
        assert any(each["status"] == "pass" and not each.get("vacuous") for each in results), name


@pytest.mark.parametrize("fault", ["lost_block", "truncated_activations"])
def test_one_plain_line_tells_a_fault_at_4096_from_the_rule(assay, fault):
    faulty = f"at_4096.{fault}.fully_connected"
    correct = "correct.f16_scale_after_codes.fully_connected"
    line = "fully_connected f32:1x4096 q4_0:32x4096"
    by_kernel = validated(assay, {faulty, correct}, "--case", line, status=1)
    assert {result["status"] for result in by_kernel[correct]} == {"pass"}
    assert any(
        result["status"] == "fail" and "fill=uniform" in result["case"]
        for result in by_kernel[faulty]
    )


@pytest.mark.parametrize("value", ["1e-4", "3e-6"], ids=["subnormal", "zero"])
def test_a_sum_in_f16_may_have_a_scale_that_f16_loses(assay, value):
    """The second block keeps the check from being vacuous."""
    x = ",".join([value] * 32 + ["0.01", "-0.01"] * 16)
    line = f"fully_connected f32:1x64={x} q4_1:256x64 fill=uniform"
    validated(assay, {"correct.sums_in_f16.fully_connected"}, "--case", line, status=0)


def test_rope_may_overflow_before_a_gain_below_1(assay):
    line = "rope f32:1x1x1x2=3e38,3e38 s32:1x1=1 gain=0.7"
    validated(assay, {"correct.by_powers.rope"}, "--case", line, status=0)
