"""The values that an expression can take, where some names are known only to lie in an interval."""

import ast
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bocli.spec.arithmetic import Array, evaluate

Interval = tuple[Any, Any]  # the least and the greatest value. A label is both, and so is NaN for a missing value.


def interval(node: ast.expr, values: Mapping[str, Interval]) -> Interval:
    """It may be wider than it has to be, where a name occurs twice, but never narrower."""
    if isinstance(node, ast.Name):
        return values[node.id]
    operands = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
    parts = [interval(operand, values) for operand in operands[isinstance(node, ast.Call) :]]
    if not any(low < high for low, high in parts):
        value = _applied(node, [np.asarray(low) for low, _ in parts]).item()
        return value, value
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod):
        return -math.inf, math.inf
    if isinstance(node, ast.Call | ast.BoolOp) and len(parts) > 1:  # where all operands pull the same way
        probes = [np.array([low, high, np.clip(0, low, high), max(low, high, key=abs)]) for low, high in parts]
    else:
        probes = list(np.meshgrid(*(_turning_points(part, parts) for part in parts), sparse=True))
    found = _applied(node, probes)
    defined = found if np.isnan(parts).any() else found[~np.isnan(found)]  # as for the root of a negative number
    return (float(defined.min()), float(defined.max())) if defined.size else (math.nan, math.nan)


def _turning_points(part: Interval, parts: Sequence[Interval]) -> Array:
    """An operation is monotonic in an operand, except around 0 and where that meets another operand."""
    points = np.unique(np.clip([-1e-300, 0, 1e-300, *np.ravel(parts)], *part))
    points = points[~np.isnan(points)] if not math.isnan(part[0]) else points[:1]
    return np.concatenate([points, points[1:] / 2 + points[:-1] / 2])


def _applied(node: ast.expr, operands: Sequence[Array]) -> Array:
    """The node's own operation, on these operands."""
    names: list[ast.expr] = [ast.Name(str(place)) for place in range(len(operands))]
    match node:
        case ast.UnaryOp(op):
            node = ast.UnaryOp(op, *names)
        case ast.BinOp(op=op):
            node = ast.BinOp(names[0], op, names[1])
        case ast.BoolOp(op):
            node = ast.BoolOp(op, names)
        case ast.Call(function):
            node = ast.Call(function, names, [])
        case ast.IfExp():
            node = ast.IfExp(*names)
        case ast.Compare(ops=ops):
            node = ast.Compare(names[0], ops, names[1:])
    return evaluate(node, {str(place): operand for place, operand in enumerate(operands)})
