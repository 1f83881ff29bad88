import ctypes
import functools
import sys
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
        "strides": tuple(stride * layout.item_bytes for stride in layout.strides),
    }


class NumpyArrays(Arrays):
    title = "NumPy array"

    def __init__(self, module: ModuleType, on_cuda: bool) -> None:
        super().__init__(module, on_cuda)
        self.types = (module.ndarray, module.generic)
        self._memory = memoryview(ALL_MEMORY).cast("B")

    def dtype(self, storage: str) -> Any:
        return cached_dtype(storage)

    def view(self, layout: Layout, address: int) -> Any:
        storage, item_bytes, shape, strides = layout
        steps = [stride * item_bytes for stride in strides]
        offset = address - FIRST_ADDRESS
        return self.module.ndarray(shape, cached_dtype(storage), self._memory, offset, steps)

    def address(self, array: Any) -> int:
        return int(array.__array_interface__["data"][0])

    def may_be_borrowed(self, array: Any) -> bool:
        return not array.flags.owndata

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
