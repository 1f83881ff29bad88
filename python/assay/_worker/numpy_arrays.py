import ctypes
import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from assay._worker.arrays import Arrays, Layout, numpy_dtype

# One buffer serves every view, since ctypes is slow to make a type for each new size.
FIRST_ADDRESS = 4096
ALL_MEMORY = (ctypes.c_char * (sys.maxsize // 2)).from_address(FIRST_ADDRESS)

cached_dtype = functools.cache(numpy_dtype)


def numpy_facts(layout: Layout) -> dict[str, Any]:
    return {
        "shape": layout.shape,
        "ndim": len(layout.shape),
        "size": layout.size,
        "dtype": cached_dtype(layout.storage),
        "itemsize": layout.item_bytes,
        "nbytes": layout.size * layout.item_bytes,
        "strides": layout.byte_strides,
    }


class NumpyArrays(Arrays):
    title = "NumPy array"

    def __init__(self, module: ModuleType, on_cuda: bool) -> None:
        super().__init__(module, on_cuda)
        self.types = (module.ndarray, module.generic)
        self._memory = memoryview(ALL_MEMORY).cast("B")

    def dtype(self, storage: str) -> Any:
        return cached_dtype(storage)

    def viewer(self, layout: Layout) -> Callable[[int], Any]:
        array, memory = self.module.ndarray, self._memory
        shape, dtype = layout.shape, cached_dtype(layout.storage)
        strides = layout.byte_strides
        return lambda address: array(shape, dtype, memory, address - FIRST_ADDRESS, strides)

    def address(self, array: Any) -> int:
        return int(array.__array_interface__["data"][0])

    def is_plain_result(self, returned: Any, output: Any) -> bool:
        if type(returned) is not type(output) or returned.base is not None:
            return False
        is_alike = returned.shape == output.shape and returned.dtype == output.dtype
        return bool(is_alike and returned.flags.c_contiguous)

    def is_widened_scalar(self, array: Any, dtype: Any) -> bool:
        # Before NumPy 2, even maximum(x, 0) has 64 bits if x has no axes.
        return bool(
            array.ndim == 0 and array.itemsize == 8 and self.module.can_cast(dtype, array.dtype)
        )

    def is_dense(self, array: Any) -> bool:
        return bool(array.flags.c_contiguous)

    def copy(self, source: Any, destination: Any, may_overlap: bool) -> None:
        destination[...] = source

    def facts(self, layout: Layout) -> dict[str, Any]:
        return numpy_facts(layout)
