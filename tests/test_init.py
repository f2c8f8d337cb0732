import os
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
    assert all(f"Left out {name}" in told for name in ("Sample ID", "furnace", "checked"))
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
