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
    ("form", "kernel", "settings"), [("cpu", "conv2d_panels", 16), ("gpu", "conv2d_tiled", 48)]
)
def test_every_tile_and_split_is_right(assay, form, kernel, settings):
    line = "conv2d f32:1x11x12x4 f32:53x3x3x4 f32:53 pad=1 fill=uniform"
    done = assay(
        *("tune", "--backend", "opencl", "--kernel", kernel, "--case", line),
        *("--time", 600, "--repetitions", 1),
        env={"ASSAY_OPENCL_FORM": form, "ASSAY_CACHE": str(assay.folder)},
    )
    assert f"{settings} tried, 0 declined, 0 rejected" in done.stdout


def test_every_way_that_a_cpu_reads_its_operands_is_right(assay):
    lines = [
        # In place: few rows on steps or on columns, in several ranges, and few columns.
        "matmul f32:2x7x43 f32:2x43x2101",
        "matmul f32:19x5 f32:19x50 transpose_a=true",
        "matmul f32:3x77 f32:2103x77 transpose_b=true",
        "fully_connected f32:21x70 f32:5x70 f32:5 clamp=-1,2",
        # Packed as it goes, and beforehand for many rows.
        "matmul f32:301x103 f32:37x301 transpose_a=true transpose_b=true",
        "matmul f32:517x261 f32:261x275",
        # Patches side by side, with runs that a slice cuts.
        "conv2d f32:1x4x29x35 f32:20x3x3x35 f32:20 pad=1 stride=1,2",
        "conv2d_transpose f32:1x3x17x38 f32:18x4x4x19 stride=2 pad=1 groups=2",
        # Phases in one launch: with fewer blocks than the first, with no taps, and in groups.
        "conv2d_transpose f32:1x1x96x8 f32:19x1x3x8 f32:19 stride=1,2",
        "conv2d_transpose f16:2x9x7x32 f16:6x2x4x16 f16:6 stride=3 groups=2",
        # Windows whose rows are split by pixels and by channels.
        "depthwise_conv2d f32:1x2x75x139 f32:1x2x5x139 f32:139 pad=0,3,0,2 dilation=1,2",
        "avg_pool2d f32:1x3x70x5 window=3,4 pad=1,2,1,1 stride=2",
    ]
    cases = [f"{line} fill=uniform" for line in lines]
    assert len(passed(assay, {"ASSAY_OPENCL_FORM": "cpu"}, *cases)) == len(lines)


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


@both_forms
def test_quantized_operands_give_s32_and_float_results(assay, form):
    x, w = "qasymm8@1,0:1x70000", "qasymm8@1,0:1x70000"
    lines = [
        "fully_connected qasymm8@1,128:7x37 qsymm8@1..1:20x37 out=s32",
        "fully_connected qasymm8@0.5,7:7x21 qsymm8@0.1/2/0.3:3x21 s32:3 clamp=-900.5,4000 out=s32",
        "fully_connected qasymm8_signed@0.05,-3:7x35 qsymm8@0.01..0.04:19x35 s32:19 out=f32",
        "matmul qasymm8@0.05,7:2x9x17 qasymm8@0.02,9:2x17x20 out=f16",
        "conv2d qasymm8@1,128:1x5x6x6 qasymm8@1,60:10x3x3x3 pad=1 groups=2 out=s32",
        "depthwise_conv2d qasymm8@1,7:1x5x6x19 qasymm8@1,60:1x3x3x19 pad=1 out=s32",
        "depthwise_conv2d qasymm8@0.05,7:1x5x6x7 qsymm8@0.01..0.02:1x3x3x7 s32:7 pad=1 out=f32",
        # The depth is split, and the sum passes 32 bits.
        f"fully_connected {x} {w} out=s32 fill=maximum expect={2**31 - 1}",
        f"fully_connected {x} {w} out=f32 fill=maximum",
    ]
    results = passed(assay, form, *lines)
    assert len({result["case"].split(" fill=")[0] for result in results}) == len(lines)


@both_forms
def test_unscaled_s32_results_are_exact(assay, form):
    # These sums are past 2^24, where the bound would also allow a detour through f32.
    lines = [
        "fully_connected qasymm8@1,0:5x3001 qasymm8@1,1:19x3001 s32:19 out=s32 fill=uniform",
        "matmul qasymm8@1,0:2x40001 qasymm8@1,1:40001x3 out=s32 fill=uniform",
    ]
    assert [result["error_ratio"] for result in passed(assay, form, *lines)] == [0, 0]


