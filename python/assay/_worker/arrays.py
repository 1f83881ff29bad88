"""What the worker needs of a library of arrays."""

import importlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from types import ModuleType
from typing import Any, NamedTuple

from assay._call import TensorType
from assay._kernel import Unsupported
from assay._worker.catalogue import DType

# The least that the libraries' own allocators give, and so what a kernel may take for granted.
ALLOCATOR_ALIGNMENT = 256
# NumPy has none of these.
EXTRA_DTYPES = ("bfloat16", "float8_e4m3fn", "float8_e5m2")


class Layout(NamedTuple):
    """A tensor as an array has it. Strides count the array's items."""

    storage: str
    item_bytes: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def byte_strides(self) -> tuple[int, ...]:
        return tuple([stride * self.item_bytes for stride in self.strides])

    @property
    def extent(self) -> int:
        """The bytes from the first item to the end of the last."""
        if self.size == 0:
            return 0
        steps = zip(self.shape, self.strides, strict=True)
        return (1 + sum((length - 1) * stride for length, stride in steps)) * self.item_bytes

    @property
    def is_dense(self) -> bool:
        return self.extent == self.size * self.item_bytes


def layout_of(tensor: TensorType, dtype: DType) -> Layout:
    if dtype.block_elements == 1:
        return Layout(dtype.storage, dtype.block_bytes, tensor.shape, tensor.strides)

    def in_bytes(elements: int) -> int:
        return -(-elements // dtype.block_elements) * dtype.block_bytes

    if not tensor.shape or tensor.shape[-1] % dtype.block_elements:
        return Layout(dtype.storage, 1, (in_bytes(math.prod(tensor.shape)),), (1,))
    shape = (*tensor.shape[:-1], in_bytes(tensor.shape[-1]))
    return Layout(dtype.storage, 1, shape, (*map(in_bytes, tensor.strides[:-1]), 1))


def numpy_dtype(storage: str) -> Any:
    numpy = importlib.import_module("numpy")
    if storage not in EXTRA_DTYPES:
        return numpy.dtype(storage)
    try:
        return numpy.dtype(getattr(importlib.import_module("ml_dtypes"), storage))
    except ImportError:
        raise Unsupported(f"NumPy has no {storage} without the package ml_dtypes") from None


class Arrays(ABC):
    """Its methods take only arrays of its own library."""

    title: str
    types: tuple[type, ...]
    can_lend = False

    def __init__(self, module: ModuleType, on_cuda: bool) -> None:
        self.module = module
        self.on_cuda = on_cuda

    def has_own(self, storage: str) -> bool:
        return storage not in EXTRA_DTYPES

    @abstractmethod
    def dtype(self, storage: str) -> Any:
        """Raises Unsupported if the library has none such."""

    @abstractmethod
    def viewer(self, layout: Layout) -> Callable[[int], Any]:
        """Gives a function from an address to the array there."""

    @abstractmethod
    def address(self, array: Any) -> int: ...

    @abstractmethod
    def is_dense(self, array: Any) -> bool: ...

    @abstractmethod
    def copy(self, source: Any, destination: Any, may_overlap: bool) -> None: ...

    @abstractmethod
    def facts(self, layout: Layout) -> dict[str, Any]:
        """The attributes of such an array that do not depend on its data or its address."""

    def is_plain_result(self, returned: Any, output: Any) -> bool:
        """A quick test for the usual result: dense, in memory of its own, and like the output."""
        return False

    def is_widened_scalar(self, array: Any, dtype: Any) -> bool:
        """Whether the library would give it for `dtype`, through no choice of the kernel's."""
        return False

    def misplaced(self, array: Any) -> str:
        """Where the array is, if that is not on the kernel's target."""
        return ""

    def lending(self, outputs: Sequence[Any]) -> AbstractContextManager[object]:
        """Within it, the first allocation that is like one of these dense arrays gets that one."""
        return nullcontext()
