"""Results beyond a detection limit, wherever results are read and shown."""

import json
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bocli import Campaign
from bocli.spec.expression import Expression
from tests.conftest import declare, write

SPEC = """
    parameters:
      x: {type: continuous, bounds: [0, 10]}
    objectives:
      y: {goal: maximize}
    outcomes:
      lead: {unit: ppm, bounds: [0, 100]}
"""


def column(bo, name):
    return [row[name] for row in bo("trials").rows]


@pytest.mark.parametrize("cell", ["<0.1", "< 0.1", "<=0.1", "≤0.1", "<1e-1", "<0,1", "<0.10 ppm", "<.1"])
def test_every_spelling_of_a_limit_is_kept_as_one(bo, cell):
    declare(SPEC)
    bo("observe", "x=1", "y=>5000", f"lead={cell}")
    assert ",1,>5000,<0.1," in Path("trials.csv").read_text()
    assert "left alone" in bo("observe", "-t", 1, "lead=<0.1").err


@pytest.mark.parametrize("cell", ["<LOD", "n.d.", "BDL", "<", "not detected"])
def test_a_limit_without_its_number_is_refused(bo, cell):
    declare(SPEC)
    assert "detection limit" in bo("observe", "x=1", f"lead={cell}", status=2).err


@pytest.mark.parametrize("pair", ["x=<1", "y_sem=<1", "lead=<1 mg", "lead=<1 ± 0.1", "lead=<<1"])
def test_only_a_result_in_its_own_unit_can_be_a_limit(bo, pair):
    declare(SPEC)
    bo("suggest")
    bo("observe", "-t", 1, "y=1", pair, status=2)


def test_what_a_shell_leaves_of_an_unquoted_limit_is_refused_with_the_cause(bo):
    declare(SPEC)
    assert "needs quotes" in bo("observe", "x=1", "y=", status=2).err


def test_a_limit_and_a_measurement_of_the_same_number_are_different_results(bo):
    declare(SPEC)
    bo("observe", "x=1", "lead=<0.1")
    assert "already has lead = <0.1, not 0.1" in bo("observe", "-t", 1, "lead=0.1", status=2).err
    bo("observe", "-t", 1, "lead=0.1", "--overwrite")
    assert column(bo, "lead") == ["0.1"]


def test_a_limit_can_be_typed_into_the_record_and_comes_back_if_it_is_lost(bo):
    declare(SPEC)
    bo("observe", "x=1", "y=3")
    record = Path("trials.csv")
    record.write_text(record.read_text().replace(",3,,", ",3,< 0.10,"))
    bo("observe", "x=2", "y=4")
    record.write_text(record.read_text().replace("<0.1", ""))
    bo("restore")
    assert column(bo, "lead") == ["<0.1", ""]


def test_limits_are_read_from_a_workbook_and_from_a_table_with_decimal_commas(bo):
    declare(SPEC)
    book = openpyxl.Workbook()
    for row in (["x", "y", "lead"], [1, ">5000", 0.5], [2, 30, "<0.1"]):
        book.active.append(row)
    book.active["C2"].number_format = '"<"0.0'
    book.save("a.xlsx")
    write("b.csv", "x;y;lead\n3;1,5;<0,25\n")
    for name in ("a.xlsx", "b.csv", "a.xlsx", "b.csv"):
        bo("observe", "-f", name)
    assert (column(bo, "y"), column(bo, "lead")) == ([">5000", "30", "1.5"], ["<0.5", "<0.1", "<0.25"])


def test_json_and_pandas_give_the_number_and_its_side_and_take_them_back(bo):
    for folder in ("a", "b", "c"):
        declare(SPEC, folder=folder)
    bo("observe", "a", "x=1", "y=2", "lead=<0.1")
    bo("observe", "a", "x=2", "y=3", "lead=0.1")
    write("a.json", text := bo("trials", "a", "--format", "json").out)
    assert [(row["lead"], row["lead_censored"]) for row in json.loads(text)] == [(0.1, "<"), (0.1, None)]
    frame = Campaign.open("a").trials()
    assert (frame["lead"].tolist(), frame["lead_censored"].fillna("").tolist()) == ([0.1, 0.1], ["<", ""])
    bo("observe", "b", "-f", "a.json", "--new")
    Campaign.open("c").observe(frame, new=True)
    assert [[row["lead"] for row in bo("trials", folder).rows] for folder in "bc"] == [["<0.1", "0.1"]] * 2


