"""What a kernel can know of a case beyond its arrays."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class TensorType(NamedTuple):
    """A quantized element stands for scale * (stored - zero_point)."""

    dtype: str
    shape: tuple[int, ...]  # in elements, also where those share a block or a byte
    strides: tuple[int, ...]  # in elements
    scales: tuple[float, ...]  # none, one, or one for each index of scale_axis
    zero_points: tuple[int, ...]
    scale_axis: int


class Call(NamedTuple):
    op: str
    inputs: tuple[TensorType, ...]
    outputs: tuple[TensorType, ...]
    params: Mapping[str, Any]
