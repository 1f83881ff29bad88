"""Works out an expression of sizes beside the code that holds it, without running any of that."""

import ast
import operator
from collections.abc import Callable, Mapping
from typing import Any

from assay._worker.stand_in import NeedsData, StandIn

# These packages' facts come from no code of the user's, and cost nothing.
ARRAY_PACKAGES = ("numpy", "torch", "cupy")
ARRAY_FACTS = {"shape", "size", "ndim", "strides", "nbytes", "itemsize"}
ARRAY_METHODS = {"size", "numel", "nelement", "dim", "stride", "element_size"}

OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.RShift: operator.rshift,
    ast.LShift: operator.lshift,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
}
LARGEST_EXPONENT = 64
FUNCTIONS: dict[str, Callable[..., Any]] = {"abs": abs, "min": min, "max": max, "int": int}
CONTAINERS = (tuple, list, set, frozenset, range)


class Unknown(Exception):
    """Only running the code would tell."""


def is_number(value: object) -> bool:
    return type(value) in (int, float)


def is_container(value: object) -> bool:
    return issubclass(type(value), CONTAINERS)


def _is_array(value: object) -> bool:
    kind = type(value)
    return kind is StandIn or kind.__module__.partition(".")[0] in ARRAY_PACKAGES


def _plain(value: Any) -> Any:
    """NumPy's scalars, as from numpy.prod(x.shape), count as numbers."""
    kind = type(value)
    is_scalar = kind.__module__ == "numpy" and kind.__name__.startswith(("int", "uint", "float"))
    return value.item() if is_scalar else value


def _attribute(owner: Any, name: str) -> Any:
    if _is_array(owner) and name in ARRAY_FACTS:
        return getattr(owner, name)
    if issubclass(type(owner), tuple) and name in getattr(type(owner), "_fields", ()):
        return getattr(owner, name)
    return vars(owner)[name]


class Evaluator:
    def __init__(self, local: Mapping[str, Any], module: Mapping[str, Any]) -> None:
        self._local = local
        self._module = module

    def value(self, node: ast.expr) -> Any:
        """None if it is not known."""
        try:
            return self._of(node)
        except (NeedsData, Exception):
            return None

    def _of(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return _plain(self._local[name] if name in self._local else self._module[name])
            case ast.NamedExpr(_, value):
                return self._of(value)
            case ast.Tuple(items) | ast.List(items) | ast.Set(items):
                return tuple(map(self._of, items))
            case ast.Attribute(owner, name):
                return _plain(_attribute(self._of(owner), name))
            case ast.Subscript(owner, index):
                return self._item(self._of(owner), self._of(index))
            case ast.Slice(lower, upper, step):
                return slice(*(bound and self._of(bound) for bound in (lower, upper, step)))
            case ast.UnaryOp(sign, operand):
                return OPERATORS[type(sign)](self._number(operand))
            case ast.BinOp(left, sign, right):
                return self._arithmetic(self._number(left), sign, self._number(right))
            case ast.Call(callee, arguments, []):
                return self._call(callee, arguments)
        raise Unknown

    def _number(self, node: ast.expr) -> Any:
        number = self._of(node)
        if not is_number(number):
            raise Unknown
        return number

    @staticmethod
    def _arithmetic(left: float, sign: ast.operator, right: float) -> Any:
        if isinstance(sign, ast.Pow | ast.LShift) and right > LARGEST_EXPONENT:
            raise Unknown
        return OPERATORS[type(sign)](left, right)

    @staticmethod
    def _item(owner: Any, index: Any) -> Any:
        if type(owner) is dict and type(index) in (str, int):
            return _plain(owner[index])
        if is_container(owner) and type(index) in (int, slice):
            return _plain(owner[index])
        raise Unknown

    def _call(self, callee: ast.expr, arguments: list[ast.expr]) -> Any:
        match callee, arguments:
            case ast.Name("len"), [argument]:
                sized = self._of(argument)
                if is_container(sized) or _is_array(sized):
                    return len(sized)
            case ast.Name("tuple" | "list"), [argument] if is_container(self._of(argument)):
                return self._of(argument)
            case ast.Name(name), _ if name in FUNCTIONS:
                return FUNCTIONS[name](*map(self._number, arguments))
            case ast.Attribute(owner, name), _ if name in ARRAY_METHODS:
                array = self._of(owner)
                if _is_array(array):
                    return getattr(array, name)(*map(self._number, arguments))
        raise Unknown
