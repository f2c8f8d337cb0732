"""The text of a guessed campaign.yaml, with comments that say what to check."""

import json
import re
from typing import Any

from bocli.scaffold.guess import Guess
from bocli.scaffold.mixtures import find_mixtures
from bocli.scaffold.survey import Survey
from bocli.store import cells

_HEAD = """\
# Guessed from {source}.
# Check it before the first `bo suggest`: above all the bounds, which are the lowest and highest values in the table,
# and the plain columns, which are kept in trials.csv but not used. `bo check` finds mistakes.
version: 1
"""
_TAIL = """
batch_size: 4            # trials to each `bo suggest`
# budget: {trials: 40}   # imported trials are free
"""


class Draft:
    def __init__(self, found: Survey, pool: dict[str, str] | None) -> None:
        self.found, self.pool = found, pool
        mixtures = [] if pool else find_mixtures(found.settings)
        names = ["mixture", *(f"mixture {number}" for number in range(2, len(mixtures) + 1))]
        self.mixtures = {name: declared for name, (_, declared) in zip(names, mixtures, strict=False)}
        self.mixture_of = {part.name: name for name, (parts, _) in zip(names, mixtures, strict=False) for part in parts}

    def text(self) -> str:
        found = self.found
        lines = [_HEAD.format(source=" ".join(found.table.source.split()))]
        if self.pool:
            lines.append(f"candidates: {_yaml(self.pool)}   # only the rows of this table are suggested\n")
        parameters = [self._line(guess) for guess in found.guesses if guess.name not in self.mixture_of]
        sections = {
            "parameters": parameters,
            "mixtures": [f"{name}: {_yaml(declared)}" for name, declared in self.mixtures.items()],
            "objectives": [f"{_yaml(goal.name)}: {_yaml(goal.declaration)}" for goal in found.objectives],
        }
        for section, entries in sections.items():
            is_used = any(not entry.startswith("#") for entry in entries)
            lines += (
                [f"{'' if is_used else '# '}{section}:", *(f"  {entry}" for entry in entries), ""] if entries else []
            )
        return "\n".join(lines).rstrip() + "\n" + _TAIL

    def explanation(self) -> list[tuple[bool, str, str, str]]:
        """For each column, in the table's order: whether the guess is doubtful, the name, the guess, and its reason."""
        found = self.found
        rows = {name: (False, name, "bo's own column", "it has that name") for name in found.own}
        for guess in (*found.guesses, *found.objectives):
            taken, reason = self._in_words(guess), guess.reason
            if mixture := self.mixture_of.get(guess.name):
                taken, reason = f"part of {mixture}", f"the parts sum to {cells.text(self.mixtures[mixture]['total'])}"
            rows[guess.name] = guess.is_doubtful and not mixture, guess.name, taken, reason
        return [rows[name] for name in found.table.header]

    def _declared(self, guess: Guess) -> dict[str, Any]:
        """In a pool, the table gives the bounds and values."""
        is_long = not guess.is_setting and guess.is_label and len(guess.distinct) > 30
        keys = ("type", "scale", "unit") if self.pool or is_long else guess.declaration
        return {key: value for key, value in guess.declaration.items() if key in keys}

    def _line(self, guess: Guess) -> str:
        line, reason = f"{_yaml(guess.name)}: {_yaml(self._declared(guess))}", " ".join(guess.reason.split())
        if not guess.is_setting:
            return f"# {line}   # a plain column: {reason}"
        return f"{line}   # check this: {reason}" if guess.is_doubtful else line

    def _in_words(self, guess: Guess) -> str:
        if guess in self.found.objectives:
            declared, words = guess.declaration, [f"objective to {guess.declaration['goal']}"]
            words += ["yes or no"] * ("type" in declared)
        elif guess.is_setting:
            declared = self._declared(guess)
            words = [declared["type"]]
            if "bounds" in declared:
                words.append("{:.6g} to {:.6g}".format(*declared["bounds"]))
            if "step" in declared:
                words.append(f"step {declared['step']:g}")
        else:
            return "the candidates' id" if self.pool and self.pool.get("id") == guess.name else "plain column"
        return ", ".join([*words, *["log scale"] * ("scale" in declared), *filter(None, [declared.get("unit")])])


def _yaml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_yaml(key)}: {_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_yaml, value)) + "]"
    plain = not isinstance(value, str) or (re.fullmatch(r"[^\W\d][\w .()/%°+-]*", value) and value != "null")
    return cells.text(value) if plain else json.dumps(value, ensure_ascii=not value.isprintable())
