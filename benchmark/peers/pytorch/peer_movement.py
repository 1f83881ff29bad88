"""Ops that copy by a rule of their parameters."""

import math

import torch
from peer_kernels import INDEXABLE, kernel, require
from torch import Tensor
from torch.nn import functional

COPYABLE = (*INDEXABLE, "u16", "u32")
PAD_MODES = {"reflect": "reflect", "edge": "replicate", "wrap": "circular"}
Integers = tuple[int, ...]


def dense_copy(view: Tensor) -> Tensor:
    return view.clone(memory_format=torch.contiguous_format)


@kernel("strided_slice", INDEXABLE)
def strided_slice(
    x: Tensor,
    begin: Integers,
    end: Integers,
    strides: Integers,
    begin_mask: int,
    end_mask: int,
    shrink_axis_mask: int,
) -> Tensor:
    index: list[int | slice] = []
    reversed_axes = []
    for axis, (first, last, stride) in enumerate(zip(begin, end, strides, strict=True)):
        if shrink_axis_mask >> axis & 1:
            index.append(first)
            continue
        start = None if begin_mask >> axis & 1 else first
        stop = None if end_mask >> axis & 1 else last
        taken = range(x.shape[axis])[start:stop:stride]
        if stride < 0 and len(taken) > 1:  # PyTorch has no negative steps
            reversed_axes.append(sum(isinstance(part, slice) for part in index))
            taken = taken[::-1]
        step = taken.step if len(taken) > 1 else 1
        index.append(slice(taken[0], taken[-1] + 1, step) if taken else slice(0))
    view = x[tuple(index)]
    return view.flip(reversed_axes) if reversed_axes else dense_copy(view)


@kernel("transpose", COPYABLE)
def transpose(x: Tensor, perm: Integers) -> Tensor:
    return dense_copy(x.permute(perm))


@kernel("tile", COPYABLE)
def tile(x: Tensor, repeats: Integers) -> Tensor:
    return x.repeat(repeats)


@kernel("depth_to_space", COPYABLE)
def depth_to_space(x: Tensor, block: int, mode: str) -> Tensor:
    batch, height, width, depth = x.shape
    channels = depth // block**2
    if mode == "dcr":
        pixels = x.view(batch, height, width, block, block, channels).transpose(2, 3)
    else:
        pixels = x.view(batch, height, width, channels, block, block).permute(0, 1, 4, 2, 5, 3)
    return dense_copy(pixels).view(batch, height * block, width * block, channels)


@kernel("space_to_depth", COPYABLE)
def space_to_depth(x: Tensor, block: int, mode: str) -> Tensor:
    batch, height, width, channels = x.shape
    rows, columns = height // block, width // block
    order = (0, 1, 3, 2, 4, 5) if mode == "dcr" else (0, 1, 3, 5, 2, 4)
    blocks = x.view(batch, rows, block, columns, block, channels).permute(order)
    return dense_copy(blocks).view(batch, rows, columns, channels * block**2)


@kernel("concat", COPYABLE)
def concat(*parts: Tensor, axis: int) -> Tensor:
    return torch.cat(parts, axis)


@kernel("select", INDEXABLE)
def select(condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return torch.where(condition, a, b)


def holds(dtype: torch.dtype, value: float) -> bool:
    if dtype.is_floating_point:
        return not math.isfinite(value) or abs(value) <= torch.finfo(dtype).max
    if dtype == torch.bool:
        return value in (0, 1)
    return value.is_integer() and bool(torch.iinfo(dtype).min <= value <= torch.iinfo(dtype).max)


def last_axis_first(before: Integers, after: Integers) -> list[int]:
    return [width for sides in zip(before[::-1], after[::-1], strict=True) for width in sides]


def pad_from_within(x: Tensor, before: Integers, after: Integers, mode: str) -> Tensor:
    """PyTorch pads up to three last axes in these modes, behind one of channels."""
    require(x.dtype != torch.bool, f"{mode} padding of bool")
    require(0 not in x.shape, f"{mode} padding of an empty tensor")
    require(min(before + after) >= 0, "cropping before such padding")
    widest = [max(sides) for sides in zip(before, after, strict=True)]
    first = next(axis for axis, width in enumerate(widest) if width > 0)
    require(len(widest) - first <= 3, f"{mode} padding before the last three axes")
    for length, width in zip(x.shape, widest, strict=True):
        most = {"reflect": length - 1, "wrap": length, "edge": width}[mode]
        require(width <= most, f"{mode} padding wider than the axis")
    widths = last_axis_first(before[first:], after[first:])
    padded = functional.pad(x.view(-1, *x.shape[first:]), widths, PAD_MODES[mode])
    return padded.view(*x.shape[:first], *padded.shape[1:])


@kernel("pad", INDEXABLE)
def pad(x: Tensor, before: Integers, after: Integers, mode: str, value: float) -> Tensor:
    if not any(before + after):
        return x.clone()
    if mode != "constant":
        return pad_from_within(x, before, after, mode)
    require(holds(x.dtype, value), "constant that the dtype cannot hold")
    return functional.pad(x, last_axis_first(before, after), value=value)
