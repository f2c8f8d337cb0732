import json
import math
import os
import re
import shutil
import subprocess
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn import metrics

from bocli.insight import shapley, validation
from bocli.spec.expression import Expression
from bocli.study import Study
from tests.campaigns import UNIT, box, pool_parameters, write_campaign
from tests.conftest import needs_operon, write

GAS = {"gas": {"type": "categorical", "values": ["Ar", "N2", "He"]}}


def rows(count, width=3):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.random((count, width)).round(3), columns=list(box(width))).assign(
        gas=rng.choice(["Ar", "N2", "He"], count)
    )


def law(table):
    return 6 * table["x0"] - 2 * table["x1"] + 2 * (table["gas"] == "N2")


@pytest.fixture
def lawful(folder):
    campaign = write_campaign(folder, parameters=box(3) | GAS)
    campaign.observe(rows(40).assign(y=law))
    return campaign


class TestPredict:
    @pytest.mark.usefixtures("lawful")
    def test_it_adds_to_any_table_in_the_users_units(self, bo):
        write("q.csv", "name;X0;x1;x2;gas\nfirst;0,5;0,5;0,5;n2\n")
        (row,) = json.loads(bo("predict", "--file", "q.csv", "--format", "json").out)
        assert (row["name"], row["y_mean"], row["y_sd"]) == (
            "first",
            pytest.approx(4, abs=0.1),
            pytest.approx(0, abs=0.3),
        )
        write("q.csv", "x0,x1,gas\n0.5,0.5,Ar\n")
        assert 'no column "x2"' in bo("predict", "--file", "q.csv", status=2).err

    def test_values_that_differ_only_in_their_last_digits_are_told_apart(self, bo, folder):
        campaign = write_campaign(folder, parameters=box(1), objectives={"y": {"goal": "minimize"}})
        campaign.observe([{"x0": step / 4, "y": round(-21543.1 - step / 1e4, 4)} for step in range(5)])
        (best,) = bo("best", "--predicted").rows
        assert (best["y"], float(best["y_mean"])) == ("-21543.1004", pytest.approx(-21543.1004, abs=3e-5))

    def test_intervals_are_as_wide_as_the_held_out_errors_call_for(self, folder):
        """Nine tenths of errors of ±1 lie within 1, where a normal with their sd would need 1.64."""
        campaign = write_campaign(folder, parameters=box(1))
        x = np.linspace(0, 1, 200)
        campaign.observe(pd.DataFrame({"x0": x, "y": 20 * x + np.random.default_rng(0).choice([-1, 1], 200)}))
        assert 1.645 * campaign.predict({"x0": 0.5})["y_sd"][0] == pytest.approx(1.2, abs=0.2)

    def test_it_needs_results(self, bo, folder):
        write_campaign(folder, parameters=box(1))
        write("q.csv", "x0\n0.5\n")
        assert "at least two different results" in bo("predict", "--file", "q.csv", status=2).err


class TestCrossValidation:
    @pytest.mark.usefixtures("lawful")
    def test_the_scores_are_scikit_learns(self, folder):
        with Study(folder).modelling(Study(folder).read(), names=()) as models:
            check = validation.cross_validate(models.data, "y", surrogate="forest")
        pair = check.measured, check.predicted["mean"]
        expected = [
            metrics.root_mean_squared_error(*pair),
            metrics.mean_absolute_error(*pair),
            metrics.r2_score(*pair),
            spearmanr(*pair)[0],
        ]
        assert list(check.scores().values())[:4] == pytest.approx(expected)

    @pytest.mark.usefixtures("lawful")
    def test_surrogates_stand_side_by_side_with_a_verdict(self, bo):
        found = bo("cross-validate", "--surrogate", "forest,ridge")
        assert [row["surrogate"] for row in found.rows] == ["forest", "ridge"]
        assert "ridge does best here, and predicts well" in found.err

    def test_a_spot_check_is_the_first_folds_of_the_whole(self, folder):
        write_campaign(folder, parameters=box(3) | GAS, strategy={"surrogate": "ridge"}).observe(
            rows(350).assign(y=law)
        )
        with Study(folder).modelling(Study(folder).read(), names=()) as models:
            spot, whole = validation.spot_check(models.data, "y"), validation.cross_validate(models.data, "y")
        assert (len(spot.trials), len(whole.trials)) == (140, 350)
        assert spot.predicted["mean"] == pytest.approx(whole.predicted["mean"][np.isin(whole.trials, spot.trials)])

    def test_replicates_cannot_give_noise_away(self, bo, folder):
        noise = rows(25).assign(y=np.random.default_rng(1).normal(size=25))
        write_campaign(folder, parameters=box(3)).observe(pd.concat([noise] * 3).drop(columns="gas"))
        assert bo("cross-validate").frame["r2"][0] < 0.2
        assert "Do not believe this yet: the model of y predicts little better" in bo("explain").err

    def test_a_binary_outcome_gets_a_confusion_matrix(self, bo, folder):
        table = rows(60, 2).assign(y=lambda t: t["x0"] > 0.6)
        write_campaign(
            folder, parameters=box(2) | GAS, objectives={"y": {"goal": "maximize", "type": "binary"}}
        ).observe(table)
        (row,) = bo("cross-validate").frame.to_dict("records")
        assert row["true_1"] + row["false_0"] == table["y"].sum()
        assert row["accuracy"] == pytest.approx((row["true_1"] + row["true_0"]) / 60, abs=1e-3)
        assert row["accuracy"] > 0.85


