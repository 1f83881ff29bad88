"""Reductions, selections and running sums."""

import math
from collections.abc import Callable

import assay
import torch
from peer_kernels import FLOATS, NUMBERS, Function, kernel, require
from torch import Tensor

Axes = tuple[int, ...]


# Left to itself, PyTorch widens the sums and products of integers to s64.
@kernel("reduce_sum", NUMBERS)
def reduce_sum(x: Tensor, axes: Axes, keep_dims: bool) -> Tensor:
    return x.sum(axes, keep_dims, dtype=x.dtype)


# The norm takes one pass over x, where squaring first would take three.
@kernel("reduce_sum_square", FLOATS)
def reduce_sum_square(x: Tensor, axes: Axes, keep_dims: bool) -> Tensor:
    return torch.linalg.vector_norm(x, dim=axes, keepdim=keep_dims).square_()


@kernel("reduce_sum_square", ["s32"])
def integer_sum_square(x: Tensor, axes: Axes, keep_dims: bool) -> Tensor:
    return x.square().sum(axes, keep_dims, dtype=x.dtype)


@kernel("reduce_mean", FLOATS)
def reduce_mean(x: Tensor, axes: Axes, keep_dims: bool) -> Tensor:
    return x.mean(axes, keep_dims)


@kernel("reduce_prod", NUMBERS)
def reduce_prod(x: Tensor, axes: Axes, keep_dims: bool, call: assay.Call) -> Tensor:
    first, last = min(axes, default=0), max(axes, default=0)
    require(last - first < max(len(axes), 1), "product over axes that are apart")
    return x.flatten(first, last).prod(first, dtype=x.dtype).view(call.outputs[0].shape)


def extreme(function: Function) -> Callable[[Tensor, Axes, bool], Tensor]:
    def reduce(x: Tensor, axes: Axes, keep_dims: bool) -> Tensor:
        require(math.prod(x.shape[axis] for axis in axes) > 0, "extreme of no elements")
        return function(x, axes, keep_dims)

    return reduce


def index_of_extreme(function: Function) -> Callable[[Tensor, int, bool], Tensor]:
    def search(x: Tensor, axis: int, keep_dims: bool) -> Tensor:
        return function(x, axis, keep_dims).int()

    return search


kernel("reduce_min", NUMBERS)(extreme(torch.amin))
kernel("reduce_max", NUMBERS)(extreme(torch.amax))
kernel("arg_min", NUMBERS)(index_of_extreme(torch.argmin))
kernel("arg_max", NUMBERS)(index_of_extreme(torch.argmax))


# torch.topk leaves open which of equal elements it takes, and the op does not.
@kernel("top_k", NUMBERS, name="top_k_by_sort")
def top_k(x: Tensor, k: int, axis: int, largest: bool) -> tuple[Tensor, Tensor]:
    values, indices = x.sort(dim=axis, descending=largest, stable=True)
    return values.narrow(axis, 0, k), indices.narrow(axis, 0, k).int()


@kernel("cumsum", (*NUMBERS, "s64"))
def cumsum(x: Tensor, axis: int, reverse: bool) -> Tensor:
    if reverse:
        return x.flip(axis).cumsum(axis, dtype=x.dtype).flip(axis)
    return x.cumsum(axis, dtype=x.dtype)
