"""A saved trials.csv against what was recorded."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from bocli import Campaign
from tests.conftest import SIMPLE, declare, write
from tests.sheets import OpenSheet, branch, merge_by_hand

RANDOM = "strategy: {acquisition: random}\n"


def column(bo, name, campaign="."):
    return [row.get(name, "") for row in bo("trials", campaign).rows]


def results(bo):
    return column(bo, "y")


def saved(name, campaign="."):
    return [row.get(name, "") for row in OpenSheet(campaign).rows]


@pytest.fixture
def batch(bo):
    declare(SIMPLE, RANDOM)
    return bo("suggest", "-n", 3).rows


@pytest.mark.usefixtures("batch")
class TestAStaleSave:
    @pytest.fixture(autouse=True)
    def _stale(self, bo, batch):  # noqa: ARG002
        bo("observe", "-t", 1, "y=1")
        stale = Path("trials.csv").read_text()
        bo("observe", "-t", 1, "y=1.5", "--overwrite")
        bo("observe", "-t", 2, "y=2", "x=0.25")
        bo("observe", "-t", 3, "--failed")
        bo("suggest", "-n", 2)
        bo("observe", "-t", 4, "y=4")
        self.whole = bo("trials").rows
        Path("trials.csv").write_text(stale)

    def test_stops_suggestions_until_the_results_are_restored(self, bo):
        assert "trial 1 (y = 1.5), trial 2 (y = 2), trial 3 (failed), trial 4 (y = 4)" in bo("suggest", status=2).err
        assert "bo restore" in bo("status").out
        bo("restore")
        assert bo("trials").rows == self.whole
        bo("suggest")

    def test_can_be_accepted_and_the_numbers_are_still_not_reused(self, bo):
        bo("restore", "--accept")
        assert (bo("suggest").rows[0]["trial"], results(bo)) == ("6", ["1", "", "", ""])

    def test_is_still_remembered_after_other_writes(self, bo):
        assert "bo restore" in bo("observe", "-t", 5, "y=5").err
        bo("restore")
        assert results(bo) == ["1.5", "2", "", "4", "5"]

    def test_with_a_new_row_under_a_used_number_keeps_both(self, bo):
        with Path("trials.csv").open("a") as stream:
            stream.write("4,,,0.9999,Ar,44,,,,\n")
        bo("restore")
        assert results(bo) == ["1.5", "2", "", "4", "", "44"]


@pytest.mark.usefixtures("batch")
class TestEveryKindOfCell:
    @pytest.fixture(autouse=True)
    def _recorded(self, bo, batch):  # noqa: ARG002
        OpenSheet().type(1, sample="A-1").save()
        bo("observe", "-t", 1, "y=9999", "y_sem=1", "--cost", 3, "--note", "shiny")
        bo("observe", "-t", 2, "y=5")

    @pytest.mark.parametrize(
        ("command", "named"),
        [
            ("cancel -t 1", 'status was recorded as "cancelled", and the file has "completed"'),
            ("observe -t 1 --failed --overwrite", "trial 1 (failed)"),
            ("observe -t 1 x=0.125", "x was recorded as 0.125"),
            ("observe -t 1 y_sem=2 --overwrite", "y_sem was recorded as 2, and the file has 1"),
            ("observe -t 1 --cost 4", "trial_cost was recorded as 4, and the file has 3"),
            ("observe -t 1 --note cracked --overwrite", 'note was recorded as "cracked", and the file has "shiny"'),
            ("observe -t 2 --note dull", 'note is gone from trial 2 (trial 2 had "dull")'),
            ("observe -t 1 sample=B-2", 'sample was recorded as "B-2"'),
            ("suggest", "Rows without a result are gone: trial 4"),
        ],
    )
    def test_a_stale_save_is_named_and_restoring_loses_neither_side(self, bo, command, named):
        sheet = OpenSheet()
        bo(*command.split())
        whole, best = bo("trials").rows, bo("best").rows
        sheet.type(3, note="typed meanwhile").save()
        assert named in bo("suggest", status=2).err
        assert named in bo("status").out
        assert (named in (shown := bo("best")).err, shown.rows) == (True, best)
        bo("restore")
        whole[2]["note"] = "typed meanwhile"
        assert OpenSheet().rows == whole
        bo("suggest")

    def test_a_difference_waits_through_other_commands_and_in_copies_made_meanwhile(self, bo):
        sheet = OpenSheet()
        bo("cancel", "-t", 1)
        sheet.save()
        bo("observe", "-t", 3, "y=1")
        meanwhile = OpenSheet()
        for _ in range(2):
            assert (saved("status")[0], bo("best").rows[0]["y"]) == ("completed", "5")
            bo("suggest", status=2)
            bo("restore")
            meanwhile.save()

    def test_a_command_that_says_it_again_settles_the_difference(self, bo):
        sheet = OpenSheet()
        bo("cancel", "-t", 1)
        sheet.save()
        bo("cancel", "-t", 1)
        assert (saved("status")[0], bo("suggest").err) == ("cancelled", "")

    @pytest.mark.parametrize(
        "edit", [{"y": 999}, {"x": 0.125}, {"y_sem": ""}, {"note": ""}, {"trial_cost": 7}, {"status": "cancelled"}]
    )
    def test_an_edit_by_someone_who_saw_the_cell_counts(self, bo, edit):
        OpenSheet().type(1, **edit).save()
        bo("suggest")
        assert [saved(name)[0] for name in edit] == [str(value) for value in edit.values()]
        assert "Nothing is missing" in bo("restore").err

    def test_a_cancellation_can_be_taken_back_in_a_file_that_shows_a_later_command(self, bo):
        bo("cancel", "-t", 1)
        bo("observe", "-t", 2, "--note", "dull")
        bo("observe", "-t", 3, "y=1")
        OpenSheet().type(1, status="completed").save()
        assert 'status from "cancelled" to "completed"' in bo("suggest").err

    def test_a_command_that_stamps_no_time_still_shows_that_the_file_is_new(self, bo):
        bo("observe", "-t", 1, "--cost", 4)
        bo("cancel", "-t", 3)
        OpenSheet().type(1, trial_cost=5).save()
        bo("suggest")
        assert saved("trial_cost")[0] == "5"

    def test_a_result_that_was_cleared_and_let_go_can_be_typed_anew(self, bo):
        OpenSheet().type(1, y=None).save()
        assert "trial 1 (y = 9999)" in bo("suggest", status=2).err
        bo("restore", "--accept")
        OpenSheet().type(1, y=99).save()
        bo("suggest")
        assert saved("y")[0] == "99"

    def test_a_stamp_on_the_full_minute_is_not_taken_for_a_later_one_without_its_seconds(self, bo):
        for stamp in ("2027-01-02T10:00:00Z", "2027-01-02T10:00:30Z"):
            stale = OpenSheet()
            OpenSheet().type(1, observed_at=stamp, y=stamp[-3:-1]).save()
            bo("suggest")
        OpenSheet().type(1, **stale.row(1)).save()
        assert "trial 1 (y = 30)" in bo("suggest", status=2).err

    def test_a_row_pasted_in_from_an_old_copy_is_named(self, bo):
        old = OpenSheet().row(1)
        bo("observe", "-t", 1, "y=99", "--overwrite")
        bo("suggest")
        OpenSheet().type(1, **old).save()
        assert "trial 1 (y = 99)" in bo("suggest", status=2).err

    @pytest.mark.parametrize("name", ["x", "y", "y_sem", "note", "sample", "trial", "status", "suggested_at"])
    def test_a_deleted_column_is_restored(self, bo, name):
        bo("cancel", "-t", 3)
        whole = OpenSheet().rows
        OpenSheet().delete_column(name).save()
        bo("restore")
        assert OpenSheet().rows == whole

    def test_ones_own_column_can_be_renamed_or_deleted_and_so_can_a_pending_row(self, bo):
        write("trials.csv", Path("trials.csv").read_text().replace("sample", "vial"))
        assert "Nothing is missing" in bo("restore").err
        assert (saved("vial")[0], "sample" in OpenSheet().header) == ("A-1", False)
        OpenSheet().delete_column("vial").delete_row(3).save()
        assert "trial 3 deleted" in bo("suggest").err
        assert (saved("trial"), "vial" in OpenSheet().header) == (["1", "2", "4"], False)

    def test_a_row_that_was_let_go_does_not_come_back_in_silence(self, bo):
        sheet = OpenSheet()
        OpenSheet().delete_row(1).save()
        bo("restore", "--accept")
        sheet.save()
        assert ("let go are back: trial 1" in (shown := bo("best")).err, shown.rows[0]["y"]) == (True, "5")
        bo("restore")
        assert saved("trial") == ["2", "3"]


@pytest.mark.usefixtures("batch")
class TestAClash:
    @pytest.fixture(autouse=True)
    def _typed_into_a_stale_copy(self, bo, batch):  # noqa: ARG002
        sheet = OpenSheet()
        bo("observe", "-t", 1, "y=310", "x=0.125")
        bo("observe", "-t", 2, "y=20")
        sheet.type(1, y=200).type(3, y=30).save()

    def test_names_both_values_until_the_user_chooses(self, bo):
        for _ in range(2):
            assert "y was recorded as 310, and the file has 200" in bo("suggest", status=2).err
            bo("observe", "x=0.5", "gas=Ar", "y=1")
        assert saved("y") == ["200", "", "30", "1"]

    @pytest.mark.parametrize(
        ("commands", "chosen"),
        [
            (["restore"], ["310", "20", "30"]),
            (["restore --accept"], ["200", "", "30"]),
            (["restore --accept -t 1", "restore"], ["200", "20", "30"]),
            (["restore -t 1", "restore --accept"], ["310", "", "30"]),
            (["observe -t 1 y=200 --overwrite", "restore"], ["200", "20", "30"]),
            (["observe -t 1 y=200 --replicate", "restore"], ["310", "20", "30", "200"]),
        ],
    )
    def test_can_be_settled_either_way(self, bo, commands, chosen):
        for command in commands:
            bo(*command.split())
        assert saved("y") == chosen
        bo("suggest")

    def test_leaves_the_other_value_in_the_answer_and_in_the_history(self, bo):
        assert "the file has 200" in bo("restore").err
        entry = json.loads(Path("history.jsonl").read_text().splitlines()[-2])
        assert entry["typed"]["1"]["y"] == 200

    def test_is_settled_from_python_too(self):
        assert (Campaign.open().restore(1, accept=True), Campaign.open().restore()) == ([1], [2])


class TestTypedRows:
    @pytest.fixture(autouse=True)
    def _one_trial(self, bo):
        declare(SIMPLE, RANDOM)
        bo("observe", "x=0.1", "gas=Ar", "y=1")

    @pytest.mark.parametrize("between", ["restore", "cancel -t 1", "observe -t 1 --note checked"])
    @pytest.mark.parametrize("number", [2, None])
    def test_two_people_who_each_add_a_row_make_two_trials(self, bo, between, number):
        first, second = OpenSheet(), OpenSheet()
        first.add(trial=number, x=0.2, gas="Ar", y=2).save()
        bo(*between.split())
        second.add(trial=number, x=0.3, gas="Ar", y=2).save()
        assert "trial 2 (y = 2)" in bo("suggest", status=2).err
        bo("restore")
        assert saved("x") == ["0.1", "0.2", "0.3"]
        second.save()
        bo("restore")
        assert saved("x") == ["0.1", "0.2", "0.3"]

    def test_the_same_sheet_saved_again_adds_nothing(self, bo):
        sheet = OpenSheet().add(x=0.2, gas="N2", y=2).add(x=0.2, gas="N2", y=2).save()
        bo("suggest")
        sheet.save()
        bo("restore")
        assert saved("y") == ["1", "2", "2", ""]

    @pytest.mark.parametrize("correction", [{"y": 31.4}, {"x": 0.25}])
    def test_a_correction_in_the_same_sheet_is_asked_about_and_not_doubled(self, bo, correction):
        sheet = OpenSheet().add(x=0.2, gas="N2", y=900).save()
        bo("restore")
        sheet.fill(sheet.rows[-1], correction).save()
        assert f"the file has {next(iter(correction.values()))}" in bo("suggest", status=2).err
        assert len(results(bo)) == 2

    def test_a_typed_row_can_be_corrected_after_the_file_is_opened_again(self, bo):
        OpenSheet().add(x=0.2, gas="N2", y=2).save()
        bo("restore")
        OpenSheet().type(2, x=0.3, y=3).save()
        bo("suggest")
        assert (saved("x")[:2], saved("y")) == (["0.1", "0.3"], ["1", "3", ""])

    def test_a_total_below_the_table_is_refused(self, bo):
        OpenSheet().add(gas="TOTAL", y=303).save()
        assert "trials.csv:3: has a result, but no value for x" in bo("best", status=2).err

    def test_a_copied_row_with_its_number_blanked_is_a_new_trial(self, bo):
        sheet = OpenSheet()
        sheet.add(**sheet.row(1) | {"trial": ""}).save()
        bo("suggest")
        assert saved("y") == ["1", "1", ""]


def git(*words):
    identity = ["-c", "user.name=bo", "-c", "user.email=bo@example.org", "-c", "core.editor=true"]
    return subprocess.run(["git", *identity, *words], capture_output=True, check=False).returncode


class TestTwoBranches:
    def diverge(self, bo, start, ours, theirs):
        declare(SIMPLE, RANDOM, folder="c")
        bo("suggest", "c", "-n", start)
        for name, commands in (("ours", ours), ("theirs", theirs)):
            branch("c", name)
            for command, *words in map(str.split, commands):
                bo(command, name, *words)

    def to_format_1(self, name):
        entries = map(json.loads, Path(name, "history.jsonl").read_text().splitlines())
        kept = [{key: entry[key] for key in ("id", "trials", "confirms") if key in entry} for entry in entries]
        Path(name, "history.jsonl").write_text("".join(json.dumps(entry) + "\n" for entry in kept))

    @pytest.mark.parametrize("old", [False, True])
    @pytest.mark.parametrize("keep", ["ours", "theirs", "both", "both, the first blanked"])
    @pytest.mark.parametrize(
        ("start", "ours", "theirs"),
        [
            (2, ["observe x=0.3 gas=Ar y=30"], ["observe x=0.4 gas=Ar y=40"]),
            (2, ["suggest", "observe -t 3 y=30"], ["suggest", "observe -t 3 y=40"]),
            (3, ["observe -t 3 y=30"], ["observe -t 3 y=40"]),
        ],
    )
    def test_that_each_record_trial_3_keep_both_results_once(self, bo, start, ours, theirs, keep, old):
        self.diverge(bo, start, ours, theirs)
        for name in ("ours", "theirs") if old else ():
            self.to_format_1(name)
        recorded = {(row["x"], row["y"]) for name in ("ours", "theirs") for row in bo("trials", name).rows[2:]}
        merge_by_hand("c", Path("ours"), Path("theirs"), keep.partition(",")[0])
        if "blanked" in keep:
            sheet = OpenSheet("c").type(3, trial=None)
            sheet.fill(sheet.rows[-1], {"trial": 3}).save()
        bo("check", "c", status=0 if "both" in keep else 2)
        bo("restore", "c")
        assert sorted(zip(saved("x", "c"), saved("y", "c"), strict=True), key=lambda row: row[1])[2:] == sorted(
            recorded, key=lambda row: row[1]
        )
        assert bo("suggest", "c").rows[0]["trial"] == "5"

    @pytest.mark.parametrize("keep", ["ours", "theirs", "both"])
    def test_that_change_different_things_are_joined(self, bo, keep):
        self.diverge(bo, 3, ["cancel -t 1", "observe -t 2 y=2"], ["observe -t 1 y=9999", "observe -t 3 y=3"])
        merge_by_hand("c", Path("ours"), Path("theirs"), keep)
        bo("restore", "c")
        assert (saved("y", "c"), saved("status", "c")[0]) == (["9999", "2", "3"], "cancelled")

    @pytest.mark.parametrize("keep", ["ours", "theirs"])
    def test_that_give_a_cell_two_values_clash(self, bo, keep):
        self.diverge(bo, 1, ["observe -t 1 --cost 11"], ["observe -t 1 --cost 12"])
        merge_by_hand("c", Path("ours"), Path("theirs"), keep)
        assert all(cost in bo("suggest", "c", status=2).err for cost in ("11", "12"))


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
class TestRealGit:
    @pytest.fixture(autouse=True)
    def _repository(self, bo):
        declare(SIMPLE, RANDOM)
        bo("observe", "x=0.1", "gas=Ar", "y=1")
        for words in ("init -b main", "add .", "commit -m Start", "branch other"):
            git(*words.split())

    def on(self, bo, name, *commands):
        git("switch", name)
        for command in commands:
            bo(*command.split())
            git("commit", "-am", "Record")

    def resolve(self, bo, side):
        if side:
            git("checkout", side, "trials.csv")
        bo("restore")
        git("commit", "-am", "Merge")

    @pytest.mark.parametrize("side", [None, "--ours", "--theirs"])
    @pytest.mark.parametrize("how", ["merge", "merge back", "rebase"])
    def test_what_a_branch_does_to_a_trial_follows_it_to_its_new_number(self, bo, how, side):
        self.on(bo, "main", "observe x=0.2 gas=Ar y=2")
        later = ["observe x=0.4 gas=Ar y=4", "observe -t 2 y=9 --overwrite", "cancel -t 2", "observe -t 3 --note fine"]
        for command in ["observe x=0.3 gas=N2 y=900", *later]:
            self.on(bo, "other", command)
            if how != "rebase":
                git(*(["switch", "main"] if how == "merge" else ["switch", "-C", "joined"]))
                git("merge", "other" if how == "merge" else "main")
                self.resolve(bo, side)
                git("branch", "-f", "main")
        while how == "rebase" and git("rebase", "--continue" if Path(".git/rebase-merge").exists() else "main"):
            self.resolve(bo, side)
        assert sorted((row["x"], row["y"], row["status"], row["note"]) for row in OpenSheet().rows) == [
            ("0.1", "1", "completed", ""),
            ("0.2", "2", "completed", ""),
            ("0.3", "9", "cancelled", ""),
            ("0.4", "4", "completed", "fine"),
        ]

    def test_what_was_only_typed_on_a_branch_is_kept(self, bo):
        git("switch", "other")
        OpenSheet().type(1, status="cancelled", vial="A").add(x=0.3, gas="Ar", y=33).save()
        git("commit", "-am", "Type")
        self.on(bo, "main", "observe x=0.2 gas=Ar y=2 y_sem=1")
        assert git("merge", "other") == 1
        bo("restore")
        assert (saved("y"), saved("status")[0], saved("vial")[0]) == (["1", "2", "33"], "cancelled", "A")

    def test_a_branch_can_be_merged_again_and_again(self, bo):
        def record(name, y):
            git("switch", name)
            bo("observe", f"x=0.{y}", "gas=Ar", f"y={y}")
            git("commit", "-am", "Record")

        for y in (2, 4):
            record("other", y)
            record("main", y + 1)
            assert git("merge", "other") == 1
            assert "of one branch is now trial" in bo("restore").err
            git("commit", "-am", "Merge")
        assert sorted(saved("y")) == ["1", "2", "3", "4", "5"]


class TestRounding:
    @pytest.fixture(autouse=True)
    def _results(self, bo):
        declare(SIMPLE, RANDOM)
        write("r.csv", "x,gas,y\n0.123456789012,Ar,310.4\n0.5,Ar,295.26\n0.7,Ar,2.64\n")
        bo("observe", "--file", "r.csv")

    def test_one_cell_that_is_changed_by_hand_is_an_edit(self, bo):
        OpenSheet().type(1, y=310).save()
        assert "y from 310.4 to 310" in bo("suggest").err
        assert saved("y")[0] == "310"

    @pytest.mark.parametrize("formats", [{"y": ".1f"}, {"x": ".3f"}, {"x": ".9g"}, {"y": ".2E"}])
    def test_a_number_format_is_undone_and_bo_says_so(self, bo, formats):
        whole = OpenSheet().rows
        OpenSheet().save(**formats)
        for command in ("status", "trials", "best", "check", "suggest"):
            assert "a spreadsheet has rounded" in bo(command).err
        assert (OpenSheet().rows[:3], bo("trials").err) == (whole, "")

    def test_marks_between_thousands_and_percent_signs_are_undone(self, bo):
        for number, y in enumerate((1234, 2345.2, 3456.4), start=1):
            bo("observe", "-t", number, f"y={y}", "--overwrite")
        whole = OpenSheet().rows
        OpenSheet().save(y=",.0f", x=".1%")
        bo("restore")
        assert OpenSheet().rows == whole

    def test_a_format_so_coarse_that_it_may_be_meant_is_asked_about(self, bo):
        for number, x in ((2, 0.54), (3, 0.68)):
            bo("observe", "-t", number, f"x={x}", "y_sem=1", "--overwrite")
        OpenSheet().save(x=".1f")
        assert "x was recorded as 0.54, and the file has 0.5" in bo("suggest", status=2).err
        bo("restore")
        assert saved("x")[1:] == ["0.54", "0.68"]


class TestLettersOutsideAscii:
    @pytest.fixture(autouse=True)
    def _greek(self, bo):
        declare(SIMPLE.replace("[Ar, N2]", "[α-Fe, γ-Fe]").replace("x:", "θ:"), RANDOM)
        bo("observe", "θ=0.1", "gas=α-Fe", "y=1", "--note", "5 μm, 焼成")
        bo("observe", "θ=0.2", "gas=γ-Fe", "y=2")
        self.content = Path("trials.csv").read_bytes()

    def test_come_with_the_mark_by_which_excel_knows_utf_8(self, bo):
        assert self.content.startswith(b"\xef\xbb\xbftrial,")
        assert bo("trials").out.startswith("trial,")

    @pytest.mark.parametrize(
        "garble",
        [
            lambda text: text.encode("cp1252", "replace"),
            lambda text: text.replace("α", "a").encode("cp1252", "replace"),
            lambda text: text.encode().decode("cp1252", "replace").encode("utf-8-sig"),
        ],
        ids=["question marks", "look-alikes", "read as ANSI"],
    )
    def test_survive_a_save_that_garbles_them(self, bo, garble):
        Path("trials.csv").write_bytes(garble(self.content.decode("utf-8-sig")))
        assert column(bo, "gas") == ["α-Fe", "γ-Fe"]
        assert "Restored 2 trials" in bo("restore").err
        assert Path("trials.csv").read_bytes() == self.content

    def test_can_be_edited(self, bo):
        OpenSheet().type(1, gas="γ-Fe", note="5 nm, 焼成").save()
        bo("suggest")
        assert (saved("gas")[0], saved("note")[0]) == ("γ-Fe", "5 nm, 焼成")


class TestChangingTheCampaignFile:
    MEASURED, COMPUTED = "outcomes: {z: {}}", "outcomes: {z: {expression: 2 * y}}"

    @pytest.fixture(autouse=True)
    def _measured(self, bo):
        declare(SIMPLE, RANDOM, self.MEASURED)
        write("r.csv", "x,gas,y,z\n0.1,Ar,1,7.5\n0.2,Ar,2,4\n0.3,Ar,3,\n")
        bo("observe", "--file", "r.csv")

    def test_an_expression_that_comes_and_goes_leaves_the_measurements(self, bo):
        for expression, values in (
            (self.COMPUTED, ["2", "4", "6"]),
            (self.COMPUTED.replace("2", "3"), ["3", "6", "9"]),
        ):
            declare(SIMPLE, RANDOM, expression)
            bo("suggest")
            assert (saved("z")[:3], saved("z (measured)")[:3]) == (values, ["7.5", "4", ""])
        declare(SIMPLE, RANDOM, self.MEASURED)
        assert column(bo, "z")[:3] == ["7.5", "4", ""]
        bo("suggest")
        assert (saved("z")[:3], "z (measured)" in OpenSheet().header) == (["7.5", "4", ""], False)

    def test_a_result_typed_just_before_the_expression_came_is_kept(self, bo):
        OpenSheet().type(3, z=8).save()
        declare(SIMPLE, RANDOM, self.COMPUTED)
        bo("suggest")
        assert saved("z (measured)")[2] == "8"

    def test_a_computed_cell_that_was_copied_or_left_behind_is_no_measurement(self, bo):
        declare(SIMPLE, RANDOM, self.COMPUTED)
        bo("restore")
        sheet = OpenSheet().type(3, y=4)
        sheet.add(**sheet.row(3) | {"trial": "", "y": 5}).save()
        bo("restore")
        assert (saved("z")[2:], saved("z (measured)")[2:]) == (["8", "10"], ["", ""])

    def test_an_outcome_that_goes_and_comes_back_keeps_its_values(self, bo):
        for outcomes in ("", self.MEASURED):
            declare(SIMPLE, RANDOM, outcomes)
            assert bo("suggest").err == ""
        assert Campaign.open().trials()["z"][:2].tolist() == [7.5, 4]

    def test_a_renamed_outcome_is_restored_under_its_new_name(self, bo):
        declare(SIMPLE, RANDOM, self.MEASURED.replace("z", "density"))
        write("trials.csv", Path("trials.csv").read_text().replace(",z,", ",density,"))
        bo("suggest")
        Path("trials.csv").unlink()
        bo("restore")
        assert (saved("density")[:2], "z" in OpenSheet().header) == (["7.5", "4"], False)

    def test_a_renamed_outcome_takes_its_errors_and_measurements_along_and_an_old_copy_follows(self, bo):
        bo("observe", "-t", 1, "z_sem=0.5")
        declare(SIMPLE, RANDOM, self.COMPUTED)
        bo("restore")
        old = OpenSheet()
        declare(SIMPLE, RANDOM, self.MEASURED.replace("z", "w"))
        write("trials.csv", Path("trials.csv").read_text().replace(",z,", ",w,"))
        for _ in range(2):
            bo("restore")
            assert (saved("w"), saved("w_sem")[0]) == (["7.5", "4", ""], "0.5")
            assert not [name for name in OpenSheet().header if name.startswith("z")]
            old.save()
