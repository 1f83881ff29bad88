"""Normalizations."""

import math

import torch
from peer_kernels import (
    FLOATS,
    ON_CUDA,
    channels_first,
    channels_last,
    image_kernel,
    kernel,
    require,
    require_one_dtype,
)
from torch import Tensor
from torch.nn import functional


@kernel("layer_norm")
def layer_norm(
    x: Tensor, gamma: Tensor | None = None, beta: Tensor | None = None, *, axis: int, epsilon: float
) -> Tensor:
    require_one_dtype(x, gamma, beta)
    return functional.layer_norm(x, x.shape[axis:], gamma, beta, epsilon)


@kernel("rms_norm")
def rms_norm(x: Tensor, gamma: Tensor | None = None, *, axis: int, epsilon: float) -> Tensor:
    require_one_dtype(x, gamma)
    return functional.rms_norm(x, x.shape[axis:], gamma, epsilon)


@kernel("add_layer_norm")
def add_layer_norm(
    x: Tensor,
    residual: Tensor,
    gamma: Tensor | None = None,
    beta: Tensor | None = None,
    *,
    axis: int,
    epsilon: float,
) -> tuple[Tensor, Tensor]:
    require_one_dtype(x, residual, gamma, beta)
    total = x + residual
    return layer_norm(total, gamma, beta, axis=axis, epsilon=epsilon), total


@kernel("add_rms_norm")
def add_rms_norm(
    x: Tensor, residual: Tensor, gamma: Tensor | None = None, *, axis: int, epsilon: float
) -> tuple[Tensor, Tensor]:
    require_one_dtype(x, residual, gamma)
    total = x + residual
    return rms_norm(total, gamma, axis=axis, epsilon=epsilon), total


def check_instance_norm(x: Tensor, *weights: Tensor) -> None:
    require_one_dtype(x, *weights)
    require(len(x.shape) <= 5, "instance norm over more than three axes")
    require(0 not in x.shape, "instance norm without images or channels")
    require(math.prod(x.shape[1:-1]) > 1, "instance norm of fewer than two pixels")


@image_kernel("instance_norm", prepare=check_instance_norm)
def instance_norm(x: Tensor, gamma: Tensor, beta: Tensor, epsilon: float) -> Tensor:
    y = functional.instance_norm(channels_first(x), weight=gamma, bias=beta, eps=epsilon)
    return channels_last(y)


def check_batch_norm(x: Tensor, *weights: Tensor) -> None:
    if any(each.dtype != torch.float32 for each in weights):
        require_one_dtype(x, *weights)
    require(len(x.shape) <= 5, "batch norm over more than three axes")
    require(len(x.shape) > 1 and x.shape[-1] > 0, "batch norm without a batch or channels")


@image_kernel("batch_norm", prepare=check_batch_norm)
def batch_norm(
    x: Tensor, gamma: Tensor, beta: Tensor, mean: Tensor, variance: Tensor, epsilon: float
) -> Tensor:
    if x.is_contiguous() and len(x.shape) != 4:  # only images have a fast path for channels last
        rows = x.view(-1, x.shape[-1])
        return functional.batch_norm(rows, mean, variance, gamma, beta, eps=epsilon).view(x.shape)
    y = functional.batch_norm(channels_first(x), mean, variance, gamma, beta, eps=epsilon)
    return channels_last(y)


@image_kernel("group_norm", prepare=require_one_dtype)
def group_norm(x: Tensor, gamma: Tensor, beta: Tensor, groups: int, epsilon: float) -> Tensor:
    return channels_last(torch.group_norm(channels_first(x), groups, gamma, beta, epsilon))


@kernel("l2_normalize")
def l2_normalize(x: Tensor, axis: int, epsilon: float) -> Tensor:
    return functional.normalize(x, dim=axis, eps=epsilon)


def check_lrn(x: Tensor, size: int) -> None:
    require(len(x.shape) > 2, "response norm without pixels")
    require(size % 2 == 1, "even window with more channels after than before")


@image_kernel("lrn", FLOATS if ON_CUDA else ["f32"], prepare=check_lrn)
def lrn(x: Tensor, size: int, alpha: float, beta: float, bias: float) -> Tensor:
    return channels_last(functional.local_response_norm(channels_first(x), size, alpha, beta, bias))
