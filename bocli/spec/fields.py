"""What the sections of campaign.yaml are made of: the frozen section, and the kinds of value in it."""

import re
from functools import cache
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    TypeAdapter,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import PydanticCustomError

from bocli.spec.expression import Expression
from bocli.words import hint

_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 604800}


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        """A key with nothing after it is a key left out, as when all its entries are commented out."""
        if not isinstance(data, dict):
            return {} if data is None else data
        for key in data:
            if key not in cls.model_fields:
                context = {"key": key, "hint": hint(key, cls.model_fields)}
                raise PydanticCustomError("unknown_key", "unknown key. {hint}", context)
        return {key: value for key, value in data.items() if value is not None}


def seconds(duration: str | float) -> float:
    """`90`, `45s`, `1h30m`, `2d`, `12:00:00` or `1-12:00:00`."""
    text = str(duration).strip().lower()
    if clock := re.fullmatch(r"(?:(\d+)-)?(\d+):(\d\d):(\d\d)", text):
        return float(sum(int(n or 0) * size for n, size in zip(clock.groups(), (86400, 3600, 60, 1), strict=True)))
    if re.fullmatch(r"\d+(\.\d+)?", text):
        return float(text)
    part = r"(\d+(?:\.\d+)?) ?(min|[smhdw]) ?"
    if re.fullmatch(f"(?:{part})+", text):
        return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(part, text))
    raise ValueError(f'"{duration}" is not a duration. Write it as 90s, 30m, 2h, 1d or 12:00:00')


def _ordered(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] >= bounds[1]:
        raise ValueError(f"the lower bound must be below the upper, got [{bounds[0]:g}, {bounds[1]:g}]")
    return bounds


def _pair(bounds: Any) -> Any:
    if not isinstance(bounds, list | tuple) or len(bounds) != 2:
        raise ValueError(f"expected [lower, upper] with decimal points, got {bounds}".replace("'", ""))
    return bounds


def _expression(text: Any) -> Expression:
    if not isinstance(text, str):
        raise ValueError("expected an expression on one line. Put it in quotes if it has a colon in it")
    return Expression.parse(text)


def _list_or_mapping(values: Any) -> Any:
    """A union would report each fault twice, once for either form."""
    form: Any = dict[Text, Text] if isinstance(values, dict) else tuple[Text, ...]
    return _adapter(form).validate_python(values)


@cache
def _adapter(form: Any) -> TypeAdapter[Any]:
    return TypeAdapter(form, config=ConfigDict(str_strip_whitespace=True))


def one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


_SCALAR = WithJsonSchema({"type": ["string", "number", "boolean"]})

Text = Annotated[str, Field(min_length=1), _SCALAR]
Bounds = Annotated[tuple[float, float], BeforeValidator(_pair), AfterValidator(_ordered)]
Duration = Annotated[float, BeforeValidator(seconds), Field(gt=0), _SCALAR]
ExpressionText = Annotated[Expression, PlainValidator(_expression), _SCALAR]
Values = Annotated[
    tuple[str, ...] | dict[str, str],
    PlainValidator(_list_or_mapping, json_schema_input_type=list[Text] | dict[Text, Text]),
]
Texts = Annotated[tuple[Text, ...], BeforeValidator(one_or_many)]
