"""Gathers and scatters. An index outside its axis is an error to PyTorch, and fatal on CUDA."""

import math

import assay
import torch
from peer_kernels import DEVICE, FLOATS, INDEXABLE, ON_CUDA, kernel, require
from torch import Tensor

INSIDE = "indices=inside"
# On CUDA, updates that meet in one element arrive in any order.
SCATTER_TRAITS = ["nondeterministic"] if ON_CUDA else []
REDUCTIONS = {"mul": "prod", "min": "amin", "max": "amax"}


@kernel("gather", INDEXABLE, INSIDE)
def gather(x: Tensor, indices: Tensor, axis: int, call: assay.Call) -> Tensor:
    require(call.inputs[1].dtype != "u32", "indices of u32")
    return x.index_select(axis, indices.view(-1)).view(call.outputs[0].shape)


@kernel("gather_elements", INDEXABLE, INSIDE)
def gather_elements(data: Tensor, indices: Tensor, axis: int) -> Tensor:
    return data.gather(axis, indices)


def batch_coordinates(call: assay.Call, batch_dims: int) -> list[Tensor]:
    rows = call.inputs[1].shape[:-1]
    return [
        torch.arange(length, device=DEVICE).view(length, *[1] * (len(rows) - axis - 1))
        for axis, length in enumerate(rows[:batch_dims])
    ]


@kernel("gather_nd", INDEXABLE, INSIDE, prepare=batch_coordinates)
def gather_nd(data: Tensor, indices: Tensor, batch_dims: int, prepared: list[Tensor]) -> Tensor:
    return data[(*prepared, *indices.unbind(-1))]


@kernel("scatter_elements", INDEXABLE, INSIDE, traits=SCATTER_TRAITS)
def scatter_elements(
    data: Tensor, indices: Tensor, updates: Tensor, axis: int, reduction: str
) -> Tensor:
    if reduction == "none":
        return data.scatter(axis, indices, updates)
    if reduction == "add":
        return data.scatter_add(axis, indices, updates)
    return data.scatter_reduce(axis, indices, updates, REDUCTIONS[reduction])


@kernel("scatter_nd", INDEXABLE, INSIDE, traits=SCATTER_TRAITS)
def scatter_nd(data: Tensor, indices: Tensor, updates: Tensor, reduction: str) -> Tensor:
    require(reduction in ("none", "add"), f"index_put that reduces by {reduction}")
    return data.index_put(indices.unbind(-1), updates, accumulate=reduction == "add")


def with_slices(whole: Tensor, axis: int, places: Tensor, slices: Tensor) -> Tensor:
    """`places` broadcasts to `slices`, and gives each element's position on the axis."""
    slices = slices.to(whole.dtype)
    if places.dtype == torch.int64 and math.prod(places.shape) == places.shape[axis]:
        return whole.index_copy(axis, places.view(-1), slices)
    return whole.scatter(axis, places.expand_as(slices), slices)


@kernel("scatter_rows", FLOATS, INSIDE, operands={"rows": list(FLOATS)})
def scatter_rows(table: Tensor, rows: Tensor, indices: Tensor) -> Tensor:
    return with_slices(table, -2, indices.unsqueeze(-1), rows)


def token_offsets(call: assay.Call, axis: int) -> Tensor:
    update = call.inputs[1].shape
    shape = [length if other == axis else 1 for other, length in enumerate(update)]
    return torch.arange(update[axis], device=DEVICE).view(shape)


@kernel("cache_update", FLOATS, operands={"update": list(FLOATS)}, prepare=token_offsets)
def cache_update(
    cache: Tensor,
    update: Tensor,
    positions: Tensor | None = None,
    *,
    axis: int,
    mode: str,
    prepared: Tensor,
) -> Tensor:
    if positions is None:
        return cache.slice_scatter(update.to(cache.dtype), axis, 0, update.shape[axis])
    places = prepared + positions.view(cache.shape[0], *[1] * (len(cache.shape) - 1))
    if mode == "circular":
        places.remainder_(cache.shape[axis])
    return with_slices(cache, axis, places, update)
