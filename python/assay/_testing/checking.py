"""Checks a function on a case."""

import dataclasses
import functools
import os
import re
import sys
from collections.abc import Mapping
from typing import Any

from assay._kernel import Kernel, Unsupported
from assay._testing.plugins import FILE_NAME, Function, Plugin, plugin_files
from assay._testing.selection import Case, PathName, cases
from assay._testing.server import InputError, is_worker, option_words, server

__tracebackhide__ = True  # from pytest

DECORATOR_KEYWORDS = set(Kernel._fields) - {"function", "op"}
NAMING_A_MADE_FILE = rf"^(cannot load )?/.*/{re.escape(FILE_NAME)}: "


class NotChecked(Exception):
    """The function declines the case, or any output would have passed. Under pytest, a skip."""

    __module__ = "assay"


@dataclasses.dataclass(frozen=True)
class Result:
    """A pass."""

    kernel: str
    cases: tuple[str, ...]  # the lines that were compared: one for each fill
    error_ratio: float  # the worst error, as a share of its bound
    contract: str


@functools.cache
def _skip_of(pytest_skip: type[BaseException]) -> type[NotChecked]:
    """Under that one's own name, which pytest then leaves out of the reason."""
    members = {"__init__": pytest_skip.__init__, "__module__": pytest_skip.__module__}
    return type(pytest_skip.__name__, (NotChecked, pytest_skip), members)


def _not_checked(reason: str) -> NotChecked:
    pytest = sys.modules.get("pytest")
    if pytest is not None and "PYTEST_CURRENT_TEST" in os.environ:
        return _skip_of(pytest.skip.Exception)(reason)
    return NotChecked(reason)


def _plugin_for(kernel: Function | PathName, op: str, keywords: Mapping[str, Any]) -> Plugin:
    for keyword in keywords.keys() - DECORATOR_KEYWORDS:
        raise TypeError(f"check() got an unexpected keyword argument {keyword!r}")
    if callable(kernel):
        return plugin_files.plugin_for(kernel, op, keywords)
    if not isinstance(kernel, str | os.PathLike):
        raise TypeError(f"check() takes a function or the path of a plugin first, not {kernel!r}")
    for keyword in keywords.keys() - {"name", "contract"}:
        raise TypeError(f"{keyword} is for a function; a plugin declares its own")
    path = os.path.abspath(kernel)
    return Plugin(path, {path}, is_made_here=False)


def _options_for_file(name: str | None = None, contract: str = "") -> dict[str, str | None]:
    return {"kernel": name, "contract": f"{name or '*'}: {contract}" if contract else None}


def _verdict(case: Case, plugin: Plugin, options: Mapping[str, object]) -> Any:
    request: dict[str, object] = {
        "folder": case._folder,
        "cases": case._selection,
        "name": case.name,
        "kernel": option_words({"plugin": plugin.path, **options}),
    }
    if plugin.is_made_here:
        # These two take effect as a worker imports the libraries.
        request["group"] = f"{options['device']} {options['threads']}"
    return server.ask(request, plugin.imported_files)


def _check_each(filled: list[Case], plugin: Plugin, options: Mapping[str, object]) -> Result:
    """As in a run, a line passes if none of its fills fails and one is really compared."""
    passes, reasons = [], []
    for case in filled:
        reply = _verdict(case, plugin, options)
        if reply["verdict"] == "fail":
            plugin_files.keep(plugin)
            raise AssertionError(reply["failures"].rstrip())
        if reply["verdict"] == "pass":
            passes += reply["results"]
        elif reply["verdict"] == "vacuous":
            reasons.append("vacuous: a useless output would have passed too")
        else:
            reasons.append("unsupported: " + reply["results"][0]["message"])
    if not passes:
        raise _not_checked(reasons[0])
    worst = max(passes, key=lambda result: result.get("error_ratio", 0))
    return Result(
        kernel=worst["kernel"],
        cases=tuple(dict.fromkeys(result["case"] for result in passes)),
        error_ratio=float(worst.get("error_ratio", 0)),
        contract=worst.get("contract", ""),
    )


def check(
    kernel: Function | PathName,
    case: Case | str,
    *,
    seed: int | None = None,
    timeout: float | None = None,
    threads: int | None = None,
    device: str | None = None,
    sanitize: bool = False,
    require_supported: bool = False,
    shrink: float | None = None,
    suggest: float | None = 10,
    dump: PathName | None = None,
    **keywords: Any,
) -> Result:
    """Makes every check of `assay validate` of a function, or a plugin's file, in a worker.

    `keywords` are those of assay.kernel, and replace a decorator's. Each of the others means what
    the program's option of that name means. Raises AssertionError for a failure, NotChecked for a
    case that is declined or vacuous, and InputError for bad input.
    """
    if is_worker():
        raise InputError(
            "a worker imports this file for the function that it is to check, so assay.check must "
            'be called in a function, or under `if __name__ == "__main__":`'
        )
    if not isinstance(case, Case | str):
        raise TypeError(f"check() takes one case or one line, not a {type(case).__name__}")
    options: dict[str, object] = {
        "python": sys.executable,
        "seed": seed,
        "timeout": timeout,
        "threads": threads,
        "device": device,
        "sanitize": sanitize,
        "require_supported": require_supported,
        "shrink": shrink,
        "suggest": suggest,
        "dump": dump and os.path.abspath(dump),
    }
    try:
        filled = cases(case) if isinstance(case, str) else [case]
        plugin = _plugin_for(kernel, filled[0].op, keywords)
        if not callable(kernel):
            options |= _options_for_file(**keywords)
        return _check_each(filled, plugin, options)
    except InputError as error:
        # The file of a function's plugin means nothing to the user.
        raise InputError(re.sub(NAMING_A_MADE_FILE, "", str(error))) from None
    except Unsupported as of_another_op:
        outcome = AssertionError if require_supported else _not_checked
        raise outcome(f"unsupported: {of_another_op}") from None
