"""YAML as a scientist means it.

Every scalar stays text, and the schema converts it where it expects a number or a flag. So `1e-4` is a number in
`bounds`, while `NO`, `007` and `1:2:1` are labels in `values`, exactly as typed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from bocli.errors import InputError

MOST_BYTES = 2_000_000
MOST_DEPTH = 20
MOST_VALUES = 200_000  # with aliases expanded

Place = tuple[str | int, ...]


@dataclass
class Document:
    name: str
    data: Any = None
    lines: dict[Place, int] = field(default_factory=dict)

    def where(self, *place: str | int) -> str:
        """`campaign.yaml:7: parameters.rate`, with the line of the nearest enclosing key that was written."""
        written = (place[:end] for end in range(len(place), 0, -1) if place[:end] in self.lines)
        path = ".".join(step for step in place if isinstance(step, str))
        return f"{self.name}:{self.lines.get(next(written, ()), 1)}" + (f": {path}" if path else "")


def parse(content: bytes, name: str) -> Document:
    document = Document(name)
    if len(content) > MOST_BYTES:
        raise InputError(f"{name}: is larger than {MOST_BYTES:,} bytes. Put long lists in a `candidates` table.")
    try:
        events = yaml.parse(content, yaml.BaseLoader)
        roots = [_Builder(document, events).build(event, ()) for event in events if isinstance(event, yaml.NodeEvent)]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = "YAML does not allow tabs here: use spaces" if "'\\t'" in str(error.problem) else error.problem
        advice = "Check the indentation, and quote text that has any of : # { } [ ] ` in it."
        raise InputError(f"{name}:{line}: {cause}. {advice}") from None
    except yaml.reader.ReaderError as error:
        line = content[: error.position].count(b"\n") + 1
        raise InputError(f"{name}:{line}: has a character that is not UTF-8 text. Save the file as UTF-8.") from None
    if len(roots) != 1 or not isinstance(roots[0], dict):
        raise InputError(f"{name}:1: expected one set of keys, such as `parameters:` and `objectives:`.")
    document.data = roots[0]
    return document


class _Builder:
    """Builds from events, not nodes, so that a file past the limits is refused before it is read to its end."""

    def __init__(self, document: Document, events: Iterator[yaml.Event]) -> None:
        self.document, self.events = document, events
        self.anchors: dict[str | None, tuple[Any, int]] = {}
        self.values = 0

    def build(self, event: Any, place: Place) -> Any:
        self.document.lines.setdefault(place, event.start_mark.line + 1)
        before = self.values
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.fault(event, f"the alias *{event.anchor} is not defined above")
            value, size = self.anchors[event.anchor]
        elif len(place) > MOST_DEPTH:
            raise self.fault(event, f"is nested more than {MOST_DEPTH} levels deep")
        elif isinstance(event, yaml.SequenceStartEvent):
            value, size = [self.build(item, (*place, index)) for index, item in enumerate(self.children())], 1
        elif isinstance(event, yaml.MappingStartEvent):
            value, size = self.mapping(place), 1
        else:
            value, size = event.value, 1
        self.values += size
        if self.values > MOST_VALUES:
            raise self.fault(event, f"has more than {MOST_VALUES:,} values, counting what aliases repeat")
        if event.anchor:
            self.anchors[event.anchor] = value, self.values - before
        return value

    def mapping(self, place: Place) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key in self.children():
            if not isinstance(key, yaml.ScalarEvent):
                raise self.fault(key, "a key must be text. Put quotes around a value that starts with {")
            here = (*place, key.value)
            if here in self.document.lines:
                raise self.fault(key, f'"{key.value}" is repeated from line {self.document.lines[here]}. Keep one')
            self.document.lines[here] = key.start_mark.line + 1 if key.start_mark else 1
            event = next(self.events)
            value = self.build(event, here)
            if key.value == "<<" and isinstance(value, dict):
                merged = value
            elif isinstance(event, yaml.ScalarEvent) and not event.style and value in ("", "~", "null"):
                own[key.value] = None
            else:
                own[key.value] = value
        return merged | own

    def children(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def fault(self, event: Any, cause: str) -> InputError:
        return InputError(f"{self.document.name}:{event.start_mark.line + 1}: {cause}.")
