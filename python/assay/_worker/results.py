"""Takes what a function returned to the outputs."""

from collections.abc import Sequence
from typing import Any

from assay._worker.case import Case
from assay._worker.errors import Fault
from assay._worker.function import Function


class Results:
    COLLECTED = object()

    def __init__(self, function: Function, case: Case) -> None:
        self._arrays = function.arrays
        self._outputs = function.op.outputs
        self._case = case
        self.are_written = "out" in function.signature.names

    def collect(self, returned: Any, views: Sequence[Any], addresses: Sequence[int]) -> bool:
        """Says whether the copy did any of the op's work, as that of a transposed view does."""
        if returned is self.COLLECTED or (returned is None and self.are_written):
            return False
        has_one_output = len(self._outputs) == 1
        if has_one_output and self._arrays.is_plain_result(returned, views[-1]):
            self._arrays.copy(returned, views[-1], False)
            return False
        results = returned if isinstance(returned, tuple | list) else (returned,)
        if mismatch := self._mismatch(results):
            # One that writes into `out` may return anything, such as the launch of its kernel.
            if self.are_written:
                return False
            raise Fault(f"it returned {mismatch}")

        copy_is_work = False
        for slot, result in enumerate(results, self._case.input_count):
            lender = self._slot_under(result, addresses)
            is_dense = self._arrays.is_dense(result)
            if lender is not None and addresses[lender] == addresses[slot]:
                is_output = is_dense and self._arrays.address(result) == addresses[slot]
                if self.are_written or (is_output and self._case.layouts[slot].is_dense):
                    continue
            is_input = lender is not None and lender < self._case.input_count
            copy_is_work = copy_is_work or is_input or not is_dense
            output = views[slot]
            if result.shape != output.shape:
                output = output[: len(result)]
            self._arrays.copy(result, output, may_overlap=lender is not None)
        return copy_is_work

    def _slot_under(self, result: Any, addresses: Sequence[int]) -> int | None:
        """Of the tensor whose memory it starts in."""
        address = self._arrays.address(result)
        for slot, extent in enumerate(self._case.extents):
            if 0 <= address - addresses[slot] < extent:
                return slot
        return None

    def _mismatch(self, results: Sequence[Any]) -> str:
        if results and results[0] is None:
            return "nothing, and has no argument named out"
        if len(results) != len(self._outputs):
            names = ", ".join(output.name for output in self._outputs)
            return f"{len(results)} values, but the op's outputs are {names}"
        for index, result in enumerate(results):
            slot = self._case.input_count + index
            name, counted = self._outputs[index]
            shape, dtype = self._case.layouts[slot].shape, self._case.dtypes[slot]
            if not isinstance(result, self._arrays.types):
                return f"a {type(result).__name__} for output {name}, and no {self._arrays.title}"
            array: Any = result
            if array.dtype != dtype and not self._arrays.is_widened_scalar(array, dtype):
                return f"{array.dtype}, but output {name} is {dtype}"
            if array.shape != shape and not (counted and is_leading_part(array.shape, shape)):
                return f"the shape {tuple(array.shape)}, but output {name} has {shape}"
            if place := self._arrays.misplaced(array):
                return f"a tensor on {place}, which is not the kernel's target"
        return ""


def is_leading_part(part: tuple[int, ...], whole: tuple[int, ...]) -> bool:
    return len(part) == len(whole) and part[1:] == whole[1:] and part[0] < whole[0]
