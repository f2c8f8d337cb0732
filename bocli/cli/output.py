"""Data to standard output, and messages and progress to standard error. Users' text is never markup."""

from __future__ import annotations

import json
import logging
import math
import re
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

from bocli.cli.options import Format

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

    from bocli.spec.schema import Spec

_QUIET_SECONDS = 10  # between lines of progress in a log
_BOOKKEEPING = ("batch", "proposed_by", "suggested_at", "observed_at")


@cache
def console(*, stderr: bool = False) -> Console:
    from rich.console import Console

    on_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=None if on_terminal else 200)


def printable(text: str) -> str:
    """Without the characters that would steer a terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", text)


def say(message: str, style: str = "") -> None:
    if sys.stderr.isatty():
        console(stderr=True).print(printable(message), style=style, soft_wrap=True)
    else:
        print(printable(message), file=sys.stderr, flush=True)


class Messages(logging.Handler):
    """The lower layers log warnings for the user, and at debug level what they are busy with."""

    def __init__(self) -> None:
        super().__init__()
        self.spoke = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno > logging.DEBUG or (
            not sys.stderr.isatty() and time.monotonic() - self.spoke > _QUIET_SECONDS
        ):
            say(record.getMessage(), style="yellow" if record.levelno >= logging.WARNING else "")
            self.spoke = time.monotonic()


@contextmanager
def working(message: str) -> Iterator[None]:
    """On a terminal, a spinner with the current step and the time so far."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    with Progress(
        *columns, console=console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False
    ) as progress:
        task = progress.add_task(message, total=None)

        class Steps(logging.Handler):
            def emit(self, record: logging.LogRecord) -> None:
                if record.levelno == logging.DEBUG:
                    progress.update(task, description=printable(record.getMessage()))

        logging.getLogger("bocli").addHandler(steps := Steps())
        try:
            yield
        finally:
            logging.getLogger("bocli").removeHandler(steps)


def resolve(form: Format | None) -> Format:
    return form or (Format.TABLE if sys.stdout.isatty() else Format.CSV)


def print_rows(
    header: Sequence[str], rows: Sequence[Mapping[str, Any]], form: Format | None, spec: Spec | None = None
) -> None:
    from bocli.runner.placeholders import as_declared
    from bocli.store import delimited

    if resolve(form) == Format.CSV:
        sys.stdout.write(delimited.write(header, rows))
    elif resolve(form) == Format.JSON:
        objects = ({name: row.get(name) for name in header} for row in rows)
        lines = [json.dumps(as_declared(spec, row) if spec else row, ensure_ascii=False) for row in objects]
        print("[\n" + ",\n".join(lines) + "\n]" if lines else "[]")
    elif rows:
        shown = [name for name in header if name not in _BOOKKEEPING and any(row.get(name) is not None for row in rows)]
        print_table(shown, rows, spec)


def print_table(header: Sequence[str], rows: Sequence[Mapping[str, Any]], spec: Spec | None = None) -> None:
    """No value is ever cut short. Columns that do not fit go on in a further table, under the first column again."""
    from rich.cells import cell_len

    from bocli.ledger.summary import shown

    texts = {name: [printable(shown(name, row.get(name), spec)) for row in rows] for name in header}
    titles = {name: printable(spec.title(name) if spec else name) for name in header}
    widths = {name: max(map(cell_len, [*titles[name].split(), *texts[name]])) + 2 for name in header}
    groups = [[header[0]]]
    for name in header[1:]:
        if len(groups[-1]) > 1 and sum(widths[member] for member in (*groups[-1], name)) > console().width:
            groups.append([header[0]])
        groups[-1].append(name)
    for group in groups:
        numeric = {name: any(isinstance(row.get(name), int | float) for row in rows) for name in group}
        if len(rows) > 200:  # Rich would take seconds
            pad = {name: max(widths[name] - 2, len(titles[name])) for name in group}
            for line in zip(*([titles[name], *texts[name]] for name in group), strict=True):
                print(
                    "  ".join(
                        c.rjust(pad[n]) if numeric[n] else c.ljust(pad[n]) for n, c in zip(group, line, strict=True)
                    ).rstrip()
                )
        else:
            table = _table({titles[name]: (numeric[name], widths[name] - 2) for name in group})
            for line in zip(*(texts[name] for name in group), strict=True):
                table.add_row(*line)
            console().print(table)
        if group is not groups[-1]:
            print()


def _table(columns: Mapping[str, tuple[bool, int]]) -> Table:
    from rich.table import Table

    table = Table(box=None, pad_edge=False, header_style="bold")
    for title, (numeric, width) in columns.items():
        table.add_column(
            title, justify="right" if numeric else "left", overflow="fold", min_width=min(width, 40), vertical="bottom"
        )
    return table


def plus_minus(mean: float, sd: float) -> str:
    """With as many digits as the uncertainty leaves meaning."""
    digits = min(6, max(2, math.floor(math.log10(abs(mean) / sd)) + 2)) if mean and sd > 0 else 3
    return f"{float(f'{mean:.{digits}g}'):g} ± {float(f'{sd:.2g}'):g}"
