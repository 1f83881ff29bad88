"""Pooling and resizing."""

import math
from typing import Any

from peer_kernels import channels_first, channels_last, image_kernel, require
from torch import Tensor
from torch.nn import functional

Integers = tuple[int, ...]

NEAREST_MODES = {
    ("asymmetric", "floor"): "nearest",
    ("half_pixel", "round_prefer_ceil"): "nearest-exact",
    ("tf_half_pixel_for_nn", "floor"): "nearest-exact",
}


def pooling_padding(x: Tensor, window: Integers, pad: Integers) -> Integers:
    require(0 not in x.shape[1:], "pooling without pixels or channels")
    require(pad[:2] == pad[2:], "pooling whose padding differs between opposite sides")
    require(all(2 * pad[axis] <= window[axis] for axis in (0, 1)), "padding past half a window")
    return pad[:2]


@image_kernel("max_pool2d", prepare=pooling_padding)
def max_pool2d(
    x: Tensor,
    window: Integers,
    stride: Integers,
    dilation: Integers,
    ceil_mode: bool,
    prepared: Integers,
) -> Tensor:
    y = functional.max_pool2d(channels_first(x), window, stride, prepared, dilation, ceil_mode)
    return channels_last(y)


@image_kernel("avg_pool2d", prepare=pooling_padding)
def avg_pool2d(
    x: Tensor,
    window: Integers,
    stride: Integers,
    ceil_mode: bool,
    count_include_pad: bool,
    prepared: Integers,
) -> Tensor:
    is_global = window == x.shape[1:3] and not any(prepared)
    image = channels_first(x)
    if is_global:
        return channels_last(functional.adaptive_avg_pool2d(image, 1))
    y = functional.avg_pool2d(image, window, stride, prepared, ceil_mode, count_include_pad)
    return channels_last(y)


def interpolation_options(
    x: Tensor,
    sizes: Integers,
    scales: tuple[float, ...],
    mode: str,
    coordinate_transformation_mode: str,
    nearest_mode: str,
) -> dict[str, Any]:
    require(0 not in (*x.shape[1:], *sizes), "resizing without pixels or channels")
    coordinates = coordinate_transformation_mode
    if coordinates == "pytorch_half_pixel" and min(sizes) > 1:
        coordinates = "half_pixel"
    lengths = tuple(length * scale for length, scale in zip(x.shape[1:3], scales, strict=True))
    options: dict[str, Any]
    if not any(scales) or lengths == sizes:
        options = {"size": sizes}
    else:
        require(coordinates != "align_corners", "corners aligned to a fractional length")
        require(tuple(map(math.floor, lengths)) == sizes, "sizes that differ from the scales'")
        options = {"scale_factor": scales}
    if mode == "nearest":
        require((coordinates, nearest_mode) in NEAREST_MODES, "such rule for the nearest pixel")
        return options | {"mode": NEAREST_MODES[coordinates, nearest_mode]}
    require(coordinates in ("half_pixel", "align_corners"), f"{coordinates} coordinates")
    return options | {"mode": "bilinear", "align_corners": coordinates == "align_corners"}


@image_kernel("resize", prepare=interpolation_options)
def resize(x: Tensor, prepared: dict[str, Any]) -> Tensor:
    return channels_last(functional.interpolate(channels_first(x), **prepared))
