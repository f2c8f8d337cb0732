import json
from pathlib import Path

import pytest

from bocli.spec.load import load
from tests.conftest import SIMPLE, declare

Y = "objectives: {y: {goal: maximize}}\n"
X = "parameters: {x: {type: continuous, bounds: [0, 1]}}\n"


def test_yaml_is_read_as_a_scientist_means_it(folder):
    declare("""
        parameters:
          rate: {type: continuous, bounds: [1e-4, 1e-1], scale: log}
          gas: {type: categorical, values: [NO, No, off, 007, 1:2:1, None, 1.10]}
        objectives: {y: {goal: maximize}}
        evaluate: {command: "true", timeout: 1h30m, slurm: {time: 12:00:00}}
    """)
    spec = load(folder / "campaign.yaml")
    assert spec.parameters["rate"].bounds == (0.0001, 0.1)
    assert spec.parameters["gas"].values == ("NO", "No", "off", "007", "1:2:1", "None", "1.10")
    assert (spec.evaluate.timeout, spec.evaluate.slurm.time) == (5400, "12:00:00")


def test_anchors_and_merges_work(folder):
    declare("parameters:\n  a: &unit {type: continuous, bounds: [0, 1]}\n  b: {<<: *unit, step: 0.5}\n", Y)
    assert load(folder / "campaign.yaml").parameters["b"].model_dump(exclude_unset=True) == {
        "type": "continuous",
        "bounds": (0, 1),
        "step": 0.5,
    }


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(folder, encoding):
    text = "parameters:\r\n  T (°C): {type: integer, bounds: [1, 5]}\r\n" + Y
    Path("campaign.yaml").write_bytes(text.encode(encoding))
    assert list(load(folder / "campaign.yaml").parameters) == ["T (°C)"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (X + Y + "batchsize: 4", 'campaign.yaml:3: batchsize: unknown key. Did you mean "batch_size"?'),
        (X + Y + "seed: 1\nseed: 2", 'campaign.yaml:4: "seed" is repeated from line 3'),
        (X + Y + "version: 2\nfuture: 1", "Upgrade bo"),
        (X, "`objectives` is missing"),
        (Y, "there is nothing to vary"),
        (X + "objectives: {y: {goal: maximise}}", 'Did you mean "maximize"?'),
        (X + "objectives: {y: {goal: match}}", "`target` go together"),
        (X + "objectives: {X: {goal: maximize}}", '"X" clashes with "x"'),
        (X + "objectives: {x_sem: {goal: maximize}}", 'derives from "x"'),
        (X + "objectives: {Status: {goal: maximize}}", "a column of bo's own"),
        (
            Y + "parameters:\n  r: {type: continuous, bounds: [0, 0.1], scale: log}",
            "campaign.yaml:3: parameters.r: a log scale needs bounds above 0, got [0, 0.1]",
        ),
        (Y + "parameters:\n  r: {type: continuous, bounds: [0,5, 1,5]}", "decimal points"),
        (Y + "parameters:\n  r: {type: continuous, bounds: [2, 1]}", "must be below"),
        (Y + "parameters:\n  r: {type: continuous, bounds: [0, .inf]}", "expected a number"),
        (Y + "parameters:\n  r: {type: continuous}", "needs `bounds"),
        (Y + "parameters:\n  r: {type: categorical, bounds: [0, 1]}", "`bounds` does not apply"),
        (Y + "parameters:\n\tr: {type: integer, bounds: [0, 1]}", "campaign.yaml:3: YAML does not allow tabs"),
        (Y + "parameters:\n  f: {type: formula, values: [MAPbI3, NaCl]}", 'the formula "MAPbI3"'),
        (Y + "parameters:\n  f: {type: formula, values: [CuSO4.5H2O, NaCl]}", "water of hydration"),
        (Y + "mixtures:\n  m: {parts: [a, b], step: 0.3}", "campaign.yaml:3: mixtures.m: steps of 0.3 cannot sum to 1"),
        (X + Y + "constraints:\n  - x <= 1\n  - z <= 1", 'campaign.yaml:5: constraints: unknown name "z"'),
        (X + Y + "constraints: [x + 1]", "is not a condition"),
        (X + Y + "constraints: [x = 1]", "Write =="),
        (X + Y + "constraints: [x ^ 2 < 1]", "** for a power"),
        (X + Y + "constraints: ['__import__(\"os\") > 0']", "is not a function"),
        (SIMPLE + "    constraints: [gas == Ar]", 'a label needs quotes: "Ar"'),
        (SIMPLE + '    constraints: [gas == "ar"]', 'Did you mean "Ar"?'),
        (SIMPLE + "    constraints: [gas + 1 > 0]", "uses a label as a number"),
        (X + Y + "outcomes: {a: {expression: b}, b: {expression: a}}", "computed from itself"),
        (X + Y + "fidelities: {a: {cost: 1}, b: {cost: 2}}", "none has it"),
        (X + Y + "fidelities: {a: {cost: 1, target: true}, b: {cost: 2, target: true}}", "a, b have it"),
        (X + Y + "fidelities: {a: {cost: 0}, b: {cost: 2, target: true}}", "a cost must be above 0"),
        (X + Y + "fidelities: {a: {cost: 1}, b: {cost: 2, target: true, after: c}}", 'unknown level "c"'),
        (X + Y + "strategy: {acquisition: ehvi}", "needs several objectives"),
        (X + Y + "strategy: {acquisition: random, surrogate: forest}", "uses no model"),
        (X + Y + "learn_from: [nowhere]", "campaign.yaml:3: learn_from: nowhere"),
        (X + Y + "evaluate: {command: 'run {X}'}", "Did you mean {x}?"),
        (X + Y + "seed: " + "[" * 5000, "nested more than"),
        (
            X + Y + "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60)),
            "counting what aliases repeat",
        ),
        (X + Y + "constraints: [" + "+".join("x" * 3000) + " < 1]", "campaign.yaml:3"),
        ("#" * 3_000_000, "is larger than"),
    ],
    ids=lambda value: value[-40:],
)
def test_a_mistake_is_named_with_its_line(bo, text, message):
    declare(text)
    assert message in bo("check", status=2).err


def test_a_file_that_is_not_utf8_says_so(bo):
    Path("campaign.yaml").write_bytes((Y + "parameters: {T °C: {type: integer, bounds: [0, 1]}}").encode("cp1252"))
    assert "campaign.yaml:2: has a character that is not UTF-8" in bo("check", status=2).err


def test_a_folder_without_a_campaign_points_to_init(bo):
    assert "bo init" in bo("status", status=2).err


def test_the_schema_describes_the_keys(bo):
    schema = json.loads(bo("schema").out)
    assert schema["required"] == ["objectives"]
    assert schema["additionalProperties"] is False
    assert "continuous" in schema["$defs"]["Parameter"]["properties"]["type"]["enum"]
