"""The precommit suite on both backends, and the coverage that it must give."""

import pytest

FLOATS = {"f32", "f16", "bf16"}
Q8 = {"qasymm8", "qasymm8_signed"}
QUANTIZED = Q8 | {"qsymm8", "qasymm16", "qsymm16"}
INTEGERS = {"u8", "s8", "u16", "s16", "u32", "s32", "s64"}
# What both backends have. It is written apart from the schemas, so that neither an op nor a backend
# can drop a dtype unnoticed. A new op needs no entry, since its kernels may follow later.
COVERAGE = [
    (
        "gather strided_slice transpose concat pad tile depth_to_space space_to_depth select",
        FLOATS | QUANTIZED | INTEGERS | {"bool"},
    ),
    ("cast", FLOATS | QUANTIZED | INTEGERS),
    ("quantize dequantize", QUANTIZED),
    (
        "reduce_sum reduce_sum_square reduce_mean reduce_prod reduce_min reduce_max arg_min "
        "arg_max top_k add sub mul div min max squared_difference equal less greater",
        FLOATS | Q8 | {"s32"},
    ),
    (
        "abs neg relu clamp leaky_relu elu sigmoid tanh hard_swish silu gelu softplus exp log sqrt "
        "rsqrt erf floor ceil round sin cos matmul fully_connected conv2d conv2d_transpose "
        "depthwise_conv2d max_pool2d avg_pool2d resize roi_align softmax log_softmax",
        FLOATS | Q8,
    ),
    ("pow prelu layer_norm rms_norm instance_norm batch_norm l2_normalize lrn attention", FLOATS),
    ("rope rope_table gated_activation add_layer_norm add_rms_norm group_norm", FLOATS),
    ("masked_attention masked_softmax", FLOATS),
    ("not_equal less_equal greater_equal", FLOATS | Q8 | {"s32"}),
    ("logical_and logical_or logical_xor logical_not", {"bool"}),
    ("compute_anchors bbox_transform box_nms_limit generate_proposals", {"f32", "f16", "qasymm8"}),
]
REQUIRED = {(op, dtype) for ops, dtypes in COVERAGE for op in ops.split() for dtype in dtypes}
REQUIRED_OPS = ",".join(sorted({op for op, _ in REQUIRED}))


def ops_with_kernels(assay, backend):
    rows = assay("list", "kernels", "--backend", backend).stdout.splitlines()[1:]
    return ",".join(sorted({row.split()[2] for row in rows}))


def fully_supported(assay, backend):
    """The required ops and any that the backend has gained, of which no case may be declined."""
    ops = f"{REQUIRED_OPS},{ops_with_kernels(assay, backend)}"
    return "--backend", backend, "--op", ops, "--require-supported"


@pytest.mark.parametrize("backend", ["neon", "opencl"])
def test_every_op_and_dtype_passes(assay, backend):
    results = assay.results("validate", *fully_supported(assay, backend))
    covered = {(each["op"], each["dtype"]) for each in results if not each.get("vacuous")}
    assert REQUIRED - covered == set()


def test_smoke_passes_on_a_core_without_extensions(assay):
    assay("validate", "--suite", "smoke", "--cpu", "cortex-a53", *fully_supported(assay, "neon"))


@pytest.mark.parametrize("backend", ["neon", "opencl"])
def test_a_short_fuzz_finds_nothing(assay, backend):
    assay("fuzz", "--suite", "smoke", "--backend", backend, "--count", 1000, "--time", 1200)
