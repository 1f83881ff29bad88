"""Unary and binary ops, and gated activations."""

import math
from collections.abc import Callable

import torch
from peer_kernels import FLOATS, NUMBERS, Function, as_limit, kernel, require
from torch import Tensor
from torch.nn import functional

UNARY = {
    "abs": torch.abs,
    "neg": torch.neg,
    "relu": torch.relu,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "hard_swish": functional.hardswish,
    "silu": functional.silu,
    "softplus": functional.softplus,
    "exp": torch.exp,
    "erf": torch.erf,
    "sin": torch.sin,
    "cos": torch.cos,
    "log": torch.log,
    "sqrt": torch.sqrt,
    "rsqrt": torch.rsqrt,
    "floor": torch.floor,
    "ceil": torch.ceil,
    "round": torch.round,
}
BINARY = {
    "add": torch.add,
    "sub": torch.sub,
    "mul": torch.mul,
    "min": torch.minimum,
    "max": torch.maximum,
    "equal": torch.eq,
    "not_equal": torch.ne,
    "less": torch.lt,
    "less_equal": torch.le,
    "greater": torch.gt,
    "greater_equal": torch.ge,
}
LOGICAL = {
    "logical_and": torch.logical_and,
    "logical_or": torch.logical_or,
    "logical_xor": torch.logical_xor,
}
GATES: dict[str, Function] = {
    "silu": functional.silu,
    "gelu": functional.gelu,
    "gelu_tanh": lambda gate: functional.gelu(gate, approximate="tanh"),
    "relu": torch.relu,
    "sigmoid": torch.sigmoid,
}


# assay reads a function's signature, which PyTorch's built-in ones lack.
def unary(function: Function) -> Callable[[Tensor], Tensor]:
    return lambda x: function(x)


def binary(function: Function) -> Callable[[Tensor, Tensor], Tensor]:
    return lambda a, b: function(a, b)


for op, function in UNARY.items():
    kernel(op)(unary(function))
for op, function in BINARY.items():
    kernel(op, NUMBERS)(binary(function))
for op, function in LOGICAL.items():
    kernel(op, ["bool"])(binary(function))
kernel("logical_not", ["bool"])(unary(torch.logical_not))
kernel("div", FLOATS)(binary(torch.div))
kernel("pow", FLOATS)(binary(torch.pow))


# A divisor of 0 is an error to PyTorch, and a domain cannot leave out 0 alone.
@kernel("div", ["s32"], "domain.b=1,inf")
def integer_div(a: Tensor, b: Tensor) -> Tensor:
    return torch.div(a, b, rounding_mode="trunc")


@kernel("squared_difference", NUMBERS)
def squared_difference(a: Tensor, b: Tensor) -> Tensor:
    return (a - b).square_()


@kernel("prelu")
def prelu(a: Tensor, b: Tensor) -> Tensor:
    slopes = math.prod(b.shape)
    if len(b.shape) <= len(a.shape) and slopes == 1:
        return functional.prelu(a, b.view(1))
    if len(a.shape) >= max(len(b.shape), 2) and slopes == b.shape[-1] == a.shape[-1] > 0:
        return functional.prelu(a.view(-1, slopes), b.view(slopes)).view(a.shape)
    return torch.where(a < 0, a * b, a)


@kernel("clamp")
def clamp(x: Tensor, min: float, max: float) -> Tensor:
    return x.clamp(as_limit(min, x.dtype), as_limit(max, x.dtype))


@kernel("leaky_relu")
def leaky_relu(x: Tensor, alpha: float) -> Tensor:
    return functional.leaky_relu(x, alpha)


@kernel("elu")
def elu(x: Tensor, alpha: float) -> Tensor:
    return functional.elu(x, alpha)


@kernel("gelu")
def gelu(x: Tensor, approximate: str) -> Tensor:
    return functional.gelu(x, approximate=approximate)


@kernel("gated_activation")
def gated_activation(
    gate: Tensor, up: Tensor, activation: str, alpha: float, limit: float, shift: float
) -> Tensor:
    is_plain = (alpha, limit, shift) == (1, math.inf, 0)
    require(is_plain or gate.dtype == torch.float32, "fused op for an alpha, a limit or a shift")
    if limit != math.inf:
        gate, up = gate.clamp(max=limit), up.clamp(-limit, limit)
    if shift != 0:
        up = up + shift
    if activation == "silu" and alpha != 1:
        return torch.sigmoid(alpha * gate).mul_(gate).mul_(up)
    return GATES[activation](gate).mul_(up)
