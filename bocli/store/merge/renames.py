"""Columns that were given another name, in campaign.yaml and in the header."""

from collections import Counter

from bocli.store.computed import column_for_measurements
from bocli.store.merge.sheet import Sheet
from bocli.store.record import Record


def follow_renames(record: Record, sheet: Sheet) -> bool:
    """Renames a column in the history if most of its values stand under a name that those trials did not have.

    An outcome takes its standard errors along. Returns whether the sheet has such a column, and has to be read again.
    """
    spec, history, votes, sizes = record.spec, record.history, Counter[tuple[str, str]](), Counter[str]()
    gone = history.columns() - sheet.columns.keys() - {*spec.inputs, *spec.results}
    for index, row in enumerate(sheet.rows) if gone else ():
        recorded = history.trials.get(row.get("trial", -1), {})
        for old in gone & recorded.keys():
            sizes[old] += 1
            votes.update(
                (old, new) for new in row.keys() - recorded.keys() if sheet.could_be(index, new, recorded[old])
            )
    followers: dict[str, str] = {}
    for (old, new), count in votes.most_common():
        if count > sizes[old] / 2 and old not in record.renamed and new not in record.renamed.values():
            record.renamed[old] = new
            pairs = [(f"{old}_sem", f"{new}_sem"), (column_for_measurements(old), column_for_measurements(new))]
            followers |= {
                a: b for a, b in pairs if new in spec.results and a in sheet.columns and b not in sheet.columns
            }
    record.renamed |= followers
    for old, new in record.renamed.items():
        history.rename(old, new)
    return bool(followers)
