"""How trials are chosen and run: strategy, budget, fidelities and evaluation."""

import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from bocli.spec.fields import Bounds, Duration, ExpressionText, Section, Text, Texts
from bocli.words import hint

FUNCTION_IN_A_FILE = r"^.+\.py:\w+$"

SurrogateName = Literal["auto", "gp", "forest", "boosting", "svr", "ridge", "neural", "random-features", "symbolic"]
AcquisitionName = Literal[
    "auto", "ei", "ehvi", "pi", "ucb", "thompson", "knowledge-gradient", "explore", "exploit", "sweep",
    "random", "evolutionary",
]  # fmt: skip


def is_a_function(name: str) -> bool:
    """Whether a surrogate or an acquisition is the user's own."""
    return bool(re.match(FUNCTION_IN_A_FILE, name.strip()))


def _named_or_a_function(names: Any) -> BeforeValidator:
    def check(given: Any) -> Any:
        if not isinstance(given, str) or given in get_args(names) or is_a_function(given):
            return given
        if re.search(r"\.py\b|:", given):
            raise ValueError(f'expected file.py:function, got "{given[:80]}"')
        raise ValueError(f'"{given[:80]}" is not allowed. {hint(given, get_args(names))}')

    return BeforeValidator(check, json_schema_input_type=names | Annotated[str, Field(pattern=FUNCTION_IN_A_FILE)])


class Strategy(Section):
    """The defaults are the best strategy that bo has."""

    initial_design: Literal["sobol", "latin", "random"] = "sobol"
    initial_trials: NonNegativeInt = Field(5, description="Trials, imported ones included, before a model is used.")
    surrogate: Annotated[str, _named_or_a_function(SurrogateName)] = "auto"
    acquisition: Annotated[str, _named_or_a_function(AcquisitionName)] = "auto"
    population: int = Field(40, ge=4, description="The population size of the evolutionary search.")

    @property
    def has_a_model(self) -> bool:
        return self.acquisition not in ("random", "evolutionary")

    @model_validator(mode="after")
    def _can_work(self) -> Self:
        if not self.has_a_model and self.surrogate != "auto":
            raise ValueError(f"`acquisition: {self.acquisition}` uses no model. Remove `surrogate`")
        if "population" in self.model_fields_set and self.acquisition != "evolutionary":
            raise ValueError("`population` applies only to `acquisition: evolutionary`")
        return self


class Budget(Section):
    """Limits on what bo suggests. Imported and cancelled trials are free."""

    trials: NonNegativeInt | None = None
    cost: PositiveFloat | None = None


class Slurm(Section):
    """Options of sbatch, with _ for -."""

    partition: Text | None = None
    account: Text | None = None
    qos: Text | None = None
    time: Text | None = Field(None, description="As sbatch takes it, or as a duration such as 2h.")
    nodes: PositiveInt | None = None
    ntasks: PositiveInt | None = None
    ntasks_per_node: PositiveInt | None = None
    cpus_per_task: PositiveInt | None = None
    mem: Text | None = None
    mem_per_cpu: Text | None = None
    gres: Text | None = None
    gpus_per_node: Text | None = None
    constraint: Text | None = None
    options: dict[Text, Text] = Field({}, description="Any other options of sbatch.")
    setup: Texts = Field((), description="Shell lines to run first, such as `module load`.")


class Evaluate(Section):
    """How `bo run` gets a trial's result."""

    command: Text | None = Field(None, description="A shell command with {placeholders}.")
    python: Text | None = Field(
        None, pattern=FUNCTION_IN_A_FILE, description="file.py:function, from a dict to a dict."
    )
    templates: Texts = Field((), description="Files copied into the trial's folder with {placeholders} filled in.")
    workers: PositiveInt = 1
    timeout: Duration | None = None
    retries: NonNegativeInt = 0
    slurm: Slurm | None = None

    @model_validator(mode="after")
    def _runs_one_thing(self) -> Self:
        if self.command and self.python:
            raise ValueError("has both `command` and `python`. Keep one")
        return self

    @property
    def is_given(self) -> bool:
        return bool(self.command or self.python)

    def overridden(self, by: "Evaluate") -> "Evaluate":
        changes = {key: getattr(by, key) for key in by.model_fields_set}
        if by.is_given:
            changes |= {"command": by.command, "python": by.python}
        if self.slurm and by.slurm:
            changes["slurm"] = self.slurm.model_copy(update=by.slurm.model_dump(exclude_unset=True))
        return self.model_copy(update=changes)


class Fidelity(Section):
    """A named level, or with `bounds` a continuous range of levels."""

    cost: ExpressionText = Field(description="A number, or an expression of a continuous fidelity.")
    target: bool | float = Field(False, description="true for the level that counts, or its value within `bounds`.")
    bounds: Bounds | None = None
    after: Text | None = Field(None, description="Run only what has been through this level.")
    evaluate: Evaluate | None = None

    @model_validator(mode="before")
    @classmethod
    def _a_range_has_a_number_for_target(cls, data: object) -> object:
        if isinstance(data, dict) and data.get("bounds"):
            try:
                return data | {"target": float(data["target"])}
            except (KeyError, TypeError, ValueError):
                raise ValueError("a continuous fidelity needs `target:` with the value that counts") from None
        return data

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if not self.bounds and not isinstance(self.target, bool):
            raise ValueError("`target` is true or false for a named level. A continuous fidelity needs `bounds`")
        if self.bounds and not self.bounds[0] <= self.target <= self.bounds[1]:
            raise ValueError(f"the target {self.target:g} is outside the bounds")
        return self
