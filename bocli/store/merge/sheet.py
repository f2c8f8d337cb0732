"""The rows of trials.csv as somebody saved them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bocli.store import cells, spellings
from bocli.store.columns import Column
from bocli.store.table import Table
from bocli.store.trial import Trial


@dataclass
class Sheet:
    table: Table
    columns: dict[str, Column]  # those that the file has
    rows: list[Trial]
    copies: dict[int, int]  # by row: the number that it shares with another, from the other side of a conflict in git

    def text(self, index: int, name: str) -> str:
        return self._texts[name][index] if name in self._texts else ""

    def is_same(self, index: int, name: str, value: Any) -> bool:
        """Whether a cell is the value, in a spelling that has lost nothing: `007` as `7`, or `1-2` as a date."""
        if (found := self.rows[index].get(name)) == value:
            return True
        if found is None or value is None:
            return value is not None and self.text(index, name) == cells.text(value)
        kind, text = self.columns[name].kind, self.text(index, name)
        if kind == "time":
            return spellings.is_same_time(text, str(value))
        if not isinstance(found, str) and not isinstance(value, str):
            return False
        return spellings.is_respelt(text, cells.text(value))

    def is_rounded(self, index: int, name: str, value: Any) -> bool:
        found = self.rows[index].get(name)
        is_number = found is not None and self.columns[name].kind not in ("serial", "flag", "time")
        return (
            is_number and value is not None and spellings.is_rounded(cells.text(found), self.text(index, name), value)
        )

    def is_garbled(self, index: int, name: str, value: Any) -> bool:
        """Whether a cell is the value after a save that could not keep its letters."""
        found = self.rows[index].get(name)
        if not isinstance(found, str) or not isinstance(value, str):
            return False
        labels = self.columns[name].labels
        return found not in labels and spellings.is_garbled(found, value, loosely=value in labels)

    def could_be(self, index: int, name: str, value: Any) -> bool:
        """Whether a spreadsheet could have turned the value into this cell."""
        return any(test(index, name, value) for test in (self.is_same, self.is_rounded, self.is_garbled))

    @cached_property
    def _texts(self) -> dict[str, Any]:
        return dict(zip(self.table.header, self.table.columns, strict=True))