class TestExplanations:
    @pytest.mark.parametrize(("evaluations", "tolerance"), [(100_000, 1e-12), (1150, 0.05)], ids=["exact", "sampled"])
    def test_shapley_values_are_those_of_the_definition(self, monkeypatch, evaluations, tolerance):
        monkeypatch.setattr(shapley, "EVALUATIONS", evaluations)

        def function(x):
            return 3 * x[:, 0] + x[:, 1] * x[:, 2] + np.sin(x[:, 0] * x[:, 3] * x[:, 4])

        rng = np.random.default_rng(0)
        explained, background, expected = rng.random((3, 6)), rng.random((6, 6)), np.zeros((3, 6))
        for order in permutations(range(6)):
            for row, shares in zip(explained, expected, strict=True):
                mixed = background.copy()
                for column in order:
                    before, mixed[:, column] = function(mixed).mean(), row[column]
                    shares[column] += (function(mixed).mean() - before) / math.factorial(6)
        assert shapley.shapley(function, explained, background, rng) == pytest.approx(expected, abs=tolerance)

    @pytest.mark.usefixtures("lawful")
    def test_inputs_are_listed_by_importance_with_their_direction(self, bo):
        found = [(row["input"], row["direction"]) for row in bo("explain").rows]
        assert [found[0], found[2], found[3][0]] == [("x0", "rises with it"), ("x1", "falls with it"), "x2"]
        assert found[1][1].startswith("highest with N2")
        assert "█" in bo("explain", "--format", "table").out

    @pytest.mark.usefixtures("lawful")
    def test_one_trial_is_explained_in_the_outcomes_unit(self, bo):
        shares, table = bo("explain", "-t", 3).frame.set_index("input")["shap"], rows(40)
        assert shares["x0"] == pytest.approx(6 * (table["x0"][2] - table["x0"].mean()), abs=0.1)
        assert shares.sum() == pytest.approx(law(table)[2] - law(table).mean(), abs=0.1)

    def test_an_interaction_and_a_peak_are_found(self, bo, folder):
        table = rows(60).assign(y=lambda t: 8 * (t["x0"] - 0.5) * (t["x1"] - 0.5) - 5 * (t["x2"] - 0.5) ** 2)
        write_campaign(folder, parameters=box(3) | GAS).observe(table)
        found = {row["input"]: row for row in bo("explain").rows}
        assert (found["x0"]["interacts_with"], found["x2"]["interacts_with"], found["x2"]["direction"][:10]) == (
            "x1",
            "",
            "peaks near",
        )


@needs_operon
class TestFormulas:
    def fitted(self, bo, folder, name, bounds, function):
        x = np.linspace(*bounds, 60)
        campaign = write_campaign(folder, parameters={name: {"type": "continuous", "bounds": bounds}, "other": UNIT})
        rng = np.random.default_rng(0)
        campaign.observe(pd.DataFrame({name: x, "other": rng.random(60), "y": function(x) * rng.normal(1, 0.02, 60)}))
        return next(row["formula"] for row in bo("fit-formula", "--effort", 0.5).rows if row["chosen"] == "1")

    def test_an_arrhenius_law_is_recovered_and_can_be_a_prior(self, bo, folder):
        text = self.fitted(bo, folder, "T (K)", [400, 900], lambda t: 2e5 * np.exp(-4000 / t))
        found = re.fullmatch(r"([\d.e+]+)\*exp\(-([\d.]+)/`T \(K\)`\)", text)
        assert found, text
        assert list(map(float, found.groups())) == pytest.approx([2e5, 4000], rel=0.1)
        write_campaign("again", parameters={"T (K)": UNIT}, objectives={"y": {"goal": "maximize", "prior": text}})
        space = {}
        exec(bo("fit-formula", "--effort", 0.5, "--export", "python").out, space)
        assert space["y"](T_K=700) == pytest.approx(float(Expression.parse(text)({"T (K)": 700})))
        assert r"\text{T (K)}" in bo("fit-formula", "--effort", 0.1, "--export", "latex").out

    def test_a_power_law_is_recovered(self, bo, folder):
        text = self.fitted(bo, folder, "d", [1, 50], lambda d: 7 * d**-0.62)
        assert Expression.parse(text)({"d": np.array([0.1, 5000])}) == pytest.approx(
            7 * np.array([0.1, 5000]) ** -0.62, rel=0.1
        ), text

    def test_a_law_with_two_regimes_is_fitted(self, bo, folder):
        def kinked(x):
            return np.minimum(1 + 3 * x, 9 - x)

        x = np.linspace(0, 6, 50)
        assert Expression.parse(self.fitted(bo, folder, "x", [0, 6], kinked))({"x": x, "other": 0.5}) == pytest.approx(
            kinked(x), abs=0.25
        )


