"""What a trial sets: parameters, mixtures and conditions."""

import math
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from bocli.spec.fields import Bounds, Section, Text, Values

_KEYS = {
    "continuous": {"bounds", "step", "scale"},
    "integer": {"bounds", "step", "scale"},
    "discrete": {"values", "scale"},
    "categorical": {"values", "descriptors"},
    "formula": {"values", "descriptors"},
    "molecule": {"values", "descriptors"},
}


Kind = Literal["continuous", "integer", "discrete", "categorical", "formula", "molecule"]
MATERIALS = ("formula", "molecule")
LABELS = ("categorical", *MATERIALS)


class Parameter(Section):
    """A setting that bo chooses. In a pool it names a column, and needs only `type`."""

    type: Kind
    bounds: Bounds | None = Field(None, description="The lowest and highest value to suggest.")
    step: PositiveFloat | None = Field(None, description="Suggest only the lower bound plus multiples of this.")
    scale: Literal["linear", "log"] = "linear"
    values: Values = Field(
        (), description="The numbers, labels, formulas or SMILES to choose from. SMILES can have names."
    )
    descriptors: Text | None = Field(None, description="A table with a row of numbers for each label.")
    unit: Text | None = None
    shared: bool = Field(False, description="One value for a whole batch.")
    earlier: Text | None = Field(None, description="The value in the trials made before this parameter was added.")

    @property
    def is_label(self) -> bool:
        return self.type in LABELS

    def smiles(self, label: str) -> str:
        """Of a molecule, which goes by its name if it has one."""
        return self.values.get(label, label) if isinstance(self.values, dict) else label

    @cached_property
    def numbers(self) -> list[float]:
        """The values of a discrete parameter, in order."""
        return sorted(map(float, self.values)) if self.type == "discrete" else []

    def admits(self, value: Any) -> bool:
        """Whether a value is within the declared bounds or values. Steps are not looked at."""
        if self.bounds:
            return bool(self.bounds[0] <= value <= self.bounds[1])
        return not self.values or value in (self.numbers or self.values)

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        for key in sorted(self.model_fields_set & set().union(*_KEYS.values()) - _KEYS[self.type]):
            takes = ", ".join(sorted(_KEYS[self.type]))
            raise ValueError(f"`{key}` does not apply to type {self.type}, which takes {takes}")
        if isinstance(self.values, dict) and self.type != "molecule":
            raise ValueError("only molecules have named values. Write a list, or say `type: molecule`")
        for text in () if self.is_label else (*self.values, *filter(None, [self.earlier])):
            if not _is_number(text):
                raise ValueError(f'"{text}" is not a number. For labels use `type: categorical`')
        if len(set(self.numbers or self.values)) < len(self.values):
            raise ValueError("`values` lists a value twice. Keep one")
        if self.type == "integer" and any(number % 1 for number in (*(self.bounds or ()), self.step or 1)):
            raise ValueError("an integer needs whole numbers for its bounds and step")
        if self.bounds and self.step and self.step > (self.bounds[1] - self.bounds[0]) * (1 + 1e-9):
            raise ValueError(f"a step of {self.step:g} is wider than the bounds. Lower it")
        if self.scale == "log" and (span := self.bounds or self.numbers) and span[0] <= 0:
            got = f"got [{span[0]:g}, {span[-1]:g}]"
            raise ValueError(f"a log scale needs bounds above 0, {got}. Raise the lower bound or remove `scale: log`")
        return self


class Condition(Parameter):
    """Measured but not set: an input of the model that is never suggested."""

    type: Kind = "continuous"

    @model_validator(mode="before")
    @classmethod
    def _values_are_labels(cls, data: Any) -> Any:
        return {"type": "categorical"} | data if isinstance(data, dict) and "values" in data else data


class Mixture(Section):
    """Parts that sum to a total."""

    parts: dict[Text, Text] = Field(min_length=2, description="Names, or a mapping of names to formulas or SMILES.")
    type: Literal["formula", "molecule"] = Field("formula", description="What the parts are, if they are chemicals.")
    total: PositiveFloat = 1
    step: PositiveFloat | None = None
    max_parts: PositiveInt | None = Field(None, description="At most this many parts are above zero.")
    unit: Text | None = None
    shared: bool = False
    earlier: dict[Text, float] = Field({}, description="The amounts of new parts in the trials made before them.")

    @field_validator("parts", mode="before", json_schema_input_type=list[Text] | dict[Text, Text])
    @classmethod
    def _names_stand_for_themselves(cls, parts: Any) -> Any:
        if not isinstance(parts, list) or not all(isinstance(part, str) for part in parts):
            return parts
        if len(set(parts)) < len(parts):
            raise ValueError("lists a part twice. Keep one")
        return {part: part for part in parts}

    @model_validator(mode="before")
    @classmethod
    def _molecules_have_names(cls, data: Any) -> Any:
        """Each heads a column, and in a header letter case does not count."""
        if isinstance(data, dict) and data.get("type") == "molecule" and isinstance(data.get("parts"), list):
            raise ValueError('give each molecule a name, as in `parts: {water: "O", ethanol: "CCO"}`')
        return data

    @model_validator(mode="after")
    def _can_be_mixed(self) -> Self:
        if self.step and not (Decimal(repr(self.total)) / Decimal(repr(self.step))) % 1 == 0:
            raise ValueError(
                f"steps of {self.step:g} cannot sum to {self.total:g}. Choose a step that divides the total"
            )
        for name in self.earlier.keys() - self.parts.keys():
            raise ValueError(f'`earlier` names "{name}", which is not a part')
        return self

    def parameter(self, part: str) -> Parameter:
        earlier = repr(self.earlier[part]) if part in self.earlier else None
        bounds = (0, self.total)
        return Parameter(
            type="continuous", bounds=bounds, step=self.step, unit=self.unit, shared=self.shared, earlier=earlier
        )

    def admits(self, amounts: list[float]) -> bool:
        few = sum(amount != 0 for amount in amounts) <= (self.max_parts or len(amounts))
        return few and math.isclose(sum(amounts), self.total, rel_tol=1e-9)


class Candidates(Section):
    """A table whose rows are the only trials allowed."""

    file: Text
    id: Text | None = Field(None, description="The column that identifies a row.")


def _is_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False
