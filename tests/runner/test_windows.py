"""`bo run` through whichever shell the system has, and a trials.csv that Excel holds open."""

import json
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from bocli.errors import InputError
from bocli.runner.host import cmd
from tests.conftest import SIMPLE, WINDOWS, declare, finish, spawn, wait_for, write
from tests.runner.test_running import SPEC, evaluating, is_alive, starts, statuses

needs_windows = pytest.mark.skipif(not WINDOWS, reason="needs Windows")

LABELS = [
    "c d",
    "a & echo x > hacked",
    '" & echo x > hacked & "',
    "%PATH%",
    "5% Pd/C",
    "!PATH!^",
    "α|β",
    "C:\\a b\\",
    'a\\"b',
]
HELD = """
    import os, pathlib, subprocess, sys, time
    campaign = pathlib.Path(os.environ["BO_campaign"])
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(99)"])
    with open(campaign / "starts-1", "a") as starts:
        print(os.getpid(), child.pid, file=starts)
    while not (campaign / "go").exists():
        time.sleep(0.05)
    print("y=1")
"""


def running(script, arguments="", spec=SPEC, **options):
    write("script.py", script)
    evaluating(f'"{sys.executable}" "{{campaign}}/script.py" {arguments}', spec, **options)


def test_a_value_reaches_a_program_as_one_word_of_text(bo):
    spec = SPEC.replace("continuous, bounds: [0, 1]", f"categorical, values: {json.dumps(LABELS)}")
    script = "import json, sys\njson.dump(sys.argv[1:], open('got.json', 'w'))\nprint('y=1 note=α')\n"
    running(script, '{x} "{x}" "-{x}-" {previous_run} {trial}', spec, workers=2)
    bo("run")
    rows = bo("trials").rows
    assert (sorted(row["x"] for row in rows), {row["note"] for row in rows}) == (sorted(LABELS), {"α"})
    for row in rows:
        got = json.loads(Path("runs", row["trial"], "got.json").read_text())
        assert got == [row["x"], row["x"], f"-{row['x']}-", "", row["trial"]]
    assert not list(Path().rglob("hacked"))


@pytest.mark.parametrize(("command", "value"), [("sim {g}", "a\nb"), ("sim.bat {g}", "%PATH%")])
def test_a_value_that_cmd_would_not_keep_as_text_is_refused(command, value):
    with pytest.raises(InputError, match="would not keep g"):
        cmd.fill(command, {"g": value})


def test_cmd_gets_plain_values_as_they_are_and_others_in_quotes():
    filled = cmd.fill('sim {x} {g}\necho "{g}" {other}', {"x": 0.5, "g": '"b" & 5%'})
    assert filled == 'sim 0.5 """b"" & 5"%"" && echo """b"" & 5"%"" {other}'


def test_a_timeout_ends_a_program_and_its_children(bo):
    running(HELD, timeout=4)
    bo("run", "--trials", 1)
    assert "timed out" in bo("trials").rows[0]["note"]
    wait_for(lambda: list(map(is_alive, starts(1))) == [False, False], seconds=5)


def test_a_program_outlives_its_driver_and_its_result_is_recorded(bo):
    running(HELD)
    driver = spawn("run")
    wait_for(lambda: starts(1))
    driver.kill()
    driver.wait()
    Path("go").touch()
    wait_for(lambda: statuses(bo) == ["completed"])


def test_a_program_dies_with_its_worker_and_is_run_again(bo):
    running(HELD)
    driver = spawn("run", "--trials", 1)
    wait_for(lambda: starts(1))
    (worker,) = Path("runs/1/.running").iterdir()
    psutil.Process(int(worker.name.split("+")[2])).kill()
    wait_for(lambda: len(starts(1)) == 4)
    wait_for(lambda: not any(map(is_alive, starts(1)[:2])), seconds=5)
    Path("go").touch()
    finish(driver)
    assert statuses(bo) == ["completed"]


def test_the_time_limit_stops_a_program_and_the_next_run_goes_on(bo):
    running(HELD)
    bo("run", "--time-limit", "6s")
    wait_for(lambda: list(map(is_alive, starts(1))) == [False, False], seconds=5)
    Path("go").touch()
    bo("run", "--trials", 1)
    assert statuses(bo) == ["completed"]


@contextmanager
def open_in_excel():
    """Windows denies the rename while any program has the file open. Elsewhere that is imitated."""
    original = Path.replace

    def replace(path, target):
        if Path(target).name == "trials.csv":
            raise PermissionError(13, "Access is denied", str(path))
        return original(path, target)

    with Path("trials.csv").open("rb"), pytest.MonkeyPatch.context() as patch:
        if not WINDOWS:
            patch.setattr(Path, "replace", replace)
        yield


@pytest.mark.parametrize("command", ["suggest", "observe x=0.5 gas=Ar y=1", "cancel -t 1"])
def test_a_file_that_excel_holds_open_gets_a_plain_message_and_nothing_changes(bo, folder, command):
    declare(SIMPLE, "strategy: {acquisition: random}")
    bo("suggest")
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    with open_in_excel():
        assert "Close trials.csv" in bo(*command.split(), status=1).err
        bo("status")
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before
    assert bo("suggest").rows[0]["trial"] == "2"


@needs_windows
def test_a_run_waits_for_excel_to_close_the_file(bo):
    running(HELD)
    driver = spawn("run", "--trials", 1)
    wait_for(lambda: starts(1))
    with open_in_excel():
        Path("go").touch()
        wait_for(lambda: "Close trials.csv" in driver.stderr.readline())
    finish(driver)
    assert statuses(bo) == ["completed"]


@needs_windows
def test_a_batch_file_gets_its_values(bo):
    write("sim.bat", "@echo off\necho y=%1\n")
    evaluating('"{campaign}\\sim.bat" {x}')
    (best,) = bo("run", "--trials", 1).rows
    assert best["y"] == best["x"]