def test_a_column_of_sides_that_does_not_say_which_is_refused(bo):
    declare(SPEC)
    write("a.csv", "x,lead,lead_censored\n1,0.1,TRUE\n2,3,FALSE\n")
    assert "lead_censored: has to have <, >" in bo("observe", "-f", "a.csv", status=2).err


@pytest.mark.parametrize("answer", ["y=>5000 lead=<0.1", '{"y": 5000, "y_censored": ">", "lead": "<0.1"}'])
def test_an_evaluation_can_answer_with_a_limit(bo, answer):
    write("job.py", f"print({answer!r})")
    declare(SPEC, 'evaluate: {command: "python {campaign}/job.py"}\nstrategy: {acquisition: random}\n')
    assert bo("run", "--trials", 1).rows[0].items() >= {"y": ">5000", "lead": "<0.1"}.items()


def test_a_campaign_can_start_from_a_table_with_limits(bo):
    write(
        "a.csv",
        "x,lead,y\n" + "".join(f"{x / 10},{x * 7 % 5 or '<1'},{'<2' if x < 3 else x + 0.5}\n" for x in range(12)),
    )
    bo("init", ".", "--from", "a.csv", "--maximize", "y")
    assert (column(bo, "y")[2:4], column(bo, "lead")[0], "1 parameter," in bo("check").err) == (
        ["<2", "3.5"],
        "<1",
        True,
    )


@pytest.mark.parametrize(
    ("rule", "is_settled"),
    [
        ("lead <= 0.5", True),
        ("lead < 0.1", True),
        ("0 <= lead <= 0.1", True),
        ("y * lead <= 0.2", True),
        ("lead <= 0.05 or y > 1", True),
        ("lead <= 0.05", False),
        ("lead >= 0.1", False),
        ("lead >= 0.01", False),
        ("abs(lead - 0.05) > 0.001", False),
    ],
)
def test_a_constraint_holds_only_where_the_limit_settles_it(bo, rule, is_settled):
    declare(SPEC, f"constraints: [{rule}]\n")
    bo("observe", "x=1", "y=2", "lead=<0.1")
    assert len(bo("best").rows) == is_settled


def test_what_is_computed_from_a_limit_is_a_limit_or_a_number_or_left_open(bo):
    computed = {"pure": "100 - lead", "ratio": "y / lead", "worst": "max(lead, y)", "off": "abs(lead - 0.09)"}
    declare(SPEC + "".join(f'      {name}: {{expression: "{text}"}}\n' for name, text in computed.items()))
    assert "off is empty in trial 1" in bo("observe", "x=1", "y=2", "lead=<0.1").err
    assert [bo("trials").rows[0][name] for name in computed] == [">99.9", ">20", "2", ""]
    assert "No faults" in bo("check").err


@pytest.mark.parametrize(("results", "best"), [(["5000", ">5000", "4000"], ">5000"), (["<10", "8"], "8")])
def test_a_limit_is_the_best_only_if_it_assures_that(bo, results, best):
    declare(SPEC)
    for x, y in enumerate(results):
        bo("observe", f"x={x}", f"y={y}")
    assert (bo("best").rows[0]["y"], f"y = {best}" in bo("status").out) == (best, True)


NUMBERS = st.integers(-4, 4).map(lambda number: number / 2)
EXPRESSIONS = st.recursive(
    st.sampled_from(["a", "b"]) | NUMBERS.map(str),
    lambda part: st.builds(
        str.format,
        st.sampled_from(
            [
                *(f"({{0}} {sign} {{1}})" for sign in ("+", "-", "*", "/", "<", ">=", "==", "and", "or")),
                *("abs({0})", "exp({0})", "({0}) ** 2", "min({0}, {1})", "count({0}, {1})", "(not {0})"),
                *("({0} < {1} < {2})", "({0} if {1} else {2})"),
            ]
        ),
        part,
        part,
        part,
    ),
    max_leaves=6,
)


@given(EXPRESSIONS, st.lists(NUMBERS, min_size=2, max_size=2).map(sorted), NUMBERS)
def test_an_interval_holds_every_value_that_the_expression_takes(text, ends, b):
    expression = Expression.parse(text)
    low, high = expression.interval({"a": tuple(ends), "b": (b, b)})
    values = np.ravel(expression({"a": np.linspace(*ends, 97), "b": b}))
    values = values[np.isfinite(values)]
    assert not ((values < low - 1e-9 * abs(values)) | (values > high + 1e-9 * abs(values))).any()
