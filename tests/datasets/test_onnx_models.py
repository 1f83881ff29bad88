"""ONNX models as layers."""

import numpy as np
import onnx
import pytest
from onnx import helper
from onnx.helper import make_node as node
from onnx_builders import floats, imported, info, integers, model_of, sparse, starts, with_sparse


def small_cnn():
    nodes = [
        node(
            "Conv", ["x", "w", "b"], ["c0"], name="stem #1", auto_pad="SAME_UPPER", strides=[2, 2]
        ),
        node("Relu", ["c0"], ["r0"]),
        node("Conv", ["r0", "d"], ["c1"], group=8, pads=[1, 1, 1, 1]),
        node("Relu", ["c1"], ["r1"]),
        node("Selu", ["r1"], ["s"]),
        node("GlobalAveragePool", ["s"], ["p"]),
        node("Flatten", ["p"], ["f"]),
        node("Gemm", ["f", "head", "bias"], ["y"], transB=1),
    ]
    shapes = {"w": (8, 3, 3, 3), "b": (8,), "d": (8, 1, 3, 3), "head": (5, 8), "bias": (5,)}
    weights = {name: floats(*shape) for name, shape in shapes.items()}
    return model_of(nodes, [info("x", ["batch", 3, 10, None])], [info("y")], weights)


CNN_SIZES = ["--dim", "batch=2", "--dim", "x.3=7"]


def test_a_model_becomes_its_distinct_layers(assay):
    lines, text = imported(assay, small_cnn(), *CNN_SIZES)
    layers = [
        "conv2d f32:2x10x7x3 f32:8x3x3x3 f32:8 stride=2,2 dilation=1,1 pad=0,1,1,1",
        "relu f32:2x8x5x4 name=r0 count=2",
        "depthwise_conv2d f32:2x5x4x8 f32:1x3x3x8 ",
        "avg_pool2d f32:2x5x4x8 window=5,4",
        "fully_connected f32:2x8 f32:5x8 f32:5",
    ]
    assert starts(lines, layers)
    assert "6 of 8 nodes (75.0%)" in text
    assert "1 12.5% Selu" in text
    assert "1 12.5% Flatten" in text
    assay("import", "model.onnx", *CNN_SIZES, "-o", "model.cases")
    direct = assay("list", "cases", "model.onnx", *CNN_SIZES).stdout
    assert direct == assay("list", "cases", "model.cases").stdout


def test_a_model_can_be_retyped(assay):
    lines, _ = imported(assay, small_cnn(), *CNN_SIZES, "--as", "bf16")
    assert all("bf16:" in line and "f32" not in line for line in lines)
    lines, _ = imported(assay, small_cnn(), *CNN_SIZES, "--as", "qasymm8")
    assert all("qasymm8@" in line and "f32" not in line for line in lines)
    assert " s32:8 " in lines[0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "--dim batch=N --dim x.3=N"),
        ([*CNN_SIZES, "--dim", "bacth=1"], "did you mean 'batch'"),
        (["--dim", "batch=-1"], "is not NAME=N"),
        (["--dim", f"batch={2**62}", "--dim", "x.3=7"], "impossible shape"),
        ([*CNN_SIZES, "-o", "./model.onnx"], "overwrite"),
    ],
)
def test_bad_usage_is_refused(assay, arguments, cause):
    onnx.save(small_cnn(), assay.folder / "model.onnx")
    assert cause in assay("import", "model.onnx", *arguments, status=2).stderr


def test_weights_are_not_needed(assay):
    whole, _ = imported(assay, small_cnn(), *CNN_SIZES)
    path = str(assay.folder / "bare.onnx")
    onnx.save(small_cnn(), path, save_as_external_data=True, location="weights", size_threshold=0)
    (assay.folder / "weights").unlink()
    assert assay("import", path, *CNN_SIZES).stdout.splitlines()[-len(whole) :] == whole


