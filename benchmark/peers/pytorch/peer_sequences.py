"""Rotary embeddings and the short convolution of language models, as their eager code has them."""

import torch
from peer_kernels import DEVICE, kernel, require, require_one_dtype
from torch import Tensor
from torch.nn import functional


def turned(x: Tensor, cos: Tensor, sin: Tensor, pairing: str) -> Tensor:
    """cos and sin are [B, T, pairs]."""
    pairs = cos.shape[-1]
    cos, sin = cos.unsqueeze(1), sin.unsqueeze(1)
    turning, rest = x[..., : 2 * pairs], x[..., 2 * pairs :]
    if pairing == "halves":
        a, b = turning[..., :pairs], turning[..., pairs:]
        return torch.cat((a * cos - b * sin, a * sin + b * cos, rest), -1)
    a, b = turning[..., 0::2], turning[..., 1::2]
    y = torch.stack((a * cos - b * sin, a * sin + b * cos), -1).flatten(-2)
    return torch.cat((y, rest), -1) if rest.shape[-1] else y


def frequencies(base: float, dims: int, position_scale: float) -> Tensor:
    exponents = torch.arange(0, dims, 2, dtype=torch.float64) / -dims
    return (position_scale * base**exponents).to(DEVICE, torch.float32)


@kernel("rope", prepare=frequencies)
def rope(
    x: Tensor,
    positions: Tensor,
    factors: Tensor | None = None,
    *,
    pairing: str,
    base: float,
    dims: int,
    position_scale: float,
    gain: float,
    prepared: Tensor,
) -> Tensor:
    angles = positions.unsqueeze(-1) * (prepared if factors is None else prepared / factors)
    cos, sin = angles.cos(), angles.sin()
    if gain != 1:
        cos, sin = cos * gain, sin * gain
    return turned(x, cos.to(x.dtype), sin.to(x.dtype), pairing)


@kernel("rope_table")
def rope_table(
    x: Tensor, cos: Tensor, sin: Tensor, positions: Tensor | None = None, *, pairing: str
) -> Tensor:
    require_one_dtype(x, cos, sin)
    if positions is not None:
        cos, sin = cos[positions], sin[positions]
    return turned(x, cos, sin, pairing)


@kernel("causal_conv1d")
def causal_conv1d(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None = None,
    state: Tensor | None = None,
    *,
    activation: str,
) -> tuple[Tensor, Tensor]:
    require(0 not in x.shape[1:], "convolution without tokens or channels")
    require_one_dtype(x, w, bias, state)
    channels, taps = w.shape
    tokens = functional.pad(x, (0, 0, taps - 1, 0)) if state is None else torch.cat((state, x), 1)
    y = functional.conv1d(tokens.mT, w.unsqueeze(1), bias, groups=channels).mT
    if activation == "silu":
        y = functional.silu(y)
    return y, tokens[:, x.shape[1] :]
