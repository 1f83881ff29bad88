"""Cases as the parameters of tests."""

import dataclasses
import functools
import os
from collections import UserList
from collections.abc import Iterable, Iterator
from typing import cast

from assay._kernel import Names
from assay._testing.server import InputError, is_worker, option_words, server

__tracebackhide__ = True  # from pytest

PathName = str | os.PathLike[str]

LONGEST_ID = 160


@dataclasses.dataclass(frozen=True)
class Case:
    """An op on inputs of certain shapes, under one fill."""

    line: str
    op: str = dataclasses.field(repr=False)
    dtype: str = dataclasses.field(repr=False)
    shapes: tuple[tuple[int, ...], ...] = dataclasses.field(repr=False)  # of its inputs
    generated: bool = dataclasses.field(repr=False)
    name: str = dataclasses.field(repr=False)  # OP_DTYPE_DIGEST, the same in every run
    # What finds it again: a folder, and the words that select its set there.
    _folder: str = dataclasses.field(repr=False, compare=False)
    _selection: tuple[str, ...] = dataclasses.field(repr=False, compare=False)

    def __str__(self) -> str:
        return self.line

    @property
    def __name__(self) -> str:
        """pytest takes this for the id of a parameter."""
        if len(self.line) <= LONGEST_ID:
            return self.line
        digest = self.name.rpartition("_")[2]
        return f"{self.line[:LONGEST_ID]}...{digest}"


class _ListedOnUse(UserList[Case]):
    def __init__(self, cases: Iterable[Case] = ()) -> None:
        self._cases = cases

    @functools.cached_property
    def data(self) -> list[Case]:  # type: ignore[override]
        return list(self._cases)


def _ask_for(folder: str, selection: tuple[str, ...]) -> Iterator[Case]:
    for fields in server.ask({"folder": folder, "cases": selection})["cases"]:
        fields["shapes"] = tuple(map(tuple, fields["shapes"]))
        yield Case(**fields, _folder=folder, _selection=selection)


def _select(*inputs: str, **options: object) -> list[Case]:
    for name, value in options.items():
        if isinstance(value, list | tuple | set) and not value:
            raise InputError(f"{name} is empty, so no case is selected")
    cases = _ask_for(os.getcwd(), (*option_words(options), *inputs))
    # A worker that imports a module of tests has no use for their parameters.
    return cast(list[Case], _ListedOnUse(cases)) if is_worker() else list(cases)


def suite(
    name: Names = "precommit",
    *,
    op: Names | None = None,
    dtype: Names | None = None,
    filter: str | None = None,
    seed: int | None = None,
    generate: int | None = None,
    ops: PathName | None = None,
) -> list[Case]:
    """The cases of a suite. Each keyword means what the program's option of that name means.

    Raises InputError for an unknown name, and if no case is left.
    """
    return _select(
        suite=name, op=op, dtype=dtype, filter=filter, seed=seed, generate=generate, ops=ops
    )


def cases(lines: str | Iterable[str], *, ops: PathName | None = None) -> list[Case]:
    """Those of one or more lines. A line without fill= gives a case for each of its op's fills."""
    return _select(case=[lines] if isinstance(lines, str) else list(lines), ops=ops)


def cases_in(
    path: PathName,
    *,
    op: Names | None = None,
    dtype: Names | None = None,
    filter: str | None = None,
    dim: Names | None = None,
    ops: PathName | None = None,
) -> list[Case]:
    """Those of a .cases file, an ONNX or GGUF model, or a folder of these."""
    return _select(os.path.abspath(path), op=op, dtype=dtype, filter=filter, dim=dim, ops=ops)
