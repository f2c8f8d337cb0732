"""Bayesian-optimisation campaigns for materials science."""

from typing import TYPE_CHECKING, Any

from bocli.errors import Finished, InputError, RunError

if TYPE_CHECKING:
    from bocli.campaign import Campaign

__all__ = ["Campaign", "Finished", "InputError", "RunError"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    """`Campaign` is loaded when asked for, so that importing one module of the package loads no others."""
    if name != "Campaign":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from bocli.campaign import Campaign

    return Campaign
