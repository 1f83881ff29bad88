"""The dtypes that a kernel is offered."""

from collections.abc import Sequence

from assay._call import Call
from assay._kernel import Kernel, Unsupported
from assay._worker.arrays import Arrays
from assay._worker.catalogue import Catalogue, DType, Input, Op
from assay._worker.errors import Fault, require_known


class DTypeRules:
    def __init__(self, kernel: Kernel, op: Op, catalogue: Catalogue, arrays: Arrays) -> None:
        self._op = op
        self._dtypes = catalogue.dtypes
        if kernel.dtypes is None:
            offered = [catalogue.dtypes[name] for name in op.dtypes]
            usual = [dtype for dtype in offered if dtype.is_plain] or offered
            case_dtypes = [dtype for dtype in usual if arrays.has_own(dtype.storage)]
        else:
            case_dtypes = [catalogue.dtype(name) for name in kernel.dtypes]
        if not case_dtypes:
            raise Fault("its list of dtypes is empty")
        self.mask = sum(1 << catalogue.numbered_dtypes.index(dtype) for dtype in set(case_dtypes))

        formats = [dtype for dtype in case_dtypes if dtype.block_elements > 1]
        named: dict[str, list[DType]] = {}
        for schema in op.inputs:
            if weights := [dtype for dtype in formats if dtype.name in schema.other_dtypes]:
                named[schema.name] = weights
        tensors = [each.name for each in op.inputs] + [each.name for each in op.outputs]
        for tensor, names in kernel.operands.items():
            require_known(f"tensor of {op.name}", tensor, tensors)
            named[tensor] = [catalogue.dtype(name) for name in names]
        self._named = {tensor: [dtype.name for dtype in each] for tensor, each in named.items()}
        self.names_an_output = any(output.name in kernel.operands for output in op.outputs)

        # The codes of matmul_nbits are never floats, so that none of its cases is the usual one.
        self._is_always_mixed = any(
            schema.other_dtypes and not self._may_be_float(schema) for schema in op.inputs
        )
        for dtype in case_dtypes + [dtype for each in named.values() for dtype in each]:
            try:
                arrays.dtype(dtype.storage)
            except Unsupported as missing:
                raise Fault(str(missing)) from None

    def _may_be_float(self, schema: Input) -> bool:
        return any(self._dtypes[name].is_float for name in schema.other_dtypes)

    def require_fit(self, call: Call, present: Sequence[bool]) -> None:
        """Declines a case whose tensors have dtypes that the kernel has not reckoned with."""
        own = call.inputs[0].dtype
        for index, tensor in enumerate(call.inputs):
            schema = self._op.input(index)
            if not present[index]:
                continue
            if schema.name in self._named:
                self._require_named(schema.name, tensor.dtype)
            elif tensor.dtype != own and self._is_unusual(schema, self._dtypes[tensor.dtype], own):
                raise Unsupported(
                    f"input {schema.name} is {tensor.dtype}, which its operands= does not name"
                )
        for output, tensor in zip(self._op.outputs, call.outputs, strict=True):
            if output.name in self._named:
                self._require_named(output.name, tensor.dtype)

    def _require_named(self, tensor: str, dtype: str) -> None:
        if dtype not in self._named[tensor]:
            raise Unsupported(f"{tensor} is {dtype}, and not {' or '.join(self._named[tensor])}")

    def _is_unusual(self, schema: Input, dtype: DType, own: str) -> bool:
        is_index_or_mask = dtype.is_plain and not dtype.is_float
        if self._is_always_mixed or is_index_or_mask or not self._dtypes[own].is_float:
            return False
        return dtype.name in schema.other_dtypes
