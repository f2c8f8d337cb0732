"""Random commands, edits, stale saves, rounding and git merges, against a plain model of what was acknowledged.

python -m tests.store.test_merge_model MINUTES    plays one seed after another for that long
"""

import itertools
import logging
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from io import StringIO
from pathlib import Path
from unittest.mock import patch

import pytest

from bocli.cli.main import execute
from bocli.study import Study
from tests.campaigns import UNIT, write_campaign
from tests.sheets import OpenSheet, branch, merge_by_hand

CELLS = ("x", "t", "y", "y_sem", "trial_cost", "note", "sample", "status")
TYPED = ("t", "y", "y_sem", "trial_cost", "note", "sample", "status")


def cells_of(row):
    """Without the empty ones, and without a status that merely follows from the result."""
    found = {name: row[name] for name in CELLS if row.get(name) not in (None, "", "pending", "completed")}
    return {name: value if name in ("note", "sample", "status") else float(value) for name, value in found.items()}


def changed(cells, change):
    return {name: value for name, value in (cells | change).items() if value is not None}


def counted(rows):
    return Counter(frozenset(row.items()) for row in rows)


class Lab:
    """A campaign, and beside it the model: by trial number, the cells that bo has acknowledged."""

    def __init__(self, folder, rng, serial, known):
        self.folder, self.rng, self.serial, self.known = folder, rng, serial, known
        self.is_stamped = False  # whether the latest command left a time in the file

    def bo(self, command, *words, status=0):
        with redirect_stdout(StringIO()), redirect_stderr(StringIO()) as told:
            assert execute([command, str(self.folder), *map(str, words)]) == status, told.getvalue()
        self.is_stamped = False
        return told.getvalue()

    def value(self, name, decimals=4):
        """One that no cell has had, even after rounding."""
        serial = next(self.serial)
        if name in ("note", "sample"):
            return f"{name} {serial}."
        return round(
            100 + serial + self.rng.choice([0.1, 0.3]) + (decimals > 1) * self.rng.uniform(0.011, 0.019), decimals
        )

    def recorded(self):
        return {number: cells_of(row) for number, row in Study(self.folder).read().trials.items()}

    def expect(self, new=()):
        """The record has what the model has, and these trials under numbers of their own."""
        found = self.recorded()
        assert {number: found.get(number) for number in self.known} == self.known
        assert counted(row for number, row in found.items() if number not in self.known) == counted(new)
        self.known = found

    def command(self, kinds=("suggest", "import", "result", "fail", "cancel", "t", "trial_cost", "note")):
        kind, number = self.rng.choice(kinds), self.rng.choice([*self.known] or [None])
        if kind == "suggest":
            self.bo("suggest", "-n", count := self.rng.randint(1, 2))
            new = [row for each, row in self.recorded().items() if each not in self.known]
            assert [row.keys() for row in new] == [{"x", "t"}] * count
            self.expect(new)
        elif kind == "import" or number is None:
            row = {name: self.value(name) for name in ("x", "t", "y")}
            self.bo("observe", *(f"{name}={value}" for name, value in row.items()))
            self.expect([row])
        else:
            words, change = self._amendment(kind)
            self.bo("cancel" if kind == "cancel" else "observe", "-t", number, *words)
            self.known[number] = changed(self.known[number], change)
            self.expect()
        self.is_stamped = kind in ("suggest", "import", "result")

    def _amendment(self, kind):
        if kind == "result":
            change = {"y": self.value("y"), "y_sem": self.value("y_sem")}
            return [f"y={change['y']}", f"y_sem={change['y_sem']}", "--overwrite"], change | {"status": None}
        if kind == "fail":
            return ["--failed", "--overwrite"], {"status": "failed"}
        if kind == "cancel":
            return [], {"status": "cancelled"}
        return [f"{kind}={(value := self.value(kind))}", "--overwrite"], {kind: value}


