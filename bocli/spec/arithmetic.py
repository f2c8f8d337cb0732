"""The values of expressions, over whole columns at once. A missing value is NaN, and so is whatever depends on it."""

import ast
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

EQUAL = 1e-9  # the relative tolerance of ==
ROUND_OFF = 1e-13  # 0.1 + 0.2 <= 0.3 holds as written, though not in binary

Array = NDArray[Any]

_OPERATIONS: dict[Any, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: lambda a, b: _cancel(a - b, a, ROUND_OFF),
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.Mod: np.mod,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Not: lambda a: 1 - _truth(a),
    ast.And: lambda a, b: np.where((a == 0) | (b == 0), 0.0, _truth(a) * _truth(b)),
    ast.Or: lambda a, b: np.where((abs(a) > 0) | (abs(b) > 0), 1.0, _truth(a) + _truth(b)),
    "abs": np.abs,
    "exp": np.exp,
    "log": np.log,
    "sqrt": np.sqrt,
    "min": lambda *values: reduce(np.minimum, values),
    "max": lambda *values: reduce(np.maximum, values),
    "count": lambda *values: sum(map(_truth, values)),
}


def evaluate(tree: ast.expr, values: Mapping[str, Any]) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(_value(tree, values))


def slack(tree: ast.expr, values: Mapping[str, Any]) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(_slack(tree, values))


def difference(tree: ast.expr, values: Mapping[str, Any]) -> Array:
    """Between the two sides of a comparison."""
    assert isinstance(tree, ast.Compare)
    with np.errstate(all="ignore"):
        return _gap(_value(tree.left, values), _value(tree.comparators[0], values), 0)


def _value(node: ast.expr, values: Mapping[str, Any]) -> Any:
    match node:
        case ast.Constant(value):
            return np.asarray(value, dtype=object if isinstance(value, str) else float)
        case ast.Name(name):
            return np.asarray(values[name])
        case ast.UnaryOp(op, operand):
            return _OPERATIONS[type(op)](_value(operand, values))
        case ast.BinOp(left, op, right):
            return _OPERATIONS[type(op)](_value(left, values), _value(right, values))
        case ast.BoolOp(op, parts):
            return reduce(_OPERATIONS[type(op)], [_value(part, values) for part in parts])
        case ast.Call(ast.Name(function), arguments):
            return _OPERATIONS[function](*(_value(argument, values) for argument in arguments))
        case ast.IfExp(test, yes, no):
            return _choose(_value(test, values), _value(yes, values), _value(no, values))
    assert isinstance(node, ast.Compare)
    verdicts = [
        np.where(np.isnan(room), np.nan, room > 0 if isinstance(op, ast.Lt | ast.Gt | ast.NotEq) else room >= 0)
        for op, room in zip(node.ops, _rooms(node, values), strict=True)
    ]
    return reduce(_OPERATIONS[ast.And], verdicts)


def _slack(node: ast.expr, values: Mapping[str, Any]) -> Any:
    match node:
        case ast.Compare():
            return reduce(np.minimum, _rooms(node, values))
        case ast.BoolOp(op, parts):
            return reduce(np.minimum if isinstance(op, ast.And) else np.fmax, [_slack(p, values) for p in parts])
        case ast.UnaryOp(ast.Not(), operand):
            return -_slack(operand, values)
        case ast.IfExp(test, yes, no):
            return _choose(_value(test, values), _slack(yes, values), _slack(no, values))
    return _truth(_value(node, values)) - 0.5


def _rooms(node: ast.Compare, values: Mapping[str, Any]) -> list[Array]:
    """The slack of each link in a chain of comparisons."""
    sides = [_value(side, values) for side in (node.left, *node.comparators)]
    rooms = []
    for op, a, b in zip(node.ops, sides, sides[1:], strict=False):
        equality = isinstance(op, ast.Eq | ast.NotEq)
        gap = abs(_gap(a, b, EQUAL)) if equality else _gap(a, b, ROUND_OFF)
        rooms.append(gap if isinstance(op, ast.Gt | ast.GtE | ast.NotEq) else -gap)
    return rooms


def _gap(a: Array, b: Array, tolerance: float) -> Array:
    are_labels = any(np.asarray(side).dtype.kind in "OU" for side in (a, b))  # an empty column has no type to tell by
    return np.asarray(a != b, dtype=float) if are_labels else _cancel(a - b, a, tolerance)


def _cancel(gap: Array, size: Array, tolerance: float) -> Array:
    return np.where(abs(gap) < tolerance * abs(size), 0.0, gap)


def _truth(value: Array) -> Any:
    return np.abs(np.sign(value))


def _choose(test: Array, yes: Array, no: Array) -> Array:
    return np.where(np.isnan(test), np.nan, np.where(test != 0, yes, no))
