import functools
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from types import ModuleType
from typing import Any

import torch

from assay._kernel import Unsupported
from assay._worker import dlpack
from assay._worker.arrays import Arrays, Layout
from assay._worker.cuda_stream import device_number
from assay._worker.errors import Fault

UNFILLED = {torch.empty, torch.empty_like, torch.empty_strided, torch.Tensor.new_empty}
ZEROED = {torch.zeros, torch.zeros_like, torch.Tensor.new_zeros}


class Lending(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, outputs: Sequence[Any]) -> None:
        super().__init__()
        self._outputs = list(outputs)

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        arguments: Sequence[Any] = (),
        keywords: dict[str, Any] | None = None,
    ) -> Any:
        made = function(*arguments, **(keywords or {}))
        if torch.compiler.is_compiling() or not (function in UNFILLED or function in ZEROED):
            return made
        if type(made) is not torch.Tensor or made.requires_grad or not made.is_contiguous():
            return made
        for number, output in enumerate(self._outputs):
            if (output.shape, output.dtype, output.device) == (made.shape, made.dtype, made.device):
                lent = self._outputs.pop(number).detach()
                return lent.zero_() if function in ZEROED else lent
        return made


class TorchArrays(Arrays):
    title = "torch.Tensor"
    can_lend = True

    def __init__(self, module: ModuleType, on_cuda: bool) -> None:
        super().__init__(module, on_cuda)
        self.types = (torch.Tensor,)
        if on_cuda and not torch.backends.cuda.is_built():
            raise Fault(f"this PyTorch, {torch.__version__}, was built without CUDA")

    @property
    def _device(self) -> Any:
        return torch.device("cuda", device_number()) if self.on_cuda else torch.device("cpu")

    def has_own(self, storage: str) -> bool:
        return hasattr(torch, storage)

    def dtype(self, storage: str) -> Any:
        if not self.has_own(storage):
            raise Unsupported(f"PyTorch {torch.__version__} has no {storage}")
        return getattr(torch, storage)

    def viewer(self, layout: Layout) -> Callable[[int], Any]:
        return functools.partial(self._view, layout)

    def _view(self, layout: Layout, address: int) -> Any:
        dtype = self.dtype(layout.storage)
        # Its address may be that of a guard, which PyTorch would ask the driver about.
        if 0 in layout.shape:
            return torch.empty(layout.shape, dtype=dtype, device=self._device)
        device = (dlpack.CUDA, device_number()) if self.on_cuda else (dlpack.CPU, 0)
        tensor = torch.from_dlpack(dlpack.Exported(layout, address, device).capsule)
        return tensor if tensor.dtype == dtype else tensor.view(dtype)

    def address(self, array: Any) -> int:
        return int(array.data_ptr())

    def is_dense(self, array: Any) -> bool:
        return bool(array.is_contiguous() and not array.is_neg())

    def copy(self, source: Any, destination: Any, may_overlap: bool) -> None:
        values = source.detach()
        destination.copy_(values.clone() if may_overlap else values)

    def facts(self, layout: Layout) -> dict[str, Any]:
        shape = torch.Size(layout.shape)
        return {
            "shape": shape,
            "ndim": len(shape),
            "dtype": self.dtype(layout.storage),
            "device": self._device,
            "is_cuda": self.on_cuda,
            "size": lambda dim=None: shape if dim is None else shape[dim],
            "stride": lambda dim=None: layout.strides if dim is None else layout.strides[dim],
            "dim": lambda: len(shape),
            "numel": lambda: layout.size,
            "element_size": lambda: layout.item_bytes,
            "is_contiguous": lambda: layout.is_dense,
            "is_floating_point": lambda: self.dtype(layout.storage).is_floating_point,
        }

    def misplaced(self, array: Any) -> str:
        return "" if array.is_cuda == self.on_cuda else str(array.device)

    def lending(self, outputs: Sequence[Any]) -> AbstractContextManager[object]:
        return Lending(outputs)
