import json
from datetime import datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bocli import Campaign
from bocli.store import times
from tests.campaigns import UNIT, scratch_campaign
from tests.conftest import declare, finish, spawn, write

SPEC = """
    parameters:
      T (°C): {type: continuous, bounds: [-50, 2000]}
      gas: {type: categorical, values: [Ar, None, NA, "007"]}
    objectives:
      hardness: {goal: maximize, unit: HV}
    outcomes:
      glass: {type: binary}
"""
CLEAN = "T (°C),gas,hardness,glass\n-1.5,Ar,2.25,1\n1200.5,None,,0\n30,NA,1234.5,1\n4,007,0.125,0\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
EXPECTED = [
    ["-1.5", "Ar", "2.25", "1"],
    ["1200.5", "None", "", "0"],
    ["30", "NA", "1234.5", "1"],
    ["4", "007", "0.125", "0"],
]
RECORDS = [
    dict(zip(["T (°C)", "gas", "hardness", "glass"], row, strict=True))
    for row in [[-1.5, "Ar", 2.25, True], [1200.5, "None", None, False], [30, "NA", 1234.5, 1], [4, "007", 0.125, 0]]
]

FORMS = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "excel in germany": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "thousands": GERMAN.replace("1200,5", "1.200,5").replace("1234,5", "1 234,5").encode(),
    "quoted thousands": CLEAN.replace("1234.5", '"1,234.5"').encode(),
    "sep line": ("sep=|\n" + CLEAN.replace(",", "|")).encode(),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "title": ("Hardness, run 3; May\n\n" + GERMAN).encode(),
    "padding": CLEAN.replace("\n", ",,\n,,,,,\n").encode(),
    "case and spaces": CLEAN.replace("hardness", " Hardness ").replace("Ar", " AR").replace(",", ", ").encode(),
    "unit in the header": CLEAN.replace("hardness", "hardness (HV)").encode(),
    "another degree sign": CLEAN.replace("°C", "℃").encode(),
    "unicode minus": CLEAN.replace("-", "−").encode(),
    "words for flags": CLEAN.replace(",1\n", ",TRUE\n").replace(",0\n", ",no\n").encode(),
    **{f"missing as {word}": CLEAN.replace("None,,", f"None,{word},").encode() for word in ("NA", "n/a", "#N/A")},
    "zeros lost": CLEAN.replace("007", "7").encode(),
    "index column": pd.DataFrame(RECORDS).to_csv().encode(),
    "json": json.dumps(RECORDS, indent=1).encode(),
    "json lines": "\n".join(map(json.dumps, RECORDS)).encode(),
}


def recorded(bo):
    return [[row[name] for name in RECORDS[0]] for row in bo("trials").rows]


@pytest.mark.parametrize("form", FORMS)
def test_every_way_of_saving_gives_the_same_trials(bo, form):
    declare(SPEC)
    Path("results").write_bytes(FORMS[form])
    bo("observe", "--file", "results")
    assert recorded(bo) == EXPECTED


def test_a_workbook_needs_a_sheet_only_where_two_could_be_meant(bo):
    declare(SPEC)
    book = openpyxl.Workbook()
    book.active.append(["Notes", datetime(2026, 1, 1)])
    for title in ("May", "June"):
        sheet = book.create_sheet(title)
        for row in [["Results"], [], list(RECORDS[0]), *(list(record.values()) for record in RECORDS)]:
            sheet.append(row)
        book.save(f"{title}.xlsx")
    assert "May, June. Choose one with --sheet" in bo("observe", "--file", "June.xlsx", status=2).err
    bo("observe", "--file", "June.xlsx", "--sheet", "June")
    assert "Already recorded" in bo("observe", "--file", "May.xlsx").err
    assert recorded(bo) == EXPECTED


