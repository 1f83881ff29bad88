"""Suites as parameters, and the check of a function on a case. See docs/pytest.md."""

from assay._testing.checking import NotChecked, Result, check
from assay._testing.selection import Case, cases, cases_in, suite
from assay._testing.server import InputError

__all__ = ["Case", "InputError", "NotChecked", "Result", "cases", "cases_in", "check", "suite"]
