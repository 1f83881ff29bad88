"""The limits that assay bench holds its times against."""

import json
import os
import time

import numpy as np
import pytest

OUT_OF_REACH = 1e15


def bench(assay, *arguments, env=None):
    """The one result, and its device's ceilings by name."""
    [result] = assay.results("bench", "--repetitions", 3, *arguments, env=env)
    devices = json.loads((assay.folder / "results.json").read_text())["context"]["devices"]
    ceilings = {each["name"]: each for device in devices for each in device.get("ceilings", [])}
    return result, ceilings


def relu(assay, *arguments, size=256, env=None):
    """By a kernel that takes 100 µs, which is far under any true limit."""
    kernel = ["--plugin", assay.plugin("timed"), "--kernel", "slow_start"]
    return bench(assay, "--case", f"relu f32:{size}", *kernel, *arguments, env=env)


def kept(assay):
    return assay.folder / "assay-cache" / "ceilings.tsv"


def rewrite(assay, names, value):
    """Changes kept ceilings, and saves the file as Windows would."""
    entries = dict(line.split("\t") for line in kept(assay).read_text().splitlines())
    for key in entries:
        if key.split(" | ")[-1] in names:
            entries[key] = value
    kept(assay).write_text("".join(f"{key}\t{text}\r\n" for key, text in entries.items()))


def trusted(rate, seconds=3600):
    return f"{rate} until {int(time.time()) + seconds}"


def test_a_small_case_is_held_against_a_cache_unless_it_is_cold(assay):
    result, ceilings = relu(assay)
    assert result["limit"] in ("L1", "cache")
    cache = ceilings[result["limit"]]
    assert cache["working_set"] >= result["bytes"]
    least_ns = 1e9 * result["bytes"] / cache["bytes_per_second"]
    assert result["roofline_share"] == pytest.approx(least_ns / result["median_ns"], rel=1e-2)
    assert relu(assay, "--cold")[0]["limit"] == "memory"


def test_only_the_ceilings_that_are_needed_are_measured_and_only_once(assay):
    result, ceilings = relu(assay)
    assert set(ceilings) == {result["limit"], "memory", "f32"}
    [device] = json.loads((assay.folder / "results.json").read_text())["context"]["devices"]
    assert device["bytes_per_second"] == ceilings["memory"]["bytes_per_second"]
    assert device["flops_per_second"] == ceilings["f32"]["flops_per_second"]
    before = kept(assay).read_text()
    assert relu(assay)[1] == ceilings
    assert kept(assay).read_text() == before


def test_a_kept_ceiling_that_is_too_low_does_not_stay(assay):
    name = relu(assay)[0]["limit"]
    beaten = trusted(1000)
    stale = trusted(1e8, seconds=-1)
    for value in [beaten, stale, "1e8 1e8", "nan until inf"]:
        rewrite(assay, [name], value)
        result, ceilings = relu(assay)
        assert ceilings[name]["bytes_per_second"] > 2e8, value
        assert result["roofline_share"] < 1
        assert "above" not in result.get("note", "")
        assert value not in kept(assay).read_text()


def test_only_ceilings_measure_lowers_a_kept_ceiling(assay):
    relu(assay)
    rewrite(assay, ["f32"], trusted(OUT_OF_REACH, seconds=-1))
    assert relu(assay)[1]["f32"]["flops_per_second"] == OUT_OF_REACH
    assert relu(assay, "--ceilings", "measure")[1]["f32"]["flops_per_second"] < OUT_OF_REACH


def test_a_result_above_its_limit_says_so_and_raises_no_ceiling(assay):
    np.save(assay.folder / "identity.npy", np.eye(1024, dtype=np.float32))
    case = "fully_connected f32:32x1024 f32:1024x1024=identity.npy"
    result, ceilings = bench(assay, "--case", case, "--plugin", assay.plugin("identity_weights"))
    assert result["roofline_share"] > 3
    assert "above the limit" in result["note"]
    assert ceilings["f32"]["flops_per_second"] < 1e9 * result["flops"] / result["median_ns"] / 3


def test_an_8_bit_product_is_held_against_8_bit_arithmetic(assay):
    case = "fully_connected qasymm8@0.05,128:256x256 qasymm8@0.01,128:256x256"
    selection = ["--case", case, "--backend", "opencl", "--kernel", "*panels", "--device", "cpu"]
    bench(assay, *selection)
    rewrite(assay, ["L1", "L2", "L3", "L4", "cache", "memory"], trusted(1e17))
    rewrite(assay, ["f32"], trusted(1e12))
    rewrite(assay, ["int8", "int8 matrix"], trusted(1e13))
    result, _ = bench(assay, *selection)
    assert result["limit"] in ("int8", "int8 matrix")
    least_ns = 1e9 * result["flops"] / 1e13
    assert result["roofline_share"] == pytest.approx(least_ns / result["median_ns"], rel=1e-2)


def test_more_threads_than_cores_get_the_ceilings_of_all_cores(assay):
    relu(assay, "--threads", 1000)
    assert f"| {len(os.sched_getaffinity(0))} threads |" in kept(assay).read_text()


def test_ceilings_that_cannot_be_kept_are_still_used(assay):
    result, _ = relu(assay, env={"ASSAY_CACHE": "/dev/null/cache"})
    assert 0 < result["roofline_share"] < 1
