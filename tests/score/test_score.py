"""The checker's score. ASSAY_SCORE_SEEDS sets how many seeds the correct kernels must pass."""

import os
import subprocess
from collections import defaultdict

import pytest
from planted import BY_CLASS, BY_KERNEL, rejection_of, without_op
from rejection import FAILURES

SEEDS = range(1, 1 + int(os.environ.get("ASSAY_SCORE_SEEDS", "2")))
FAULT_CLASSES = {
    *("vector_tail", "identity", "read_out_of_bounds", "tile", "overflow", "narrow_operands"),
    *("range", "rounding", "nan", "ties", "index", "narrow_index", "strides", "aliasing"),
    *("stale_state", "race", "unwritten", "broadcasting", "parameters", "fallback"),
}


def kernels(assay, plugin):
    rows = assay("list", "kernels", "--plugin", assay.plugin(plugin)).stdout.splitlines()[1:]
    names = {row.split()[1] for row in rows}
    correct = {name for name in names if name.startswith("correct.")}
    return correct, names - correct


def opencl_races(assay):
    return {name for name in kernels(assay, "score_opencl")[1] if name.startswith("race.")}


def objections(results):
    """For each kernel that is not rejected as its planted fault should be, the first reason."""
    by_kernel = defaultdict(list)
    for result in results:
        if "kernel" in result:
            by_kernel[result["kernel"]].append(result)
    reasons = {name: rejection_of(name).objection(own) for name, own in by_kernel.items()}
    return [f"{name}: {reason}" for name, reason in reasons.items() if reason]


def rejected(assay, plugin, names, *arguments):
    """The kernels that fail a listed case. Each must fail for its planted fault alone."""
    selection = ("--plugin", assay.plugin(plugin), "--kernel", ",".join(names))
    listed = ("--generate", 0, "--shrink", 0, "--suggest", 0)
    results = assay.results("validate", *selection, *listed, *arguments, status=1)
    mismatches = objections(results)
    assert not mismatches, "\n".join(mismatches)
    return {result["kernel"] for result in results if result["status"] in FAILURES}


def test_the_score_covers_every_class(assay):
    correct, faulty = kernels(assay, "score")
    assert {name.split(".")[0] for name in faulty} == FAULT_CLASSES
    assert len(faulty) >= 60
    assert len(correct) >= 25


def test_the_planted_faults_are_those_of_the_kernels(assay):
    faulty = kernels(assay, "score")[1] | kernels(assay, "score_opencl")[1]
    assert BY_CLASS.keys() == FAULT_CLASSES
    assert BY_KERNEL.keys() <= set(map(without_op, faulty))


@pytest.mark.parametrize("seed", SEEDS[:3])
def test_precommit_rejects_the_faulty_host_kernels(assay, seed):
    faulty = {name for name in kernels(assay, "score")[1] if "past_2_31" not in name}
    assert faulty - rejected(assay, "score", faulty, "--seed", seed) == set()


def test_nightly_rejects_offsets_past_31_bits(assay):
    faulty = {name for name in kernels(assay, "score")[1] if "past_2_31" in name}
    assert rejected(assay, "score", faulty, "--suite", "nightly") == faulty


def test_precommit_rejects_the_faulty_opencl_kernels(assay):
    faulty = kernels(assay, "score_opencl")[1] - opencl_races(assay)
    assert rejected(assay, "score_opencl", faulty) == faulty


def test_oclgrind_rejects_the_opencl_races(assay):
    assay.need_oclgrind()
    races = opencl_races(assay)
    assert rejected(assay, "score_opencl", races, "--sanitize") == races


@pytest.mark.parametrize("plugin", ["score", "score_opencl"])
@pytest.mark.parametrize("seed", SEEDS)
def test_precommit_passes_the_correct_kernels(assay, plugin, seed):
    selection = ("--plugin", assay.plugin(plugin), "--kernel", "correct.*")
    results = assay.results("validate", *selection, "--seed", seed, "--generate", 30)
    passed = {result["kernel"] for result in results if result["status"] == "pass"}
    assert passed == kernels(assay, plugin)[0]


def test_oclgrind_passes_the_correct_kernels(assay):
    assay.need_oclgrind()
    selection = ("--plugin", assay.plugin("score_opencl"), "--kernel", "correct.*")
    assay("validate", *selection, "--sanitize", "--generate", 10)


def test_an_instruction_that_the_core_lacks_is_caught(assay, tmp_path):
    source = (assay.source / "examples/c_plugin/my_relu.c").read_text()
    unguarded = source.replace("(void)state;", '__asm__ volatile("udot v0.4s, v0.16b, v0.16b");')
    compiler = ["aarch64-linux-gnu-gcc", "-march=armv8.2-a+dotprod", "-shared", "-fPIC", "-xc"]
    include = f"-I{assay.source}/framework/plugin"
    plugin = tmp_path / "dotprod.so"
    subprocess.run([*compiler, include, "-", "-o", plugin], input=unguarded, text=True, check=True)

    selection = ("--plugin", plugin, "--case", "relu f32:4 fill=uniform")
    cores = ("--cpu", "cortex-a53,neoverse-n1")
    results = assay.results("validate", *selection, *cores, "--suggest", 0, status=1)
    assert {result["cpu"]: result["status"] for result in results} == {
        "cortex-a53": "crash",
        "neoverse-n1": "pass",
    }