class TestReplays:
    def test_a_pool_is_replayed_beside_random_search_and_left_untouched(self, bo, folder):
        pool = rows(200)
        write_campaign(folder / "c", pool.assign(y=law), parameters=pool_parameters(pool), batch_size=5)
        before = sorted(Path("c").rglob("*"))
        found = bo(
            "benchmark", "c", "--strategy", "ridge+exploit", "--seeds", 3, "--trials", 25, "-o", "out"
        ).frame.set_index("strategy")
        ours, curves = found.loc["ridge+exploit"], pd.read_csv("out/curves.csv")
        assert ours["enhancement"] == pytest.approx(ours["top_found"] / (25 / 200), rel=1e-4)
        assert ours["acceleration_low"] > 4
        assert ours["regret"] == 0 < found["regret"]["random"]
        assert (curves["best"] + curves["regret"]).tolist() == pytest.approx([law(pool).max()] * 50, rel=1e-4)
        assert (sorted(Path("c").rglob("*")), Path("out/benchmark.html").exists()) == (before, True)
        assert "no surrogate or acquisition" in bo("benchmark", "c", "--strategy", "forrest", status=2).err

    def test_a_cheap_evaluation_is_replayed_too(self, bo):
        bo("init", "d", "--template", "demo")
        before = sorted(Path("d").rglob("*"))
        assert "mean regret" in bo("benchmark", "d", "--seeds", 2, "--trials", 7, "--format", "table").out
        assert sorted(Path("d").rglob("*")) == before


class TestTheReport:
    HOSTILE = '<img src=x onerror="console.error(1)"></script><b>'

    def titles(self):
        return re.findall(r"<h2>(.*)</h2>", Path("report.html").read_text(encoding="utf-8"))

    @pytest.mark.parametrize(
        ("count", "expected"), [(0, []), (3, ["Best trials", "Progress", "Trials across the parameters", "All trials"])]
    )
    def test_only_the_sections_that_apply_appear(self, bo, folder, count, expected):
        write_campaign(folder, parameters=box(3) | GAS).observe(rows(count).assign(y=law))
        bo("report")
        assert self.titles() == expected

    @pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
    def test_it_draws_offline_without_errors_and_users_text_stays_text(self, bo, folder):
        parameters = {self.HOSTILE: {"type": "categorical", "values": [self.HOSTILE, "=1+1"]}, **box(2)}
        objectives = {"y": {"goal": "maximize", "unit": self.HOSTILE}, "z": {"goal": "minimize", "scale": "log"}}
        levels = {"a": {"cost": 1}, "b": {"cost": 5, "target": True}}
        campaign = write_campaign(
            folder,
            parameters=parameters,
            mixtures={"m": {"parts": list("pqr")}},
            objectives=objectives,
            fidelities=levels,
        )
        for level in levels:
            batch = campaign.suggest(8, fidelity=level)
            campaign.observe(
                batch.assign(
                    y=batch["x0"] + batch["p"], z=1 + batch["p"], note=self.HOSTILE, status=["failed"] + ["pending"] * 7
                )
            )
        before = Path("trials.csv").read_bytes()
        bo("report")
        exports = """<script>Promise.all(drawn).then(async (plots) => {
            document.body.dataset.tables = figures().filter((figure) => asCsv(figure).split("\\n").length > 2).length;
            document.body.dataset.image = (await Plotly.toImage(plots[0], {format: "svg"})).slice(0, 18);
        })</script>"""
        with Path("report.html").open("a") as stream:
            stream.write(exports)
        quiet = "--disable-gpu --disable-quic --no-first-run"
        quiet += " --disable-background-networking --disable-component-update --disable-sync"
        flags = [
            *quiet.split(),
            "--host-resolver-rules=MAP * ~NOTFOUND",
            "--enable-logging=stderr",
            f"--user-data-dir={folder}/profile",
        ]
        command = [
            "chromium",
            "--headless",
            *flags,
            *["--no-sandbox"] * (os.geteuid() == 0),
            "--virtual-time-budget=20000",
            "--dump-dom",
        ]
        page = subprocess.run(
            [*command, (folder / "report.html").as_uri()], capture_output=True, text=True, check=True, timeout=120
        )
        body = re.sub(r"<script.*?</script>", "", page.stdout, flags=re.DOTALL)
        assert "CONSOLE" not in page.stderr
        count = body.count("<figure")
        assert f'data-drawn="{count}" data-tables="{count}" data-image="data:image/svg+xml"' in body
        assert "<img src" not in re.sub(r'data-unformatted="[^"]*"', "", body)
        assert re.search(r"<text[^>]*>[^<]*&lt;img src=x", body)
        assert ({"Pareto front", "The model of z", "What matters"} <= {*self.titles()}, "ternarylayer" in body) == (
            True,
            True,
        )
        assert Path("trials.csv").read_bytes() == before
