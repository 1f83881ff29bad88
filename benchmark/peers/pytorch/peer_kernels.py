"""Chooses the device, and registers a function as one kernel for each of its dtypes."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import assay
import torch
from peer_contracts import traits_of, words_of
from torch import Tensor

Function = Callable[..., Any]

TORCH_DTYPES = {
    "f32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "u8": torch.uint8,
    "s8": torch.int8,
    "u16": torch.uint16,
    "s16": torch.int16,
    "u32": torch.uint32,
    "s32": torch.int32,
    "s64": torch.int64,
    "bool": torch.bool,
    "f8e4m3": torch.float8_e4m3fn,
    "f8e5m2": torch.float8_e5m2,
}
FLOATS = ("f32", "f16", "bf16")
NUMBERS = (*FLOATS, "s32")
# Those that all of PyTorch's indexing takes. It can do little with u16 and u32 but copy them.
INDEXABLE = (*FLOATS, "u8", "s8", "s16", "s32", "s64", "bool")


def chosen_device() -> str:
    asked = assay.device().lower()
    if asked in ("cuda", "gpu") or (asked != "cpu" and torch.cuda.is_available()):
        return "cuda"
    return "cpu"


DEVICE = chosen_device()
ON_CUDA = DEVICE == "cuda"


def require(condition: bool, lacking: str) -> None:
    if not condition:
        raise assay.Unsupported(f"PyTorch has no {lacking}")


def require_one_dtype(x: Tensor, *others: Tensor | None) -> None:
    require(all(each is None or each.dtype == x.dtype for each in others), "such mix of dtypes")


def as_limit(limit: float, dtype: torch.dtype) -> float:
    """PyTorch refuses a finite limit that the dtype cannot hold."""
    require(math.isinf(limit) or abs(limit) <= torch.finfo(dtype).max, "limit beyond the dtype")
    return limit


def kernel(
    op: str,
    dtypes: Sequence[str] = FLOATS,
    domain: str = "",
    name: str = "",
    traits: Sequence[str] = (),
    **options: Any,
) -> Callable[[Function], Function]:
    """The kernels are called NAME_DTYPE. `domain` has the words that limit their inputs."""
    name = name or op

    def register(function: Function) -> Function:
        for dtype in dtypes:
            assay.kernel(
                op,
                name=f"{name}_{dtype}",
                dtypes=[dtype],
                contract=" ".join([domain, *words_of(op, name, dtype, ON_CUDA)]).strip(),
                traits=[*traits, *traits_of(op, name, dtype, ON_CUDA)],
                target="cuda" if ON_CUDA else "host",
                arrays="torch",
                **options,
            )(function)
        return function

    return register


def channels_first(image: Tensor) -> Tensor:
    """A view of [N, ..., C] with the order of axes that PyTorch takes."""
    return image.movedim(-1, 1)


def channels_last(image: Tensor) -> Tensor:
    return image.movedim(1, -1)


def load_as_nchw(image: Tensor, *others: Tensor) -> tuple[Tensor, ...]:
    """The image keeps its shape, but lies in memory with its channels first."""
    planes = channels_first(image).clone(memory_format=torch.contiguous_format)
    return channels_last(planes), *others


def image_kernel(
    op: str, dtypes: Sequence[str] = FLOATS, **options: Any
) -> Callable[[Function], Function]:
    """Registers a function of an NHWC image twice, since either layout may be the faster.

    Only its `prepare` can decline a case before the image is loaded.
    """

    def register(function: Function) -> Function:
        kernel(op, dtypes, **options)(function)
        kernel(op, dtypes, name=f"{op}_nchw", load=load_as_nchw, **options)(function)
        return function

    return register
