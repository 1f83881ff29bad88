"""Finds the constants that a test has changed in the user's modules, which an import would undo."""

import ast
import contextlib
import functools
import os
import sys
from collections import Counter
from pathlib import Path
from types import ModuleType
from typing import Any

from assay._files import is_users_file
from assay._unpacking import Reference


def _is_plain(value: object) -> bool:
    if type(value) is tuple:
        return all(map(_is_plain, value))
    return value is None or type(value) in (bool, int, float, str)


def _state_of_functions(tree: ast.Module) -> set[str]:
    """Such as the flag of a cache, which must not reach a worker without the cache."""
    names: set[str] = set()
    for statement in tree.body:
        if not getattr(statement, "name", "").lower().startswith("test"):
            names.update(*(it.names for it in ast.walk(statement) if isinstance(it, ast.Global)))
    return names


@functools.cache
def _literals_in(file: str) -> dict[str, object]:
    """By name, for each `NAME = LITERAL` at its top level."""
    try:
        tree = ast.parse(Path(file).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return {}
    literals = {}
    assignments: Counter[str] = Counter()
    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                assignments[name] += 1
                with contextlib.suppress(ValueError, TypeError):
                    literals[name] = ast.literal_eval(value or ast.Name(name))
    state = _state_of_functions(tree)
    return {
        name: value
        for name, value in literals.items()
        if assignments[name] == 1 and name not in state and _is_plain(value)
    }


@functools.lru_cache(maxsize=1)
def _users_modules(module_count: int) -> list[tuple[str, str]]:
    """The name and file of each. The count says when to look again."""
    found = []
    for name, module in list(sys.modules.items()):
        # A lazy module would load itself on any ordinary look.
        file = str(vars(module).get("__file__")) if type(module) is ModuleType else ""
        is_script = name.startswith("__")
        if file.endswith(".py") and not is_script and is_users_file(file):
            found.append((name, os.path.abspath(file)))
    return found


def changed_constants() -> list[tuple[Reference, Any]]:
    changed = []
    for module, file in _users_modules(len(sys.modules)):
        members = getattr(sys.modules.get(module), "__dict__", {})
        for name, literal in _literals_in(file).items():
            value = members.get(name, literal)
            if _is_plain(value) and value != literal:
                changed.append((Reference(module, file, name), value))
    return changed