class Person:
    """Has the sheet open, types into it, and saves it again and again."""

    def __init__(self, lab):
        self.lab, self.sheet = lab, OpenSheet(lab.folder)
        self.seen = deepcopy(lab.known)  # what the file said when it was opened
        self.numbers = [int(row["trial"]) for row in self.sheet.rows]  # by row, as bo knows them
        self.is_stamped, self.content = lab.is_stamped, self.sheet.path.read_bytes()
        self.formats = lab.rng.choice([{}, {}, {"y": ".3f", "t": ".3f"}])

    def save(self):
        lab, rng = self.lab, self.lab.rng
        is_current = self.is_stamped and self.sheet.path.read_bytes() == self.content
        edits, new = self._type()
        formats = {
            name: form for name, form in self.formats.items() if sum(bool(r.get(name)) for r in self.sheet.rows) > 1
        }
        self.sheet.save(**formats)
        record = Study(lab.folder).read()
        assert not (is_current and record.differences), "the edits of someone who saw everything have to count"
        told = lab.bo("check", status=2 if record.differences else 0)
        self._merge(edits, record.differences, told)
        for index, number in enumerate(self.numbers):
            if number is not None and number not in lab.known and number not in record.differences:
                self.numbers[index] = None  # let go, and added again by someone who knew that, or with a new result
                new.append(cells_of(self.sheet.rows[index]))
                assert any(edit[:2] == (number, "y") for edit in edits)
        lab.expect(self._as_recorded(new))
        saved = self._as_saved()
        if rng.random() < 0.3:
            before = set(lab.known)
            lab.command(["import"])
            saved |= {number: lab.known[number] for number in lab.known.keys() - before}
        if rng.random() < 0.25:
            lab.bo("restore", "--accept")
            lab.known = self._rounded_as_recorded(saved)
        else:
            lab.bo("restore")
        lab.expect()
        assert {int(row["trial"]): cells_of(row) for row in OpenSheet(lab.folder).rows} == lab.known
        lab.bo("check")
        self.is_stamped = False

    def _type(self):
        lab, rng, edits, new = self.lab, self.lab.rng, [], []
        for index in rng.sample(range(len(self.numbers)), min(len(self.numbers), rng.randint(0, 2))):
            row, name = self.sheet.rows[index], rng.choice(TYPED)
            value = rng.choice(["failed", "cancelled"]) if name == "status" else lab.value(name, decimals=1)
            if name in ("note", "trial_cost") and rng.random() < 0.3:
                value = None
            # A row of one's own has nothing but its values to be known by, and those of one that was let go are gone.
            if value != cells_of(row).get(name) and (row.get("batch") or self.numbers[index] in lab.known):
                self.sheet.fill(row, {name: value})
                edits.append((self.numbers[index], name, value))
        if rng.random() < 0.4:
            new.append({name: lab.value(name, decimals=1) for name in ("x", "t", "y")})
            following = max((int(row.get("trial") or 0) for row in self.sheet.rows), default=0) + 1
            self.sheet.add(trial=rng.choice([None, following]), **new[-1])
            self.numbers.append(None)
        return edits, new

    def _merge(self, edits, differences, told):
        """An edit counts unless it is named. One over a value that its author never saw has to be named."""
        known = self.lab.known
        for number, name, value in edits:
            if number not in known or known[number].get(name) == value:
                continue
            if name in differences.get(number, ()):
                assert value is None or str(value) in told or "more cell" in told
            else:
                seen = self.seen.get(number, {}).get(name)
                assert known[number].get(name) in (seen, None), "a clash went unnamed"
                known[number] = changed(known[number], {name: value})
                self.seen.setdefault(number, {})[name] = value

    def _as_recorded(self, rows):
        found = [row for number, row in self.lab.recorded().items() if number not in self.lab.known]
        return [next((each for each in found if each == pytest.approx(row, abs=1e-3)), row) for row in rows]

    def _as_saved(self):
        for index, row in enumerate(self.sheet.rows):
            if self.numbers[index] is None:
                self.numbers[index] = max(n for n, cells in self.lab.known.items() if cells["x"] == float(row["x"]))
                self.seen[self.numbers[index]] = cells_of(row)
        return dict(zip(self.numbers, map(cells_of, self.sheet.rows), strict=True))

    def _rounded_as_recorded(self, saved):
        """To accept a stale cell is to accept it as the spreadsheet wrote it."""
        found = self.lab.recorded()
        return {n: found[n] if found.get(n) == pytest.approx(cells, abs=1e-3) else cells for n, cells in saved.items()}


