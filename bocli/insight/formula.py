"""Symbolic regression: short formulas for an outcome, in the expression language of campaign.yaml."""

import keyword
import logging
import operator
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import sympy
from sympy.printing.str import StrPrinter

from bocli.errors import InputError
from bocli.insight.validation import folds_of, results_of
from bocli.models.beliefs import Beliefs
from bocli.models.device import cores
from bocli.models.symbolic import evolve
from bocli.space.space import Points
from bocli.spec.expression import Expression, quote

log = logging.getLogger(__name__)

LEAST_POINTS = 8
MOST_LABELS = 8  # of a parameter, for each to become a term
DIGITS = 5

# Short searches with few operations find the simple laws. min and max are what joins two regimes.
_SEARCHES = (("div,log,sqrt,square", 8, 0.3), ("div,exp,log,pow,sqrt,square", 14, 1), ("div,square,fmin,fmax", 18, 1))
_OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "pow": operator.pow,
    "fmin": sympy.Min, "fmax": sympy.Max, "exp": sympy.exp, "log": sympy.log, "sqrt": sympy.sqrt,
    "square": lambda value: value**2,
}  # fmt: skip


@dataclass(frozen=True)
class Formula:
    tree: Any  # sympy's, over symbols that are named as an expression spells them
    expression: Expression
    size: int
    on_logs: bool  # whether the errors are those of natural logarithms
    error: float  # the root-mean-square on the trials that it was fitted to
    held_out_error: float
    held_out_r2: float

    def latex(self) -> str:
        def spell(symbol: Any) -> str:
            plain = re.sub(r"[\\^~]", " ", symbol.name.replace("`", "").replace('"', "").replace("==", "="))
            return (
                plain
                if len(plain) == 1 and plain.isalpha()
                else r"\text{" + re.sub(r"([#$%&_{}])", r"\\\1", plain) + "}"
            )

        return str(sympy.latex(self.tree, symbol_names={symbol: spell(symbol) for symbol in self.tree.free_symbols}))

    def python(self, name: str) -> str:
        arguments: dict[str, str] = {}
        for written in (name, *self.expression.names):
            word = re.sub(r"\W+", "_", written, flags=re.ASCII).strip("_")
            while (
                not word.isidentifier()
                or keyword.iskeyword(word)
                or word in (*arguments.values(), "exp", "log", "sqrt", "min", "max", "abs")
            ):
                word = f"x_{word}"
            arguments[written] = word
        body = self.expression.renamed(arguments)
        signature = f"{arguments.pop(name)}({', '.join(arguments.values())})"
        return f"from math import exp, log, sqrt\n\n\ndef {signature}:\n    return {body}\n"


class _Printer(StrPrinter):  # type: ignore[misc]
    def _print_Function(self, call: Any) -> str:  # noqa: N802
        return f"{call.func.__name__.lower()}({self.stringify(call.args, ', ')})"

    _print_LatticeOp = _print_Abs = _print_Function  # noqa: N815

    def _print_Float(self, number: Any) -> str:  # noqa: N802
        return f"{float(number):.{DIGITS}g}"


def fit_formulas(beliefs: Beliefs, name: str, effort: float = 1) -> list[Formula]:
    """The front of accuracy against size, the shortest first. A quarter of the points is held out."""
    spec, rows = beliefs.spec, results_of(beliefs, name)
    if spec.results[name].is_binary:
        raise InputError(f"{name} is binary, and a formula gives a quantity. Use `bo explain`.")
    fold, points = folds_of(beliefs, rows, 4)
    if points < LEAST_POINTS:
        raise InputError(f"a formula needs results of {name} at {LEAST_POINTS} points or more, and there are {points}.")
    values = beliefs.space.values(beliefs.typical(beliefs.seen.points[rows]), spec.inputs)
    terms = _terms(beliefs, values)
    y, held = np.array([beliefs.trials[row][name] for row in rows]), fold[rows] == 0
    fitting = np.random.default_rng(spec.seed).permutation(np.flatnonzero(~held))
    x = np.column_stack([Expression.parse(term)(values) for term in terms]).astype(float)[fitting]
    # Operon draws its first constants near 1, so it gets quantities of about that size.
    units = 10 ** np.round(np.log10(abs(x).mean(axis=0).clip(1e-300)))
    symbols = [
        sympy.Symbol(term, positive=bool((column > 0).all()) or None, real=True) / unit
        for term, column, unit in zip(terms, x.T, units, strict=True)
    ]
    ways = (False, True)[: 1 + bool((y > 0).all())]

    def search(logged: bool, number: int) -> list[Any]:
        operations, length, share = _SEARCHES[number]
        targets = np.log(y[fitting]) if logged else y[fitting] / (size := float(abs(y[fitting]).mean()) or 1)
        found = evolve(
            x / units,
            targets,
            spec.seed % 2**31 + number,
            symbols=operations,
            length=length,
            effort=int(200_000 * share * effort),
        )
        trees = (
            _to_sympy(model["tree"], dict(zip(found.variables_, symbols, strict=True))) for model in found.pareto_front_
        )
        return [_tidy(sympy.exp(tree) if logged else size * tree) for tree in trees if tree is not None]

    log.debug("Evolving formulas for %s", name)
    jobs = [(logged, number) for logged in ways for number in range(len(_SEARCHES))]
    with ThreadPoolExecutor(cores()) as threads:
        trees = [tree for found in threads.map(lambda job: search(*job), jobs) for tree in found]
    each_way = [
        list(filter(None, (_judge(tree, values, y, held, on_logs=logged) for tree in trees))) for logged in ways
    ]

    def unlikeliness(formulas: list[Formula]) -> float:
        """Whether the noise is a fixed amount or a share of the value decides which errors count."""
        typical = float(np.exp(np.log(y[~held]).mean())) if formulas and formulas[0].on_logs else 1
        return min((formula.error * typical for formula in formulas), default=np.inf)

    judged = each_way[-1] if spec.results[name].scale == "log" else min(each_way, key=unlikeliness)
    front: list[Formula] = []
    for formula in sorted(judged, key=lambda formula: (formula.size, formula.error)):
        if not front or formula.error < 0.97 * front[-1].error:
            front.append(formula)
    if not front:
        raise InputError(f"found no formula for {name}. Does it vary?")
    return front


