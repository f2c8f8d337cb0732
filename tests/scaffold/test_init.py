import os
import re
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

from bocli.scaffold.templates import templates
from bocli.spec.load import load
from tests.conftest import ROOT, write


def guesses(told):
    """By column, its line of the table."""
    return {re.split(r"\s\s+", line[2:])[0]: line for line in told.partition("\n\n")[0].splitlines()[1:]}


def parameters(name="c"):
    return load(Path(name, "campaign.yaml").absolute()).parameters


@pytest.mark.parametrize("name", templates())
def test_each_template_is_listed_and_gives_a_batch(bo, name):
    assert name in bo("init").out
    bo("init", "c", "--template", name)
    bo("check", "c")
    assert bo("suggest", "c/campaign.yaml").rows[0]["trial"] == "1"
    assert "never overwrites" in bo("init", "c", status=2).err


@pytest.fixture
def table(folder):  # noqa: ARG001
    rng, count = np.random.default_rng(0), 40
    shares = rng.multinomial(10, [0.4, 0.3, 0.3], count) / 10
    return pd.DataFrame(
        {
            "Sample ID": [f"s{index}" for index in range(count)],
            "rate": 10 ** rng.uniform(-5, -1, count),
            "T (°C)": rng.integers(60, 90, count) * 5,
            "pressure": rng.choice([1, 2.5, 10], count),
            "gas": rng.choice(["NO", "None", "a: b"], count),
            "host": rng.choice(["TiO2", "ZnO", "In2O3"], count),
            **dict(zip(["ni_load", "fe_load", "co_load"], shares.T, strict=True)),
            "furnace": "A",
            "strength": rng.normal(size=count),
            "checked": rng.choice(["yes", "no"], count),
        }
    )


def test_a_table_becomes_a_campaign_with_its_results(bo, table):
    table.to_csv("r.csv", sep=";", decimal=",", index=False, encoding="cp1252")
    told = bo("init", "c", "--from", "r.csv", "--maximize", "Strength").err
    spec = load(Path("c/campaign.yaml").absolute())
    assert {name: (p.type, p.scale, p.step) for name, p in spec.parameters.items()} == {
        "rate": ("continuous", "log", None),
        "T (°C)": ("integer", "linear", 5),
        "pressure": ("discrete", "linear", None),
        "gas": ("categorical", "linear", None),
        "host": ("formula", "linear", None),
    }
    assert spec.mixtures["mixture"].model_dump(exclude_unset=True) == {
        "parts": {"ni_load": "Ni", "fe_load": "Fe", "co_load": "Co"},
        "total": 1,
        "step": 0.1,
    }
    assert [name for name, line in guesses(told).items() if "plain column" in line] == [
        "Sample ID",
        "furnace",
        "checked",
    ]
    assert [float(row["strength"]) for row in bo("trials", "c").rows] == table["strength"].tolist()
    assert {row["proposed_by"] for row in bo("suggest", "c").rows} == {"model"}


@pytest.mark.parametrize(("measured", "imported"), [(7, 7), (40, 0)])
def test_a_pool_imports_its_results_unless_that_would_leave_nothing(bo, table, measured, imported):
    table.assign(strength=table["strength"][:measured]).to_csv("r.csv", index=False)
    bo("init", "c", "--from", "r.csv", "--minimize", "strength", "--pool")
    assert len(bo("trials", "c").rows) == imported
    assert {row["candidate"] for row in bo("suggest", "c").rows} <= set(table["Sample ID"][imported:])


def test_a_bad_row_makes_no_campaign_unless_it_is_set_aside(bo):
    write("r.csv", "x,y\n" + "".join(f"0.{x},{x}\n" for x in range(1, 9)) + "0.95,56 to 62\n")
    assert (
        'r.csv:10: y: "56 to 62" is not a number' in bo("init", "c", "--from", "r.csv", "--maximize", "y", status=2).err
    )
    assert not Path("c").exists()
    bo("init", "c", "--from", "r.csv", "--maximize", "y", "--skip-bad-rows")
    assert (len(bo("trials", "c").rows), Path("c/unread.csv").read_text()) == (8, "x,y\n0.95,56 to 62\n")


def test_columns_that_differ_only_by_case_stay_apart(bo):
    write("r.csv", "CT,Ct,y\n1.5,20.5,1\n2.5,30.5,2\n")
    bo("init", "c", "--from", "r.csv", "--maximize", "y")
    assert "Already recorded" in bo("observe", "c", "--file", "r.csv").err
    assert [(row["CT"], row["Ct (2)"]) for row in bo("trials", "c").rows] == [("1.5", "20.5"), ("2.5", "30.5")]


