"""trials.csv in the hands of a person with a spreadsheet, or of git."""

import csv
import shutil
from pathlib import Path


class OpenSheet:
    """A copy of trials.csv that stays as it was opened, whatever happens to the file, until it is saved."""

    def __init__(self, folder="."):
        self.path = Path(folder, "trials.csv")
        with self.path.open(encoding="utf-8-sig", newline="") as stream:
            reader = csv.DictReader(stream)
            self.header, self.rows = list(reader.fieldnames), list(reader)

    def row(self, number):
        return next(row for row in self.rows if row.get("trial") == str(number))

    def type(self, number, **cells):
        return self.fill(self.row(number), cells)

    def add(self, **cells):
        self.rows.append({})
        return self.fill(self.rows[-1], cells)

    def fill(self, row, cells):
        self.header += [name for name in cells if name not in self.header]
        row |= {name: "" if value is None else str(value) for name, value in cells.items()}
        return self

    def delete_row(self, number):
        self.rows.remove(self.row(number))
        return self

    def delete_column(self, name):
        self.header.remove(name)
        return self

    def save(self, encoding="utf-8", **formats):
        """`formats` gives columns a number format, such as ".2f"."""
        with self.path.open("w", encoding=encoding, errors="replace", newline="") as stream:
            writer = csv.DictWriter(stream, self.header, extrasaction="ignore")
            writer.writeheader()
            for row in self.rows:
                writer.writerow(
                    row | {name: format(float(row[name]), formats[name]) for name in formats if row.get(name)}
                )
        return self


def branch(folder, name):
    return Path(shutil.copytree(folder, name))


def merge_by_hand(into, ours, theirs, keep):
    """As after a conflict in git, whose marks stay in the history. `keep` is ours, theirs, or both."""
    first, second = (
        path.read_bytes().splitlines(keepends=True) if (path := side / "history.jsonl").exists() else []
        for side in (ours, theirs)
    )
    common = [line for line in first if line in second]
    only = [[line for line in lines if line not in common] for lines in (first, second)]
    lines = [*common, b"<<<<<<< HEAD\n", *only[0], b"=======\n", *only[1], b">>>>>>> other\n"]
    Path(into, "history.jsonl").write_bytes(b"".join(lines))
    sheet, other = OpenSheet(theirs if keep == "theirs" else ours), OpenSheet(theirs)
    if keep == "both":
        sheet.header += [name for name in other.header if name not in sheet.header]
        filled = [{name: cell for name, cell in row.items() if cell} for row in sheet.rows]
        for row in ({name: cell for name, cell in row.items() if cell} for row in other.rows):
            if row not in filled:
                sheet.rows.append(row | {"trial": ""} if any(row["trial"] == each["trial"] for each in filled) else row)
    sheet.path = Path(into, "trials.csv")
    sheet.save()
