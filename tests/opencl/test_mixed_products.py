"""The products that decode their weights, and the conversions, where the suites do not reach."""

import pytest

BLOCKS = "q4_0 q4_1 q5_0 q5_1 q8_0 q2_k q3_k q4_k q5_k q6_k iq4_nl mxfp4 nvfp4"
GPU = {"ASSAY_OPENCL_FORM": "gpu"}
CPU = {"ASSAY_OPENCL_FORM": "cpu"}
both_forms = pytest.mark.parametrize("form", [CPU, GPU], ids=["cpu", "gpu"])


def assert_all_pass(assay, lines, *options, env=None):
    cases = [word for line in lines for word in ("--case", f"{line} fill=uniform")]
    selection = ("--backend", "opencl", "--require-supported", *cases)
    results = assay.results("validate", *selection, *options, env=env)
    assert len({each["case"] for each in results if each["status"] == "pass"}) == len(lines)


# A named case gets every value of the tunable `form`, so each is both streamed and tiled.
@both_forms
def test_either_way_computes_every_layout(assay, form):
    lines = [
        # Several tiles each way, and a split depth.
        "fully_connected f32:131x96 q5_1:37x96 f32:37 clamp=-1,1",
        "fully_connected f16:9x2304 q6_k:5x2304 f32:5",
        "fully_connected f32:3x50 qasymm8@0.002..0.009,3/128/250/...:133x50",
        # Rows that start inside a byte, and a short last block.
        "matmul_nbits f32:11x77 s2:35x77 f16:35x5 s2:35x5 f32:35 block=16",
        "matmul f8e4m3:2x1x37x35 f8e5m2:3x37x19 transpose_a=true out=f32",
        "matmul f16:2x5x40 f32:2x7x40 transpose_b=true out=f8e4m3",
        # Experts with several tiles each, and experts with none.
        "expert_matmul f32:150x64 mxfp4:2x9x64 s32:150x2",
        "expert_matmul bf16:3x2x600 f16:19x33x600 s32:3x2",
    ]
    assert_all_pass(assay, lines, "--kernel", "*_mixed", env=form)


def test_panels_are_decoded_from_every_kind_of_weight(assay):
    lines = [f"fully_connected f32:9x512 {name}:19x512" for name in BLOCKS.split()]
    lines += [
        "fully_connected f16:13x288 q5_1:37x288 f32:37 clamp=-1,1",  # a short last slice
        "fully_connected f32:9x50 qasymm8@0.002..0.009,3/128/250/...:133x50",
        "fully_connected bf16:9x7 f8e4m3:3x7",
        "matmul_nbits f32:2x7x277 s2:35x277 f16:35x18 s2:35x18 f32:35 block=16",
        "matmul_nbits f16:9x40 u4:17x40 f16:17x2 u4:0 f16:17",
    ]
    assert_all_pass(assay, lines, "--kernel", "*_decoded_panels", "--tuning", "defaults", env=CPU)


def test_the_programs_of_large_gpu_cases_are_right(assay):
    lines = [
        "fully_connected f32:1x2048 q4_0:515x2048",
        "fully_connected f16:70x256 q4_k:131x256",
    ]
    assert_all_pass(assay, lines, "--tuning", "defaults", env=GPU)


def test_thin_products_take_either_layout_and_either_operand(assay):
    lines = [
        "fully_connected f32:3x9001 f32:5x9001 f32:5",  # a split depth, in several slabs
        "matmul f32:300x67 f32:67x3",  # few columns
        "expert_matmul f32:7x97 f32:5x9x97 s32:7x3",
        "matmul bf16:2x5x72 f16:2x72x40 out=f32",
        "matmul bf16:72x8 f16:72x40 out=f32 transpose_a=true",
    ]
    assert_all_pass(assay, lines, "--kernel", "*_thin_fma", env=GPU)


def test_blocks_under_a_clamp_get_the_turns_of_a_contract(assay):
    lines = ["fully_connected f32:3x64 q4_0:5x64 clamp=0,1.5"]
    assert_all_pass(assay, lines, "--kernel", "*_mixed", "--contract", "*: rounds=weights", env=CPU)


@both_forms
def test_a_long_span_is_quantized_in_parts(assay, form):
    lines = ["dynamic_quantize f32:140001", "dynamic_quantize f16:2x9001 span=5000 symmetric=true"]
    assert_all_pass(assay, lines, "--tuning", "defaults", env=form)


def test_nothing_races_or_reads_past_a_tensor(assay):
    assay.need_oclgrind()
    lines = [f"dequantize {name}:1x256" for name in BLOCKS.split()]
    lines += [
        "fully_connected f32:3x96 q4_0:5x96 f32:5",
        "matmul_nbits f32:9x37 u4:5x37 f32:5x2 u4:5x2",
        "expert_matmul f32:9x32 q8_0:2x3x32 s32:9x1",
        "fully_connected f32:3x300 f32:5x300",
        "cast f32:37 out=s2",
        "dynamic_quantize f32:3x70 span=48",
    ]
    assert_all_pass(assay, lines, "--sanitize", "--tuning", "defaults")
