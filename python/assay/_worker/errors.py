"""Faults in the user's terms."""

import difflib
import os
import traceback
from collections.abc import Collection

PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
LONGEST_MESSAGE = 6000


class Fault(Exception):
    """One that assay has found, so that its message says all and a traceback would add nothing."""


def require_known(kind: str, name: str, valid: Collection[str]) -> None:
    if name not in valid:
        nearest = difflib.get_close_matches(name, valid, n=1, cutoff=0)[0]
        raise Fault(f"unknown {kind} {name!r}; did you mean {nearest!r}?")


def describe(error: BaseException) -> str:
    """The exception in one line, and then its traceback without assay's own frames."""
    if isinstance(error, Fault):
        return str(error)
    trace = traceback.TracebackException.from_exception(error)
    trace.stack[:] = [frame for frame in trace.stack if not frame.filename.startswith(PACKAGE)]
    text = "".join(trace.format())
    if len(text) > LONGEST_MESSAGE:
        text = f"{text[: LONGEST_MESSAGE // 2]}\n...\n{text[-LONGEST_MESSAGE // 2 :]}"
    first_line = str(error).strip().partition("\n")[0][:200]
    headline = type(error).__name__ + (f": {first_line}" if first_line else "")
    return f"{headline}\n{text}" if trace.stack or isinstance(error, SyntaxError) else text
