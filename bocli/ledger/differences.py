"""What the merge of trials.csv with its history found, in words."""

from typing import Any

from bocli.spec.schema import BOOKKEEPING
from bocli.store import cells
from bocli.store.record import Record
from bocli.store.trial import VERDICTS
from bocli.words import MOST_LISTED, by_number, listing, plural


def describe(record: Record) -> str | None:
    """The differences that wait for the user, if there are any."""
    if not record.differences:
        return None
    results, rows, back, cells_by_column, clashing = [], [], [], dict[str, list[int]](), []
    for number, waiting in sorted(record.differences.items()):
        if number not in record.trials:
            back.append(number)
            continue
        trial = record.trials[number]
        measured = [name for name in record.spec.measured if name in waiting and name in trial]
        if lost := [f"{name} = {_spell(trial[name])}" for name in measured] or ["failed"] * _has_lost_its_failure(
            record, number
        ):
            results.append(f"trial {number} ({', '.join(lost)})")
        elif "trial" in waiting:
            rows.append(number)
        clashing += clashes(record, number)
        for name in () if "trial" in waiting else waiting.keys() - {*BOOKKEEPING, *measured, "status"}:
            if waiting[name] is None:
                cells_by_column.setdefault(name, []).append(number)
    lines = [
        *[f"Recorded results are gone or changed: {listing(results)}."] * bool(results),
        *[f"Rows without a result are gone: {by_number(rows)}."] * bool(rows),
        *(
            f"{name} is gone from {by_number(numbers)}{_such_as(record, numbers[0], name)}."
            for name, numbers in sorted(cells_by_column.items())
        ),
        *[f"Rows that were let go are back: {by_number(back)}."] * bool(back),
        *_some(clashing),
    ]
    return "\n  ".join(
        [
            "trials.csv differs from what was recorded, perhaps because an old copy was saved over it.",
            *lines,
            "`bo restore` brings back what was recorded, and keeps what is new in the file. `bo restore --accept` "
            "takes the file as it is. Either takes `-t TRIAL`, to decide for one trial at a time.",
        ]
    )


def clashes(record: Record, number: int) -> list[str]:
    """For each cell of a trial in which the file has another value than was recorded."""
    waiting, trial = record.differences.get(number, {}), record.trials.get(number)
    if not trial or "trial" in waiting:
        return []
    return [
        f"trial {number}: {name} was recorded as {_spell(trial.get(name))}, and the file has {_spell(value)}"
        for name, value in waiting.items()
        if name not in BOOKKEEPING and (value is not None or name == "status")
    ]


def remarks(record: Record) -> list[str]:
    """What bo has made of the file without asking."""
    undone = [
        f"trial {number} has {name} = {_spell(record.trials[number].get(name))}, not {text}"
        for number, texts in sorted(record.undone.items())
        if number in record.trials
        for name, text in texts.items()
    ]
    renumbered = [f"the row numbered {typed} is trial {number}" for number, typed in sorted(record.renumbered.items())]
    moved = [
        f"trial {old} of one branch is now trial {new}" for old, new in dict.fromkeys(each[:2] for each in record.moved)
    ]
    advice = "To change one on purpose, use `bo observe --overwrite`"
    found = [
        f"trials.csv: a spreadsheet has rounded or garbled {plural(len(undone), 'cell')}, and bo keeps what was "
        f"recorded: {_first(undone, 3)}. {advice}.",
        f"trials.csv: a number stays with one trial, so {listing(renumbered)}.",
        f"Two git branches used the same numbers, so {listing(moved)}.",
    ]
    return [remark for remark, things in zip(found, (undone, renumbered, moved), strict=True) if things]


def edits(record: Record) -> str | None:
    """The recorded values that somebody changed or removed in the file, and that a command has taken over."""
    skipped, found = {"trial", *BOOKKEEPING, *record.spec.computed}, []
    for number, typed in sorted(record.typed.items()):
        old = {} if number in record.contested else record.history.trials.get(number, {})
        found += [
            f"trial {number}: {name} from {_spell(old[name])} to {_spell(value)}"
            for name, value in typed.items()
            if name in old.keys() - skipped
            and cells.text(value) != cells.text(old[name])
            and value == record.trials.get(number, {}).get(name)
            and (name != "status" or old[name] in VERDICTS)
        ]
    found += [
        f"trial {number} deleted" for number, cells_gone in sorted(record.removed.items()) if "trial" in cells_gone
    ]
    return f"Took edits from trials.csv: {_first(found, MOST_LISTED)}." if found else None


def _has_lost_its_failure(record: Record, number: int) -> bool:
    return "status" in record.differences[number] and record.trials[number]["status"] == "failed"


def _such_as(record: Record, number: int, name: str) -> str:
    return f" (trial {number} had {_spell(record.trials[number].get(name))})"


def _first(phrases: list[str], most: int) -> str:
    return "; ".join(phrases[:most]) + "; and so on" * bool(phrases[most:])


def _some(lines: list[str]) -> list[str]:
    more = [f"And {plural(len(lines) - MOST_LISTED, 'more cell')}."] if lines[MOST_LISTED:] else []
    return [f"{line[0].upper()}{line[1:]}." for line in lines[:MOST_LISTED]] + more


def _spell(value: Any) -> str:
    return "nothing" if value is None else f'"{value[:60]}"' if isinstance(value, str) else cells.text(value)
