"""Finds in a source file each place where the code's path may depend on a number."""

import ast
import enum
import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

ZERO = ast.Constant(0)
# Those of a site's number, from the lowest: its place in a line, the line, and then the file.
PLACE_BITS = 12
LINE_BITS = 20

DIVIDING_FUNCTIONS = ("divmod", "cdiv")


class Kind(enum.Enum):
    COMPARES = enum.auto()
    DIVIDES = enum.auto()  # the left by the right, as for the tiles of a loop
    MASKS = enum.auto()  # the left with the right
    LIMITS = enum.auto()  # something unknown, such as an axis that is sliced, to the right


class Test(NamedTuple):
    kind: Kind
    left: ast.expr
    right: ast.expr


def _truth_tests(condition: ast.expr) -> Iterator[Test]:
    """A number that is taken for a truth is compared with 0."""
    match condition:
        case ast.BoolOp(_, values):
            for value in values:
                yield from _truth_tests(value)
        case ast.UnaryOp(ast.Not(), operand):
            yield from _truth_tests(operand)
        case ast.Compare():
            pass
        case _:
            yield Test(Kind.COMPARES, condition, ZERO)


def _tests_in_call(name: str, arguments: list[ast.expr]) -> Iterator[Test]:
    match arguments:
        case [left, right] if name in ("min", "max"):
            yield Test(Kind.COMPARES, left, right)
        case [left, right] if name in DIVIDING_FUNCTIONS:
            yield Test(Kind.DIVIDES, left, right)
        case [_, stop, step] if name == "range":
            yield Test(Kind.DIVIDES, stop, step)


def _tests_of(node: ast.AST) -> Iterator[Test]:
    match node:
        case ast.Compare(left, _, others):
            for one, other in zip([left, *others], others, strict=False):
                yield Test(Kind.COMPARES, one, other)
        case ast.If(condition) | ast.While(condition) | ast.IfExp(condition):
            yield from _truth_tests(condition)
        case ast.BinOp(left, ast.Mod() | ast.FloorDiv(), right):
            yield Test(Kind.DIVIDES, left, right)
        case ast.BinOp(left, ast.BitAnd(), right):
            yield Test(Kind.MASKS, left, right)
        case ast.Call(ast.Name(name) | ast.Attribute(_, name), arguments):
            yield from _tests_in_call(name, arguments)
        case ast.Slice(lower, upper):
            yield from (Test(Kind.LIMITS, ZERO, bound) for bound in (lower, upper) if bound)
        case ast.Match(subject, branches):
            patterns = (inner for branch in branches for inner in ast.walk(branch.pattern))
            values = (each.value for each in patterns if isinstance(each, ast.MatchValue))
            yield from (Test(Kind.COMPARES, subject, value) for value in values)


class SourceFile:
    def __init__(self, name: str, text: str) -> None:
        """`name` is the same in every worker, as a path need not be."""
        self._first_site = (zlib.crc32(name.encode(errors="replace")) | 1) << 32
        self.tests_by_line: dict[int, list[Test]] = defaultdict(list)
        try:
            tree = ast.parse(text)
        except (SyntaxError, ValueError):
            return  # it has been edited since it was imported
        for node in ast.walk(tree):
            if not isinstance(node, ast.stmt | ast.expr):
                continue
            for test in _tests_of(node):
                self.tests_by_line[getattr(test.left, "lineno", node.lineno)].append(test)

    def site(self, line: int, place: int) -> int:
        in_file = (line % (1 << LINE_BITS)) << PLACE_BITS | place % (1 << PLACE_BITS)
        return self._first_site | in_file
