"""Libraries that only some features need."""

import importlib
from typing import Any

from bocli.errors import InputError


def require(module: str, extra: str, feature: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        package = module.partition(".")[0]
        raise InputError(
            f"{feature} needs {package}, from bo's `{extra}` extra. Install it with `pip install {package}`."
        ) from None
