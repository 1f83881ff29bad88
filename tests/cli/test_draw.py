"""--draw gives cases of real layers' sizes, inside whatever else selects cases."""

import math
import re

import pytest


def drawn(assay, count, *arguments):
    listed = assay("list", "cases", "--draw", count, "--first-fill", *arguments)
    return listed.stdout.splitlines()


def ops_of(lines):
    return {line.split()[0] for line in lines}


def dtypes_of(line):
    return set(re.findall(r" ([a-z]\w+)(?:@[^:]*)?:\d", line))


def elements_of(line):
    shapes = re.findall(r":([\dx]+)", line)
    return sum(math.prod(map(int, shape.split("x"))) for shape in shapes)


def test_a_seed_decides_the_cases_and_a_longer_draw_starts_alike(assay):
    first = drawn(assay, 40, "--seed", 5)
    assert drawn(assay, 60, "--seed", 5)[:40] == first
    assert len(set(first) & set(drawn(assay, 40, "--seed", 6))) < 4


def test_a_draw_has_many_kinds_of_layer_from_one_token_to_large_batches(assay):
    lines = drawn(assay, 1000)
    assert len(set(lines)) == 1000
    assert {"attention", "conv2d", "fully_connected", "layer_norm", "softmax"} < ops_of(lines)
    assert set().union(*map(dtypes_of, lines)) == {"f32", "f16", "bf16", "s32"}
    sizes = sorted(map(elements_of, lines))
    assert sizes[0] < 10_000 < 1_000_000 < sizes[500] < 100_000_000 < sizes[-1] <= 2**28


@pytest.mark.parametrize("dtype", ["bf16", "qasymm8", "q4_k", "s32"])
def test_the_count_is_of_cases_in_the_chosen_dtype(assay, dtype):
    lines = drawn(assay, 8, "--dtype", dtype, "--max-memory", "4M")
    assert len(lines) == 8
    assert all(dtype in dtypes_of(line) for line in lines)


def test_an_op_that_no_usual_layer_has_comes_from_the_generator(assay):
    lines = drawn(assay, 30, "--op", "lrn,relu")
    assert ops_of(lines) == {"lrn", "relu"}
    assert min(elements_of(line) for line in lines if line.startswith("lrn")) > 20_000


def test_a_plugin_gets_cases_of_its_own_ops_and_dtypes(assay):
    plugin = assay.compile("mine.so", assay.source / "examples" / "c_plugin" / "my_relu.c")
    lines = drawn(assay, 12, "--plugin", plugin, "--backend", "opencl")
    assert len(lines) == 12
    assert all(line.startswith("relu f32:") for line in lines)


def test_the_filter_and_the_limit_on_memory_narrow_the_draw(assay):
    lines = drawn(assay, 20, "--filter", "causal=true", "--max-memory", "8M")
    assert len(lines) == 20
    assert all("causal=true" in line and elements_of(line) < 2**22 for line in lines)


def test_shards_share_out_one_draw(assay):
    shards = [drawn(assay, 30, "--shard", f"{part}/2") for part in (1, 2)]
    assert sorted(shards[0] + shards[1]) == sorted(drawn(assay, 30))


def test_a_draw_that_cannot_be_filled_is_refused(assay):
    refused = assay("list", "cases", "--draw", 3, "--filter", "no such thing", status=2)
    assert "--draw 3" in refused.stderr
    assert "--draw" in assay("bench", "--draw", 0, status=2).stderr
