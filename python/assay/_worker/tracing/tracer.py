"""Follows the user's own files through a job."""

import functools
import linecache
import sys
import threading
from collections import Counter
from types import CodeType, FrameType, FunctionType
from typing import Any

from assay._files import is_users_file
from assay._worker.library import Library
from assay._worker.tracing.findings import MOST_OF_A_FEW, SITES_OF_A_TEST, Findings
from assay._worker.tracing.operands import Evaluator
from assay._worker.tracing.source_file import SourceFile

# A loop over elements would otherwise take many times as long, and tell no more.
MOST_LOOKS_AT_A_LINE = 48
MOST_LINES_IN_A_CALL = 20_000
MOST_WRAPPERS = 8


@functools.cache
def _source_file(path: str, module: str) -> SourceFile | None:
    is_plugin = path == sys.argv[0]
    if not (is_plugin or is_users_file(path)):
        return None
    return SourceFile(module, "".join(linecache.getlines(path)))


def _compiled_function(value: object) -> FunctionType | None:
    """What a kernel of Triton's or Numba's was made from. Python never runs its lines."""
    for _ in range(MOST_WRAPPERS):
        members = getattr(value, "__dict__", {})
        value = members.get("fn", members.get("py_func"))
        if value is None or type(value) is FunctionType:
            return value
    return None


class Tracer:
    """For one job. A block is a step from one line to another, so that each branch has its own."""

    def __init__(self) -> None:
        self._findings = Findings()
        self._looks: Counter[int] = Counter()
        self._seen: set[int] = set()  # the ids of code
        self._earlier_tracer = sys.gettrace()  # a debugger's, say
        self._is_over = False
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)

    def _on_call(self, frame: FrameType, _event: str, _argument: object) -> Any:
        source = _source_file(frame.f_code.co_filename, str(frame.f_globals.get("__name__")))
        if source is None or self._is_over:
            return None
        self._read_compiled_callees(frame.f_code, frame.f_globals)
        blocks = self._findings.blocks
        last_line, lines_left = 0, MOST_LINES_IN_A_CALL

        def on_line(frame: FrameType, event: str, _argument: object) -> Any:
            nonlocal last_line, lines_left
            line = frame.f_lineno
            if event == "line":
                blocks.add(source.site(line, place=last_line))
                last_line, lines_left = line, lines_left - 1
                frame.f_trace_lines = lines_left > 0
                if line in source.tests_by_line:
                    self._look_at(source, line, frame)
            return on_line

        return on_line

    def _look_at(self, source: SourceFile, line: int, frame: FrameType) -> None:
        site = source.site(line, place=0)
        self._looks[site] += 1
        if self._looks[site] > MOST_LOOKS_AT_A_LINE:
            return
        code = frame.f_code
        # A variable that is not yet set must not be taken for a global of its name.
        own = dict.fromkeys(code.co_varnames + code.co_cellvars)
        local = {**own, **frame.f_locals}
        constants = Evaluator({**local, **own}, frame.f_globals)
        self._observe(source, line, Evaluator(local, frame.f_globals), constants)

    def _read_compiled_callees(self, code: CodeType, module: dict[str, Any]) -> None:
        if id(code) in self._seen:
            return
        self._seen.add(id(code))
        for name in code.co_names:
            if function := _compiled_function(module.get(name)):
                self._read_constants(function.__code__, function.__globals__)
                self._read_compiled_callees(function.__code__, function.__globals__)

    def _read_constants(self, code: CodeType, module: dict[str, Any]) -> None:
        source = _source_file(code.co_filename, str(module.get("__name__")))
        if source is None:
            return
        constants = Evaluator(dict.fromkeys(code.co_varnames), module)
        for line in source.tests_by_line.keys() & {line for _, _, line in code.co_lines()}:
            self._observe(source, line, constants, constants)

    def _observe(
        self, source: SourceFile, line: int, running: Evaluator, constants: Evaluator
    ) -> None:
        for number, test in enumerate(source.tests_by_line[line]):
            site = source.site(line, place=number * SITES_OF_A_TEST)
            self._findings.observe(site, test, running, constants)

    def finish(self, library: Library) -> None:
        sys.settrace(self._earlier_tracer)
        threading.settrace(None)
        self._is_over = True
        findings = self._findings
        library.add_blocks(sorted(findings.blocks.copy()))
        for site, pairs in sorted(findings.pairs.copy().items()):
            is_one_of_many = len(pairs) > MOST_OF_A_FEW
            for left, right, right_is_constant, is_real in pairs:
                library.add_comparison(
                    site, left, right, right_is_constant, is_real, is_one_of_many
                )
        for site, values in sorted(findings.tested_values.copy().items()):
            for value in values:
                library.add_tested_value(site, value)
