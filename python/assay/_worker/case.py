"""What stays the same from a kernel's prepare to its release."""

import functools
import json
from typing import Any

from assay._call import Call, TensorType
from assay._worker.arrays import layout_of
from assay._worker.catalogue import Catalogue
from assay._worker.function import Function


class Case:
    """From the text of framework/worker/python/call_json.h. Raises Unsupported."""

    def __init__(self, function: Function, text: bytes, catalogue: Catalogue) -> None:
        threads, tuning, inputs, outputs, param_values = json.loads(text)
        op = function.op
        tensors = []
        # A slot is a tensor's place among the inputs and then the outputs.
        self.layouts = []
        for number, shape, strides, scales, zero_points, scale_axis in inputs + outputs:
            dtype = catalogue.numbered_dtypes[number]
            quantization = tuple(scales), tuple(zero_points), scale_axis
            tensors.append(TensorType(dtype.name, tuple(shape), tuple(strides), *quantization))
            self.layouts.append(layout_of(tensors[-1], dtype))
        self.input_count = len(inputs)
        params = {
            param.name: param.value(*value)
            for param, value in zip(op.params, param_values, strict=True)
        }
        self.call = Call(
            op.name, tuple(tensors[: len(inputs)]), tuple(tensors[len(inputs) :]), params
        )

        # An input that is left out may be written as an empty one, and before a given one it must.
        has_empty_output = 0 in self.call.outputs[0].shape
        ambiguous = len(inputs) - 1 if has_empty_output else None
        self.present = [
            not (op.input(index).optional and tensor.shape == (0,) and index != ambiguous)
            for index, tensor in enumerate(self.call.inputs)
        ]
        function.signature.require_fit(self.present)
        function.dtypes.require_fit(self.call, self.present)
        self.dtypes = [function.arrays.dtype(layout.storage) for layout in self.layouts]
        self.viewers = [function.arrays.viewer(layout) for layout in self.layouts]
        self.present += [True] * len(outputs)

        tunables = dict(zip(function.kernel.tunables, tuning, strict=True))
        self.named: dict[str, Any] = {**params, **tunables, "threads": threads, "call": self.call}

    @functools.cached_property
    def extents(self) -> list[int]:
        return [layout.extent for layout in self.layouts]
