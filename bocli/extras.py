"""Libraries that only some features need."""

from importlib.util import find_spec

from bocli.errors import InputError

_EXTRAS = {  # by the word in campaign.yaml: what it is called in a message, the package, and the extra
    "symbolic": ("the symbolic method", "pyoperon", "symbolic"),
    "evolutionary": ("the evolutionary method", "pymoo", "evolution"),
    "molecule": ("a molecule", "rdkit", "molecules"),
}


def require(*words: str) -> None:
    """Refuse surrogates, acquisitions and types whose libraries are not installed."""
    for word in _EXTRAS.keys() & words:
        what, package, extra = _EXTRAS[word]
        if not find_spec(package):
            advice = f"Install it with `pip install {package}`"
            raise InputError(f"{what} needs {package}, from bo's `{extra}` extra. {advice}.")