def merge_two_branches(lab, scratch):
    """Both record results. Notes are left to one and costs to the other, so that the right outcome is a single one."""
    sides = []
    for own in ("note", "trial_cost"):
        side = Lab(branch(lab.folder, scratch / own), lab.rng, lab.serial, deepcopy(lab.known))
        count = lab.rng.randint(1, 3)
        while (count := count - 1) >= 0 or side.known == lab.known:  # a branch without a change makes no conflict
            side.command(["suggest", "import", "result", "result", own, *["cancel"] * (own == "note")])
        sides.append(side)
    lab.rng.shuffle(sides)
    merge_by_hand(lab.folder, *(side.folder for side in sides), keep=lab.rng.choice(["ours", "theirs", "both"]))
    lab.bo("restore")
    expected = []
    for number in sides[0].known.keys() | sides[1].known.keys():
        ours, theirs = (side.known.get(number) for side in sides)
        before = lab.known.get(number, {})
        if not ours or not theirs:
            expected.append(ours or theirs)
            continue
        changes = [{n: row.get(n) for n in CELLS if row.get(n) != before.get(n)} for row in (ours, theirs)]
        if any(name in changes[1] and changes[1][name] != changes[0][name] for name in changes[0].keys() & {"x", "y"}):
            expected += [ours, theirs]
        else:
            verdicts = [change["status"] for change in changes if change.get("status")]
            expected.append(changed(before, changes[0] | changes[1] | ({"status": verdicts[0]} if verdicts else {})))
    lab.known = lab.recorded()
    assert counted(lab.known.values()) == counted(expected)
    lab.bo("check")


def play(seed, steps=25):
    rng = random.Random(seed)

    class Clock(datetime):
        """Commands often fall into the same second."""

        time = datetime(2027, 1, 1, tzinfo=UTC)

        @classmethod
        def now(cls, _):
            return cls.time

    with tempfile.TemporaryDirectory() as scratch, patch("bocli.store.times.datetime", Clock):
        folder, wide = Path(scratch, "campaign"), UNIT | {"bounds": [0, 1000]}
        write_campaign(folder, parameters={"x": wide, "t": wide}, strategy={"acquisition": "random"})
        lab, people = Lab(folder, rng, itertools.count(), {}), []
        lab.command(["suggest"])
        for step in range(steps):
            Clock.time += timedelta(seconds=rng.choice([0, 1, 100]))
            match rng.choices(["command", "open", "edit", "save", "merge"], [8, 2, 2, 4, 1])[0]:
                case "command":
                    lab.command()
                case "open":
                    people = [*people[-1:], Person(lab)]
                case "edit":
                    Person(lab).save()
                case "save" if people:
                    rng.choice(people).save()
                case "merge":
                    merge_two_branches(lab, Path(scratch, str(step)))


@pytest.mark.parametrize("seed", range(30))
def test_nothing_is_lost_doubled_or_revived(seed):
    play(seed)


if __name__ == "__main__":
    logging.getLogger("bocli").propagate = False
    deadline, failures = time.monotonic() + 60 * float(sys.argv[1]), 0
    for seed in itertools.count():
        try:
            play(seed)
        except Exception as error:
            failures += 1
            print(f"seed {seed}: {error!r}"[:300], flush=True)
        if time.monotonic() > deadline:
            sys.exit(f"{failures} of {seed + 1} seeds failed" if failures else print(f"{seed + 1} seeds passed"))