class TestALabBook:
    BOOK = """
        Trial,Sample,Date,pH,base_index,yield,Comments,Status
        11,JS-1,2026-03-02,4.2,DBU,82.0%,,done
        12,JS-2,2026-03-02,5.9,TEA,67.5%,"cloudy, at first",done
        13,JS-3,2026-03-03,4.7,MTBD,,spilt,
        14,JS-4,2026-03-03,6.4,DBU,12.3 ± 0.8%,,done
        15,JS-5,2026-03-04,5.1,TEA,failed,,
        16,JS-6,2026-03-04,4.4,MTBD,,tar,Failed
        17,JS-7,2026-03-05,6.1,DBU,55%,,done
    """

    @pytest.fixture
    def told(self, bo):
        write("book.csv", self.BOOK)
        return bo("init", "c", "--from", "book.csv", "--maximize", "yield").err

    @pytest.mark.usefixtures("told")
    def test_keeps_every_row_and_column(self, bo):
        kept, book = bo("trials", "c").rows, pd.read_csv("book.csv", dtype=str, keep_default_na=False)
        for ours, theirs in {"Trial (table)": "Trial", "Status (table)": "Status"}.items():
            book = book.rename(columns={theirs: ours})
        assert [{name: row[name] for name in book if name != "yield"} for row in kept] == book.drop(
            columns="yield"
        ).to_dict("records")
        assert [row["yield"] or row["status"] for row in kept] == [
            "82",
            "67.5",
            "pending",
            "12.3",
            "failed",
            "failed",
            "55",
        ]
        assert kept[3]["yield_sem"] == "0.8"

    def test_shows_each_column_with_its_reason_and_marks_the_doubtful(self, told):
        assert len(lines := guesses(told)) == 8
        assert [name for name, line in lines.items() if line.startswith("?")] == ["base_index"]
        assert ("dates" in lines["Date"], "never repeats" in lines["Sample"]) == (True, True)

    @pytest.mark.usefixtures("told")
    def test_is_searched_as_finely_as_it_is_written(self, bo):
        assert (list(parameters()), parameters()["pH"].step) == (["pH", "base_index"], 0.1)
        assert all(re.fullmatch(r"\d(\.\d)?", row["pH"]) for row in bo("suggest", "c").rows)

    @pytest.mark.usefixtures("told")
    def test_can_be_imported_again_as_it_grows(self, bo):
        assert "Already recorded" in bo("observe", "c", "--file", "book.csv").err
        write(
            "book.csv", self.BOOK.replace("MTBD,,spilt", "MTBD,40%,redone") + "    18,JS-8,2026-03-06,5,TEA,9%,,done\n"
        )
        assert "Recorded 2 trials: 3, 8" in bo("observe", "c", "--file", "book.csv").err
        assert [(row["Sample"], row["Comments"]) for row in bo("trials", "c").rows[2::5]] == [
            ("JS-3", "redone"),
            ("JS-8", ""),
        ]

    def test_gets_a_message_about_a_column_that_cannot_be_a_parameter(self, bo):
        write("book.csv", self.BOOK)
        told = bo("init", "c", "--from", "book.csv", "--maximize", "yield", "--keep", "Comments", status=2).err
        assert told.startswith('book.csv: "Comments" is empty in 4 of 7 rows, so it cannot be a parameter.')

    def test_can_have_its_parameters_named(self, bo):
        write("book.csv", self.BOOK)
        bo("init", "c", "--from", "book.csv", "--maximize", "yield", "--only", "ph")
        assert (list(parameters()), bo("trials", "c").rows[0]["base_index"]) == (["pH"], "DBU")


