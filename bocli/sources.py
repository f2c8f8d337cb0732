"""Reads what the engine needs besides the record: the pool, related campaigns, descriptors and the user's own code."""

import hashlib
import io
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from bocli.errors import InputError
from bocli.extras import require
from bocli.ledger.budget import Account
from bocli.ledger.related import read_related
from bocli.plugins import Plugin
from bocli.problem import Problem
from bocli.space import labels
from bocli.space.labels import Description
from bocli.space.space import SearchSpace
from bocli.spec.execution import is_a_function
from bocli.spec.schema import Spec
from bocli.store.commit import PRIVATE
from bocli.store.pool import read_descriptors, read_pool
from bocli.store.record import Record
from bocli.store.sharing import make_folder, replace_bytes
from bocli.store.trial import LIVE, Trial
from bocli.words import hint

WORTH_CACHING = 2000  # formulas


def read_problem(record: Record, asked: Iterable[Trial] = (), *, for_a_model: bool = True) -> Problem:
    """The `asked` rows may have labels that no trial has. Labels are described only `for_a_model`, which takes time."""
    spec, trials, related = record.spec, record.results(*LIVE), read_related(record.spec)
    require(spec.strategy.surrogate, spec.strategy.acquisition)  # before any trial is spent on a design
    space = SearchSpace(spec, read_pool(spec), [*trials, *asked, *(row for other in related for row in other.trials)])
    descriptions = {name: _describe(spec, name, each) for name, each in space.labels.items() if each and for_a_model}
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


def _describe(spec: Spec, name: str, values: list[str]) -> Description:
    parameter = spec.inputs[name]
    given = [np.array(read_descriptors(spec, name, values))] if parameter.descriptors else []
    if parameter.type != "formula":
        return Description(np.column_stack([*given, labels.describe_elements(values)]))
    where = spec.where("parameters" if name in spec.parameters else "conditions", name)
    found = _cached_formulas(tuple(values), where, spec.folder)
    return found._replace(descriptors=np.column_stack([found.descriptors, *given])) if given else found


@lru_cache(maxsize=4)
def _cached_formulas(formulas: tuple[str, ...], where: str, folder: Path) -> Description:
    if len(formulas) < WORTH_CACHING:
        return labels.describe_formulas(formulas, where)
    # The code is part of the key, so no cache outlives a change to the features.
    code = b"".join(Path(labels.__file__).with_name(file).read_bytes() for file in ("labels.py", "chemistry.py"))
    digest = hashlib.sha256("\0".join([version("pymatgen-core"), *formulas]).encode() + code).hexdigest()[:24]
    prefix = f"formulas-{hashlib.sha256(where.partition(' ')[2].encode()).hexdigest()[:8]}"
    cache = folder / PRIVATE / f"{prefix}-{digest}.npz"
    with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(cache) as saved:
        return Description(saved["arr_0"], saved["arr_1"])
    found, buffer = labels.describe_formulas(formulas, where), io.BytesIO()
    with suppress(OSError):  # a read-only campaign works without
        for stale in make_folder(cache.parent).glob(f"{prefix}-*.npz"):
            stale.unlink()
        np.savez(buffer, *(np.asarray(table) for table in found))
        replace_bytes(cache, buffer.getbuffer())
    return found
