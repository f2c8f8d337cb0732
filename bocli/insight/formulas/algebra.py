"""From Operon's trees to tidy ones of sympy's, and from those to expressions."""

import operator
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from typing import Any

import sympy
from sympy.printing.str import StrPrinter

from bocli.spec.expression import Expression

DIGITS = 5
_OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "pow": operator.pow,
    "fmin": sympy.Min, "fmax": sympy.Max, "exp": sympy.exp, "log": sympy.log, "sqrt": sympy.sqrt,
    "square": lambda value: value**2,
}  # fmt: skip


class _Printer(StrPrinter):  # type: ignore[misc]
    def _print_Function(self, call: Any) -> str:
        return f"{call.func.__name__.lower()}({self.stringify(call.args, ', ')})"

    _print_LatticeOp = _print_Abs = _print_Function

    def _print_Float(self, number: Any) -> str:
        return f"{float(number):.{DIGITS}g}"


def to_sympy(tree: Any, symbols: dict[int, Any]) -> Any:
    """Operon lists a node after its arguments, the first of them last. None for a tree that is not real."""
    stack: list[Any] = []
    with suppress(ValueError, TypeError, ZeroDivisionError, OverflowError):
        for node in tree.Nodes:
            if node.IsLeaf:
                stack.append(sympy.Float(node.Value) * (symbols[node.HashValue] if node.IsVariable else 1))
            else:
                operation, arguments = _OPERATIONS[node.Name], [stack.pop() for _ in range(node.Arity)]
                stack.append(reduce(operation, arguments) if arguments[1:] else operation(*arguments))
        return stack.pop()
    return None


def to_expression(tree: Any) -> Expression:
    text = _Printer().doprint(tree)
    return Expression.parse(f"({text})" if text[0] in "-`" else text)  # which YAML and spreadsheets leave alone


def tidy(tree: Any) -> Any:
    """Constants gathered, and exp(a + b log x) written as a power."""
    with suppress(ValueError, TypeError, OverflowError):
        opened = sympy.expand(tree, multinomial=False)
        joined = sympy.powsimp(
            opened.replace(sympy.exp, lambda power: sympy.Mul(*map(_exp, sympy.Add.make_args(power)))), combine="exp"
        )
        return min((joined.evalf(), tree.evalf()), key=size_of)
    return tree


def _exp(power: Any) -> Any:
    factor, rest = power.as_coeff_Mul()
    return rest.args[0] ** factor if isinstance(rest, sympy.log) else sympy.exp(power)


def size_of(tree: Any) -> int:
    """Its names, fitted numbers and functions."""
    counted = (sympy.Symbol, sympy.Float, sympy.Function, sympy.Min, sympy.Max)
    return sum(isinstance(node, counted) for node in sympy.preorder_traversal(tree))