class TestGuessingByValues:
    @pytest.fixture
    def runs(self, folder):  # noqa: ARG002
        rng = np.random.default_rng(1)
        rows = pd.DataFrame({"T": rng.integers(6, 16, 24) * 10, "time": rng.integers(1, 9, 24) * 5})
        return rows.assign(y=(rows["T"] * np.sin(rows["time"]) ** 2 + rng.normal(size=24)).round(2))

    def init(self, bo, table, *options):
        table.to_csv("r.csv", index=False)
        return guesses(bo("init", "c", "--from", "r.csv", "--maximize", "y", *options).err)

    def test_a_counter_under_a_second_header_is_a_plain_column(self, bo, runs):
        second = pd.DataFrame([{"k": "count", "T": "oven", "time": "in oven", "y": "result"}])
        table = pd.concat([second, runs.assign(k=range(1, 25))]).astype(str)
        table.to_csv("r.csv", index=False)
        assert len(bo("init", "c", "--from", "r.csv", "--maximize", "y", status=2).err.splitlines()) == 2
        self.init(bo, table, "--skip-bad-rows")
        assert (list(parameters()), bo("trials", "c").rows[23]["k"]) == (["T", "time"], "24")

    def test_a_recipe_number_that_replicates_share_is_a_plain_column(self, bo, runs):
        recipes = runs[:8].assign(k=range(1, 9))[["k", "T", "time", "y"]]
        self.init(bo, recipes.loc[recipes.index.repeat(3)].assign(y=np.arange(24) % 7))
        assert list(parameters()) == ["T", "time"]

    def test_a_setting_of_a_grid_is_not_taken_for_a_counter(self, bo):
        grid = pd.DataFrame([(a, b) for a in (1, 2, 3) for b in range(1, 11)], columns=["passes", "layers"])
        self.init(bo, grid.assign(y=np.sin(np.arange(30))))
        assert list(parameters()) == ["passes", "layers"]

    def test_a_mass_that_all_but_determines_the_yield_is_called_into_question(self, bo, runs):
        runs.insert(2, "Mass (mg)", (runs["y"] * 2.31 + np.arange(24) % 3).round(1))
        line = self.init(bo, runs)["Mass (mg)"]
        assert (line[0], "all but determines y" in line, list(parameters())) == ("?", True, ["T", "time"])

    def test_the_one_setting_that_matters_is_questioned_but_kept(self, bo, runs):
        table = pd.DataFrame({"gas": ["Ar", "air"] * 12, "x": runs["y"], "y": 2 * runs["y"]})
        assert (self.init(bo, table)["x"][0], list(parameters())) == ("?", ["gas", "x"])

    def test_a_column_that_is_computed_from_settings_is_not_set_on_its_own(self, bo, runs):
        runs.insert(2, "rate", (runs["T"] / runs["time"]).round(3))
        self.init(bo, runs)
        assert list(parameters()) == ["T", "time"]

    def test_one_slip_in_a_short_table_does_not_turn_numbers_into_labels(self, bo):
        write("r.csv", "T,y\n100,1\n#DIV/0!,2\n120,3\n")
        assert 'r.csv:3: T: "#DIV/0!"' in bo("init", "c", "--from", "r.csv", "--maximize", "y", status=2).err

    def test_labels_are_joined_where_only_their_case_differs_and_questioned_where_a_mark_does(self, bo, runs):
        runs.insert(0, "gas", ["Ar", "Ar", "AR", "CO", "Co", "Ar."] * 4)
        assert (self.init(bo, runs)["gas"][0], parameters()["gas"].values) == ("?", ("Ar", "Ar.", "CO", "Co"))

    def test_dates_that_are_written_as_numbers_are_plain_and_ditto_marks_are_refused(self, bo, runs):
        runs.insert(0, "when", 20260301 + np.arange(24) // 5)
        assert "dates" in self.init(bo, runs)["when"]
        runs.insert(0, "base", ["DBU", '"', "TEA", "TEA"] * 6)
        runs.to_csv("r.csv", index=False)
        assert "ditto" in bo("init", "d", "--from", "r.csv", "--maximize", "y", status=2).err

    def test_a_row_of_means_is_not_an_experiment(self, bo, runs):
        table = pd.concat([runs.assign(id=range(24)), runs.mean().to_frame().T.assign(id="Average")])
        table[["id", *runs]].to_csv("r.csv", index=False)
        assert (
            'r.csv:26: "Average" looks like a summary'
            in bo("init", "c", "--from", "r.csv", "--maximize", "y", status=2).err
        )

    def test_a_row_of_units_gives_the_units(self, bo, runs):
        self.init(bo, pd.concat([pd.DataFrame([{"T": "°C", "time": "(min)"}]), runs.astype(str)]))
        assert [parameter.unit for parameter in parameters().values()] == ["°C", "min"]
        assert "Already recorded" in bo("observe", "c", "--file", "r.csv").err

    @pytest.mark.parametrize("word", ["NA", "PENDING", "to do", ""])
    def test_rows_of_a_pool_that_have_not_been_run_are_its_candidates(self, bo, runs, word):
        table = runs.drop_duplicates(["T", "time"]).astype(str).assign(price=lambda rows: range(5, 5 + len(rows)))
        table.loc[6:, "y"] = word
        self.init(bo, table, "--pool", "--minimize", "price")
        bo("observe", "c", "--file", "r.csv")
        assert len(bo("trials", "c").rows) == 6
        assert len(bo("suggest", "c", "-n", 30).rows) == len(table) - 6

    def test_a_candidate_whose_result_cannot_be_read_stays_in_the_pool(self, bo, runs):
        runs.astype(str).assign(y=[*runs["y"][:4], *["ask Ana"] * 20]).to_csv("r.csv", index=False)
        words = ["init", "c", "--from", "r.csv", "--maximize", "y", "--pool"]
        assert len(bo(*words, status=2).err.splitlines()) == 2
        bo(*words, "--skip-bad-rows")
        assert (len(bo("trials", "c").rows), len(pd.read_csv("c/candidates.csv"))) == (4, 24)


def test_the_wheel_has_its_templates_and_runs_outside_the_checkout(folder):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder],
        cwd=ROOT,
        check=True,
        capture_output=True,
    )
    ZipFile(next(folder.glob("*.whl"))).extractall("site")
    for command in (["init", "d", "--template", "demo"], ["run", "d", "--trials", "1"], ["report", "d"]):
        subprocess.run(
            [sys.executable, "-m", "bocli", *command],
            env=os.environ | {"PYTHONPATH": str(folder / "site")},
            check=True,
            capture_output=True,
        )
    assert Path("site/bocli/configs/demo/coating.py").exists()
    assert Path("d/report.html").exists()
