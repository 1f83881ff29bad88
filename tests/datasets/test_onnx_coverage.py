"""How much of a model is mapped, and the sizes that depend on its data."""

import re

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnx.helper import make_node as node
from onnx_builders import floats, imported, info, integers, model_of, starts


def product_then(*nodes):
    """A product of 2 * 4 * 64 * 8 operations, whose 32 results are p."""
    nodes = [node("MatMul", ["x", "w"], ["p"]), *nodes]
    return model_of(nodes, [info("x", [4, 64])], [info("y", [4, 8])], {"w": floats(64, 8)})


def open_sizes(text):
    return re.findall(r"--dim (\S+)=N", text)


def test_the_share_of_the_work_counts_operations(assay):
    _, text = imported(assay, product_then(node("Relu", ["p"], ["y"])))
    assert "2 of 2 nodes (100.0%) map to 2 distinct layers, which do 100% of the work" in text
    _, text = imported(assay, product_then(node("Atan", ["p"], ["y"])))
    assert "1 of 2 nodes (50.0%) map to 1 distinct layers, which do 99.2% of the work" in text

    # Three spatial axes have no counterpart: 2 * 27 * 4 * 8 operations, beside 32 for the Relu.
    nodes = [node("Conv", ["x", "w"], ["c"]), node("Relu", ["c"], ["y"])]
    model = model_of(nodes, [info("x", [1, 1, 4, 4, 4])], [info("y")], {"w": floats(4, 1, 3, 3, 3)})
    _, text = imported(assay, model)
    assert "which do 1.8% of the work" in text
    assert "(98.2% of the work)" in text


def test_an_unknown_op_leaves_the_share_unknown_though_its_shapes_are_known(assay):
    _, text = imported(assay, product_then(node("Secret", ["p"], ["y"], domain="custom")))
    assert "an unknown share of the work" in text
    assert "% of the work" not in text


@pytest.mark.parametrize("command", ["validate", "bench"])
def test_an_unmapped_node_fails_only_where_support_is_required(assay, command):
    plugin = ["--plugin", assay.paced("a")]
    if command == "bench":
        plugin += ["--ceilings", "none"]
    sum_then = [node("Add", ["x", "x"], ["s"]), node("Identity", ["s"], ["t"])]
    for name, last in [("whole", "Identity"), ("part", "Atan")]:
        model = model_of([*sum_then, node(last, ["t"], ["y"])], [info("x", [99])], [info("y")])
        onnx.save(model, assay.folder / f"{name}.onnx")
    assay("import", "part.onnx", "-o", "part.cases")

    assert "100% of the work" in assay(command, "whole.onnx", *plugin, "--require-supported").stderr
    assert "50.0% of the work" in assay(command, "part.onnx", *plugin).stderr
    for part in ("part.onnx", "part.cases"):
        results = assay.results(command, part, *plugin, "--require-supported", status=1)
        failed = [result["source"] for result in results if result["status"] != "pass"]
        assert len(failed) == 1 and failed[0].startswith(f"{part}:")


def test_a_rerun_does_not_forget_an_unmapped_node(assay):
    onnx.save(product_then(node("Atan", ["p"], ["y"])), assay.folder / "m.onnx")
    required = ["--backend", "reference", "--require-supported"]
    assay("validate", "m.onnx", *required, "--json", "first.json", status=1)
    assert "is not mapped" in assay("validate", "--rerun-failed", "first.json", status=2).stderr


def test_a_total_says_when_it_is_not_whole(assay):
    selection = ["--plugin", assay.paced("a"), "--ceilings", "none"]
    for name, last in [("whole", "Identity"), ("unmapped", "Atan"), ("unsupported", "Relu")]:
        nodes = [node("Add", ["x", "x"], ["s"]), node(last, ["s"], ["y"], name="a::b")]
        onnx.save(model_of(nodes, [info("x", [99])], [info("y")]), assay.folder / f"{name}.onnx")
    assay("import", "unmapped.onnx", "-o", "unmapped.cases")

    def totals(*arguments):
        lines = assay("bench", *arguments, *selection).stdout.splitlines()
        return [line.split()[0] for line in lines if line.startswith("total")]

    partial = "total(partial)"
    models = ["unmapped.cases", "unmapped.onnx", "unsupported.onnx", "whole.onnx"]
    assert totals(*models) == [partial, partial, partial, "total"]
    assert totals("unmapped.onnx", "--op", "add") == [partial]


