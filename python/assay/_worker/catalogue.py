"""The ops and dtypes, as framework/backend/python_plugin.cpp sends them."""

import json
from typing import Any, NamedTuple

from assay._worker.errors import require_known


class DType(NamedTuple):
    name: str
    storage: str  # what NumPy and PyTorch call the dtype of its array
    block_elements: int
    block_bytes: int
    is_float: bool
    is_plain: bool  # a float that ops compute in, an integer of whole bytes, or bool


class Input(NamedTuple):
    name: str
    optional: bool
    repeats: bool
    constant: bool
    is_usual_weight: bool
    other_dtypes: list[str]


class Output(NamedTuple):
    name: str
    counted: bool  # only a leading part is valid


class Param(NamedTuple):
    name: str
    type: str
    is_list: bool

    def value(self, integers: list[int], reals: list[float], word: str) -> Any:
        if self.type == "str":
            return word
        numbers = reals if self.type == "float" else integers
        values = tuple(map(bool, numbers) if self.type == "bool" else numbers)
        return values if self.is_list else values[0]


class Op(NamedTuple):
    name: str
    dtypes: list[str]
    inputs: list[Input]
    outputs: list[Output]
    params: list[Param]

    def input(self, index: int) -> Input:
        return self.inputs[min(index, len(self.inputs) - 1)]


class Catalogue:
    def __init__(self, text: bytes) -> None:
        fields = json.loads(text)
        self.numbered_dtypes = [DType(**dtype) for dtype in fields["dtypes"]]
        self.dtypes = {dtype.name: dtype for dtype in self.numbered_dtypes}
        self._ops = fields["ops"]

    def dtype(self, name: str) -> DType:
        for dtype in self.numbered_dtypes:
            if dtype.is_plain and dtype.storage == name:
                return dtype
        require_known("dtype", name, self.dtypes)
        return self.dtypes[name]

    def op(self, name: str) -> Op:
        name = name.lower()
        require_known("op", name, self._ops)
        fields = self._ops[name]
        return Op(
            name=name,
            dtypes=fields["dtypes"],
            inputs=[Input(**each) for each in fields["inputs"]],
            outputs=[Output(**each) for each in fields["outputs"]],
            params=[Param(**each) for each in fields["params"]],
        )
