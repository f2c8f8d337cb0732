import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import SIMPLE, declare, needs_posix, write

RANDOM = "strategy: {acquisition: random}\n"
TWO = SIMPLE + "      z: {goal: minimize}\n"


def column(bo, name):
    return [row[name] for row in bo("trials").rows]


def edit(pattern, replacement):
    text, count = re.subn(pattern, replacement, Path("trials.csv").read_text(), flags=re.MULTILINE)
    assert count
    Path("trials.csv").write_text(text)


@pytest.fixture
def batch(bo):
    declare(SIMPLE, RANDOM)
    return bo("suggest", "-n", 3).rows


def test_trials_csv_has_the_columns_of_the_contract(bo, batch):
    bo("observe", "-t", 1, "y=2", "y_sem=0.1", "--cost", 3, "--note", "fine")
    header, first, *_ = Path("trials.csv").read_text().splitlines()
    assert header == "trial,batch,status,x,gas,y,y_sem,trial_cost,proposed_by,suggested_at,observed_at,note"
    assert re.fullmatch(
        rf"1,1,completed,{batch[0]['x']},\w+,2,0.1,3,random,(\d{{4}}-\d\d-\d\dT\d\d:\d\d:\d\dZ,){{2}}fine", first
    )


@pytest.mark.usefixtures("batch")
class TestOneResult:
    def test_a_requeued_job_can_report_the_same_result_twice(self, bo):
        bo("observe", "-t", 1, "y=2", "--cost", 5)
        before = Path("trials.csv").read_bytes()
        assert "Already recorded" in bo("observe", "-t", 1, "y=2.0", "--cost", 6).err
        assert Path("trials.csv").read_bytes() == before

    def test_a_different_value_needs_a_decision(self, bo):
        bo("observe", "-t", 1, "y=2", "y_sem=0.5")
        assert "--overwrite" in bo("observe", "-t", 1, "y=3", status=2).err
        for _ in range(2):
            bo("observe", "-t", 1, "y=3", "--replicate")
        bo("observe", "-t", 1, "y=4", "--overwrite")
        rows = bo("trials").rows
        assert [row["y"] for row in rows] == ["4", "", "", "3"]
        assert rows[3]["x"] == rows[0]["x"]
        assert "y_sem" not in rows[0]

    @pytest.mark.parametrize(
        "word", ["y=", "y=nan", "y=inf", "y=NA", "y=3l0", "y=1,234", "Y2=1", "y", "y_sem=-1", "gas=Xe"]
    )
    def test_a_measurement_that_went_wrong_leaves_the_trial_pending(self, bo, word):
        bo("observe", ".", "-t", 3, word, status=2)
        assert column(bo, "status") == ["pending"] * 3

    def test_a_note_is_added_to_the_others_or_replaces_them(self, bo):
        for note in ("not cracked", "cracked", "cracked"):
            bo("observe", "-t", 1, "--note", note)
        assert column(bo, "note")[0] == "not cracked; cracked"
        bo("observe", "-t", 1, "--note", "cracked", "--overwrite")
        assert column(bo, "note")[0] == "cracked"

    @pytest.mark.parametrize("command", ["observe -t 1 --note", "cancel -t 1 --note", "suggest --key"])
    def test_bytes_that_are_not_text_are_refused(self, bo, command):
        assert '"caf?" has bytes that are not UTF-8' in bo(*command.split(), "caf\udce9", status=2).err

    def test_an_unknown_trial_is_refused(self, bo):
        assert "no trial 9" in bo("observe", "-t", 9, "y=1", status=2).err

    def test_the_setting_really_used_is_recorded(self, bo):
        assert "outside its bounds" in bo("observe", "-t", 2, "x=1.02", "y=1").err
        assert column(bo, "x")[1] == "1.02"
        bo("observe", "-t", 2, "x=0.5", status=2)

    def test_failed_and_completed_do_not_replace_each_other_unasked(self, bo):
        bo("observe", "-t", 1, "--failed")
        bo("observe", "-t", 1, "--failed")
        bo("observe", "-t", 1, "y=1", status=2)
        bo("observe", "-t", 2, "y=1")
        bo("observe", "-t", 2, "--failed", status=2)
        bo("observe", "-t", 1, "y=1", "--overwrite")
        assert column(bo, "status") == ["completed", "completed", "pending"]

    def test_a_late_result_is_stored_and_the_trial_stays_cancelled(self, bo):
        bo("cancel", "-t", 1, "2-3")
        bo("observe", "-t", 1, "y=5")
        bo("observe", "-t", 2, "y=4", "--overwrite")
        assert list(zip(column(bo, "status"), column(bo, "y"), strict=True))[:2] == [
            ("cancelled", "5"),
            ("completed", "4"),
        ]
        assert bo("best").rows[0]["trial"] == "2"

    def test_a_column_that_bo_alone_fills_in_is_refused_and_not_dropped(self, bo):
        assert "Choose from y, x, gas," in bo("observe", "-t", 1, "y=1", "batch=7", status=2).err

    def test_a_dead_job_shows_its_age_and_can_be_cancelled_by_it(self, bo):
        bo("observe", "-t", 2, "y=1")
        edit(r"^([12],.*random,)\d{4}", r"\g<1>2020")
        assert re.search(r"Pending +1 \(\d+ d ago\); 3 \(\d+ s ago\)", bo("status").out)
        bo("cancel", "--older-than", "2d")
        assert column(bo, "status") == ["cancelled", "completed", "pending"]

    def test_a_dry_run_changes_nothing(self, bo):
        before = Path("trials.csv").read_bytes()
        bo("observe", "-t", 1, "y=1", "--dry-run")
        shown = bo("suggest", "--dry-run").rows[0]
        assert Path("trials.csv").read_bytes() == before
        assert bo("suggest").rows[0]["x"] == shown["x"]


