"""Seconds and peak memory of one batch, and of the largest jobs, as whole processes.

Run it on an idle machine, and compare within one run.

python -m tests.benchmarks.speed [CASE...] [--data FOLDER] [--peers] [--device cuda]
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from tests.benchmarks import tables
from tests.campaigns import UNIT, box, write_campaign

BO = str(Path(sys.executable).with_name("bo"))
LIMIT = "60"  # seconds, for a peer


def results(width, count, goals=1):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.random((count, width)).round(6), columns=list(box(width)))
    shifted = [x - centre for centre in rng.random((goals, width))]
    return x.assign(**{f"y{i}": -(d**2).sum(axis=1) + 0.1 * np.cos(9 * d).sum(axis=1) for i, d in enumerate(shifted)})


def plain(width, count, batch=4, goals=1, *, imported=True, **spec):
    def prepare(folder, _):
        objectives = {f"y{index}": {"goal": "maximize"} for index in range(goals)}
        campaign = write_campaign(folder, parameters=box(width), objectives=objectives, batch_size=batch, **spec)
        (rows := results(width, count, goals)).to_csv(folder / "results.csv", index=False)
        if imported:
            campaign.observe(
                rows.assign(fidelity=np.resize(["a", "a", "a", "b", "a", "b", "c"], count))
                if "fidelities" in spec
                else rows
            )

    return prepare


def everything(folder, _):
    parameters = box(2) | {
        "oven": UNIT | {"shared": True},
        "gas": {"type": "categorical", "values": ["Ar", "N2", "air"]},
    }
    spec = {
        "mixtures": {"metals": {"parts": ["Cu", "Ag", "Au", "Ni"], "step": 0.01, "max_parts": 3}},
        "conditions": {"wet": {"bounds": [0, 1]}},
        "objectives": {"a": {"goal": "maximize"}, "b": {"goal": "match", "target": 0.5}},
        "outcomes": {"glass": {"type": "binary"}},
        "constraints": ["x0 * x1 <= 0.6", 'gas != "air" or oven <= 0.8', "glass"],
        "batch_size": 24,
    }
    campaign, rng = (
        write_campaign(folder, parameters=parameters, **spec, strategy={"acquisition": "random"}),
        np.random.default_rng(0),
    )
    rows = pd.concat([campaign.suggest(10) for _ in range(5)])
    found = {
        "a": rows["x0"] + rows["Cu"] - rows["oven"] ** 2,
        "b": rows["x1"] + rows["Ag"],
        "glass": rows["Ni"] < 0.5,
        "wet": rng.random(50),
    }
    campaign.observe(rows.assign(**found, status=np.where(rows["x0"] > 0.85, "failed", "pending")))
    write_campaign(folder, parameters=parameters, **spec)


def large_pool(folder, _):
    rows = results(8, 500_000)
    write_campaign(
        folder, rows.iloc[:, :8], parameters={name: {"type": "continuous"} for name in box(8)}, batch_size=8
    ).observe(rows[:200].rename(columns={"y0": "y"}))


def formulas(folder, data):
    table = tables.read(data, "band_gaps_dft")
    campaign = write_campaign(
        folder, table[["composition"]], parameters={"composition": {"type": "formula"}}, batch_size=8
    )
    some = table.sample(200, random_state=0)
    campaign.observe(pd.DataFrame({"candidate": some.index, "y": some["band_gap"]}))
    campaign.suggest(dry_run=True)  # which fills the cache


def molecules(count):
    """A pool of substituted rings, with 50 results. `check` fills the cache of their features."""
    groups = ["F", "Cl", "Br", "O", "N", "OC", "C#N", "C(=O)O", "C(N)=O", "S(C)(=O)=O", "N(C)C", "C(F)(F)F", "CCO"]
    groups += ["C2CC2", "c2ccccc2", "c2ccncc2", "N2CCOCC2", "c2cccs2", "C=C", "CC(C)C"]
    rings = ["c1c({})cc({})c({})c1{}", "c1c({})nc({})c({})c1{}", "C1C({})N(C{})C({})C1{}"]

    def prepare(folder, _):
        rng = np.random.default_rng(0)
        every = [ring.format(*chosen) for ring in rings for chosen in product(groups, repeat=4)]
        pool = pd.DataFrame({"m": [every[place] for place in rng.permutation(len(every))[:count]]})
        campaign = write_campaign(folder, pool, parameters={"m": {"type": "molecule"}}, batch_size=4)
        campaign.observe(
            pd.DataFrame({"candidate": range(50), "y": pool["m"][:50].str.count("c") + rng.normal(size=50)})
        )
        subprocess.run([BO, "check", folder], capture_output=True, check=True)

    return prepare


def evolution(folder, _):
    (folder / "f.py").write_text("def f(t):\n    return {'a': t['x0'], 'b': 1 - t['x0'] + t['x1']}\n")
    objectives = {name: {"goal": "minimize"} for name in "ab"}
    write_campaign(
        folder,
        parameters=box(4),
        objectives=objectives,
        strategy={"acquisition": "evolutionary"},
        evaluate={"python": "f.py:f"},
    )


LEVELS = {"a": {"cost": 1}, "b": {"cost": 5}, "c": {"cost": 25, "target": True}}
CASES = {  # how to prepare it, the command, and the batch size if the peers can run it too
    "small": (plain(6, 50), ["suggest"], 4),
    "two objectives": (plain(6, 100, 8, goals=2), ["suggest"], 8),
    "50 parameters": (plain(50, 200, 8), ["suggest"], 8),
    "batch of 96": (plain(8, 192, 96), ["suggest"], 96),
    "2,000 results": (plain(10, 2000, 16), ["suggest"], 16),
    "20,000 results": (plain(10, 20_000, 16), ["suggest"], None),
    "four objectives": (plain(8, 100, 8, goals=4), ["suggest"], None),
    "ten objectives": (plain(14, 150, 8, goals=10), ["suggest"], None),
    "all features": (everything, ["suggest"], None),
    "three fidelities": (plain(6, 200, 8, fidelities=LEVELS), ["suggest"], None),
    "43,921 formulas": (formulas, ["suggest"], None),
    **{f"{count:,} molecules": (molecules(count), ["suggest"], None) for count in (10_000, 100_000)},
    "pool of 500,000": (large_pool, ["suggest"], None),
    **{
        f"import {count:,}": (plain(6, count, imported=False), ["observe", "--file", "results.csv"], None)
        for count in (50_000, 500_000)
    },
    "evolve 2,000": (evolution, ["run", "--trials", "2000"], None),
}


def timed(command, prepared, repeats):
    """The median seconds, or None where it did not answer, and the peak MiB. Slow ones are run once."""
    seconds, peak = [], 0
    while len(seconds) < repeats and sum(seconds) < 8:
        with tempfile.TemporaryDirectory() as scratch:
            folder, began = shutil.copytree(prepared, Path(scratch, "copy")), time.perf_counter()
            # Through `time`, since a child of this process would start out with its memory.
            done = subprocess.run(
                ["time", "-f", "%M", *command],
                cwd=folder,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                check=False,
            )
            seconds.append(time.perf_counter() - began)
            peak = max(peak, int(done.stderr.split()[-1]) // 1024)
            if done.returncode:
                return None, peak
    return statistics.median(seconds), peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--data", help="a folder with band_gaps_dft.csv")
    parser.add_argument("--peers", action="store_true", help="time plain BoTorch and Optuna too")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    os.environ |= {"BO_DEVICE": arguments.device, "PYTHONPATH": str(Path(__file__).parents[2])}
    with tempfile.TemporaryDirectory() as empty:
        print(f"{'import torch':22}{timed([sys.executable, '-c', 'import torch'], empty, 3)[0]:6.2f} s")
    for name in (name for name in arguments.cases if arguments.data or CASES[name][0] is not formulas):
        prepare, command, batch = CASES[name]
        with tempfile.TemporaryDirectory() as folder:
            prepare(Path(folder), arguments.data)
            figures = {"bo": timed([BO, *command], folder, 3)}
            for peer in ("optuna", "botorch") if batch and arguments.peers else ():
                figures[peer] = timed(
                    ["timeout", LIMIT, sys.executable, "-m", "tests.benchmarks.peers", peer, "results.csv", str(batch)],
                    folder,
                    3,
                )
        print(
            f"{name:22}",
            *(f"{who} {f'{s:.2f} s' if s else 'no answer'} {mib} MiB | " for who, (s, mib) in figures.items()),
            flush=True,
        )


if __name__ == "__main__":
    main()
