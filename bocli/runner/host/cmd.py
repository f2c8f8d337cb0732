"""A trial's values in a command for Windows' cmd.exe, where each has to stay one word of text."""

import re
from collections.abc import Mapping
from typing import Any

from bocli.errors import InputError
from bocli.store import cells

_HARMLESS = re.compile(r"[A-Za-z0-9_.:+\\/-]+")
_READS_TWICE = re.compile(r"\||\b(call|cmd|for|start)\b", re.IGNORECASE)


def fill(command: str, values: Mapping[str, Any]) -> tuple[str, dict[str, str]]:
    """The command on one line, and the variables that it refers to.

    cmd expands a variable once, and inside double quotes it then gives no sign a meaning but the quote itself. That is
    doubled, which keeps cmd inside the quotes and reaches the program as one.
    """
    variables, is_quoted = dict[str, str](), False
    command = " && ".join(line.strip() for line in command.splitlines() if line.strip())

    def replace(token: re.Match[str]) -> str:
        nonlocal is_quoted
        if token[1] is None:
            is_quoted ^= token[0] == '"' or (is_quoted and token[0] == '^"')
            return token[0]
        text = cells.text(values[token[1]])
        if re.search(r"[\r\n]", text) or (text.count("%") > 1 and _READS_TWICE.search(command)):
            raise InputError(f'cmd.exe would not keep {token[1]} = "{text[:60]}" as text. Read it from trial.json')
        if _HARMLESS.fullmatch(text) and not is_quoted:
            return text
        # Backslashes are doubled where a quote follows them.
        ends_the_quotes = not is_quoted or command[token.end() :].startswith('"')
        escaped = re.sub(r'(\\*)"', r'\1\1""', text + '"' * ends_the_quotes)[: -2 if ends_the_quotes else None]
        if escaped:  # cmd has no empty variables
            variables[name := f"BO__{len(variables)}"] = escaped
        reference = f"%{name}%" if escaped else ""
        return reference if is_quoted else f'"{reference}"'

    filled = re.sub(rf"""\{{({"|".join(map(re.escape, values))})\}}|\^?"|\^\^""", replace, command)
    return filled, variables