def recommended(front: list[Formula]) -> Formula:
    """The shortest that does about as well as any on the held-out trials."""
    least = min(formula.held_out_error for formula in front)
    return next(formula for formula in front if formula.held_out_error <= 1.25 * least)


def _terms(beliefs: Beliefs, values: dict[str, Any]) -> list[str]:
    terms = []
    for name in beliefs.spec.inputs:
        if name not in beliefs.space.labels:
            terms += [quote(name)] * bool(np.isfinite(values[name]).all() and np.ptp(values[name]))
        elif len(labels := sorted(set(values[name]))) <= MOST_LABELS:
            terms += [f'({quote(name)} == "{label}")' for label in labels[len(labels) <= 2 :] if '"' not in label]
    if not terms:
        raise InputError("a formula needs an input that is a number, or a category with few labels, and that varies.")
    return terms


def _to_sympy(tree: Any, symbols: dict[int, Any]) -> Any:
    """Operon lists a node after its arguments, the first of them last. None for a tree that is not real."""
    stack: list[Any] = []
    with suppress(ValueError, TypeError, ZeroDivisionError, OverflowError):
        for node in tree.Nodes:
            if node.IsLeaf:
                stack.append(sympy.Float(node.Value) * (symbols[node.HashValue] if node.IsVariable else 1))
            else:
                arguments = [stack.pop() for _ in range(node.Arity)]
                stack.append(
                    reduce(_OPERATIONS[node.Name], arguments) if arguments[1:] else _OPERATIONS[node.Name](*arguments)
                )
        return stack.pop()
    return None


def _tidy(tree: Any) -> Any:
    """Constants gathered, and exp(a + b log x) written as a power."""
    with suppress(ValueError, TypeError, OverflowError):
        opened = sympy.expand(tree, multinomial=False)
        joined = sympy.powsimp(
            opened.replace(sympy.exp, lambda power: sympy.Mul(*map(_exp, sympy.Add.make_args(power)))), combine="exp"
        )
        return min((joined.evalf(), tree.evalf()), key=_size)
    return tree


def _exp(power: Any) -> Any:
    factor, rest = power.as_coeff_Mul()
    return rest.args[0] ** factor if isinstance(rest, sympy.log) else sympy.exp(power)


def _size(tree: Any) -> int:
    """Its names, fitted numbers and functions."""
    counted = (sympy.Symbol, sympy.Float, sympy.Function, sympy.Min, sympy.Max)
    return sum(isinstance(node, counted) for node in sympy.preorder_traversal(tree))


def _judge(tree: Any, values: dict[str, Any], y: Points, held: np.ndarray, *, on_logs: bool) -> Formula | None:
    """By the formula as it is printed, rounded constants and all."""
    try:
        text = _Printer().doprint(tree)
        expression = Expression.parse(
            f"({text})" if text[0] in "-`" else text
        )  # which YAML and spreadsheets then leave alone
        with np.errstate(all="ignore"):
            predicted = expression(values) + np.zeros(len(y))
            truth, squares = (np.log(y), np.log(predicted / y) ** 2) if on_logs else (y, (predicted - y) ** 2)
    except (ValueError, KeyError):  # such as the imaginary unit
        return None
    if not np.isfinite(squares).all() or not expression.names:
        return None
    fitted, missed = squares[~held].mean(), squares[held].mean()
    return Formula(
        tree,
        expression,
        _size(tree),
        on_logs,
        float(fitted**0.5),
        float(missed**0.5),
        float(1 - missed / (truth.var() or 1)),
    )
