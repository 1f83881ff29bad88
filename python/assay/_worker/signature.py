"""Which of a function's arguments gets what."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from inspect import Parameter
from typing import Any, NamedTuple

from assay._kernel import Unsupported
from assay._worker.catalogue import Op
from assay._worker.errors import Fault

OWN_NAMES = ("out", "call", "threads", "stream", "prepared")

# By position, and by keyword.
Arguments = tuple[list[Any], dict[str, Any]]


class Argument(NamedTuple):
    name: str
    default: Any
    kind: object  # of inspect.Parameter
    inputs: int | slice | None  # None for one that is given by its name, or left at its default


def parameters_of(function: Callable[..., Any]) -> list[Parameter]:
    try:
        return list(inspect.signature(getattr(function, "forward", function)).parameters.values())
    except ValueError:  # one that is built in, such as torch.relu
        return [Parameter("inputs", Parameter.VAR_POSITIONAL)]


class Signature:
    def __init__(self, function: Callable[..., Any], op: Op, tunables: Collection[str]) -> None:
        self._op = op
        self._known_names = {*OWN_NAMES, *tunables, *(param.name for param in op.params)}
        self._arguments: list[Argument] = []
        self._next_input = 0
        self.names: set[str] = set()  # those of the known ones that it asks for
        self._gathered_params: list[str] = []
        self._given_inputs: set[int] = set()
        self._rest_of_inputs: int | None = None
        for parameter in parameters_of(function):
            self._add(parameter)

        if op.inputs[-1].repeats and self._given_inputs == {0} and self._rest_of_inputs is None:
            self._rest_of_inputs = 0
            self._arguments = [
                each._replace(inputs=slice(None)) if each.inputs == 0 else each
                for each in self._arguments
            ]

    def _add(self, parameter: Parameter) -> None:
        traits = parameter.name, parameter.default, parameter.kind
        if parameter.kind == Parameter.VAR_KEYWORD:
            unnamed = [param.name for param in self._op.params if param.name not in self.names]
            self._gathered_params = unnamed
            self.names.update(unnamed)
            return
        if parameter.kind == Parameter.VAR_POSITIONAL:
            self._rest_of_inputs = self._next_input
            self._arguments.append(Argument(*traits, slice(self._next_input, None)))
            return
        index = self._input_for(parameter)
        # A default that a signature shows may not be one to pass, as with NumPy's ufuncs.
        is_ours = index is not None or parameter.name in self._known_names
        if is_ours or parameter.kind != Parameter.KEYWORD_ONLY:
            self._arguments.append(Argument(*traits, index))
        if index is not None:
            self._given_inputs.add(index)
            self._next_input = index + 1
        elif parameter.name in self._known_names:
            self.names.add(parameter.name)
        elif parameter.default is Parameter.empty:
            params = ", ".join(param.name for param in self._op.params) or "none"
            raise Fault(
                f"nothing is known for its argument {parameter.name!r}; the inputs of "
                f"{self._op.name} are {self._input_names()}, and its parameters are {params}"
            )

    def _input_for(self, parameter: Parameter) -> int | None:
        inputs, index = self._op.inputs, self._next_input
        for later in range(len(inputs)):
            is_free = inputs[later].optional and later not in self._given_inputs
            if inputs[later].name == parameter.name and (is_free or later == index):
                return later
        has_room = index < len(inputs) or inputs[-1].repeats
        is_by_name = parameter.kind == Parameter.KEYWORD_ONLY or parameter.name in self._known_names
        if is_by_name or not has_room:
            return None
        is_a_setting = parameter.default is not Parameter.empty and parameter.default is not None
        is_required = index < len(inputs) and not inputs[index].optional
        return index if is_required or not is_a_setting else None

    def _input_names(self) -> str:
        return ", ".join(f"[{it.name}]" if it.optional else it.name for it in self._op.inputs)

    def takes_input(self, index: int) -> bool:
        is_among_rest = self._rest_of_inputs is not None and index >= self._rest_of_inputs
        return is_among_rest or index in self._given_inputs

    def needs_input(self, index: int) -> bool:
        defaults = [each.default for each in self._arguments if each.inputs == index]
        return any(default is Parameter.empty for default in defaults)

    def require_every_input(self) -> None:
        for index, schema in enumerate(self._op.inputs):
            if not schema.optional and not self.takes_input(index):
                raise Fault(
                    f"it has no argument for input {schema.name}; "
                    f"the inputs of {self._op.name} are {self._input_names()}"
                )

    def require_fit(self, present: Sequence[bool]) -> None:
        """Declines a case whose inputs are not those that the function takes."""
        for index in range(max(len(present), *self._given_inputs, 0) + 1):
            is_present = index < len(present) and present[index]
            name = self._op.input(index).name
            if is_present and not self.takes_input(index):
                raise Unsupported(f"the case has an input {name}, and the function no argument")
            if not is_present and self.needs_input(index):
                raise Unsupported(f"the case has no input {name}, and its argument no default")

    def arguments(self, inputs: Sequence[Any], named: Mapping[str, Any]) -> Arguments:
        positional = []
        keywords = {}
        for name in self._gathered_params:
            keywords[name] = named[name]
        for name, default, kind, which in self._arguments:
            if which is None:
                value = named.get(name, default)
            elif isinstance(which, slice):
                value = tuple(inputs[which])
            else:
                value = inputs[which] if which < len(inputs) else None
            if kind is Parameter.VAR_POSITIONAL:
                positional.extend(value)
            elif kind is not Parameter.KEYWORD_ONLY:
                positional.append(value)
            else:
                keywords[name] = value
        return positional, keywords
