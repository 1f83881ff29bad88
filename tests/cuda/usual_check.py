"""Checks one kernel of this folder as is usual without assay: by allclose at 1e-2, on one shape.

Usage: usual_check.py PLUGIN KERNEL OP DTYPE, with the assay package on the path.
It prints "passes" or "rejects". Any other end is a fault of this check, and no verdict.
"""

import ctypes
import importlib
import inspect
import sys
from pathlib import Path

import torch

SIDE = 1024
DTYPES = {"f32": torch.float32, "f16": torch.float16}
REFERENCES = {
    "relu": torch.relu,
    "softmax": lambda x: torch.softmax(x, -1),
    "reduce_sum": lambda x: x.sum(-1),
    "transpose": lambda x: x.T.contiguous(),
    "matmul": torch.matmul,
}


def run_native(plugin, kernel, x, y):
    launch = ctypes.CDLL(str(plugin)).launch_by_name
    pointer, size = ctypes.c_void_p, ctypes.c_int64
    launch.argtypes = [ctypes.c_char_p, pointer, pointer, size, size, pointer]
    launch.restype = ctypes.c_bool
    stream = torch.cuda.current_stream().cuda_stream
    if not launch(kernel.encode(), x.data_ptr(), y.data_ptr(), *x.shape, stream):
        sys.exit(f"{kernel} was not launched")
    return y


def run_python(plugin, kernel, inputs):
    module = importlib.import_module(plugin.stem)
    function = getattr(module, kernel)
    if hasattr(module, "cupy"):
        return torch.from_dlpack(function(*map(module.cupy.from_dlpack, inputs)))
    params = {"axis": 1} if "axis" in inspect.signature(function).parameters else {}
    return function(*inputs, **params)


def main(plugin, kernel, op, dtype):
    torch.manual_seed(0)
    count = 2 if op == "matmul" else 1
    inputs = [torch.randn(SIDE, SIDE, dtype=DTYPES[dtype], device="cuda") for _ in range(count)]
    expected = REFERENCES[op](*inputs)
    if plugin.suffix == ".so":
        actual = run_native(plugin, kernel, inputs[0], torch.empty_like(expected))
    else:
        actual = run_python(plugin, kernel, inputs)
    print("passes" if torch.allclose(actual, expected, atol=1e-2, rtol=1e-2) else "rejects")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), *sys.argv[2:])
