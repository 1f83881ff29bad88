"""How a function is declared to be a kernel."""

import ctypes
import functools
import operator
import os
from collections.abc import Callable, ItemsView, Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])
Names = str | Iterable[str]


class Unsupported(Exception):
    """Raised by a kernel to decline a case."""


class Kernel(NamedTuple):
    """The arguments of one use of `kernel`, with its defaults filled in."""

    function: Callable[..., Any]
    op: str
    name: str
    dtypes: tuple[str, ...] | None
    operands: Mapping[str, tuple[str, ...]]
    contract: str
    target: str
    arrays: str
    traits: tuple[str, ...]
    alignment: int
    overread_bytes: int
    slack: float
    tunables: Mapping[str, tuple[int, ...]]
    prepare: Callable[..., Any] | None
    load: Callable[..., Any] | None


# In the order of their declarations. A worker's plugin is all of these.
declared: list[Kernel] = []

ARRAYS_ON = {"host": ("numpy", "torch"), "cuda": ("torch", "cupy")}


def layers_of(function: Any) -> Iterator[Any]:
    """It, and what it wraps, from the outside in."""
    while function is not None:
        yield function
        is_partial = isinstance(function, functools.partial)
        function = getattr(function, "func" if is_partial else "__wrapped__", None)


def _words(argument: str, names: Names) -> tuple[str, ...]:
    if not isinstance(names, Iterable):
        names = [names]
    words = tuple(names.replace(",", " ").split() if isinstance(names, str) else names)
    for word in words:
        if not isinstance(word, str):
            raise TypeError(f"{argument} takes names, as strings, and not {word!r}")
    return tuple(word.lower() for word in words)


def _count(argument: str, value: int) -> int:
    if not isinstance(value, int) or not 0 <= value < 2**32:
        raise ValueError(f"{argument} is a number of bytes, and not {value!r}")
    return value


def _items(argument: str, example: str, table: Mapping[str, Any] | None) -> ItemsView[str, Any]:
    table = {} if table is None else table
    if not isinstance(table, Mapping) or not all(isinstance(key, str) for key in table):
        raise TypeError(f"{argument} is a dict such as {example}, and not {table!r}")
    return table.items()


def _tunable_values(name: str, values: Iterable[int]) -> tuple[int, ...]:
    try:
        numbers = tuple(map(operator.index, values))
    except TypeError:
        numbers = ()
    if not numbers or not all(-(2**63) <= number < 2**63 for number in numbers):
        raise ValueError(f"tunable {name} takes a list of 64-bit integers, and not {values!r}")
    return numbers


def kernel(
    op: str,
    dtypes: Names | None = None,
    *,
    operands: Mapping[str, Names] | None = None,
    contract: str = "",
    target: Literal["host", "cuda"] = "host",
    arrays: Literal["numpy", "torch", "cupy"] | None = None,
    name: str | None = None,
    traits: Names = (),
    alignment: int = 0,
    overread_bytes: int = 0,
    slack: float = 0,
    tunables: Mapping[str, Iterable[int]] | None = None,
    prepare: Callable[..., Any] | None = None,
    load: Callable[..., Any] | None = None,
) -> Callable[[Function], Function]:
    """Declares a function to be a kernel for an op, and leaves it as it is.

    It gets the op's inputs in order, and then the parameters that it names. It returns its result,
    or names `out` and writes into that. docs/python.md describes each argument.
    """
    if not isinstance(op, str):
        raise TypeError('assay.kernel takes the name of an op, as in @assay.kernel("softmax")')
    if not isinstance(contract, str):
        raise TypeError('contract is one line of words, such as "domain=-87,88 ulp=200"')
    if target not in ARRAYS_ON:
        raise ValueError(f"target is 'host' or 'cuda', and not {target!r}")
    choices = ARRAYS_ON[target]
    if arrays is not None and arrays not in choices:
        raise ValueError(f"on {target}, arrays is one of {choices}, and not {arrays!r}")
    if name is not None and not isinstance(name, str):
        raise TypeError(f"name is a string, and not {name!r}")
    for argument, step in (("prepare", prepare), ("load", load)):
        if step is not None and not callable(step):
            raise TypeError(f"{argument} is a function, and not {step!r}")
    operand_items = _items("operands", '{"w": ["f16"]}', operands)
    tunable_items = _items("tunables", '{"block": [128, 256]}', tunables)

    def declare(function: Function) -> Function:
        declared.append(
            Kernel(
                function=function,
                op=op,
                name=name or str(getattr(function, "__name__", op)),
                dtypes=None if dtypes is None else _words("dtypes", dtypes),
                operands={key: _words("operands", each) for key, each in operand_items},
                contract=contract,
                target=target,
                arrays=arrays or choices[0],
                traits=_words("traits", traits),
                alignment=_count("alignment", alignment),
                overread_bytes=_count("overread_bytes", overread_bytes),
                slack=float(slack),
                tunables={key: _tunable_values(key, values) for key, values in tunable_items},
                prepare=prepare,
                load=load,
            )
        )
        return function

    return declare


def device() -> str:
    """The text of --device, or "": for a plugin that chooses its target as it is imported."""
    # The worker sets it after Python has started, and so has made its own copy, os.environ.
    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_char_p
    return os.fsdecode(getenv(b"ASSAY_DEVICE") or b"")
