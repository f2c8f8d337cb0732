"""Reads what the engine needs besides the record: the pool, related campaigns, descriptors and the user's own code."""

import re
from collections.abc import Iterable
from pathlib import Path

from bocli.descriptions import describe, structures
from bocli.errors import InputError
from bocli.extras import require
from bocli.ledger.budget import Account
from bocli.ledger.related import read_related
from bocli.plugins import Plugin
from bocli.problem import Problem
from bocli.space.space import SearchSpace
from bocli.spec.execution import is_a_function
from bocli.spec.schema import Spec
from bocli.store.pool import read_pool
from bocli.store.record import Record
from bocli.store.trial import LIVE, Trial
from bocli.words import hint


def read_problem(record: Record, asked: Iterable[Trial] = (), *, for_a_model: bool = True) -> Problem:
    """The `asked` rows may have labels that no trial has. Labels are described only `for_a_model`, which takes time."""
    spec, trials, related = record.spec, record.results(*LIVE), read_related(record.spec)
    require(spec.strategy.surrogate, spec.strategy.acquisition)  # before any trial is spent on a design
    space = SearchSpace(spec, read_pool(spec), [*trials, *asked, *(row for other in related for row in other.trials)])
    descriptions = {name: describe(spec, name, each) for name, each in space.labels.items() if each and for_a_model}
    for name in (name for name, each in spec.inputs.items() if each.type == "molecule" and not for_a_model):
        structures(spec, name, space.labels[name])  # for its faults
    parts = {key: getattr(spec.strategy, key) for key in ("surrogate", "acquisition")}
    plugins = {
        name: read_plugin(spec, name, spec.where("strategy", key)) for key, name in parts.items() if is_a_function(name)
    }
    return Problem(space, trials, len(record.trials), Account(record), related, descriptions, plugins)


def read_plugin(spec: Spec, reference: str, where: str) -> Plugin:
    """Finds the faults that show without running the file. `where` begins the message about them."""
    path, name = reference.rsplit(":", 1)
    file = (spec.folder / Path(path).expanduser()).resolve()
    try:
        code = compile(source := file.read_bytes(), str(file), "exec", dont_inherit=True)
    except OSError as error:
        raise InputError(f"{where}: {path}: {error.strerror}.") from None
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{path}:{getattr(error, 'lineno', None) or 1}: {getattr(error, 'msg', error)}.") from None
    if name not in code.co_names and not re.search(rb"import +\*", source):
        defined = re.findall(r"^(?:def|class) (\w+)", source.decode(errors="replace"), re.MULTILINE)
        raise InputError(f'{where}: {path} has no function "{name}". {hint(name, defined)}')
    states = ((each, each.stat()) for each in sorted(file.parent.glob("*.py")) if each.is_file())
    return Plugin(file, name, code, tuple((each, state.st_size, state.st_mtime_ns) for each, state in states))
