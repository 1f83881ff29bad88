"""Each op as the eager PyTorch call that a user would write for it."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from pytorch_peer.case_line import Case, UnsupportedError

Function = Callable[..., Tensor]

DTYPES = {
    "f32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "u8": torch.uint8,
    "s8": torch.int8,
    "s16": torch.int16,
    "s32": torch.int32,
    "s64": torch.int64,
    "bool": torch.bool,
}
QUANTIZED = {"qasymm8": torch.quint8, "qasymm8_signed": torch.qint8}
# Their 4-D tensors are given to PyTorch as NCHW, in either of its memory formats.
IMAGE_OPS = ("conv2d", "depthwise_conv2d", "max_pool2d", "avg_pool2d")

SAME_NAME = "add sub mul div pow abs neg relu sigmoid tanh exp log sqrt rsqrt erf floor ceil round"
PLAIN: dict[str, Function] = {
    **{name: getattr(torch, name) for name in [*SAME_NAME.split(), "sin", "cos"]},
    "min": torch.minimum,
    "max": torch.maximum,
    "equal": torch.eq,
    "less": torch.lt,
    "greater": torch.gt,
    "select": torch.where,
    "hard_swish": functional.hardswish,
    "silu": functional.silu,
    "softplus": functional.softplus,
    "squared_difference": lambda a, b: (a - b).square_(),
    "prelu": lambda a, b: torch.where(a < 0, a * b, a),
    "dequantize": torch.dequantize,
}


def require(condition: bool, reason: str) -> None:
    if not condition:
        raise UnsupportedError(reason)


def reduction(case: Case) -> Function:
    axes, keep = case.integers("axes"), case.flag("keep_dims")
    name = case.op.removeprefix("reduce_")
    if name == "prod":
        require(len(axes) == 1, "a product over several axes")
        return lambda x: torch.prod(x, axes[0], keep)
    if name == "sum_square":
        return lambda x: x.square().sum(axes, keep)
    function = getattr(torch, {"min": "amin", "max": "amax"}.get(name, name))
    return lambda x: function(x, axes, keep)


def strided_slice(case: Case) -> Function:
    index: list[int | slice] = []
    bounds = zip(*map(case.integers, ("begin", "end", "strides")), strict=True)
    for axis, (begin, end, stride) in enumerate(bounds):
        require(stride > 0, "a negative stride")
        from_start, to_end, shrink = (
            case.integer(f"{name}_mask") >> axis & 1 for name in ("begin", "end", "shrink_axis")
        )
        part = slice(None if from_start else begin, None if to_end else end, stride)
        index.append(begin if shrink else part)
    return lambda x: x[tuple(index)].clone(memory_format=torch.contiguous_format)


def pad(case: Case) -> Function:
    require(case.params["mode"] == "constant", "a mode other than constant")
    sides = zip(case.integers("before"), case.integers("after"), strict=True)
    widths = [width for pair in reversed(list(sides)) for width in pair]
    return lambda x: functional.pad(x, widths, value=case.real("value"))


def clamped(case: Case, function: Function) -> Function:
    low, high = map(float, case.params["clamp"].split(","))
    if (low, high) == (-math.inf, math.inf):
        return function
    return lambda *inputs: function(*inputs).clamp_(low, high)


def even_padding(case: Case) -> list[int]:
    padding = case.integers("pad")
    require(padding[:2] == padding[2:], "padding that differs between opposite sides")
    return padding[:2]


def convolution(case: Case) -> Function:
    groups = case.integer("groups") if case.op == "conv2d" else case.inputs[0].shape[3]
    options = case.integers("stride"), even_padding(case), case.integers("dilation"), groups
    return clamped(case, lambda x, w, bias=None: functional.conv2d(x, w, bias, *options))


def pooling(case: Case) -> Function:
    options = case.integers("window"), case.integers("stride"), even_padding(case)
    dilation, ceil_mode = case.integers("dilation"), case.flag("ceil_mode")
    if case.op == "max_pool2d":
        return lambda x: functional.max_pool2d(x, *options, dilation, ceil_mode)
    require(dilation == [1, 1], "a dilated average")
    return lambda x: functional.avg_pool2d(x, *options, ceil_mode, case.flag("count_include_pad"))


def matmul(case: Case) -> Function:
    flip_a, flip_b = case.flag("transpose_a"), case.flag("transpose_b")
    return lambda a, b: (a.mT if flip_a else a) @ (b.mT if flip_b else b)


def attention(case: Case) -> Function:
    require(all(each.element.dtype == case.dtype for each in case.inputs), "mixed dtypes")
    shared = case.inputs[0].shape[1] != case.inputs[1].shape[1]
    return lambda q, k, v: functional.scaled_dot_product_attention(
        q, k, v, is_causal=case.flag("causal"), scale=case.real("scale"), enable_gqa=shared
    )


def softmax(case: Case) -> Function:
    require(case.real("beta") == 1, "a beta other than 1")
    return lambda x: getattr(torch, case.op)(x, case.integer("axis"))


def normalization(case: Case) -> Function:
    function = getattr(functional, case.op)
    shape = case.inputs[1].shape
    return lambda x, *weights: function(x, shape, *weights, eps=case.real("epsilon"))


def arg_extreme(case: Case) -> Function:
    require(not case.flag("last"), "the last index")
    function = torch.argmax if case.op == "arg_max" else torch.argmin
    return lambda x: function(x, case.integer("axis"), case.flag("keep_dims"))


def quantize(case: Case) -> Function:
    require(case.output.dtype in QUANTIZED, "the output's dtype")
    scale, zero_point = case.output.quantization()
    return lambda x: torch.quantize_per_tensor(x, scale, zero_point, QUANTIZED[case.output.dtype])


def cast(case: Case) -> Function:
    require(case.output.dtype in DTYPES, "the output's dtype")
    return lambda x: x.to(DTYPES[case.output.dtype], copy=True)


def transpose(case: Case) -> Function:
    return lambda x: x.permute(case.integers("perm")).clone(memory_format=torch.contiguous_format)


MAKERS: dict[str, Callable[[Case], Function]] = {
    **{f"reduce_{name}": reduction for name in ("sum", "sum_square", "mean", "prod", "min", "max")},
    **dict.fromkeys(("conv2d", "depthwise_conv2d"), convolution),
    **dict.fromkeys(("max_pool2d", "avg_pool2d"), pooling),
    **dict.fromkeys(("softmax", "log_softmax"), softmax),
    **dict.fromkeys(("layer_norm", "rms_norm"), normalization),
    **dict.fromkeys(("arg_min", "arg_max"), arg_extreme),
    **{each.__name__: each for each in (strided_slice, pad, matmul, attention)},
    **{each.__name__: each for each in (quantize, cast, transpose)},
    "fully_connected": lambda case: clamped(case, functional.linear),
    "gather": lambda case: lambda x, index: x.index_select(case.integer("axis"), index.flatten()),
    "concat": lambda case: lambda *parts: torch.cat(parts, case.integer("axis")),
    "tile": lambda case: lambda x: x.repeat(case.integers("repeats")),
    "clamp": lambda case: lambda x: x.clamp(case.real("min"), case.real("max")),
    "leaky_relu": lambda case: lambda x: functional.leaky_relu(x, case.real("alpha")),
    "elu": lambda case: lambda x: functional.elu(x, case.real("alpha")),
    "gelu": lambda case: lambda x: functional.gelu(x, approximate=case.params["approximate"]),
}


def function_for(case: Case) -> Function:
    require(not any(each.has_values for each in case.inputs), "given values")
    if case.op not in ("cast", "quantize"):
        natural = "f32" if case.op == "dequantize" else case.dtype
        require(case.params.get("out", natural) == natural, "a quantized or converted output")
    if case.op in PLAIN:
        return PLAIN[case.op]
    require(case.op in MAKERS, "the op has no counterpart here")
    return MAKERS[case.op](case)


def random_input(case: Case, position: int, device: str) -> Tensor:
    element, shape = case.inputs[position].element, case.inputs[position].shape
    if case.op == "dequantize" and element.dtype in QUANTIZED:
        reals = torch.rand(shape, device=device)
        return torch.quantize_per_tensor(reals, *element.quantization(), QUANTIZED[element.dtype])
    require(element.dtype in DTYPES, f"the dtype {element.dtype}")
    dtype = DTYPES[element.dtype]
    if dtype.is_floating_point:
        low = 0.5 if case.op in ("log", "sqrt", "rsqrt", "pow", "reduce_prod") else -1
        return torch.empty(shape, dtype=dtype, device=device).uniform_(low, low + 2)
    if case.op == "gather" and position == 1:
        size = case.inputs[0].shape[case.integer("axis")]
        return torch.randint(size, shape, dtype=dtype, device=device)
    return torch.randint(2 if dtype == torch.bool else 100, shape, device=device).to(dtype)


def as_pytorch_takes(case: Case, inputs: list[Tensor], own_layout: bool) -> list[Tensor]:
    """Views images and filters as NCHW. With `own_layout` they also lie that way in memory."""
    if case.op not in IMAGE_OPS:
        return inputs
    views = [each.permute(0, 3, 1, 2) if each.dim() == 4 else each for each in inputs]
    if case.op == "depthwise_conv2d":
        views[1] = views[1].transpose(0, 1)
    layout = torch.contiguous_format if own_layout else torch.channels_last
    return [each.clone(memory_format=layout) if each.dim() == 4 else each for each in views]
