"""In a worker: declares the function that assay.check has packed."""

import functools
import importlib
import importlib.util
import io
import linecache
import os
import pickle
import sys
from collections.abc import Mapping
from types import ModuleType
from typing import Any, NamedTuple

from assay._kernel import declared, kernel


class Reference(NamedTuple):
    module: str
    file: str
    name: str  # it may have dots


# Each constant of a module that has been changed, with its own value.
_changed: list[tuple[ModuleType, str, Any]] = []


def look_up(namespace: Mapping[str, Any], dotted_name: str) -> Any:
    """None if there is no such thing."""
    first, *attributes = dotted_name.split(".")
    value = namespace.get(first)
    for attribute in attributes:
        value = getattr(value, attribute, None)
    return value


def _is_found_at(name: str, file: str) -> bool:
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return False
    return spec is not None and os.path.abspath(spec.origin or "") == file


@functools.cache
def _module(name: str, file: str) -> ModuleType:
    if name != "__main__" and _is_found_at(name, file):
        return importlib.import_module(name)
    # A script, or a module that pytest has imported without the help of sys.path.
    if name in sys.modules:
        name = f"assay_copy_{len(sys.modules)}_of_{name}"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, pid: tuple[str, str, str]) -> Any:
        module, file, name = pid
        value = look_up(vars(_module(module, file)), name)
        if value is None:
            raise ImportError(f"a worker has imported {file}, and that does not define {name}")
        return value


def _require_unchanged(copied_sources: Mapping[str, list[str]]) -> None:
    """Or a reproducer would go on failing after the fault has been mended."""
    for file, sources in copied_sources.items():
        linecache.checkcache(file)
        text = "".join(linecache.getlines(file))
        if text and not all(source in text for source in sources):
            raise ImportError(
                f"this plugin holds a copy of a function of {file}, which has changed since; "
                "call assay.check again"
            )


def _set_constants(constants: list[tuple[Reference, Any]]) -> None:
    """After putting back those that the worker's last plugin had changed."""
    while _changed:
        setattr(*_changed.pop())
    for reference, value in constants:
        module = _module(reference.module, reference.file)
        _changed.append((module, reference.name, getattr(module, reference.name, value)))
        setattr(module, reference.name, value)


def unpack(path: list[str], copied_sources: Mapping[str, list[str]], pickled: bytes) -> None:
    sys.path[:] = path
    _require_unchanged(copied_sources)
    function, declarations, constants = _Unpickler(io.BytesIO(pickled)).load()
    _set_constants(constants)
    declared.clear()  # of the modules that came with it
    for keywords in declarations:
        kernel(**keywords)(function)
