"""Imports the user's file."""

import ast
import atexit
import importlib.util
import itertools
import shutil
import sys
import tempfile
from importlib.machinery import SourceFileLoader
from pathlib import Path

from assay._worker.errors import Fault


def on_this_machine(path: Path, sent_source: bytes) -> Path:
    """A launcher may have stayed on this machine. Elsewhere Triton and tracebacks need a copy."""
    if path.is_file() and path.read_bytes() == sent_source:
        return path
    folder = tempfile.mkdtemp(prefix="assay-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    copy = Path(folder, path.name)
    copy.write_bytes(sent_source)
    return copy


def _name_in_package(path: Path) -> list[str]:
    """The parts of its dotted name, if it is a module that imports from its own package."""
    parts = [] if path.stem == "__init__" else [path.stem]
    packages = list(itertools.takewhile(lambda it: (it / "__init__.py").is_file(), path.parents))
    parts = [folder.name for folder in reversed(packages)] + parts
    if not packages or not all(part.isidentifier() for part in parts):
        return []
    for node in ast.walk(ast.parse(path.read_bytes(), str(path))):
        if isinstance(node, ast.ImportFrom):
            imported = [parts[0] if node.level else node.module or ""]
        else:
            imported = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if any(name.partition(".")[0] == parts[0] for name in imported):
            return parts
    return []


def _import_in_package(path: Path, parts: list[str]) -> None:
    """As `python -m` would from the folder that holds the package."""
    depth = len(parts) - (path.stem != "__init__")
    sys.path.insert(0, str(path.parents[depth]))
    module = importlib.import_module(".".join(parts))
    if Path(module.__file__ or "").resolve() != path:
        raise Fault(f"it is in a package {parts[0]}, and that name is taken by {module.__file__}")


def import_file(path: Path) -> None:
    sys.argv = [str(path)]
    if path.suffix == ".py" and (parts := _name_in_package(path.resolve())):
        return _import_in_package(path.resolve(), parts)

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

    loader = SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # Not from cached bytecode, which misses an edit that keeps the file's size and its second.
    exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