def test_an_outcome_can_be_filled_in_later(bo):
    declare(TWO, RANDOM, "outcomes: {ratio: {expression: y / z}}")
    bo("suggest")
    bo("observe", "-t", 1, "y=1")
    assert (column(bo, "status"), column(bo, "ratio"), bo("best").out.count("\n")) == (["partial"], [""], 1)
    assert "computed" in bo("observe", "-t", 1, "ratio=4", status=2).err
    bo("observe", "-t", 1, "z=4")
    assert (column(bo, "status"), column(bo, "ratio")) == (["completed"], ["0.25"])


class TestImports:
    def test_the_same_file_twice_adds_nothing_and_a_longer_one_only_its_new_rows(self, bo):
        declare(SIMPLE)
        write("r.csv", "x,gas,y\n0.1,Ar,1\n0.1,Ar,1\n")
        bo("observe", "--file", "r.csv")
        assert "Already recorded" in bo("observe", "--file", "r.csv").err
        write("r.csv", "x,gas,y\n0.1,Ar,1\n0.1,Ar,1\n0.1,Ar,1\n0.2,N2,2\n")
        bo("observe", "--file", "r.csv")
        assert column(bo, "y") == ["1", "1", "1", "2"]
        bo("observe", "--file", "r.csv", "--again")
        assert len(column(bo, "y")) == 8

    def test_a_printed_batch_can_be_filled_in_and_handed_back(self, bo):
        declare(SIMPLE, RANDOM)
        frame = bo("suggest", "-n", 3).frame
        frame.assign(y=[1, None, 3], x=frame["x"].round(2)).iloc[::-1].to_csv("r.csv", index=False)
        bo("observe", "--file", "r.csv")
        assert column(bo, "y") == ["1", "", "3"]
        assert bo("trials").frame["x"].tolist() == frame["x"].tolist()

    def test_a_row_without_a_number_completes_the_pending_trial_at_its_point(self, bo, batch):
        bo("observe", f"x={batch[1]['x']}", f"gas={batch[1]['gas']}", "y=7")
        assert column(bo, "y") == ["", "7", ""]

    def test_numbers_that_were_sorted_apart_from_their_rows_are_refused(self, bo, batch):
        write("r.csv", f"trial,x,gas,y\n1,{batch[1]['x']},{batch[1]['gas']},5\n")
        assert "this looks like trial 2" in bo("observe", "--file", "r.csv", status=2).err
        bo("observe", "--file", "r.csv", "--new")
        assert column(bo, "y") == ["", "", "", "5"]

    def test_statuses_costs_and_errors_are_read(self, bo):
        declare(SIMPLE)
        write("r.csv", "x,gas,y,y_sem,Status,trial_cost\n0.1,Ar,1,0.2,,3\n0.2,Ar,,,Failed,4\n")
        bo("observe", "--file", "r.csv")
        assert [column(bo, name) for name in ("status", "y_sem", "trial_cost")] == [
            ["completed", "failed"],
            ["0.2", ""],
            ["3", "4"],
        ]


