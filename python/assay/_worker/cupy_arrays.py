import functools
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from types import ModuleType
from typing import Any

import cupy

from assay._worker import dlpack
from assay._worker.arrays import Arrays, Layout
from assay._worker.cuda_stream import device_number
from assay._worker.numpy_arrays import cached_dtype, numpy_facts


class CupyArrays(Arrays):
    title = "CuPy array"
    can_lend = True

    def __init__(self, module: ModuleType, on_cuda: bool) -> None:
        super().__init__(module, on_cuda)
        self.types = (cupy.ndarray,)

    def dtype(self, storage: str) -> Any:
        return cached_dtype(storage)

    def viewer(self, layout: Layout) -> Callable[[int], Any]:
        return functools.partial(self._view, layout)

    def _view(self, layout: Layout, address: int) -> Any:
        dtype = self.dtype(layout.storage)
        if 0 in layout.shape:
            return cupy.empty(layout.shape, dtype)
        array = cupy.from_dlpack(dlpack.Exported(layout, address, (dlpack.CUDA, device_number())))
        return array if array.dtype == dtype else array.view(dtype)

    def address(self, array: Any) -> int:
        return int(array.data.ptr)

    def is_dense(self, array: Any) -> bool:
        return bool(array.flags.c_contiguous)

    def copy(self, source: Any, destination: Any, may_overlap: bool) -> None:
        cupy.copyto(destination, source.copy() if may_overlap else source)

    def facts(self, layout: Layout) -> dict[str, Any]:
        return numpy_facts(layout)

    def lending(self, outputs: Sequence[Any]) -> AbstractContextManager[object]:
        unlent = list(outputs)
        usual = cupy.cuda.get_allocator()

        def allocate(size: int) -> Any:
            for number, output in enumerate(unlent):
                if output.nbytes == size:
                    return unlent.pop(number).data
            return usual(size)

        lending: AbstractContextManager[object] = cupy.cuda.using_allocator(allocate)
        return lending
