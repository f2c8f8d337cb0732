"""The same row, a corrected row, and another sample."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from bocli import Campaign
from bocli.ledger.recognition import Recognition
from tests.conftest import ROOT, SIMPLE, declare, write
from tests.sheets import OpenSheet, merge_by_hand

RANDOM = "strategy: {acquisition: random}\n"
PLAIN = "x,gas,y\n0.1,Ar,3100\n0.2,Ar,295\n0.3,N2,280\n"
WITH_IDS = "sample,x,gas,y\nA1,0.1,Ar,3100\nA2,0.2,Ar,295\nA3,0.3,N2,280\n"


def column(bo, name="y"):
    return [row.get(name, "") for row in bo("trials").rows]


@pytest.fixture
def take(bo):
    """Imports a text, and returns what was said."""
    declare(SIMPLE, RANDOM)

    def observe(text, *options, name="r.csv", status=0):
        write(name, text)
        return bo("observe", "--file", name, *options, status=status).err

    return observe


@pytest.mark.parametrize("table", [PLAIN, WITH_IDS], ids=["plain", "with ids"])
class TestACorrection:
    @pytest.mark.parametrize("name", ["r.csv", "r v2.csv"])
    @pytest.mark.parametrize(
        ("old", "new", "said"), [("3100", "310", "y is 310 and was 3100"), ("0.1", "0.15", "x is 0.15 and was 0.1")]
    )
    def test_in_the_file_is_refused_with_both_values_until_it_is_confirmed(self, bo, take, table, name, old, new, said):
        take(table)
        assert said in take(table.replace(old, new), name=name, status=2)
        take(table.replace(old, new), "--overwrite", name=name)
        assert new in bo("trials").rows[0].values()
        for text in (table.replace(old, new), table):
            assert "Recorded" not in take(text, name=name)
        assert len(column(bo)) == 3

    @pytest.mark.parametrize(("option", "added"), [("--keep-both", ["310"]), ("--again", ["310", "295", "280"])])
    def test_that_is_none_can_be_added(self, bo, take, table, option, added):
        take(table)
        take(table.replace("3100", "310"), option)
        take(table.replace("3100", "310"))
        assert column(bo) == ["3100", "295", "280", *added]

    @pytest.mark.parametrize("options", [[], ["--overwrite"]])
    def test_in_the_campaign_outlasts_the_next_import(self, bo, take, table, options):
        take(table)
        bo("observe", "-t", 1, "y=310", "x=0.15", "--overwrite")
        bo("cancel", "-t", 2)
        OpenSheet().type(3, y=281).save()
        assert "Already recorded" in take(table, *options)
        assert (column(bo), column(bo, "status")[1]) == (["310", "295", "281"], "cancelled")

    def test_in_both_places_needs_no_word(self, bo, take, table):
        take(table)
        bo("observe", "-t", 1, "y=310", "--overwrite")
        assert "Already recorded" in take(table.replace("3100", "310"))

    def test_can_be_taken_back(self, bo, take, table):
        for text in (table, table.replace("3100", "310"), table):
            take(text, "--overwrite")
        assert column(bo) == ["3100", "295", "280"]

    def test_is_not_mistaken_for_what_a_spreadsheet_rounds_or_sorts(self, bo, take, table):
        exact = table.replace("0.1,", "0.123456,").replace("3100", "3100.26")
        take(exact)
        header, *rows = exact.replace("0.123456", "0.123").replace("3100.26", "3100.3").splitlines()
        assert "Already recorded" in take("\n".join([header, *rows[::-1]]))
        assert column(bo) == ["3100.26", "295", "280"]

    def test_that_rounds_one_result_is_asked_about(self, take, table):
        take(table.replace("3100", "310.4"))
        assert "y is 310 and was 310.4" in take(table.replace("3100", "310"), status=2)

    def test_of_another_row_does_not_revive_a_cancelled_trial_that_gains_an_error(self, bo, take, table):
        take(table)
        bo("cancel", "-t", 1)
        take(table.replace("\n", ",4\n").replace("y,4", "y,y_sem").replace("295", "296"), "--overwrite")
        assert (column(bo, "status")[0], column(bo)[1]) == ("cancelled", "296")

    def test_that_only_adds_to_a_row_updates_its_trial(self, bo, take, table):
        take(table)
        header, *rows = table.splitlines()
        added = [f"{row},{more}" for row, more in zip(rows, ["4,,", ",odd,", ",,cancelled"], strict=True)]
        take(text := "\n".join([f"{header},y_sem,note,status", *added]))
        take(text.replace("odd", "fine"))
        assert [column(bo, name)[place] for place, name in enumerate(["y_sem", "note", "status"])] == [
            "4",
            "fine",
            "cancelled",
        ]
        assert len(column(bo)) == 3

    def test_that_removes_a_row_is_mentioned(self, take, table):
        take(table)
        assert "no longer has the results that became trial 1" in take(table.replace("3100", ""))


class TestAnotherSample:
    @pytest.mark.parametrize("name", ["r.csv", "tuesday.csv"])
    def test_with_equal_results_is_told_by_its_id(self, bo, take, name):
        take(WITH_IDS)
        for _ in range(2):
            take(WITH_IDS.replace("\nA", "\nB"), name=name)
        assert column(bo) == ["3100", "295", "280"] * 2

    def test_is_not_made_by_a_new_comment_or_a_reformatted_date(self, bo, take):
        take("date,x,gas,y,comment\n2027-01-13,0.1,Ar,1,shiny\n")
        assert "Already recorded" in take("date,x,gas,y,comment\n1/13/2027,0.1,Ar,1,dull\n")
        assert column(bo) == ["1"]

    def test_of_another_day_is_added_from_another_file_and_asked_about_in_the_same(self, bo, take):
        take("date,x,gas,y\n2027-01-13,0.1,Ar,0\n")
        assert "date is 2027-01-14 and was 2027-01-13" in take("date,x,gas,y\n2027-01-14,0.1,Ar,0\n", status=2)
        take("date,x,gas,y\n2027-01-14,0.1,Ar,0\n", name="tuesday.csv")
        assert column(bo) == ["0", "0"]

    def test_is_not_made_by_a_row_counter_that_has_moved(self, bo, take):
        take("No,x,gas,y\n1,0.1,Ar,31\n2,0.2,Ar,29\n3,0.3,Ar,20\n")
        assert "became trial 2" in take("No,x,gas,y\n1,0.3,Ar,20\n2,0.1,Ar,31\n")
        assert len(column(bo)) == 3

    def test_is_not_made_by_two_ids_that_changed_places(self, take):
        take(WITH_IDS[: WITH_IDS.index("A3")])
        assert "sample is A2 and was A1" in take("sample,x,gas,y\nA2,0.1,Ar,3100\nA1,0.2,Ar,295\n", status=2)

    @pytest.mark.parametrize("name", ["r.csv", "v2.csv"])
    def test_is_not_made_by_a_formula_that_changes_as_the_table_grows(self, bo, take, name):
        take("x,gas,y,rank,date\n0.1,Ar,31,1,2026-03-01\n0.2,Ar,20,3,2026-03-01\n0.3,Ar,29,2,2026-03-02\n")
        take(
            "x,gas,y,rank,date\n0.1,Ar,31,2,1-Mar\n0.2,Ar,20,4,1-Mar\n0.3,Ar,29,3,2-Mar\n0.4,Ar,40,1,3-Mar\n", name=name
        )
        assert column(bo) == ["31", "20", "29", "40"]

    def test_is_not_made_by_coarse_rounding(self, take):
        take("x,gas,y\n0.1,Ar,31.534\n0.2,Ar,29.112\n0.3,Ar,20.789\n")
        assert "y is 32 and was 31.534" in take("x,gas,y\n0.1,Ar,32\n0.2,Ar,29\n0.3,Ar,21\n", name="v2.csv", status=2)

    def test_may_be_near_an_earlier_result_at_its_point(self, bo, take):
        take("x,gas,y\n0.1,Ar,0.8312\n")
        take("x,gas,y\n0.1,Ar,0.83\n", name="tuesday.csv")
        assert column(bo) == ["0.8312", "0.83"]

    def test_may_tie_with_a_result_that_the_same_file_had_before(self, bo, take):
        take(PLAIN)
        take("x,gas,y\n0.7,Ar,3100\n0.8,Ar,1\n")
        assert len(column(bo)) == 5

    def test_is_not_made_of_a_row_whose_trial_was_deleted(self, bo, take):
        take(WITH_IDS)
        OpenSheet().delete_row(1).save()
        bo("restore", "--accept")
        assert "deleted trials (1)" in take(WITH_IDS + "A4,0.4,Ar,1\n")
        assert column(bo) == ["295", "280", "1"]

    @pytest.mark.parametrize("edit", ["a new parameter", "x", "y"])
    def test_is_not_made_by_an_edit_of_the_campaign(self, bo, take, edit):
        take(PLAIN)
        bo("observe", "-t", 1, "y=310", "x=0.15", "--overwrite")
        if edit == "a new parameter":
            declare(
                SIMPLE.replace("    objectives", "      n: {type: integer, bounds: [1, 9], earlier: 4}\n    objectives")
            )
            for text in (PLAIN, PLAIN.replace("\n", ",4\n").replace("y,4", "y,n")):
                assert "Recorded" not in take(text)
        else:
            declare(SIMPLE.replace(f"{edit}:", "w:"))
            write("trials.csv", Path("trials.csv").read_text().replace(f",{edit},", ",w,"))
            assert take(PLAIN, "--rename", f"{edit}=w").startswith("Already recorded")

    def test_is_each_new_row_of_a_file_of_replicates(self, bo, take):
        for rows in ("1", "1 1.5", "1 1.5"):
            take("x,gas,y\n" + "".join(f"0.1,Ar,{y}\n" for y in rows.split()), "--replicate")
        take("trial,y\n1,1\n", "--replicate", name="again.csv")
        assert column(bo) == ["1", "1.5", "1"]

    def test_can_have_an_id_that_an_instrument_uses_again(self, bo, take):
        take(WITH_IDS)
        take("sample,x,gas,y\nA1,0.6,N2,1\nA2,0.7,N2,2\n")
        assert len(column(bo)) == 5

    def test_at_the_same_point_is_added_from_another_file_or_from_python(self, bo, take):
        take(PLAIN)
        take("x,gas,y\n0.1,Ar,305\n", name="other.csv")
        for y in (306, 307):
            Campaign.open().observe(pd.DataFrame({"x": [0.1], "gas": "Ar", "y": y}))
        assert column(bo)[3:] == ["305", "306", "307"]

    def test_is_remembered_with_its_whole_row(self, take):
        take(WITH_IDS)
        line = json.loads(Path("history.jsonl").read_text().splitlines()[-2])
        assert (line["source"], line["trials"], line["others"]) == ("r.csv", [1, 2, 3], {"sample": ["A1", "A2", "A3"]})

    def test_fills_a_column_that_trials_csv_has_even_if_that_came_later(self, bo, take):
        take(WITH_IDS)
        OpenSheet().type(1, sample=None).save()
        take(WITH_IDS + "A4,0.4,Ar,1\n")
        assert column(bo, "sample") == ["A1", "A2", "A3", "A4"]

    def test_fills_a_column_that_was_added_before_the_first_trial(self, bo, take):
        bo("restore")
        write("trials.csv", Path("trials.csv").read_text().replace("note", "note,sample"))
        take(WITH_IDS)
        assert column(bo, "sample") == ["A1", "A2", "A3"]


class TestNumberedRows:
    @pytest.fixture(autouse=True)
    def _batch(self, bo, take):  # noqa: ARG002
        bo("suggest", "-n", 2)

    def test_with_one_number_are_replicates(self, bo, take):
        for _ in range(2):
            take("trial,y\n1,4\n2,9\n1,5\n1,5\n")
        assert (column(bo), column(bo, "x")[2:]) == (["4", "9", "5", "5"], column(bo, "x")[:1] * 2)
        assert "trial 3 already has y = 5, not 6" in take("trial,y\n1,4\n2,9\n1,6\n1,5\n", status=2).replace(
            "trial 4", "trial 3"
        )
        take("trial,y\n1,4\n2,9\n1,6\n1,5\n", "--overwrite")
        assert sorted(column(bo)) == ["4", "5", "6", "9"]

    def test_do_not_bring_back_a_typo_even_while_another_is_overwritten(self, bo, take):
        take("trial,y\n1,3100\n2,2950\n")
        bo("observe", "-t", 1, "y=310", "--overwrite")
        take("trial,y\n1,3100\n2,2950\n")
        for _ in range(2):
            take("trial,y\n1,3100\n2,295\n", "--overwrite")
        assert column(bo) == ["310", "295"]

    def test_can_put_a_late_result_to_use(self, bo, take):
        bo("cancel", "-t", 1)
        take("trial,y\n1,4\n")
        take("trial,y\n1,4\n", "--overwrite")
        assert column(bo, "status")[0] == "completed"

    def test_follow_a_trial_that_a_merge_has_renumbered(self, bo):
        for name, x in (("ours", 0.25), ("theirs", 0.75)):
            shutil.copytree(".", name, ignore=shutil.ignore_patterns("ours"))
            bo("suggest", name, "--fix", f"x={x}")
        write("r.csv", "trial,y\n3,10.5\n")
        bo("observe", "theirs", "--file", "r.csv")
        merge_by_hand(".", Path("ours"), Path("theirs"), "ours")
        bo("restore")
        assert "left alone: trial 4" in bo("observe", "--file", "r.csv").err
        assert column(bo) == ["", "", "", "10.5"]

    def test_without_results_fill_ones_own_columns(self, bo, take):
        OpenSheet().type(1, well=None).save()
        take("trial,well\n1,A1\n2,A2\n")
        assert (column(bo, "well"), column(bo, "status")) == (["A1", "A2"], ["pending"] * 2)


class TestMatching:
    @pytest.fixture(autouse=True)
    def _first_plate(self, bo, take):  # noqa: ARG002
        self.plate(bo)

    def plate(self, bo):
        numbers, sheet = [row["trial"] for row in bo("suggest", "-n", 3).rows], OpenSheet()
        for number, well in zip(numbers, ["A1", "A2", "B1"], strict=True):
            sheet.type(number, well=well)
        sheet.save()

    def test_finds_trials_by_their_wells(self, bo, take):
        assert "--match COLUMN" in take("Well,y\nb01,3\nA1,1\nH12,\n", status=2)
        take("Well,y\nb01,3\nA1,1\nH12,\nA1,1.5\n", "--match", "well")
        assert (column(bo), column(bo, "well")[:3]) == (["1", "", "3", "1.5"], ["A1", "A2", "B1"])

    def test_takes_the_latest_batch_even_for_results_equal_to_the_last(self, bo, take):
        take("well,y\nA1,0\nA2,0\nB1,31.4\n", "--match", "well")
        self.plate(bo)
        take("well,y\nA1,0\nA2,0\nB1,27.1\n", "--match", "well")
        assert column(bo) == ["0", "0", "31.4", "0", "0", "27.1"]

    def test_does_not_put_an_earlier_plates_file_on_the_latest(self, bo, take):
        first = "well,y\nA1,0\nA2,52.3\nB1,314\n"
        take(first, "--match", "well")
        self.plate(bo)
        assert "Already recorded" in take(first, "--match", "well")
        take(first.replace("314", "31.4"), "--match", "well", "--overwrite")
        assert column(bo) == ["0", "52.3", "31.4", "", "", ""]

    @pytest.mark.parametrize(
        ("text", "by", "message"),
        [
            ("well,y\nC7,1\n", "well", 'r.csv:2: well: no trial has "C7"'),
            ("well,y\n,1\n", "well", "well: is empty"),
            ("position,y\nA1,1\n", "well", 'no column "well" to match by'),
            ("vial,y\nA1,1\n", "vial", 'trials.csv has no column "vial"'),
            ("well,x,y\nA1,5,1\n", "well", "trial 1 has x = "),
        ],
    )
    def test_refuses_what_it_cannot_place(self, take, text, by, message):
        assert message in take(text, "--match", by, status=2)

    @pytest.mark.parametrize(
        ("first", "later", "options", "expected"),
        [
            ("1.1534 22.512 5.5549", "1.15 22.51 5.55", [], "1.1534 22.512 5.5549"),
            ("12 45 78", "12 54 78", ["--overwrite"], "12 54 78"),
            ("0 0 0", "0 0 0", [], "0 0 0"),
            ("0 5.5 0", "0 7.7 0", [], "0 5.5 0 0 7.7 0"),
            ("12 45 78", "12 45 78", ["--again"], "12 45 78 12 45 78"),
        ],
    )
    def test_tells_an_earlier_plate_from_the_next(self, bo, take, first, later, options, expected):
        def table(results):
            return "well,y\n" + "".join(
                f"{w},{y}\n" for w, y in zip(["A01", "A02", "B01"], results.split(), strict=True)
            )

        take(table(first), "--match", "well")
        self.plate(bo)
        assert "Already recorded" in take(table(first), "--match", "well")
        assert "no longer" not in take(table(later), "--match", "well", *options)
        assert (list(filter(None, column(bo))), column(bo, "well")) == (expected.split(), ["A1", "A2", "B1"] * 2)

    def test_gives_an_earlier_plate_its_second_outcome_even_if_its_first_was_typed(self, bo, take):
        declare(SIMPLE, RANDOM, "outcomes: {z: {}}")
        for number, y in enumerate((1.15, 22.5, 5.55), start=1):
            bo("observe", "-t", number, f"y={y}")
        self.plate(bo)
        take("well,y,z\nA1,1.15,1\nA2,22.5,2\nB1,5.55,3\n", "--match", "well")
        assert column(bo, "z") == ["1", "2", "3", "", "", ""]

    @pytest.mark.parametrize("clue", ["batch", "plate", "x"])
    def test_goes_by_the_rows_other_cells_before_the_latest_batch(self, bo, take, clue):
        self.plate(bo)
        OpenSheet().type(1, plate="P1").type(4, plate="P2").save()
        take(f"{clue},well,y\n{column(bo, clue)[0]},A1,7\n", "--match", "well")
        assert "took the latest: 2" in take("well,y\nA2,8\n", "--match", "well")
        assert column(bo) == ["7", "", "", "", "8", ""]

    def test_asks_where_equal_results_could_be_chance(self, bo, take):
        take(text := "well,y\nA1,12\nA2,45\nB1,78\n", "--match", "well")
        self.plate(bo)
        assert "batch 1" in take(text, "--match", "well", name="copy.csv", status=2)

    def test_refuses_an_id_that_two_trials_of_a_batch_have(self, take):
        OpenSheet().type(2, well="A1").save()
        assert "could be trials 1, 2" in take("well,y\nA1,1\n", "--match", "well", status=2)

    def test_adds_a_new_id_that_comes_with_its_settings(self, bo):
        rows = pd.DataFrame({"well": ["C1"], "x": 0.5, "gas": "Ar", "y": 2})
        assert Campaign.open().observe(rows, match="well")["trial"].tolist() == [4]
        assert Campaign.open().observe(rows, match="well").empty
        assert column(bo, "well")[3:] == ["C1"]


def test_a_row_that_format_1_imported_is_known_after_it_is_corrected(bo, folder):
    shutil.copytree(ROOT / "tests/stored/version-1", folder, dirs_exist_ok=True)
    bo("observe", "-t", 8, "hardness=40", "--overwrite")
    write("r.csv", "T (°C),rate,lot,Cu,Ag,fidelity,hardness,glass\n500,0.01,=A1,0.3,0.7,full,400,1\n")
    assert "Already recorded" in bo("observe", "--file", "r.csv").err


@pytest.mark.parametrize(
    "text",
    ["trial,hardness\n1,310.5\n", "T (°C),rate,lot,Cu,Ag,fidelity,hardness\n585,0.005992,NO,0.9,0.1,quick,310.5\n"],
)
def test_so_is_one_that_completed_a_suggested_trial(bo, folder, text):
    shutil.copytree(ROOT / "tests/stored/version-1", folder, dirs_exist_ok=True)
    bo("observe", "-t", 1, "hardness=31", "--overwrite")
    write("r.csv", text)
    assert "left alone: trial 1" in bo("observe", "--file", "r.csv").err


def test_a_large_import_is_read_back_whole_from_the_history(bo, take):
    take("x,gas,y\n" + "".join(f"0.5,Ar,{y}\n" for y in range(301)))
    Path("trials.csv").unlink()
    bo("restore")
    assert column(bo) == list(map(str, range(301)))


def test_the_work_for_a_replicate_does_not_grow_with_the_number_before_it(take, monkeypatch):
    compared, conflicts = [], Recognition._conflicts
    monkeypatch.setattr(Recognition, "_conflicts", lambda *arguments: compared.append(1) or conflicts(*arguments))
    counts = []
    for start in (0, 300, 600):
        take("x,gas,y\n" + "".join(f"0.5,Ar,{y}\n" for y in range(start, start + 300)), name=f"{start}.csv")
        counts.append(len(compared) - sum(counts))
    assert counts[2] <= counts[1]
