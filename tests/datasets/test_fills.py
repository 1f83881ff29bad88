"""Each fill shows a fault that `uniform` hides, and passes the twin that lacks the fault."""

import pytest

CAST = "cast f32:16x64 out=bf16"
SOFTMAX = "softmax f32:12x200"
QUANTIZED = "fully_connected qasymm8@0.02,0:{}x15 qasymm8@0.01,255:64x15 s32:64"
WINOGRAD = "conv2d f32:1x8x66x1 f32:1x1x3x1"


def failed_kernels(assay, lines, status, seeds=4):
    cases = [
        word
        for line in lines
        for seed in range(seeds)
        for word in ("--case", f"{line} seed={seed}")
    ]
    plugin = assay.plugin("value_faults")
    results = assay.results("validate", "--plugin", plugin, "--shrink", 0, *cases, status=status)
    assert {result["status"] for result in results} <= {"pass", "fail"}
    return {result["kernel"] for result in results if result["status"] == "fail"}


@pytest.mark.parametrize(
    ("line", "fill", "faulty", "twin"),
    [
        (CAST, "special", {"rounds_nan", "truncates_nan", "positive_nan_only"}, "cast"),
        (SOFTMAX, "trend", {"maximum_of_the_head"}, "softmax"),
        (SOFTMAX, "outliers", {"maximum_of_all_rows"}, "softmax"),
        ("layer_norm f32:12x1000 f32:1000", "dominant", {"shifts_by_first"}, "layer_norm"),
        ("fully_connected f32:16x40 f32:8x40 f32:8", "sparse", {"skips_zero_rows"}, "float_layer"),
        (
            QUANTIZED.format(5),
            "outliers",
            {"bias_in_16_bits", "doubles_the_sum"},
            "quantized_layer",
        ),
    ],
)
def test_a_fill_shows_what_uniform_hides(assay, line, fill, faulty, twin):
    assert not failed_kernels(assay, [f"{line} fill=uniform"], status=0)
    failed = failed_kernels(assay, [f"{line} fill={fill}"], status=1)
    assert faulty <= failed
    assert twin not in failed


def test_some_outputs_are_fitted_to_huge_biases(assay):
    lines = [QUANTIZED.format(rows) + " fill=dominant" for rows in range(1, 9)]
    failed = failed_kernels(assay, lines, status=1, seeds=1)
    assert failed == {"bias_in_16_bits", "bias_clamped", "doubles_the_sum"}


def test_pow_may_return_a_signalling_nan(assay):
    assert not failed_kernels(assay, ["pow f32:40x64 f32:40x64 fill=special"], status=0)


def test_slack_covers_a_transform_that_mixes_unlike_values(assay):
    lines = [f"{WINOGRAD} fill={fill}" for fill in ("trend", "outliers", "dominant", "sparse")]
    assert failed_kernels(assay, lines, status=1, seeds=8) == {"winograd_without_slack"}
