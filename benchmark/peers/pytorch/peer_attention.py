"""Softmax and attention."""

import math
from collections.abc import Callable

import torch
from peer_kernels import DEVICE, ON_CUDA, Function, kernel, require, require_one_dtype
from torch import Tensor
from torch.nn import functional

# With less, the fused kernels on CUDA fault, or give wrong values without an error.
ALIGNMENT = 16 if ON_CUDA else 0


def along_axis(function: Function) -> Callable[[Tensor, int, float], Tensor]:
    def normalize(x: Tensor, axis: int, beta: float) -> Tensor:
        require(beta == 1 or x.dtype == torch.float32, "beta, and 16 bits would round beta * x")
        return function(x if beta == 1 else x * beta, axis)

    return normalize


kernel("softmax")(along_axis(torch.softmax))
kernel("log_softmax")(along_axis(torch.log_softmax))


@kernel("masked_softmax")
def masked_softmax(x: Tensor, mask: Tensor, axis: int, beta: float) -> Tensor:
    if mask.dtype == torch.bool:
        return torch.where(mask, x if beta == 1 else x * beta, -math.inf).softmax(axis)
    require_one_dtype(x, mask)
    return torch.add(mask, x, alpha=beta).softmax(axis)


def attend(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, causal: bool, scale: float
) -> Tensor:
    shares_heads = q.shape[1] != k.shape[1]
    return functional.scaled_dot_product_attention(
        q, k, v, mask, is_causal=causal, scale=scale, enable_gqa=shares_heads
    )


@kernel("attention", alignment=ALIGNMENT)
def attention(q: Tensor, k: Tensor, v: Tensor, causal: bool, scale: float) -> Tensor:
    return attend(q, k, v, None, causal, scale)


def seen_by_position(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None = None,
    *,
    causal: bool,
    offset: int,
    window: int,
) -> Tensor | None:
    """A mask of the keys that each query sees, or None if it takes no mask to say so."""
    queries, keys = q.shape[2], k.shape[2]
    hides_earlier = 0 < window < offset + queries
    hides_later = causal and offset < keys - 1
    is_plainly_causal = offset == 0 and mask is None
    if not hides_earlier and (not hides_later or is_plainly_causal):
        return None
    seen = torch.ones(queries, keys, dtype=torch.bool, device=DEVICE)
    if hides_later:
        seen.tril_(offset)
    if hides_earlier:
        seen.triu_(offset - window + 1)
    # On its own it is a mask of floats, which PyTorch would otherwise make of it in each run.
    return torch.where(seen, 0, -math.inf).to(q.dtype) if mask is None else seen


@kernel("masked_attention", alignment=ALIGNMENT, prepare=seen_by_position)
def masked_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None = None,
    *,
    causal: bool,
    scale: float,
    offset: int,
    window: int,
    prepared: Tensor | None,
) -> Tensor:
    if mask is None:
        is_plainly_causal = causal and prepared is None and offset < k.shape[2] - 1
        return attend(q, k, v, prepared, is_plainly_causal, scale)
    require(mask.dtype in (torch.bool, q.dtype), "mask of floats in another dtype")
    mask = mask.view(*[1] * (4 - len(mask.shape)), *mask.shape)
    if prepared is not None:
        mask = torch.where(prepared, mask, False if mask.dtype == torch.bool else -math.inf)
    return attend(q, k, v, mask, False, scale)
