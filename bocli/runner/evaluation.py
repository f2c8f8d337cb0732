"""Evaluating one trial in its folder, with retries and a timeout."""

import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from typing import Any

from bocli.errors import InputError
from bocli.ledger.recipes import identity
from bocli.retry import retry
from bocli.runner import host
from bocli.runner.answer import read_answer
from bocli.runner.pipes import Lines, send
from bocli.runner.placeholders import (
    check_placeholders,
    fill_template,
    offered_names,
    trial_values,
    variable_names,
    variables,
)
from bocli.runner.verdict import Verdict, run_folder
from bocli.spec.execution import Evaluate
from bocli.spec.schema import Level, Spec
from bocli.store.record import Record
from bocli.store.sharing import replace_bytes
from bocli.store.trial import OBSERVED, Trial


class Killed(Exception):
    """The evaluation was ended from outside, which says nothing about the recipe."""


def check_evaluations(spec: Spec) -> None:
    """Find what would fail every trial before any is suggested."""
    names = variable_names([*offered_names(spec), "campaign", "previous_run"])
    for level in spec.levels:
        evaluate, where = spec.evaluation(level), spec.where("evaluate")
        if not evaluate.is_given:
            which = f" for the level {level}" if isinstance(level, str) else ""
            raise InputError(
                f"{where}: `bo run` needs a `command` or a `python` function{which}. By hand, use `bo suggest`."
            )
        for file in (*evaluate.templates, *([evaluate.python.rpartition(":")[0]] if evaluate.python else [])):
            if not (spec.folder / file).is_file():
                raise InputError(f"{where}: there is no file {file} beside campaign.yaml.")
        check_placeholders(evaluate.command or "", names, spec.where("evaluate", "command"))
        for file in evaluate.templates:
            check_placeholders((spec.folder / file).read_text("utf-8", errors="replace"), names, file)


class Evaluator:
    def __init__(self) -> None:
        self._servers: dict[str, tuple[host.Tree, Lines]] = {}  # by `python:` entry

    def close(self) -> None:
        while self._servers:
            self._servers.popitem()[1][0].end()

    def __call__(self, record: Record, trial: Trial, folder: Path) -> Verdict:
        spec, began = record.spec, time.monotonic()
        evaluate = spec.evaluation(trial.get("fidelity"))
        values = dict.fromkeys(spec.conditions) | trial_values(spec, trial)
        values |= {"campaign": str(spec.folder), "previous_run": _previous_run(record, trial)}
        replace_bytes(folder / "trial.json", json.dumps(values, indent=1).encode())
        for _ in range(evaluate.retries + 1):
            _prepare(spec, evaluate, folder, values)
            status = (
                self._call(spec, evaluate, folder, values) if evaluate.python else _execute(evaluate, folder, values)
            )
            if status is None:
                cause = f"it timed out after {evaluate.timeout:g} s"
            elif status in host.KILLED:
                raise Killed
            elif status:
                cause = f"exit status {status}"
            else:
                try:
                    return Verdict(read_answer(record, folder), time.monotonic() - began, answered=True)
                except InputError as error:
                    cause = str(error).splitlines()[0].rstrip(".")
        note = f"{cause}, in the last of {evaluate.retries + 1} attempts" if evaluate.retries else cause
        return Verdict({"status": "failed", "note": note}, time.monotonic() - began, answered=False)

    def _call(self, spec: Spec, evaluate: Evaluate, folder: Path, values: dict[str, Any]) -> int | None:
        entry = str(evaluate.python)
        if entry not in self._servers:
            file, _, name = entry.rpartition(":")
            command = [sys.executable, "-P", "-B", "-m", "bocli.runner.function", str(spec.folder / file), name]
            tree = host.Tree(command, env=_environment(), stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
            self._servers[entry] = tree, Lines()
            self._servers[entry][1].follow(tree.process)
        tree, replies = self._servers[entry]
        send(tree.process, json.dumps({"folder": str(folder), "values": values, "variables": variables(values)}))
        answers = replies.wait(evaluate.timeout)
        if answers and (reply := answers[0][1]):
            return int(reply)
        status = (tree.process.wait() or 1) if answers else None
        self._servers.pop(entry)[0].end()
        return status


def _prepare(spec: Spec, evaluate: Evaluate, folder: Path, values: dict[str, Any]) -> None:
    """What an earlier attempt answered must not pass for this one's answer."""
    for name in ("result.json", "stdout.log", "stderr.log"):
        if (folder / name).exists():
            retry(partial((folder / name).replace, folder / f"earlier-{name}"))
    for template in (spec.folder / name for name in evaluate.templates):
        replace_bytes(folder / template.name, fill_template(template.read_bytes(), values))
        (folder / template.name).chmod((folder / template.name).stat().st_mode | template.stat().st_mode & 0o111)


def _execute(evaluate: Evaluate, folder: Path, values: dict[str, Any]) -> int | None:
    """The exit status, or None after a timeout."""
    command = host.shell_command(str(evaluate.command), values)
    # So that `bo` and its `python` are found, even where their environment was never activated.
    path = {"PATH": os.pathsep.join([os.environ.get("PATH", ""), str(Path(sys.executable).parent)])}
    environment = _environment() | path | variables(values)
    with (folder / "stdout.log").open("ab") as out, (folder / "stderr.log").open("ab") as err:
        tree = host.Tree(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
    try:
        if status := tree.process.wait(evaluate.timeout):
            time.sleep(0.3)  # a scheduler signals every process of a job, and the command may have heard before us
        return status
    except subprocess.TimeoutExpired:
        return None
    finally:
        tree.end()


def _environment() -> dict[str, str]:
    """Logs are read as UTF-8, and on Windows a Python script would write another encoding."""
    return {"PYTHONIOENCODING": "utf-8", **os.environ}


def _previous_run(record: Record, trial: Trial) -> str:
    """The folder of the same point at the nearest cheaper fidelity, or nothing."""
    spec, level = record.spec, trial.get("fidelity")
    if not spec.fidelities:
        return ""
    point, before, folders = identity(spec, trial)[:-1], spec.before(level), dict[Level, Path]()
    for other in record.rows(*OBSERVED):
        if identity(spec, other)[:-1] == point and (folder := run_folder(spec, other["trial"])).is_dir():
            folders.setdefault(other.get("fidelity"), folder)
    lower = [each for each in folders if (each == before if before else spec.cost(each) < spec.cost(level))]
    return str(folders[max(lower, key=spec.cost)]) if lower else ""
