"""Turns the operands of the code's tests into the terms of protocol::Trace."""

import ast
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from assay._worker.tracing.operands import Evaluator, is_container, is_number
from assay._worker.tracing.source_file import Kind, Test

# Addresses differ from one worker to the next, and no size is so large.
LEAST_ADDRESS = 1 << 32
MOST_OF_A_FEW = 4
MOST_PAIRS_AT_A_SITE = 8
# A test has as many sites: one for each axis of a shape, or each value that is allowed.
SITES_OF_A_TEST = 32


class Pair(NamedTuple):
    left: float
    right: float
    right_is_constant: bool
    is_real: bool


def _is_size(value: object) -> bool:
    return type(value) is int and 0 <= value < LEAST_ADDRESS


def _pair(left: Any, right: Any, right_is_constant: bool) -> Pair | None:
    if not (is_number(left) and is_number(right)):
        return None
    is_real = type(left) is float or type(right) is float
    limit = math.inf if is_real else LEAST_ADDRESS
    if not (abs(left) < limit and abs(right) < limit):
        return None
    return Pair(left, right, right_is_constant and not is_real, is_real)


def _matched(left: Any, right: Any) -> Iterator[tuple[Any, Any]]:
    """What is compared with what: two shapes axis by axis, and a number with each of a set."""
    if type(right) is range:
        right = (right.start, right.stop)
    if type(right) is dict:
        right = tuple(right)
    if not is_container(right):
        yield left, right
    elif is_container(left) and not any(map(is_container, right)):
        if len(left) == len(right):
            yield from zip(left, right, strict=True)
        yield len(left), len(right)
    else:
        for item in right:
            yield from _matched(left, item)


class Findings:
    """Of one job."""

    def __init__(self) -> None:
        self.blocks: set[int] = set()
        self.pairs: dict[int, list[Pair]] = defaultdict(list)  # by site
        self.tested_values: dict[int, tuple[int, ...]] = {}

    def observe(self, site: int, test: Test, running: Evaluator, constants: Evaluator) -> None:
        """`constants` knows none of the function's own variables."""
        left, right = test.left, test.right
        is_reversed = constants.value(left) is not None and constants.value(right) is None
        if test.kind is Kind.COMPARES and is_reversed:
            left, right = right, left
        left_value, right_value = running.value(left), running.value(right)
        is_constant = constants.value(right) is not None

        if test.kind is Kind.COMPARES:
            self._compare(site, left_value, right_value, is_constant)
            if _is_size(right_value):
                self._solve_remainder(site + 1, left, right_value, running)
        elif _is_size(right_value) and test.kind is Kind.LIMITS:
            if is_constant:
                self.tested_values[site] = (right_value + 1,)
        elif _is_size(right_value):
            divisor = right_value + 1 if test.kind is Kind.MASKS else right_value
            self._divide(site, left_value, divisor, is_constant)

    def _add(self, site: int, left: Any, right: Any, right_is_constant: bool) -> None:
        pair = _pair(left, right, right_is_constant)
        if pair is None:
            return
        known = self.pairs[site]
        if len(known) < MOST_PAIRS_AT_A_SITE and pair not in known:
            known.append(pair)

    def _compare(self, site: int, left: Any, right: Any, is_constant: bool) -> None:
        places = range(site, site + SITES_OF_A_TEST)
        for place, (one, other) in zip(places, _matched(left, right), strict=False):
            if one is None and is_constant and _is_size(other):
                self.tested_values[place] = (other, other + 1)
            self._add(place, one, other, is_constant)

    def _solve_remainder(self, site: int, left: ast.expr, wanted: int, running: Evaluator) -> None:
        """n % 96 == 5 holds at 101."""
        if wanted and isinstance(left, ast.BinOp) and isinstance(left.op, ast.Mod):
            divisor = running.value(left.right)
            if _is_size(divisor):
                self._add(site, running.value(left.left), divisor + wanted, True)

    def _divide(self, site: int, dividend: Any, divisor: int, is_constant: bool) -> None:
        """Worth trying are one whole tile, a little more or less, and several."""
        if divisor <= 1:
            return
        if _is_size(dividend):
            self._add(site, dividend % divisor, 0, True)
            self._add(site + 1, dividend, divisor, is_constant)
            self._add(site + 2, dividend, 2 * divisor, is_constant)
        elif is_constant and type(dividend) is not int:
            self.tested_values[site] = (divisor, divisor + 1, 2 * divisor)