class TestTheSpreadsheet:
    @pytest.mark.usefixtures("batch")
    def test_typed_results_rows_and_columns_are_kept(self, bo):
        edit(r"^(1,1,pending,[^,]*,\w+,)", r"\g<1>4.5")
        edit(r"note$", "note,sample")
        edit(r"^(2,1,)pending(.*)$", r"\1failed\2,A-17")
        edit(r"\Z", ",,,0.5,ar,9,,,,\n")
        bo("suggest")
        assert column(bo, "status") == ["completed", "failed", "pending", "completed", "pending"]
        assert (column(bo, "sample")[1], column(bo, "gas")[3]) == ("A-17", "Ar")

    def test_what_it_only_rounded_or_respelt_keeps_its_value(self, bo):
        declare("""
            parameters:
              x: {type: continuous, bounds: [0, 1]}
              lot: {type: categorical, values: [007, 7, 1:2:1, 1-2]}
            objectives: {y: {goal: maximize}}
        """)
        write("r.csv", "x,lot,y\n0.123456,007,1.23456789e-05\n0.5,1:2:1,2.6\n0.7,1-2,3\n")
        bo("observe", "--file", "r.csv")
        before = bo("trials").rows
        saved = (
            Path("trials.csv").read_text().replace(",", ";").replace("0.123456;007;1.23456789e-05", "0,12;7;1,23E-05")
        )
        saved = saved.replace("0.5;1:2:1;2.6", "0,5;01:02:01;3").replace("0.7;1-2", "0,7;02. Jan")
        Path("trials.csv").write_bytes(
            re.sub(r"(\d{4})-(\d\d)-(\d\d)T(\d\d:\d\d):\d\dZ", r"\3.\2.\1 \4", saved).encode("cp1252")
        )
        before[1]["y"] = "3"  # that one was somebody's correction
        assert bo("trials").rows == before

    def test_text_that_it_would_run_is_stored_as_text(self, bo):
        declare(SIMPLE.replace("[Ar, N2]", '["=1+1", "-OH"]'))
        bo("observe", "x=0.5", "gas==1+1", "y=-1", "--note", "@SUM(A1); =2")
        assert ",'=1+1,-1," in Path("trials.csv").read_text()
        (row,) = json.loads(bo("trials", "--format", "json").out)
        assert (row["gas"], row["y"], row["note"], row["batch"]) == ("=1+1", -1, "@SUM(A1); =2", None)

    @pytest.mark.usefixtures("batch")
    def test_a_copied_row_is_an_error(self, bo):
        edit(r"^(2,.*\n)", r"\1\1")
        assert "trials.csv:4: trial 2 is listed twice" in bo("status", status=2).err


class TestEditingTheCampaign:
    @pytest.fixture(autouse=True)
    def _one_result(self, bo):
        declare(SIMPLE, RANDOM)
        bo("observe", "x=0.5", "gas=N2", "y=1")

    def test_a_new_parameter_needs_its_earlier_value(self, bo):
        added = SIMPLE.replace("    objectives", "      n: {type: integer, bounds: [1, 9]}\n    objectives")
        declare(added, RANDOM)
        assert "earlier: VALUE" in bo("suggest", status=2).err
        declare(added.replace("[1, 9]", "[1, 9], earlier: 4"), RANDOM)
        bo("suggest")
        assert column(bo, "n")[0] == "4"

    def test_a_removed_parameter_or_label_keeps_its_cells(self, bo):
        declare(SIMPLE.replace("[Ar, N2]", "[Ar, He]"), RANDOM)
        batch = bo("suggest", "-n", 9)
        assert "N2" not in [row["gas"] for row in batch.rows]
        assert 'gas is "N2" in trial 1' in batch.err
        declare(re.sub(".*gas.*\n", "", SIMPLE), RANDOM)
        bo("suggest")
        assert column(bo, "gas")[::10] == ["N2", ""]

    def test_a_renamed_objective_is_not_taken_for_a_blank_one(self, bo):
        declare(SIMPLE.replace("y:", "yield:"), RANDOM)
        assert 'renamed to "yield"' in bo("suggest", status=2).err
        edit(",y,", ",yield,")
        assert bo("best").rows[0]["yield"] == "1"


