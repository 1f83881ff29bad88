"""Small ONNX tensors and models for the tests, and what assay makes of them."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.helper import make_node as node


def floats(*shape):
    return np.linspace(-2, 3, np.prod(shape), dtype=np.float32).reshape(shape)


def integers(*values):
    return np.array(values, np.int64)


def model_of(nodes, inputs, outputs, weights=None, opset=13, **more):
    """Inputs and outputs are ValueInfoProtos."""
    tensors = [numpy_helper.from_array(array, name) for name, array in (weights or {}).items()]
    graph = helper.make_graph(nodes, "graph", inputs, outputs, tensors)
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("custom", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=11, **more)


def info(name, shape=None):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def sparse(name, values, indices, shape):
    values = numpy_helper.from_array(values, name)
    return helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64(indices)), shape)


def with_sparse(tensor, place, nodes, inputs):
    if place == "constant":
        nodes = [node("Constant", [], [tensor.values.name], sparse_value=tensor), *nodes]
    model = model_of(nodes, inputs, [info("y")])
    if place == "initializer":
        model.graph.sparse_initializer.append(tensor)
    return model


def imported(assay, model, *arguments):
    onnx.save(model, assay.folder / "model.onnx")
    lines = assay("import", "model.onnx", *arguments).stdout.splitlines()
    return [line for line in lines if line[0] != "#"], " ".join(" ".join(lines).split())


def starts(lines, beginnings):
    return [line[: len(start)] for line, start in zip(lines, beginnings, strict=True)] == beginnings


def sources(results, status):
    return {Path(result["source"]).name for result in results if result["status"] == status}
