"""A trial's values in a command for Windows' cmd.exe, where each has to stay one word of text."""

import re
from collections.abc import Mapping
from typing import Any

from bocli.errors import InputError
from bocli.store import cells

_HARMLESS = re.compile(r"[A-Za-z0-9_.:+\\/-]+")
_READS_TWICE = re.compile(r"\.(bat|cmd)\b|\b(call|cmd|for|start)\b", re.IGNORECASE)


def fill(command: str, values: Mapping[str, Any]) -> str:
    """The command on one line, with the values in double quotes."""
    command = " && ".join(line.strip() for line in command.splitlines() if line.strip())
    is_quoted = False

    def replace(token: re.Match[str]) -> str:
        nonlocal is_quoted
        if token[1] is None:
            is_quoted ^= token[0] == '"' or (is_quoted and token[0] == '^"')
            return token[0]
        text = cells.text(values[token[1]])
        if re.search(r'[\r\n%"]' if _READS_TWICE.search(command) else r"[\r\n]", text):
            raise InputError(f'cmd.exe would not keep {token[1]} = "{text[:60]}" as text. Read it from trial.json.')
        if is_quoted:
            return _escaped(text, before_a_quote=command[token.end() :].startswith('"'))
        return text if _HARMLESS.fullmatch(text) else f'"{_escaped(text, before_a_quote=True)}"'

    return re.sub(rf"""\{{({"|".join(map(re.escape, values))})\}}|\^?"|\^\^""", replace, command)


def _escaped(text: str, *, before_a_quote: bool) -> str:
    """Inside double quotes, only two signs mean anything to cmd.

    A quote is doubled, which keeps cmd inside the quotes and reaches the program as one. A percent sign steps outside
    them, so that no variable's name can stand between two. Programs halve the backslashes before a quote.
    """
    text = re.sub(r'\\+(?=["%])' + r"|\\+$" * before_a_quote, lambda run: 2 * run[0], text)
    return text.replace('"', '""').replace("%", '"%"')
