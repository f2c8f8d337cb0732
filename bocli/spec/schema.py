"""The whole of campaign.yaml, and the views of it that the other layers use."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeInt, PrivateAttr, field_validator

from bocli.spec.document import Document
from bocli.spec.execution import Budget, Evaluate, Fidelity, Strategy
from bocli.spec.expression import Expression
from bocli.spec.fields import ExpressionText, Section, Text, Texts, one_or_many
from bocli.spec.inputs import Candidates, Condition, Mixture, Parameter
from bocli.spec.outcomes import Objective, Outcome
from bocli.words import significant

MOST_OBJECTIVES = 10
MOST_IN_A_BATCH = 2000
LEVELS_IN_A_RANGE = 5  # the levels of a continuous fidelity that suggestions choose from

LEADING_COLUMNS = ("trial", "batch", "status")
TRAILING_COLUMNS = ("proposed_by", "suggested_at", "observed_at", "note")
OWN_COLUMNS = (*LEADING_COLUMNS, "candidate", "fidelity", "trial_cost", *TRAILING_COLUMNS)
BOOKKEEPING = ("batch", "proposed_by", "suggested_at", "observed_at")  # which bo alone fills in

Level = str | float | None  # None in a campaign without fidelities


class Spec(Section):
    """A campaign of bo."""

    version: Literal[1] = 1
    parameters: dict[Text, Parameter] = {}
    mixtures: dict[Text, Mixture] = {}
    conditions: dict[Text, Condition] = {}
    candidates: Candidates | None = None
    objectives: dict[Text, Objective] = Field(min_length=1, max_length=MOST_OBJECTIVES)
    outcomes: dict[Text, Outcome] = {}
    constraints: Annotated[tuple[ExpressionText, ...], BeforeValidator(one_or_many)] = ()
    fidelities: dict[Text, Fidelity] = {}
    batch_size: int = Field(1, ge=1, le=MOST_IN_A_BATCH)
    batch_effects: bool = Field(False, description="Learn an offset for each batch, and leave it out of predictions.")
    seed: NonNegativeInt = Field(0, lt=2**63)
    budget: Budget = Field(default_factory=Budget)
    stop_when: ExpressionText | None = None
    strategy: Strategy = Field(default_factory=Strategy)
    learn_from: Texts = Field((), description="Related campaigns whose results give a head start.")
    evaluate: Evaluate = Field(default_factory=Evaluate)

    _document: Document = PrivateAttr()
    _folder: Path = PrivateAttr()

    @field_validator("version", mode="before")
    @classmethod
    def _is_not_newer(cls, version: Any) -> int:
        if str(version) != "1":
            raise ValueError(f"this bo reads version 1, not {version}. Upgrade bo to open a newer campaign")
        return 1

    @field_validator("candidates", mode="before", json_schema_input_type=Candidates | str | None)
    @classmethod
    def _a_file_name_is_enough(cls, candidates: Any) -> Any:
        return {"file": candidates} if isinstance(candidates, str) else candidates

    def __hash__(self) -> int:
        """One file's text gives one object, so caches can key on it."""
        return id(self)

    @property
    def folder(self) -> Path:
        return self._folder

    def where(self, *place: str | int) -> str:
        return self._document.where(*place)

    @cached_property
    def settings(self) -> dict[str, Parameter]:
        """All that a suggestion sets: the parameters, then the parts of mixtures."""
        parts = {part: mixture.parameter(part) for mixture in self.mixtures.values() for part in mixture.parts}
        return self.parameters | parts

    @cached_property
    def inputs(self) -> dict[str, Parameter]:
        return {**self.settings, **self.conditions}

    @cached_property
    def earlier(self) -> dict[str, str | float]:
        """For each input that was added in mid-campaign, its value in the trials before."""
        return {name: p.earlier if p.is_label else float(p.earlier) for name, p in self.inputs.items() if p.earlier}

    @cached_property
    def results(self) -> dict[str, Outcome]:
        """The objectives, then the other outcomes."""
        return {**self.objectives, **self.outcomes}

    @cached_property
    def measured(self) -> list[str]:
        return [name for name, outcome in self.results.items() if not outcome.expression]

    @cached_property
    def computed(self) -> dict[str, Expression]:
        """Each comes after those that it is computed from."""
        expressions = {name: outcome.expression for name, outcome in self.results.items() if outcome.expression}
        order = TopologicalSorter({name: expression.names for name, expression in expressions.items()})
        return {name: expressions[name] for name in order.static_order() if name in expressions}

    def measured_for(self, name: str) -> set[str]:
        """The outcome itself, or those that it is computed from."""
        if name not in self.computed:
            return {name} & self.results.keys()
        return set[str]().union(*map(self.measured_for, self.computed[name].names))

    def with_sources(self, names: Sequence[str]) -> set[str]:
        """These outcomes, and the measured ones that they are computed from."""
        return set(names).union(*map(self.measured_for, names))

    @cached_property
    def space_constraints(self) -> list[Expression]:
        """Those on settings alone, which every suggestion satisfies."""
        return [rule for rule in self.constraints if self.settings.keys() >= set(rule.names)]

    @cached_property
    def outcome_constraints(self) -> list[Expression]:
        return [rule for rule in self.constraints if rule not in self.space_constraints]

    def results_in(self, rules: Sequence[Expression]) -> list[str]:
        """The objectives and outcomes that any of the rules is about."""
        return [name for name in self.results if any(name in rule.names for rule in rules)]

    @cached_property
    def fidelity_range(self) -> tuple[str, Fidelity] | None:
        """The name and declaration of a continuous fidelity."""
        return next(((name, level) for name, level in self.fidelities.items() if level.bounds), None)

    @cached_property
    def target(self) -> Level:
        if self.fidelity_range:
            return self.fidelity_range[1].target
        return next((name for name, level in self.fidelities.items() if level.target), None)

    @cached_property
    def levels(self) -> list[Level]:
        """The levels that a suggestion can take: the cheapest first, and the target last."""
        levels: set[Level] = set(self.fidelities)
        if self.fidelity_range and (bounds := self.fidelity_range[1].bounds):
            (low, high), gaps = bounds, LEVELS_IN_A_RANGE - 1
            between = [low + (high - low) * gap / gaps for gap in range(1, gaps)]
            whole = not (low % 1 or high % 1) and high - low >= 2
            levels = {low, high, *(float(round(level)) if whole else significant(level, 6) for level in between)}
        return [*sorted(levels - {self.target}, key=lambda level: (self.cost(level), str(level))), self.target]

    def as_declared(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """With whole numbers as integers where a program would expect them to be."""
        counted = (name for name, parameter in self.inputs.items() if parameter.type in ("integer", "discrete"))
        whole = (name for name in counted if isinstance(row.get(name), float) and row[name].is_integer())
        return {**row, **{name: int(row[name]) for name in whole}}

    def cost(self, level: Level) -> float:
        """The declared cost of one trial: 1 without fidelities."""
        if self.fidelity_range:
            name, fidelity = self.fidelity_range
            return float(fidelity.cost({name: level}))
        return self._costs.get(level, 1.0)

    @cached_property
    def _costs(self) -> dict[Level, float]:
        return {name: float(fidelity.cost({})) for name, fidelity in self.fidelities.items()}

    def before(self, level: Level) -> Level:
        """The level that a point has to pass before this one."""
        return self.fidelities[level].after if isinstance(level, str) and level in self.fidelities else None

    def evaluation(self, level: Level) -> Evaluate:
        fidelity = self.fidelity_range[1] if self.fidelity_range else self.fidelities.get(str(level))
        return self.evaluate.overridden(fidelity.evaluate) if fidelity and fidelity.evaluate else self.evaluate

    @cached_property
    def identity(self) -> list[str]:
        """The columns that say which experiment a trial is."""
        named = ["candidate"] if self.candidates and self.candidates.id else []
        return [*named, *self.settings, *(["fidelity"] if self.fidelities else [])]

    @cached_property
    def recipe(self) -> list[str]:
        """The columns that whoever runs a trial has to know."""
        return ["trial", *self.identity, *self.conditions]

    def declared(self, name: str) -> Parameter | Outcome:
        return self.inputs.get(name) or self.results[name]

    def unused_name(self, name: str) -> str:
        """For a column that a command adds, and that the campaign might have declared."""
        return self.unused_name(f"{name}_") if name in self.inputs or name in self.results else name

    def title(self, name: str) -> str:
        """A name with its unit."""
        declared = self.inputs.get(name) or self.results.get(name)
        return f"{name} ({declared.unit})" if declared and declared.unit else name
