"""What a trial measures: outcomes, and the objectives among them."""

import math
import sys
from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from bocli.spec.fields import Bounds, ExpressionText, Section, Text


class Outcome(Section):
    """Measured and modelled, but not optimised."""

    type: Literal["continuous", "binary"] = "continuous"
    unit: Text | None = None
    scale: Literal["linear", "log"] = "linear"
    bounds: Bounds | None = Field(None, description="Physical limits, which no prediction leaves.")
    expression: ExpressionText | None = Field(None, description="Compute it from inputs and other outcomes.")
    prior: ExpressionText | None = Field(
        None, description="A physical model of it. Names that are not inputs are fitted."
    )

    @property
    def is_binary(self) -> bool:
        return self.type == "binary"

    @property
    def sign(self) -> int:
        """-1 if less is better."""
        return 1

    def scaled(self, value: Any) -> Any:
        """A number or a tensor on the declared scale. On a log scale, 0 and less stay below all other values."""
        if self.scale == "linear":
            return value
        if isinstance(value, int | float):
            return math.log(value) if value > 0 else value - 1000
        return value.clamp_min(sys.float_info.min).log()

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        for key in sorted(self.model_fields_set & {"scale", "bounds", "prior"}) if self.is_binary else ():
            raise ValueError(f"`{key}` does not apply to a binary outcome. Remove it")
        if self.scale == "log" and self.bounds and self.bounds[0] < 0:
            raise ValueError("a log scale needs bounds of 0 or more. Raise the lower bound or remove `scale: log`")
        return self


class Objective(Outcome):
    """An outcome to be optimised."""

    goal: Literal["maximize", "minimize", "match"]
    target: float | None = Field(None, description="The value to match.")
    threshold: float | None = Field(None, description="The worst value of any use: the hypervolume's reference.")
    weight: PositiveFloat = Field(1, description="How much the search favours this objective over the others.")

    @property
    def sign(self) -> int:
        return -1 if self.goal == "minimize" else 1

    def merit(self, value: Any) -> Any:
        """A number or a tensor, turned so that more is better. `bo best` and the search both go by this."""
        if self.target is None:
            return self.sign * self.scaled(value)
        return -abs(self.scaled(value) - self.scaled(self.target))

    @model_validator(mode="after")
    def _fits_its_goal(self) -> Self:
        if (self.goal == "match") != (self.target is not None):
            raise ValueError("`goal: match` and `target` go together. Give both or neither")
        if self.is_binary and self.goal == "match":
            raise ValueError("a binary objective is maximised or minimised. Use `goal: maximize`")
        if self.scale == "log" and any(value is not None and value <= 0 for value in (self.target, self.threshold)):
            raise ValueError("a log scale needs a target and a threshold above 0")
        return self