def masked_model():
    """x[mask], x[~mask] and both rows of the mask, as PyTorch exports them."""
    nodes = [
        node("Greater", ["x", "zero"], ["mask"], name="/layer/Greater"),
        node("Not", ["mask"], ["inverse"]),
        node("Expand", ["mask", "twice"], ["doubled"]),
    ]
    for mask, data, op in [("mask", "x", "Exp"), ("inverse", "x", "Neg"), ("doubled", "z", "Sin")]:
        nodes += [
            node("NonZero", [mask], [f"{mask}_at"]),
            node("Transpose", [f"{mask}_at"], [f"{mask}_indices"]),
            node("GatherND", [data, f"{mask}_indices"], [f"{mask}_values"]),
            node(op, [f"{mask}_values"], [f"{mask}_y"]),
        ]
    nodes += [
        node("ScatterND", ["x", "mask_indices", "mask_y"], ["merged"]),
        node("Relu", ["merged"], ["y"]),
    ]
    weights = {"zero": np.float32(0), "twice": integers(2, 1, 1)}
    return model_of(nodes, [info("x", [2, 5]), info("z", [2, 2, 5])], [info("y")], weights)


def test_one_name_settles_every_count_of_a_mask(assay):
    lines, text = imported(assay, masked_model())
    assert open_sizes(text) == ["layer/Greater.nonzeros"]
    assert "an unknown share" in text
    assert lines[-1].startswith("relu f32:2x5 ")

    _, text = imported(assay, masked_model(), "--dim", "layer/Greater.nonzeros=3")
    assert all(layer in text for layer in ("exp f32:3 ", "neg f32:7 ", "sin f32:6 "))
    assert not open_sizes(text)
    assert "unknown" not in text
    done = assay("import", "model.onnx", "--dim", "layer/Greater.nonzeros=11", status=2)
    assert "of the 10 elements" in done.stderr


def test_a_computed_length_is_named_where_it_arises_and_so_are_the_sizes_behind_it(assay):
    nodes = [
        node("Cast", ["x"], ["lengths"], to=TensorProto.INT64),
        node("ReduceMax", ["lengths"], ["longest"], name="frames", keepdims=0),
        node("Add", ["longest", "one"], ["end"]),
        node("Range", ["one", "end", "one"], ["steps"]),
        node("Cast", ["steps"], ["times"], to=TensorProto.FLOAT),
        node("Mul", ["times", "rate"], ["phases"]),
        node("Unsqueeze", ["longest", "axes"], ["width"]),
        node("Expand", ["rate", "width"], ["rates"]),
        node("Unique", ["phases"], ["distinct"], name="tones"),
        node("Sin", ["distinct"], ["y"]),
    ]
    weights = {"one": np.int64(1), "axes": integers(0)}
    model = model_of(nodes, [info("x", [3]), info("rate", [1])], [info("y")], weights)
    assert open_sizes(imported(assay, model)[1]) == ["frames", "tones.count"]
    lines, text = imported(assay, model, "--dim", "frames=200")
    assert open_sizes(text) == ["tones.count"]
    assert starts(lines[2:], ["mul f32:200 f32:1 ", "tile f32:1 repeats=200 "])
    lines, _ = imported(assay, model, "--dim", "frames=200", "--dim", "tones.count=150")
    assert lines[-1].startswith("sin f32:150 ")


def test_a_size_that_follows_from_a_lost_shape_gets_no_name(assay):
    nodes = [
        node("Secret", ["p"], ["s"], domain="custom"),
        node("Shape", ["s"], ["shape"]),
        node("Abs", ["shape"], ["target"]),
        node("Reshape", ["p", "target"], ["y"]),
    ]
    model = product_then(*nodes)
    model.graph.value_info.append(helper.make_tensor_value_info("shape", TensorProto.INT64, [2]))
    assert not open_sizes(imported(assay, model)[1])


def test_a_condition_picks_a_branch(assay):
    branches = {
        f"{name}_branch": helper.make_graph([node(op, ["x"], [name])], name, [], [info(name)])
        for name, op in [("then", "Exp"), ("else", "Neg")]
    }
    flag = helper.make_tensor_value_info("use_cache", TensorProto.BOOL, [1])
    nodes = [node("Abs", ["x"], ["a"]), node("If", ["use_cache"], ["y"], **branches)]
    model = model_of(nodes, [info("x", [3]), flag], [info("y")])
    assert open_sizes(imported(assay, model)[1]) == ["use_cache"]
    assert starts(imported(assay, model, "--dim", "use_cache=1")[0], ["abs", "exp"])
    assert starts(imported(assay, model, "--dim", "use_cache=0")[0], ["abs", "neg"])


def test_what_an_unknown_op_declares_can_be_given(assay):
    nodes = [node("Detect", ["p"], ["boxes"], domain="custom"), node("Exp", ["boxes"], ["y"])]
    model = product_then(*nodes)
    model.graph.value_info.append(info("boxes", ["found", None]))
    assert open_sizes(imported(assay, model)[1]) == ["found", "boxes.1"]
    lines, _ = imported(assay, model, "--dim", "found=7", "--dim", "boxes.1=4")
    assert lines[-1].startswith("exp f32:7x4 ")
