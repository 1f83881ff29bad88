"""Matrix products and convolutions."""

import math
from typing import NamedTuple

import assay
import torch
from peer_kernels import (
    Function,
    as_limit,
    channels_first,
    channels_last,
    kernel,
    load_as_nchw,
    require,
    require_one_dtype,
)
from torch import Tensor
from torch.nn import functional

Integers = tuple[int, ...]
Limits = tuple[float, float]

# From this many multiplications on, cuDNN times its algorithms on a convolution's first run. That
# is too slow for a suite's thousands of small shapes, where no choice beats the launch's own time.
WORTH_A_SEARCH = 10**7


def checked_limits(clamp: Limits, dtype: torch.dtype) -> Limits | None:
    if clamp == (-math.inf, math.inf):
        return None
    return as_limit(clamp[0], dtype), as_limit(clamp[1], dtype)


def clamped(y: Tensor, limits: Limits | None) -> Tensor:
    return y.clamp_(*limits) if limits else y


@kernel("matmul")
def matmul(a: Tensor, b: Tensor, transpose_a: bool, transpose_b: bool) -> Tensor:
    return (a.mT if transpose_a else a) @ (b.mT if transpose_b else b)


@kernel("fully_connected")
def fully_connected(x: Tensor, w: Tensor, bias: Tensor | None = None, *, clamp: Limits) -> Tensor:
    require_one_dtype(x, bias)
    limits = checked_limits(clamp, x.dtype)
    return clamped(functional.linear(x, w, bias), limits)


class Layer(NamedTuple):
    """A convolution as a module of PyTorch would hold it."""

    filters: Tensor
    groups: int
    limits: Limits | None
    is_worth_a_search: bool
    output_padding: Integers = (0, 0)


def layer_of(filters: Tensor, groups: int, call: assay.Call, pixels: Integers) -> Layer:
    sizes = (*call.inputs[0].shape[1:], *filters.shape, *call.outputs[0].shape[1:])
    require(0 not in sizes, "convolution without pixels or channels")
    limits = checked_limits(call.params["clamp"], filters.dtype)
    return Layer(filters, groups, limits, math.prod(pixels) * filters.numel() >= WORTH_A_SEARCH)


def dense_layer(w: Tensor, call: assay.Call) -> Layer:
    return layer_of(channels_first(w), call.params["groups"], call, call.outputs[0].shape[:3])


def depthwise_layer(w: Tensor, call: assay.Call) -> Layer:
    channels = call.inputs[0].shape[3]
    return layer_of(w.permute(3, 0, 1, 2), channels, call, call.outputs[0].shape[:3])


def transposed_layer(w: Tensor, call: assay.Call) -> Layer:
    params = call.params
    groups, pad = params["groups"], params["pad"]
    # PyTorch crops opposite sides alike, and can then add less than a step at the end.
    added = tuple(params["output_pad"][axis] + pad[axis] - pad[axis + 2] for axis in (0, 1))
    for more, stride, dilation in zip(added, params["stride"], params["dilation"], strict=True):
        require(0 <= more < max(stride, dilation), "such padding at the end")
    by_group = w.unflatten(0, (groups, w.shape[0] // groups))
    filters = by_group.permute(0, 4, 1, 2, 3).flatten(0, 1)  # [C, O / groups, KH, KW]
    return layer_of(filters, groups, call, call.inputs[0].shape[:3])._replace(output_padding=added)


def convolve(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None = None,
    *,
    stride: Integers,
    dilation: Integers,
    pad: Integers,
    prepared: Layer,
) -> Tensor:
    top, left, bottom, right = pad
    image = channels_first(x)
    if (top, left) != (bottom, right):  # conv2d pads opposite sides alike
        image = functional.pad(image, (left, right, top, bottom))
        top = left = 0
    filters, groups, limits, is_worth_a_search, _ = prepared
    torch.backends.cudnn.benchmark = is_worth_a_search
    y = functional.conv2d(image, filters, bias, stride, (top, left), dilation, groups)
    return channels_last(clamped(y, limits))


def convolve_transposed(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None = None,
    *,
    stride: Integers,
    dilation: Integers,
    pad: Integers,
    prepared: Layer,
) -> Tensor:
    filters, groups, limits, is_worth_a_search, added = prepared
    torch.backends.cudnn.benchmark = is_worth_a_search
    image = channels_first(x)
    y = functional.conv_transpose2d(image, filters, bias, stride, pad[:2], added, groups, dilation)
    return channels_last(clamped(y, limits))


def register_convolution(op: str, name: str, make_layer: Function, function: Function) -> None:
    """The filters are laid out as the image is."""
    is_nchw = name.endswith("_nchw")
    layout = torch.contiguous_format if is_nchw else torch.channels_last

    def prepare(x: Tensor, w: Tensor, bias: Tensor | None = None, *, call: assay.Call) -> Layer:
        require_one_dtype(x, bias)
        layer: Layer = make_layer(w, call)
        return layer._replace(filters=layer.filters.clone(memory_format=layout))

    kernel(op, name=name, prepare=prepare, load=load_as_nchw if is_nchw else None)(function)


def dense_layer_of_size(is_3x3: bool) -> Function:
    def make_layer(w: Tensor, call: assay.Call) -> Layer:
        if (w.shape[1:3] == (3, 3)) != is_3x3:
            raise assay.Unsupported("another kernel takes filters of this size")
        return dense_layer(w, call)

    return make_layer


register_convolution("conv2d", "conv2d", dense_layer, convolve)
# cuDNN cuts other corners for 3x3 filters. One contract for all sizes would let anything pass.
register_convolution("conv2d", "conv2d_nchw", dense_layer_of_size(is_3x3=False), convolve)
register_convolution("conv2d", "conv2d_3x3_nchw", dense_layer_of_size(is_3x3=True), convolve)
for name in ("depthwise_conv2d", "depthwise_conv2d_nchw"):
    register_convolution("depthwise_conv2d", name, depthwise_layer, convolve)
for name in ("conv2d_transpose", "conv2d_transpose_nchw"):
    register_convolution("conv2d_transpose", name, transposed_layer, convolve_transposed)