class TestTheEnd:
    def test_the_budget_counts_only_what_was_suggested_and_not_cancelled(self, bo):
        declare(SIMPLE, RANDOM, "budget: {trials: 3}")
        bo("observe", "x=0.5", "gas=N2", "y=1")
        shrunk = bo("suggest", "-n", 5)
        assert (len(shrunk.rows), "budget" in shrunk.err) == (3, True)
        bo("suggest", status=3)
        bo("cancel", "-t", 2)
        assert len(bo("suggest", "-n", 5).rows) == 1

    def test_only_a_feasible_result_meets_stop_when_or_is_best(self, bo):
        declare(SIMPLE, RANDOM, "outcomes: {p: {}}\nconstraints: [p <= 1]\nstop_when: y >= 10")
        bo("observe", "x=0.1", "gas=Ar", "y=20", "p=2")
        bo("observe", "x=0.2", "gas=Ar", "y=30")
        bo("suggest")
        bo("observe", "-t", 3, "y=10", "p=1")
        assert "stop_when" in bo("suggest", status=3).err
        assert [row["trial"] for row in bo("best").rows] == ["3"]
        assert json.loads(bo("status", "--format", "json").out)[0]["best"] == 3

    def test_best_is_the_pareto_front_with_its_knee(self, bo):
        declare(TWO)
        write("r.csv", "x,gas,y,z\n0.1,Ar,10,10\n0.2,Ar,9,2\n0.3,Ar,1,1\n0.4,Ar,8,3\n")
        bo("observe", "--file", "r.csv")
        assert [(row["trial"], row["knee"]) for row in bo("best").rows] == [("1", "0"), ("2", "1"), ("3", "0")]

    def test_the_best_match_is_the_nearest(self, bo):
        declare(SIMPLE.replace("goal: maximize", "goal: match, target: 5"))
        write("r.csv", "x,gas,y\n0.1,Ar,4\n0.2,Ar,5.5\n0.3,Ar,9\n")
        bo("observe", "--file", "r.csv")
        assert bo("best").rows[0]["y"] == "5.5"


@pytest.mark.usefixtures("batch")
def test_the_light_commands_load_neither_torch_nor_pandas():
    declare(TWO, "constraints: [x >= 0]")
    commands = [
        ["observe", "-t", "1", "y=1", "z=1"],
        ["status"],
        ["trials"],
        ["best"],
        ["cancel", "-t", "2"],
        ["--help"],
    ]
    script = f"""
import sys
from bocli.cli.main import execute
assert [execute(command) for command in {commands}] == [0] * 6
assert not {{"torch", "pandas"}} & sys.modules.keys()
"""
    done = subprocess.run([sys.executable, "-c", script], check=False, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@needs_posix
def test_variables_for_a_shell_hold_text_as_text(bo):
    declare("""
        parameters:
          T (°C): {type: integer, bounds: [5, 6]}
          label: {type: categorical, values: ["$(touch x); 'q'"]}
        objectives: {y: {goal: maximize}}
    """)
    lines = bo("suggest", "-n", 1, "--format", "env", "--fix", "T (°C)=5").out
    echoed = subprocess.run(
        ["sh", "-c", 'eval "$0"; echo "$BO_TRIAL|$BO_T___C_|$BO_label"', lines],
        capture_output=True,
        text=True,
        check=True,
    )
    assert (echoed.stdout, Path("x").exists()) == ("1|5|$(touch x); 'q'\n", False)
    declare(SIMPLE.replace("x:", "a b:").replace("gas:", "a-b:"), folder="clash")
    assert "BO_a_b" in bo("suggest", "clash", "--format", "env", status=2).err
