"""Faults that touch few elements or only large cases, and checks that could not fail."""

import json
import subprocess

import numpy
import pytest

LARGE_LAYER = "fully_connected f32:256x512 f32:512x512 fill=uniform"


def result_of(assay, command, kernel, case, *more, status=1):
    plugin = ["--plugin", assay.plugin("patchy"), "--kernel", kernel]
    brief = ["--shrink", 0, "--suggest", 0] if command == "validate" else []
    [result] = assay.results(command, *plugin, "--case", case, *brief, *more, status=status)
    return result


@pytest.mark.parametrize("command", ["validate", "bench"])
@pytest.mark.parametrize(
    ("kernel", "case", "message"),
    [
        ("leaves_holes", "relu f32:4000000 fill=uniform", "3 of 4000000 elements are wrong"),
        ("loses_terms", LARGE_LAYER, "16 of 131072 elements are wrong"),
        ("narrow_zeros", "fully_connected f16:1x4096 f16:1024x4096 fill=uniform", "are wrong"),
    ],
)
def test_wrong_elements_fail_anywhere(assay, command, kernel, case, message):
    result = result_of(assay, command, kernel, case)
    assert result["status"] == "fail"
    assert message in result["message"]


def test_a_large_case_is_run_again(assay):
    result = result_of(assay, "validate", "races", LARGE_LAYER)
    assert "two runs on the same inputs differ: y[100," in result["message"]


def test_a_dump_holds_the_whole_of_a_large_failure(assay):
    result_of(assay, "validate", "loses_terms", LARGE_LAYER, "--dump", "dump")
    [folder] = (assay.folder / "dump").iterdir()
    x, w, expected, actual = (
        numpy.load(folder / f"{name}.npy")
        for name in ("input_x", "input_w", "expected_y", "actual_y")
    )
    assert numpy.allclose(expected, x.astype(float) @ w.T, atol=1e-5)
    assert numpy.count_nonzero(abs(expected - actual) > 1e-3) == 16


@pytest.mark.parametrize(
    ("kernel", "case", "broken"),
    [
        ("declines_padding", "relu f32:3x5", "promises ASSAY_STRIDED"),
        ("prepares_once", "fully_connected f32:3x5 f32:2x5", "had accepted it before"),
    ],
)
def test_a_later_prepare_may_not_decline(assay, kernel, case, broken):
    result = result_of(assay, "validate", kernel, f"{case} fill=uniform")
    assert result["status"] == "fail"
    assert broken in result["message"]


def test_a_worker_without_room_for_a_later_run_gives_no_pass(assay):
    # With a gap after each row, the input takes four times the room.
    command = ["validate", "--plugin", assay.plugin("patchy"), "--kernel", "leaves_no_room"]
    more = ["--case", "relu f32:1000000x1 fill=uniform", "--json", "r.json"]
    subprocess.run([assay.program, *command, *more], cwd=assay.folder, check=False)
    [result] = json.loads((assay.folder / "r.json").read_text())["results"]
    assert result["status"] == "unsupported"
    assert "with padded rows: the worker's machine has no room" in result["message"]


def test_slack_applies_before_a_clamp(assay):
    case = "fully_connected f32:64x16 f32:64x16 clamp=0,inf fill=uniform"
    result = result_of(assay, "validate", "errs_within_slack", case, status=0)
    assert result["status"] == "pass"
    assert not result.get("vacuous")


def test_an_honest_narrow_accumulator_has_a_real_pass(assay):
    assay.need_aarch64()
    case = "fully_connected f16:1x4096 f16:256x4096 fill=uniform"
    [result] = assay.results("validate", "--backend", "neon", "--kernel", "*fp16", "--case", case)
    assert result["allowances"] == ["accumulator=f16"]
    assert result["status"] == "pass"
    assert not result.get("vacuous")