def test_s32_results_are_right_on_oclgrind(assay):
    assay.need_oclgrind()
    line = "fully_connected qasymm8@1,128:2x5 qsymm8@1:7x5 s32:7 out=s32 fill=uniform"
    assert passed(assay, FORMS[1], line, options=(*DEFAULTS, "--sanitize"))


def test_a_cpu_takes_wide_heads_in_pieces_and_in_tiles(assay):
    lines = [
        "attention f32:1x2x5x261 f32:1x1x70x261 f32:1x1x70x259 causal=true fill=uniform",
        "attention f16:2x2x35x7 f16:2x1x101x7 f16:2x1x101x577 fill=trend",
        "masked_attention f32:1x3x1x416 q8_0:1x1x150x416 q8_0:1x1x150x288 fill=uniform",
    ]
    kernels = [result["kernel"] for result in passed(assay, FORMS[0], *lines)]
    assert sorted(kernels) == [
        *["attention_lanes"] * 2,
        *["attention_tiled"] * 2,
        "masked_attention_lanes",
        "masked_attention_tiled",
    ]


def test_the_pieces_of_a_wide_head_stay_within_their_arrays(assay):
    assay.need_oclgrind()
    line = "attention f32:1x2x9x261 f32:1x1x50x261 f32:1x1x50x259 fill=uniform"
    options = (*DEFAULTS, "--kernel", "attention_lanes", "--launcher", "oclgrind --data-races")
    assert passed(assay, FORMS[0], line, options=options)


def test_a_gpu_tiles_wide_heads(assay):
    line = "attention f32:1x2x5x261 f32:1x1x70x261 f32:1x1x70x259 causal=true fill=uniform"
    assert "attention_tiled" in {result["kernel"] for result in passed(assay, FORMS[1], line)}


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
    bytes_of_scores = 300 * 300 * 4
    assert all(result.get("workspace_bytes", 0) < bytes_of_scores / 2 for result in timed)


@both_forms
def test_attention_is_right_when_its_keys_are_split(assay, form):
    # The window leaves the last splits without keys, and only the first may count the sink.
    lines = [
        "masked_attention f32:1x4x2x32 q8_0:1x2x700x32 f16:1x2x700x5 f32:0 f32:4 causal=true "
        "window=90 fill=uniform",
        "masked_attention f32:1x2x3x8 f32:1x1x700x8 f32:1x1x700x131 f32:3x700 fill=masked",
    ]
    results = passed(assay, form, *lines, options=("--tuning", "splits=32"))
    assert len({result["case"] for result in results}) == len(lines)


def test_one_token_on_a_long_cache_is_streamed_in_splits(assay):
    line = "attention f32:1x3x1x96 q8_0:1x1x9000x96 f16:1x1x9000x96 fill=dominant"
    options = ("--backend", "opencl", "--kernel", "attention_streamed", "--case", line, *DEFAULTS)
    timing = ("--repetitions", 1, "--ceilings", "none")
    (result,) = assay.results("bench", *options, *timing, env=FORMS[1])
    assert result["status"] == "pass"
    assert result["workspace_bytes"] > 0


def test_programs_specialized_for_large_gpu_cases_are_right(assay):
    lines = [
        "matmul f32:72x68 f32:72x76 transpose_a=true fill=uniform",
        "conv2d qasymm8@0.02,117:1x12x13x8 qsymm8@0.004:36x3x3x8 s32:36 pad=1 fill=uniform",
        "depthwise_conv2d f16:2x31x30x64 f16:1x3x3x64 f16:64 stride=2 pad=1 fill=uniform",
        "depthwise_conv2d f32:1x19x14x32 f32:1x7x7x32 f32:32 pad=3 fill=uniform",
        "conv2d f32:2x17x19x32 f32:32x3x3x4 f32:32 pad=1 groups=8 fill=uniform",
        "max_pool2d f32:2x31x30x64 window=3 stride=2 pad=1 fill=special",
        "attention bf16:1x2x70x32 bf16:1x2x70x32 bf16:1x2x70x32 causal=true fill=uniform",
    ]
    assert len({result["case"] for result in passed(assay, FORMS[1], *lines)}) == len(lines)
