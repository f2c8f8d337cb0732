"""A trial's values in a shell's variables, and in an input file."""

import re
import sys
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from bocli.errors import InputError
from bocli.spec.schema import Spec
from bocli.store import cells
from bocli.store.pool import read_pool
from bocli.store.trial import Trial
from bocli.words import near_miss

_PLACEHOLDER = r"(?<!\$)\{([^{}\n]+)\}"


def offered_names(spec: Spec) -> list[str]:
    """Those that a trial's values can have."""
    pool, ranged = read_pool(spec), spec.fidelity_range[:1] if spec.fidelity_range else ()
    return list(dict.fromkeys([*spec.recipe, *ranged, *(pool.table.header if pool else ())]))


def trial_values(spec: Spec, trial: Trial) -> dict[str, Any]:
    """All that an experiment may need to know: its number, inputs and fidelity, and the pool's other columns."""
    values = {name: trial[name] for name in spec.recipe if name in trial}
    if spec.fidelity_range and "fidelity" in trial:
        values[spec.fidelity_range[0]] = trial["fidelity"]
    if (pool := read_pool(spec)) and (found := pool.find(trial)):
        values |= {name: cell for name, cell in pool.table.row(found[0]).items() if name not in values}
    return spec.as_declared(values)


def variable_names(names: Iterable[str]) -> dict[str, str]:
    variables, taken = dict[str, str](), dict[str, str]()
    for name in names:
        variable = f"BO_{name.upper()}" if name == "trial" else "BO_" + re.sub(r"[^A-Za-z0-9_]", "_", name)
        # Windows does not tell the cases of a variable's name apart.
        if (other := taken.setdefault(variable.upper() if sys.platform == "win32" else variable, name)) != name:
            raise InputError(f'"{name}" and "{other}" would both be the variable {variable}. Rename one.')
        variables[name] = variable
    return variables


def variables(values: Mapping[str, Any]) -> dict[str, str]:
    spelt = {variable: cells.text(values[name]) for name, variable in variable_names(values).items()}
    # bo's own names come in both cases, since BO_TRIAL suggests the one and BO_temperature the other.
    return spelt | {
        f"BO_{name.upper()}": cells.text(values[name]) for name in ("fidelity", "candidate") if name in values
    }


def fill_template(template: bytes, values: Mapping[str, Any]) -> bytes:
    """Other braces, and the file's own bytes, stay as they are."""
    spelt = {name.encode(): cells.text(value).encode() for name, value in values.items()}
    return re.sub(_PLACEHOLDER.encode(), lambda found: spelt.get(found[1], found[0]), template)


def check_placeholders(text: str, names: Collection[str], where: str) -> None:
    """Braces mean something to awk and JSON too, so only a near miss is taken for a mistake."""
    for word in re.findall(_PLACEHOLDER, text):
        if word not in names and (meant := near_miss(word, names)) and not re.search(r"[\"'$]", word):
            raise InputError(f"{where}: unknown placeholder {{{word}}}. Did you mean {{{meant}}}?")
