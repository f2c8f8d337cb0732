"""The one language of constraints, computed outcomes, priors, costs and `stop_when`.

Python's parser reads the text, and only the nodes named here are ever interpreted. `arithmetic.py` gives them values.
"""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from bocli.words import hint

if TYPE_CHECKING:
    from numpy.typing import NDArray

MOST_CHARACTERS = 10_000
MOST_DEPTH = 250  # a sum of n terms is n deep

FUNCTIONS = {"abs": 1, "exp": 1, "log": 1, "sqrt": 1, "min": None, "max": None, "count": None}  # name: arguments
_WORDS = {"and", "or", "not", "if", "else"}
_TRUTHS = {"true": "1", "false": "0", "True": "1", "False": "0"}
_SIGNS = str.maketrans(
    {"\N{MINUS SIGN}": "-", "≤": "<=", "≥": ">=", "≠": "!=", "\N{MULTIPLICATION SIGN}": "*", "\n": " "}
)
_TOKEN = re.compile(
    r"""(?P<label>"[^"]*"|'[^']*')|`(?P<quoted>[^`]+)`|(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)"""
    r"|(?P<name>[^\W\d]\w*)(?P<call>\s*\()?|(?P<other>.)",
    re.DOTALL,
)
_NODES = (
    *(ast.Constant, ast.Name, ast.Load, ast.Call, ast.IfExp, ast.BoolOp, ast.And, ast.Or),
    *(ast.UnaryOp, ast.USub, ast.UAdd, ast.Not, ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.Mod),
    *(ast.Compare, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE),
)


@dataclass(frozen=True)
class Expression:
    """Values are arrays that broadcast, or scalars: numbers with NaN for missing, 0 and 1 for truths, or labels."""

    text: str
    tree: ast.expr = field(compare=False, repr=False)
    names: tuple[str, ...] = field(compare=False, repr=False)

    def __str__(self) -> str:
        return self.text

    @classmethod
    def parse(cls, text: str) -> Expression:
        """Raises ValueError with the cause."""
        if len(text) > MOST_CHARACTERS:
            raise ValueError(f"an expression may have at most {MOST_CHARACTERS:,} characters")
        names: dict[str, str] = {}
        source = _TOKEN.sub(lambda token: _respell(token, names), text).strip()
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(source, mode="eval").body
        except (SyntaxError, RecursionError, MemoryError, ValueError):
            single = re.search(r"(?<![<>=!])=(?!=)", source)
            advice = "Write == to compare" if single else "A name with spaces or signs in it goes in `backticks`"
            raise ValueError(f'cannot read "{text[:200]}". {advice}') from None
        _admit(tree, {alias: name for name, alias in names.items()}, depth=0)
        return cls(text, tree, tuple(names))

    @property
    def is_rule(self) -> bool:
        negation = isinstance(self.tree, ast.UnaryOp) and isinstance(self.tree.op, ast.Not)
        return negation or isinstance(self.tree, ast.Compare | ast.BoolOp | ast.IfExp)

    def check_labels(self, labels: Mapping[str, Collection[str]]) -> None:
        """Labels may only be compared, by == and !=, with each other. `labels` is empty for a name that takes any."""

        def is_label(node: ast.AST) -> bool:
            named = isinstance(node, ast.Name) and node.id in labels
            return named or (isinstance(node, ast.Constant) and isinstance(node.value, str))

        for node in ast.walk(ast.Expression(self.tree)):
            sides = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
            sides = sides[isinstance(node, ast.Call) :]
            if not any(map(is_label, sides)):
                continue
            compared = isinstance(node, ast.Compare) and all(isinstance(op, ast.Eq | ast.NotEq) for op in node.ops)
            if not compared or not all(map(is_label, sides)):
                raise ValueError(f'"{self}" uses a label as a number. Compare it with quoted text: gas == "Ar"')
            for name in (side.id for side in sides if isinstance(side, ast.Name) and labels[side.id]):
                for label in (str(side.value) for side in sides if isinstance(side, ast.Constant)):
                    if label not in labels[name]:
                        raise ValueError(f'"{label}" is not a value of {name}. {hint(label, labels[name])}')

    def renamed(self, names: Mapping[str, str]) -> str:
        return _TOKEN.sub(
            lambda token: token[0] if token["call"] else names.get(token["quoted"] or token["name"], token[0]),
            self.text,
        )

    def __call__(self, values: Mapping[str, Any]) -> NDArray[Any]:
        from bocli.spec.arithmetic import evaluate

        return evaluate(self.tree, values)

    def interval(self, values: Mapping[str, tuple[Any, Any]]) -> tuple[float, float]:
        """The least and the greatest value for one trial, given those of each name."""
        from bocli.spec.intervals import interval

        return interval(self.tree, values)

    def holds(self, values: Mapping[str, Any]) -> NDArray[Any]:
        """False where a value that decides it is missing."""
        return abs(self(values)) > 0

    def slack(self, values: Mapping[str, Any]) -> NDArray[Any]:
        """How far inside the condition the values are; negative outside, and zero at best for an equality."""
        from bocli.spec.arithmetic import slack

        return slack(self.tree, values)

    @property
    def is_equality(self) -> bool:
        return isinstance(self.tree, ast.Compare) and [type(op) for op in self.tree.ops] == [ast.Eq]

    def residual(self, values: Mapping[str, Any]) -> NDArray[Any]:
        """The slack, except that for an equality it has a sign, so that it can be solved for."""
        from bocli.spec.arithmetic import difference

        return difference(self.tree, values) if self.is_equality else self.slack(values)


