"""Pickles a function for a worker: by its name where an import gives it, and else as a copy."""

import contextlib
import ctypes
import functools
import importlib
import inspect
import io
import os
import pickle
import sys
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from assay._testing.server import InputError
from assay._unpacking import Reference, look_up

Namespace = dict[str, Any]


class Packed(NamedTuple):
    pickled: bytes
    imported_files: set[str]
    copied_sources: dict[str, list[str]]  # by file, the text of each function that was copied


@functools.lru_cache(maxsize=1024)
def _source_of(code: CodeType, file: str) -> str:
    """The file is part of the key, since it has no part in the equality of code."""
    try:
        return inspect.getsource(code) if os.path.isfile(file) else ""
    except (OSError, SyntaxError):
        return ""


def _homes_of(value: object) -> list[Namespace]:
    """Where it may have been defined. sys.modules has only the last conftest.py, for one."""
    homes = []
    if isinstance(defined := inspect.unwrap(value), FunctionType):  # type: ignore[arg-type]
        homes.append(defined.__globals__)
    if module := sys.modules.get(str(getattr(value, "__module__", ""))):
        homes.append(vars(module))
    return homes


def _names_in(code: CodeType) -> set[str]:
    inner = [_names_in(each) for each in code.co_consts if isinstance(each, CodeType)]
    return set(code.co_names).union(*inner)


def _can_copy(value: object) -> bool:
    try:
        _pack(value, is_eager=False)
    except Exception:  # an object's own __reduce__ may raise anything
        return False
    return True


class _Packer:
    """Tells a pickler what a worker is to import.

    That is whatever has its own name in a module. An eager one adds what has it in the running
    script, and those globals of a copied function that have no pickle, such as a ctypes library.
    """

    def __init__(self, is_eager: bool) -> None:
        self._is_eager = is_eager
        self._globals: dict[int, Reference] = {}  # by the id of the value
        self.imported_files: set[str] = set()
        self.copied_sources: dict[str, list[str]] = {}

    def persistent_id(self, value: object) -> tuple[str, ...] | None:
        reference = self._by_own_name(value) if callable(value) else None
        if reference := reference or self._globals.get(id(value)):
            self.imported_files.add(reference.file)
            return tuple(reference)
        if isinstance(value, ctypes.CDLL):  # cloudpickle would write what it cannot read
            raise pickle.PicklingError(f"{value!r} has no pickle")
        if isinstance(value, FunctionType):
            self._note_copy(value)
        return None

    def _by_own_name(self, value: object) -> Reference | None:
        name = getattr(value, "__qualname__", None)
        if not isinstance(name, str):
            return None
        for home in _homes_of(value):
            if look_up(home, name) is value:
                return self._reference(home, name)
        return None

    def _reference(self, home: Namespace, name: str) -> Reference | None:
        module, file = home.get("__name__", ""), home.get("__file__") or ""
        if not file.endswith(".py") or (module == "__main__" and not self._is_eager):
            return None
        if module.partition(".")[0] == "assay":
            return None  # a worker has its own, which may lie elsewhere
        if module == "__main__":
            module = getattr(home.get("__spec__"), "name", module)  # as python -m has it
        return Reference(module, os.path.abspath(file), name)

    def _note_copy(self, function: FunctionType) -> None:
        file = function.__code__.co_filename
        if source := _source_of(function.__code__, file):
            self.copied_sources.setdefault(os.path.abspath(file), []).append(source)
        if not self._is_eager:
            return
        home = function.__globals__
        for name in _names_in(function.__code__) & home.keys():
            reference = self._reference(home, name)
            if reference and not _can_copy(home[name]):
                self._globals[id(home[name])] = reference


class _PlainPickler(pickle.Pickler):
    """For want of cloudpickle."""

    def reducer_override(self, value: object) -> Any:
        # pickle would name it, and the worker's __main__ is another.
        if isinstance(value, FunctionType | type) and value.__module__ == "__main__":
            raise pickle.PicklingError(f"no import gives {value.__qualname__}")
        return NotImplemented


@functools.cache
def _pickler_type() -> type[pickle.Pickler]:
    try:
        copying: type[pickle.Pickler] = importlib.import_module("cloudpickle").CloudPickler
    except ImportError:
        return _PlainPickler
    return copying


def _pack(contents: object, is_eager: bool) -> Packed:
    packer, stream = _Packer(is_eager), io.BytesIO()
    pickler = type("Pickler", (_pickler_type(),), {"persistent_id": packer.persistent_id})
    pickler(stream, pickle.HIGHEST_PROTOCOL).dump(contents)
    return Packed(stream.getvalue(), packer.imported_files, packer.copied_sources)


def pack(contents: object, title: str) -> Packed:
    with contextlib.suppress(Exception):
        return _pack(contents, is_eager=False)
    try:
        return _pack(contents, is_eager=True)
    except Exception as error:
        remedy = "Make that object at the top level of a module, or inside the function."
        if _pickler_type() is _PlainPickler:
            remedy = (
                "A lambda or a closure needs the package cloudpickle (Debian's "
                f"python3-cloudpickle), which {sys.executable} lacks."
            )
        raise InputError(f"cannot send {title} to a worker: {error}. {remedy}") from None
