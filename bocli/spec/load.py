"""From a path to a validated Spec, or to one error that names the lines."""

import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from bocli.errors import InputError, refuse
from bocli.retry import retry
from bocli.spec.consistency import inconsistencies
from bocli.spec.document import MOST_BYTES, Document, parse
from bocli.spec.schema import Spec
from bocli.words import hint, sentence

FILE = "campaign.yaml"

_EXPECTED = {
    "float": "a number",
    "finite": "a number",
    "int": "a whole number",
    "bool": "true or false",
    "string": "text",
    "dict": "keys and values, as in `key: value` with a space after the colon",
    "model": "keys and values, as in `key: value` with a space after the colon",
    "tuple": "a list, as in [a, b]",
}


def locate(campaign: str | os.PathLike[str]) -> Path:
    """The campaign file, given it or its folder."""
    path = Path(campaign).expanduser()
    file = path if path.suffix in (".yaml", ".yml") and not path.is_dir() else path / FILE
    if not retry(file.is_file):
        raise InputError(f"{file}: there is no such file. Name a campaign's folder, or start one with `bo init`.")
    return file.absolute()


def load(file: Path) -> Spec:
    def read() -> bytes:
        with file.open("rb") as stream:
            return stream.read(MOST_BYTES + 1)

    return validate(retry(read), file)


@lru_cache(maxsize=16)
def validate(content: bytes, file: Path) -> Spec:
    document = parse(content, file.name)
    try:
        # A newer format may have keys that are unknown here, and its version is the fault to name.
        newer = document.data.get("version") not in (None, "1")
        spec = Spec.model_validate({"version": document.data["version"]} if newer else document.data)
    except ValidationError as error:
        refuse([_explain(document, fault) for fault in error.errors()[: 1 if newer else None]])
        raise
    spec._document, spec._folder = document, file.parent
    refuse([sentence(f"{spec.where(*place)}: {cause}") for place, cause in inconsistencies(spec)])
    return spec


def _explain(document: Document, fault: Mapping[str, Any]) -> str:
    place, kind, given, context = fault["loc"], fault["type"], fault["input"], fault.get("ctx", {})
    cause = fault["msg"].removeprefix("Value error, ").replace("Input should", "should")
    shown = f'"{given}"' if isinstance(given, str) else "nothing" if given is None else str(given).replace("'", "")
    if kind == "unknown_key":
        place = (*place, context["key"])
    elif kind == "missing":
        place, cause = place[:-1], f"`{place[-1]}` is missing"
    elif kind == "literal_error":
        cause = f"{shown[:80]} is not allowed. {hint(str(given), context['expected'].split(chr(39))[1::2])}"
    elif kind == "string_pattern_mismatch":
        cause = f"expected file.py:function, got {shown[:80]}"
    elif kind in ("too_short", "too_long", "string_too_short"):
        limit = f"at most {context['max_length']}" if kind == "too_long" else f"at least {context['min_length']}"
        cause = "is empty" if not given else f"needs {limit} entries, got {len(given)}"
    elif expected := _EXPECTED.get(kind.split("_")[0]):
        cause = f"expected {expected}, got {shown[:80]}"
    elif kind != "value_error":
        cause = f"{cause}, got {shown[:80]}"
    return sentence(f"{document.where(*place)}: {cause}")
