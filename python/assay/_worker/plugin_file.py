"""Imports the user's file."""

import atexit
import importlib.util
import shutil
import sys
import tempfile
from importlib.machinery import SourceFileLoader
from pathlib import Path


def on_this_machine(path: Path, sent_source: bytes) -> Path:
    """A launcher may have stayed on this machine. Elsewhere Triton and tracebacks need a copy."""
    if path.is_file() and path.read_bytes() == sent_source:
        return path
    folder = tempfile.mkdtemp(prefix="assay-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    copy = Path(folder, path.name)
    copy.write_bytes(sent_source)
    return copy


def import_file(path: Path) -> None:
    name = path.stem.replace(".", "_")
    folder = str(path.resolve().parent)
    # A backend may well be called numpy or triton, and must not stand in for that package.
    namesake = importlib.util.find_spec(name) if name not in sys.modules else None
    is_taken = name in sys.modules or (namesake is not None and namesake.origin != str(path))
    if is_taken:
        name = "assay_plugin_" + name
        sys.path.append(folder)
    else:
        sys.path.insert(0, folder)
    sys.argv = [str(path)]

    loader = SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # Not from cached bytecode, which misses an edit that keeps the file's size and its second.
    exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
