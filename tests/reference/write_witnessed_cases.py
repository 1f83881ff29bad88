"""Usage: write_witnessed_cases.py gguf|onnxruntime

Writes witnessed.cases and its .npy files here, with the outputs that the named package gives.
"""

import itertools
import sys
from pathlib import Path

import numpy as np

FORMATS = [
    "q4_0",
    "q4_1",
    "q5_0",
    "q5_1",
    "q8_0",
    "q2_k",
    "q3_k",
    "q4_k",
    "q5_k",
    "q6_k",
    "iq4_nl",
    "mxfp4",
    "nvfp4",
]
random = np.random.default_rng(1)
file_numbers = itertools.count()


def saved(array):
    name = f"{next(file_numbers)}.npy"
    np.save(name, array)
    return name


def tensor(dtype, array):
    return f"{dtype}:{'x'.join(map(str, array.shape))}={saved(array)}"


def gguf_lines():
    import gguf

    for name in FORMATS:
        kind = gguf.GGMLQuantizationType[name.upper()]
        elements, size = gguf.GGML_QUANT_SIZES[kind]
        raw = random.integers(0, 256, (700, 3 * size), np.uint8)
        with np.errstate(all="ignore"):
            values = gguf.dequantize(raw, kind)
        blocks = f"{name}:700x{3 * elements}={saved(raw)}"
        yield f"dequantize {blocks} expect={saved(values)}"
        yield f"gather {blocks} s32:3=5,-1,0 expect={saved(values[[5, -1, 0]])}"


def packed_rows(codes, bits, length):
    """Pads each row to so many codes, and then to whole bytes."""
    each = 8 // bits
    padded = np.zeros((len(codes), -(-length // each) * each), np.uint8)
    padded[:, : codes.shape[1]] = codes
    shifted = padded.reshape(len(codes), -1, each) << np.arange(0, 8, bits, dtype=np.uint8)
    return np.bitwise_or.reduce(shifted, axis=2)


def run_matmul_nbits(x, constants, **attributes):
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    order = ["b", "scales", "zero_points", "g_idx", "bias"]
    inputs = ["x", *(name if name in constants else "" for name in order)]
    node = helper.make_node("MatMulNBits", inputs, ["y"], domain="com.microsoft", **attributes)
    graph = helper.make_graph(
        [node],
        "one_node",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, x.shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})[0]


def matmul_nbits_line(bits, depth, block, zeros, has_bias):
    columns, groups = 7, -(-depth // block)
    x = random.uniform(-1, 1, (2, 3, depth)).astype(np.float32)
    codes = random.integers(0, 1 << bits, (columns, depth), np.uint8)
    scales = random.uniform(-1, 1, (columns, groups)).astype(np.float32) / (1 << bits)
    b = packed_rows(codes, bits, groups * block).reshape(columns, groups, -1)
    constants = {"b": b, "scales": scales}
    words = [tensor("f32", x), tensor(f"u{bits}", codes), tensor("f32", scales)]
    if zeros == "packed":
        zero_points = random.integers(0, 1 << bits, scales.shape, np.uint8)
        constants["zero_points"] = packed_rows(zero_points, bits, groups)
        words.append(tensor(f"u{bits}", zero_points))
    elif zeros == "float":
        constants["zero_points"] = random.uniform(0, 15, scales.shape).astype(np.float32)
        words.append(tensor("f32", constants["zero_points"]))
    elif has_bias:
        words.append("f32:0")
    if has_bias:
        constants["bias"] = random.uniform(-1, 1, columns).astype(np.float32)
        words.append(tensor("f32", constants["bias"]))
    y = run_matmul_nbits(x, constants, K=depth, N=columns, bits=bits, block_size=block)
    return f"matmul_nbits {' '.join(words)} block={block} expect={saved(y)}"


def onnxruntime_lines():
    kinds = [*itertools.product([2, 4, 8], ["none", "packed"]), (4, "float")]
    sizes = [(16, 16), (96, 32), (77, 16), (300, 128), (512, 256)]
    for (bits, zeros), (depth, block), has_bias in itertools.product(kinds, sizes, [False, True]):
        yield matmul_nbits_line(bits, depth, block, zeros, has_bias)


if __name__ == "__main__":
    lines = {"gguf": gguf_lines, "onnxruntime": onnxruntime_lines}[sys.argv[1]]()
    Path("witnessed.cases").write_text("\n".join(lines) + "\n")
