"""Finds the tree that holds the program, its workers and its headers."""

import os
import sys
from pathlib import Path


def _tree() -> Path:
    package = Path(os.path.abspath(__file__)).parent
    # As pip installs it. An editable install gives the package two folders.
    trees = [Path(folder, "_tree").absolute() for folder in sys.modules["assay"].__path__]
    if package.match("lib/assay/python/assay"):
        trees.append(package.parents[3])
    if home := os.environ.get("ASSAY_HOME"):
        trees.append(Path(home).absolute())
    for tree in trees:
        if (tree / "bin" / "assay").is_file():
            return tree
    raise FileNotFoundError(
        f"the package in {package} has no assay program: install it with pip, "
        "or set ASSAY_HOME to a built tree"
    )


def program_path() -> Path:
    """The `assay` program that belongs to this package."""
    return _tree() / "bin" / "assay"


def get_include() -> str:
    """The folder to give a compiler's `-I`, for `#include <assay/plugin.h>`."""
    return str(_tree() / "include")