def test_shapes_pass_through_computed_reshapes_functions_and_new_ops(assay):
    leaky = node("LeakyRelu", ["in"], ["out"])
    leaky.attribute.add(name="alpha", ref_attr_name="slope", type=onnx.AttributeProto.FLOAT)
    function = helper.make_function("custom", "Leak", ["in"], ["out"], [leaky], [], ["slope"])
    nodes = [
        node("Shape", ["x"], ["shape"], end=2),
        node("Constant", [], ["heads"], value_ints=[4, -1]),
        node("Concat", ["shape", "heads"], ["split"], axis=0),
        node("Reshape", ["x", "split"], ["r"]),
        node("Transpose", ["r"], ["q"], perm=[0, 2, 1, 3]),
        node("Attention", ["q", "q", "q", "mask"], ["a"], softmax_precision=10),
        node("Log1p", ["a"], ["m"]),
        node("ReduceLogSumExp", ["m", "axes"], ["n"], keepdims=0),
        node("Leak", ["n"], ["l"], domain="custom", slope=0.25),
        node("MatMul", ["l", "w"], ["p"]),
        node("Gelu", ["p"], ["y"], approximate="tanh"),
    ]
    weights = {"mask": floats(5, 5), "axes": integers(1), "w": floats(6, 7)}
    inputs = [info("x", [2, "tokens", 24])]
    model = model_of(nodes, inputs, [info("y")], weights, opset=24, functions=[function])
    lines, text = imported(assay, model, "--dim", "tokens=5")
    layers = [
        "transpose f32:2x5x4x6 perm=0,2,1,3",
        "leaky_relu f32:2x5x6 alpha=0.25",
        "fully_connected f32:10x6 f32:7x6",
        "gelu f32:2x5x7 approximate=tanh",
    ]
    assert starts(lines, layers)
    assert "Attention: softmax_precision" in text


@pytest.mark.parametrize(
    "malformed",
    [
        node("LayerNormalization", ["x", "x"], ["y", "mean", "deviation"], axis=2**31),
        node("Conv", ["x", "x"], ["y"], strides=[0]),
        node("GatherND", ["x", "index"], ["y"], batch_dims=-9),
    ],
)
def test_a_malformed_node_costs_only_itself(assay, malformed):
    nodes = [malformed, node("Relu", ["x"], ["z"])]
    weights = {"index": np.int64(0)}
    lines, text = imported(assay, model_of(nodes, [info("x", [2, 2, 2])], [info("z")], weights, 17))
    assert starts(lines, ["relu f32:2x2x2"])
    assert f"1 50.0% {malformed.op_type}" in text


def test_a_resize_on_which_onnxs_releases_disagree_is_not_mapped(assay):
    resize = node("Resize", ["x", "", "s"], ["y"], coordinate_transformation_mode="align_corners")
    for opset, scale, maps in [(18, 0.6, True), (19, 0.7, True), (19, 0.65, False)]:
        nodes = [resize, node("Neg", ["y"], ["z"])]
        weights = {"s": np.float32([1, 1, scale, scale])}
        _, text = imported(
            assay, model_of(nodes, [info("x", [1, 1, 10, 10])], [info("z")], weights, opset)
        )
        assert ("resize f32:1x10x10x1" in text, "releases disagree" in text) == (maps, not maps)


@pytest.mark.parametrize("place", ["constant", "initializer"])
def test_a_sparse_tensor_has_its_shape_and_its_values(assay, place):
    weights = sparse("w", floats(2), [0, 2**33], [2**17, 2**17])
    model = with_sparse(
        weights, place, [node("MatMul", ["x", "w"], ["y"])], [info("x", [1, 2**17])]
    )
    lines, _ = imported(assay, model, "--max-memory", "100GiB")
    assert starts(lines, ["fully_connected f32:1x131072 f32:131072x131072"])

    pads = sparse("pads", integers(2, 5), [1, 2], [4])
    model = with_sparse(pads, place, [node("Pad", ["x", "pads"], ["y"])], [info("x", [3, 4])])
    assert starts(imported(assay, model)[0], ["pad f32:3x4 before=0,2 after=5,0"])
