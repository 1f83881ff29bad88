"""The products, windows and attention of the OpenCL backend, where the suites do not reach."""

import pytest

FORMS = [{"ASSAY_OPENCL_FORM": "cpu"}, {"ASSAY_OPENCL_FORM": "gpu"}]
both_forms = pytest.mark.parametrize("form", FORMS, ids=["cpu", "gpu"])
# A named case would get every tuning, and each tile costs a compile.
DEFAULTS = ("--tuning", "defaults")


def passed(assay, form, *lines, options=DEFAULTS):
    cases = [word for line in lines for word in ("--case", line)]
    results = assay.results(
        "validate", "--backend", "opencl", "--require-supported", *cases, *options, env=form
    )
    ran = [result for result in results if result["backend"] == "opencl"]
    assert {result["status"] for result in ran} <= {"pass", "unsupported"}
    return [result for result in ran if result["status"] == "pass"]


@pytest.mark.parametrize(
    ("form", "kernel", "settings"), [("cpu", "conv2d_panels", 12), ("gpu", "conv2d_tiled", 36)]
)
def test_every_tile_and_split_is_right(assay, form, kernel, settings):
    line = "conv2d f32:1x11x12x4 f32:53x3x3x4 f32:53 pad=1 fill=uniform"
    done = assay(
        *("tune", "--backend", "opencl", "--kernel", kernel, "--case", line),
        *("--time", 600, "--repetitions", 1),
        env={"ASSAY_OPENCL_FORM": form, "ASSAY_CACHE": str(assay.folder)},
    )
    assert f"{settings} tried, 0 declined, 0 rejected" in done.stdout


@both_forms
def test_quantized_sums_past_32_bits_are_exact(assay, form):
    # 70,000 * 255 * 255 / 2^25 = 135.65, and 2^31 - 1 more makes that 199.65.
    x, w = "qasymm8@1,0:1x70000", "qasymm8@1,0:1x70000"
    out = f"out=qasymm8@{2**25},0 fill=maximum"
    assert passed(
        assay,
        form,
        f"fully_connected {x} {w} {out} expect=136",
        f"fully_connected {x} {w} s32:1={2**31 - 1} {out} expect=200",
        f"fully_connected qasymm8@1,0:1x9 qasymm8@1,0:1x9 s32:1={2**31 - 1} {out} expect=64",
        f"depthwise_conv2d qasymm8@1,0:1x2x35000x1 qasymm8@1,0:1x2x35000x1 {out} expect=136",
    )


def test_heads_too_large_for_the_cpu_kernel_go_to_the_tiled_one(assay):
    line = "attention f32:1x2x5x261 f32:1x1x70x261 f32:1x1x70x259 causal=true fill=uniform"
    assert [result["kernel"] for result in passed(assay, FORMS[0], line)] == ["attention_tiled"]


def test_the_gpu_forms_of_the_masked_ops_are_right(assay):
    lines = [
        "masked_attention f32:2x4x35x32 q8_0:2x2x150x32 f16:2x2x150x5 f16:2x1x35x150 f32:4 "
        "causal=true window=70 softcap=3 fill=masked",
        "masked_softmax f32:2x3x5x19 bool:2x1x5x19 fill=masked",
    ]
    kernels = {result["kernel"] for result in passed(assay, FORMS[1], *lines)}
    assert kernels == {"masked_attention_tiled", "masked_softmax_teams"}


def test_attention_keeps_no_scores_in_memory(assay):
    line = "attention f32:1x1x300x8 f32:1x1x300x8 f32:1x1x300x8"
    options = ("--backend", "opencl", "--repetitions", 1, "--ceilings", "none", "--case", line)
    timed = [result for result in assay.results("bench", *options) if result["status"] == "pass"]
    assert timed
    assert all(result.get("workspace_bytes", 0) == 0 for result in timed)


def test_programs_specialized_for_large_gpu_cases_are_right(assay):
    lines = [
        "matmul f32:72x68 f32:72x76 transpose_a=true fill=uniform",
        "conv2d qasymm8@0.02,117:1x12x13x8 qsymm8@0.004:36x3x3x8 s32:36 pad=1 fill=uniform",
        "depthwise_conv2d f16:2x31x30x64 f16:1x3x3x64 f16:64 stride=2 pad=1 fill=uniform",
        "max_pool2d f32:2x31x30x64 window=3 stride=2 pad=1 fill=special",
        "attention bf16:1x2x70x32 bf16:1x2x70x32 bf16:1x2x70x32 causal=true fill=uniform",
    ]
    assert len({result["case"] for result in passed(assay, FORMS[1], *lines)}) == len(lines)
