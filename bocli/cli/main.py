"""The list of commands, and the exit statuses."""

import ctypes
import gc
import logging
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from typing import Annotated

import typer

import bocli
from bocli.cli.messages import Messages, say
from bocli.cli.options import switch
from bocli.errors import Finished, InputError, RunError

app = typer.Typer(
    name="bo",
    help="Bayesian optimisation for materials science: describe an experiment, ask for a batch, record the results.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_PANELS = {
    "The loop": ["init", "suggest", "observe", "cancel", "run"],
    "Where it stands": ["status", "trials", "best"],
    "The model": ["predict", "cross_validate", "explain", "fit_formula", "report", "benchmark"],
    "The files": ["check", "restore", "schema"],
}
for panel, names in _PANELS.items():
    for name in names:
        app.command(rich_help_panel=panel)(getattr(import_module(f"bocli.cli.commands.{name}"), name))


def _show_version(asked: bool) -> None:
    if asked:
        print(f"bo {bocli.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, switch("--version", "Show the version.", callback=_show_version, is_eager=True)] = False,
) -> None:
    pass


def execute(arguments: list[str]) -> int:
    """Run a command, and return its exit status."""
    log, handler = logging.getLogger("bocli"), Messages()
    log.setLevel(logging.DEBUG)
    log.addHandler(handler)
    try:
        app(arguments, prog_name="bo")
    except SystemExit as stop:
        return int(stop.code or 0)
    except Finished as finished:
        say(f"Nothing more to suggest: {finished}.")
        return 3
    except (InputError, RunError) as error:
        say(str(error), style="red")
        return 2 if isinstance(error, InputError) else 1
    except OSError as error:
        say(f"{error.filename or 'bo'}: {error.strerror or error}.", style="red")
        return 1
    finally:
        log.removeHandler(handler)
    return 0


def main() -> None:
    gc.set_threshold(700_000, 20, 20)  # importing torch makes some 400,000 objects, and none is garbage
    # Have glibc keep freed tensors' memory, which saves a tenth of a fit.
    with suppress(AttributeError, OSError, TypeError):
        for option in (-1, -3):  # M_TRIM_THRESHOLD, M_MMAP_THRESHOLD
            ctypes.CDLL(None).mallopt(option, 32 * 2**20)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that locks are released
    for stream in (sys.stdout, sys.stderr):  # the same bytes on every system
        stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")  # type: ignore[union-attr]
    status = execute(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError as error:
        status = status or int(not isinstance(error, BrokenPipeError))
    with suppress(OSError):
        sys.stderr.flush()
    os._exit(status)  # all is on disk, and taking torch apart would take half a second