@pytest.mark.usefixtures("folder")
def test_a_table_can_come_from_standard_input(bo):
    declare(SPEC)
    Path("results").write_bytes(FORMS["excel in germany"])
    with Path("results").open() as stream:
        finish(spawn("observe", "--file", "-", stdin=stream))
    assert recorded(bo) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("1234.5", '"1,234"'), 'r.csv:4: hardness: "1,234" could be 1234 or 1.234'),
        ("T (°C);gas;hardness\n1;Ar;1,234\n", "could be 1234 or 1.234"),
        (GERMAN.replace("1234,5", "1.234"), 'r.csv:4: hardness: "1.234" could be'),
        (CLEAN.replace("2.25", "56 to 62"), 'r.csv:2: hardness: "56 to 62" is not a number'),
        (CLEAN.replace("2.25", "inf"), "is not a number"),
        (CLEAN.replace("2.25", "1_0"), "is not a number"),
        (CLEAN.replace("2.25", "#DIV/0!"), "is not a number"),
        (CLEAN.replace("2.25", "2,25"), "r.csv:2: has 5 cells, but the header has 4"),
        (CLEAN.replace("2.25,1", "2,1,"), "r.csv:2: has 5 cells"),
        (CLEAN.replace("glass", "hardness"), '"hardness" heads two columns'),
        (CLEAN.replace("glass", "Hardness"), '"hardness" heads two columns'),
        (CLEAN.replace("hardness", "hardnes"), 'Did you mean "hardness"?'),
        (CLEAN.replace("hardness", "hardness (GPa)"), "another unit"),
        (CLEAN.replace("Ar", "Arr"), 'r.csv:2: gas: "Arr" is not one of its values. Did you mean "Ar"?'),
        (CLEAN.replace("Ar", '"Ar'), "quotation mark"),
        (CLEAN.replace("2.25,1", "2.25,0.5"), "is not yes or no"),
        (CLEAN.replace("-1.5", ""), "r.csv:2: there is no value for T (°C)"),
        ("T (°C),gas\n1,Ar\n", "has no column of results"),
        ("\0\0\x01\x02", "is not text"),
        ('[{"gas": "Ar", "gas": "NA"}]', "repeats a key"),
        ('{"gas": ' + "[" * 100_000, "JSON"),
    ],
    ids=lambda value: value[-30:],
)
def test_what_is_ambiguous_is_refused_with_its_place(bo, text, message):
    declare(SPEC)
    Path("r.csv").write_bytes(text.encode())
    assert message in bo("observe", "--file", "r.csv", status=2).err


def test_all_faults_are_listed_together(bo):
    declare(SPEC)
    write("r.csv", CLEAN.replace("2.25", "3l0").replace("NA", "Xe").replace("4,007", "x,007"))
    lines = bo("observe", "--file", "r.csv", status=2).err.splitlines()
    assert [line[:7] for line in lines] == ["r.csv:2", "r.csv:4", "r.csv:5", "Nothing"]


def test_a_column_can_be_renamed_or_left_out(bo):
    declare(SPEC)
    write("r.csv", CLEAN.replace("hardness", "HV").replace("glass", "glas"))
    bo("observe", "--file", "r.csv", "--rename", "hv=hardness", "--rename", "glas=")
    assert [row[2:] for row in recorded(bo)] == [["2.25", ""], ["1234.5", ""], ["0.125", ""]]


@pytest.mark.parametrize("limit", ["formats.MOST_BYTES", "table.MOST_COLUMNS", "table.MOST_CELLS"])
def test_a_table_past_a_limit_is_refused(bo, monkeypatch, limit):
    declare(SPEC)
    write("r.csv", CLEAN)
    monkeypatch.setattr(f"bocli.store.{limit}", 3)
    assert "Split it" in bo("observe", "--file", "r.csv", status=2).err


@pytest.mark.parametrize(
    ("cell", "stamp"),
    [
        ("2027-01-02 03:04:05", "2027-01-02T03:04:05Z"),
        ("2027-01-02T04:04:05+01:00", "2027-01-02T03:04:05Z"),
        ("02.01.2027 03:04", "2027-01-02T03:04:00Z"),
        ("1/13/2027 3:04 PM", "2027-01-13T15:04:00Z"),
        ("46389.5", "2027-01-02T12:00:00Z"),
        ("2 Jan 2027 10:00 UTC", "2027-01-02T10:00:00Z"),
        ("2027-01-02 10:00 +0200", "2027-01-02T08:00:00Z"),
        *((text, text) for text in ["01/02/2027", "10:00 UTC+2", "10:00 CET", "10:30:15", "26.03.04", "March 2027"]),
        *((text, text) for text in ["2027-01-02 10:00 UTC+2", "2027-01-02 10:00 CET", "13/13/13", "12/12/12"]),
    ],
)
def test_a_timestamp_is_read_only_where_it_is_certain(cell, stamp):
    assert times.timestamp(cell) == stamp


texts = st.text(
    st.characters(exclude_categories=["Cs"], exclude_characters="\0") | st.sampled_from("=+-@'\",;\t\n\r°µ"),
    max_size=12,
).map(str.strip)
numbers = st.floats(allow_nan=False, allow_infinity=False)


@settings(max_examples=60)
@given(st.lists(st.tuples(numbers, numbers, texts.filter(bool)), min_size=1, max_size=4))
def test_trials_csv_gives_back_exactly_what_went_in(rows):
    with scratch_campaign(parameters={"x": UNIT}) as campaign:
        campaign.observe(pd.DataFrame(rows, columns=["x", "y", "note"]), again=True)
        (campaign.folder / "history.jsonl").unlink()
        assert (
            list(Campaign.open(campaign.folder).trials()[["x", "y", "note"]].itertuples(index=False, name=None)) == rows
        )