def quote(name: str) -> str:
    """A name as an expression has to spell it."""
    return name if re.fullmatch(r"[^\W\d]\w*", name) and name not in {*_WORDS, *_TRUTHS} else f"`{name}`"


def _respell(token: re.Match[str], names: dict[str, str]) -> str:
    """Swap every name for an alias, since Python would normalise µ to μ and trip over `lambda` and `yield`."""
    if token["label"]:
        return repr(token["label"][1:-1])
    if token["number"]:
        return f"{min(float(token['number']), 1e308)!r} "
    if token["other"]:
        if token["other"] in "^#":
            raise ValueError("write ** for a power, not ^" if token["other"] == "^" else "# has no meaning here")
        return token["other"].translate(_SIGNS)
    word = token["name"]
    if word in _WORDS:
        return f" {token[0]}"
    if token["call"]:
        if word not in FUNCTIONS:
            raise ValueError(
                f'"{word}" is not a function. {hint(word, FUNCTIONS)} Names with brackets go in `backticks`'
            )
        return token[0]
    return _TRUTHS.get(word) or names.setdefault(word or token["quoted"], f"_{len(names)}") + " "


def _admit(node: ast.AST, names: Mapping[str, str], depth: int) -> None:
    """Refuse what the language lacks, and give the aliases their names back."""
    if depth > MOST_DEPTH:
        raise ValueError(f"an expression may be at most {MOST_DEPTH} operations deep")
    if not isinstance(node, _NODES) or (isinstance(node, ast.Constant) and node.value is Ellipsis):
        raise ValueError("an expression has only arithmetic, comparisons, and, or, not, if-else and functions")
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Call):
        function = getattr(children.pop(0), "id", "")
        if function not in FUNCTIONS:
            raise ValueError("a * is missing before a bracket")
        if not node.args or FUNCTIONS[function] not in (None, len(node.args)):
            raise ValueError(f"{function} takes {FUNCTIONS[function] or 'at least 1'} value")
    elif isinstance(node, ast.Name):
        if node.id not in names:
            raise ValueError("an operator is missing")
        node.id = names[node.id]
    for child in children:
        _admit(child, names, depth + 1)
