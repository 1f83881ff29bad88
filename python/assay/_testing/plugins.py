"""Makes a plugin of a function, since that is what a worker loads and a reproducer names."""

import atexit
import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from assay._kernel import Kernel, Unsupported, declared, layers_of
from assay._testing.constants import changed_constants
from assay._testing.packing import pack

Function = Callable[..., Any]

# Its stem is the name of the backend, and can be that of no module.
FILE_NAME = "assay-check.py"
TEXT = """\
# assay.check wrote this plugin, for {title!a}.
from assay._unpacking import unpack

PATH = {path!a}
COPIED_SOURCES = {copied_sources!a}
PICKLED = {pickled!r}

unpack(PATH, COPIED_SOURCES, PICKLED)
"""


class Plugin(NamedTuple):
    path: str
    imported_files: set[str]
    is_made_here: bool = True


def name_of(function: Function) -> str:
    names = (getattr(layer, "__name__", None) for layer in layers_of(function))
    return next(filter(None, names), type(function).__name__).strip("<>")


def _declarations(function: Function, op: str, given: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The keywords of assay.kernel, for each time that it is to be applied."""
    layers = {id(layer) for layer in layers_of(function)}
    own = [each for each in declared if id(each.function) in layers]
    if not own:
        return [{"op": op, "name": name_of(function), **given}]
    by_name = {given.get("name", each.name): each for each in own if each.op.lower() == op}
    if not by_name:
        raise Unsupported(f"{name_of(function)} is a kernel for {own[0].op}, and not for {op}")
    return [_keywords_of(each) | dict(given) for each in by_name.values()]


def _keywords_of(kernel: Kernel) -> dict[str, Any]:
    keywords = kernel._asdict()
    del keywords["function"]
    keywords["name"] = kernel.name.strip("<>")
    return keywords


class PluginFiles:
    """They last until exit, but for those that a reproducer names."""

    def __init__(self) -> None:
        self._paths: dict[bytes, str] = {}  # by the digest of the text
        self._kept: set[str] = set()

    def plugin_for(self, function: Function, op: str, keywords: Mapping[str, Any]) -> Plugin:
        """The same one for as long as the function and what it holds are the same."""
        title = name_of(function)
        packed = pack((function, _declarations(function, op, keywords), changed_constants()), title)
        path = [os.path.abspath(folder) for folder in sys.path]
        digest = hashlib.sha256(packed.pickled + ascii(path).encode()).digest()
        if digest not in self._paths or not os.path.exists(self._paths[digest]):
            file = Path(tempfile.mkdtemp(prefix="assay-"), FILE_NAME)
            file.write_text(TEXT.format(title=title, path=path, **packed._asdict()))
            self._paths[digest] = str(file)
        return Plugin(self._paths[digest], packed.imported_files)

    def keep(self, plugin: Plugin) -> None:
        self._kept.add(plugin.path)

    def remove(self) -> None:
        for path in set(self._paths.values()) - self._kept:
            shutil.rmtree(os.path.dirname(path), ignore_errors=True)

    def leave_to_parent(self) -> None:
        self._paths = {}


plugin_files = PluginFiles()
atexit.register(plugin_files.remove)
os.register_at_fork(after_in_child=plugin_files.leave_to_parent)
