"""The manual and the worked campaigns, run as a reader would."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from pydantic import BaseModel
from typer.main import get_command

import bocli
from bocli.cli.main import app
from bocli.spec import execution, inputs, outcomes, schema
from tests.conftest import ROOT, declare, finish, needs_operon, spawn

PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("campaigns/**/README.md")])
COMMANDS = get_command(app).commands


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, flags=re.DOTALL)


def follow(bo, text):
    for line in re.findall(r"^\$ (.*)", "".join(blocks(text, "console")), flags=re.MULTILINE):
        program, *words = shlex.split(line)
        if program == "cd":
            os.chdir(words[0])
        elif program == "bo":
            bo(*words)
        else:  # written out here, since Windows has no printf
            assert (program, words[1]) == ("printf", ">")
            Path(words[2]).write_text(words[0].replace("\\n", "\n"), encoding="utf-8")


def test_the_tutorial_works(bo):
    follow(bo, page("docs/tutorial.md"))
    assert bo("best").rows[0]["temperature"] == "855"
    assert all("cannot be judged on fewer than 10" in bo(command).err for command in ("cross-validate", "explain"))


def test_the_readmes_loop_and_the_python_example_work(bo):
    follow(bo, page("README.md"))
    exec(*blocks(page("docs/commands.md"), "python"), {})
    assert bo("best", "alloy").rows[0]["hardness"] == "402"


def test_the_guide_to_measurements_works(bo):
    text = page("docs/measurements.md")
    declare(*blocks(text, "yaml"))
    replicates, limits = (f"```console\n{block}```" for block in blocks(text, "console"))
    follow(bo, replicates)
    assert all(
        " ".join(line.split()) in " ".join(text.split()) for line in bo("best", "--format", "table").out.splitlines()
    )
    follow(bo, limits)
    assert bo("best").rows[0]["strength"] == ">120"


def test_the_furnace_walk_through_works(bo):
    shutil.copy(ROOT / "campaigns/furnace/campaign.yaml", ".")
    follow(bo, page("campaigns/furnace/README.md"))
    assert bo("trials").frame.groupby("batch")["temperature"].nunique().tolist() == [1, 1]


@pytest.mark.parametrize(
    "text", [block for path in PAGES for block in blocks(page(path), "yaml")], ids=lambda text: text[-20:]
)
def test_each_campaign_file_in_the_manual_gives_a_batch(bo, text):
    declare(text)
    Path("mine.py").write_text(blocks(page("docs/botorch.md"), "python")[1])
    assert bo("suggest").rows


def test_the_botorch_examples_work(bo):
    text, names = page("docs/botorch.md"), {}
    taking, giving = blocks(text, "python")
    exec(taking, names)
    assert names["recipe"]["temperature"][0] == pytest.approx(640, abs=40)
    declare(*blocks(text, "yaml"))
    Path("mine.py").write_text(giving)
    for temperature in range(300, 901, 150):
        bo("observe", f"temperature={temperature}", f"hardness={-abs(temperature - 650)}")
    assert bo("suggest").frame["temperature"][0] == pytest.approx(650, abs=60)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_is_described_with_the_options_that_it_has(bo, name):
    section = page("docs/commands.md").split(f"## bo {name}\n")[1].split("\n## ")[0]
    options = {flag for parameter in COMMANDS[name].params for flag in parameter.opts if flag.startswith("--")}
    assert {*re.findall(r"--[a-z-]+", section.replace("| ---", ""))} | {"--format", "--device"} == options | {
        "--format",
        "--device",
    }
    assert all(option in re.sub(r"\x1b\[[\d;]*m", "", bo(name, "--help").out) for option in options)


def test_each_key_of_the_campaign_file_is_described():
    sections = [
        each
        for module in (execution, inputs, outcomes, schema)
        for each in vars(module).values()
        if isinstance(each, type(BaseModel))
    ]
    text = page("docs/campaign-file.md") + page("docs/clusters.md")
    assert [
        key for section in sections for key in section.model_fields if not re.search(rf"`{key}\b|\b{key}:", text)
    ] == []


def test_links_lead_somewhere():
    links = [path.parent / link for path in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page(path))]
    assert [link for link in links if not link.exists()] == []


def test_the_manuals_job_script_is_the_templates():
    assert page("configs/slurm/array.sh") in blocks(page("docs/clusters.md"), "sh")


@pytest.mark.usefixtures("folder")
def test_the_version_and_shell_completion_are_offered():
    assert finish(spawn("--version")).out == f"bo {bocli.__version__}\n"
    asking = os.environ | {"_BO_COMPLETE": "complete_bash", "COMP_WORDS": "bo sug", "COMP_CWORD": "1"}
    assert finish(spawn(env=asking)).out.split() == ["suggest"]


@pytest.mark.parametrize(
    "names",
    [
        "grain-boundary",
        "alloy",
        "heating",
        "network",
        "dye",
        pytest.param("barriers", marks=needs_operon),
        "potential potential/nickel",
    ],
)
def test_two_trials_of_each_worked_campaign_run(bo, names):
    shutil.copytree(ROOT / "campaigns", "c", ignore=shutil.ignore_patterns("trials.csv", "history.jsonl", "runs"))
    for name in names.split():
        bo("run", Path("c", name), "--trials", 2, "--workers", 1)
        assert [row["status"] for row in bo("trials", Path("c", name)).rows] == ["completed"] * 2
