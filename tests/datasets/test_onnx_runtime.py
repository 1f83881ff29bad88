"""Quantized models, and ONNX Runtime's own ops."""

import subprocess
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper
from onnx.helper import make_node as node
from onnx_builders import floats, imported, info, model_of, sources, starts


def runtime_node(op, inputs, outputs, **attributes):
    return node(op, inputs, outputs, domain="com.microsoft", **attributes)


def test_the_oracles_match_onnx_runtime(assay, extras_python):
    python = extras_python("onnx", "onnxruntime", "ml_dtypes")
    script = Path(__file__).with_name("onnx_runtime_folders.py")
    subprocess.run([python, script, assay.folder / "tests"], check=True)
    written = {test.name for test in (assay.folder / "tests").iterdir()}
    results = assay.results("validate", "tests", "--backend", "reference")
    assert len(written) > 70
    assert sources(results, "pass") == written


def test_a_dynamically_quantized_product_gets_a_typical_zero_point(assay):
    nodes = [
        node("DynamicQuantizeLinear", ["x"], ["codes", "scale", "zero"]),
        node("MatMulInteger", ["codes", "w", "zero", "w_zero"], ["sums"]),
        node("Cast", ["sums"], ["reals"], to=TensorProto.FLOAT),
        node("Mul", ["reals", "scale"], ["y"]),
    ]
    weights = {"w": np.ones((8, 5), np.int8), "w_zero": np.int8(3)}
    lines, text = imported(assay, model_of(nodes, [info("x", [2, 3, 8])], [info("y")], weights))
    layers = [
        "dynamic_quantize f32:2x3x8 span=0 symmetric=false",
        "fully_connected qasymm8@1,128:6x8 qasymm8_signed@1,3:5x8 clamp=-inf,inf out=s32",
        "cast s32:2x3x5",
        "mul f32:2x3x5 f32:scalar",
    ]
    assert starts(lines, layers)
    assert "100% of the work" in text


def test_a_decoder_block_becomes_its_kernels(assay):
    product = {"K": 64, "N": 128, "bits": 4, "block_size": 32, "accuracy_level": 4}
    heads = {"num_heads": 4, "kv_num_heads": 2, "do_rotary": 1}
    cached = ["qkv", "", "", "keys", "values", "ends", "total", "table", "table"]
    nodes = [
        runtime_node("MatMulNBits", ["x", "w", "scales"], ["qkv"], **product),
        runtime_node("GroupQueryAttention", cached, ["mixed", "k", "v"], **heads),
        runtime_node("SkipSimplifiedLayerNormalization", ["mixed", "x", "g"], ["n", "", "", "sum"]),
        node("Neg", ["sum"], ["y"]),
    ]
    weights = {
        "w": np.zeros((128, 2, 16), np.uint8),
        "scales": floats(256),
        "table": floats(50, 8),
        "g": floats(64),
    }
    inputs = [
        info("x", [1, 1, 64]),
        *(info(name, [1, 2, "past", 16]) for name in ("keys", "values")),
        helper.make_tensor_value_info("ends", TensorProto.INT32, [1]),
        helper.make_tensor_value_info("total", TensorProto.INT32, []),
    ]
    model = model_of(nodes, inputs, [info("y")], weights)
    lines, text = imported(assay, model, "--dim", "past=9")
    assert "--dim total=N" in text
    assert starts(lines[1:], ["add_rms_norm f32:1x1x64 f32:1x1x64 f32:64", "neg f32:1x1x64"])

    lines, text = imported(assay, model, "--dim", "past=9", "--dim", "total=10")
    layers = [
        "matmul_nbits f32:1x64 u4:128x64 f32:128x2 ",
        "rope_table f32:1x4x1x16 ",
        "rope_table f32:1x2x1x16 ",
        "concat f32:1x2x9x16 f32:1x2x1x16 ",
        "masked_attention f32:1x4x1x16 f32:1x2x10x16 f32:1x2x10x16 ",
        "add_rms_norm ",
        "neg ",
    ]
    assert starts(lines, layers)
    assert "100% of the work" in text
    _, text = imported(assay, model, "--dim", "past=40", "--dim", "total=10", "--as", "f16")
    assert "cache_update f16:1x2x40x16 f16:1x2x1x16 s32:1 " in text
    assert "masked_attention f16:1x4x1x16 f16:1x2x10x16 " in text


def test_shapes_and_work_pass_through_a_product_that_is_not_mapped(assay):
    product = runtime_node("MatMulNBits", ["x", "w", "s"], ["p"], K=32, N=5, bits=3, block_size=32)
    weights = {"w": np.zeros((5, 1, 12), np.uint8), "s": floats(5)}
    nodes = [product, node("Relu", ["p"], ["y"])]
    lines, text = imported(assay, model_of(nodes, [info("x", [2, 32])], [info("y")], weights))
    assert starts(lines, ["relu f32:2x5 "])
    assert "no dtype has 3 bits (98.5% of the work)" in text
