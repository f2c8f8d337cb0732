import json
import signal
import time
from pathlib import Path

import psutil
import pytest

from tests.conftest import declare, finish, needs_posix, spawn, wait_for, write
from tests.sheets import OpenSheet

SPEC = """
    parameters:
      x: {type: continuous, bounds: [0, 1]}
    objectives:
      y: {goal: maximize}
    strategy: {acquisition: random}
"""
# Notes each start, and then waits for the file `go`.
HELD = "echo $$ >> {campaign}/starts-{trial}; until test -e {campaign}/go; do sleep 0.05; done; echo y={x}"


def evaluating(command, spec=SPEC, **options):
    declare(spec, f"evaluate: {json.dumps({'command': command} | options)}\n")


def statuses(bo):
    return [row["status"] for row in bo("trials").rows]


def starts(number):
    path = Path(f"starts-{number}")
    return list(map(int, path.read_text().split())) if path.exists() else []


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_demo_finds_a_good_coating(bo):
    bo("init", "d", "--template", "demo")
    assert float(bo("run", "d").rows[0]["reflectance"]) < 2
    assert "finished" in bo("status", "d").out


@pytest.mark.parametrize(
    "command",
    [
        "echo noise; echo y={x} other=1",
        """echo '{"y": {x}, "extra": [1]}'; echo""",
        """echo "{\\"y\\": $BO_x}" > result.json; echo y=99""",
        "sed -n 's/.*\"x\": \\([0-9.e-]*\\).*/Y = \\1/p' trial.json",
        "cat input.txt",
    ],
)
@needs_posix
def test_a_command_gets_its_trial_and_answers_in_any_of_the_ways(bo, command):
    evaluating(command, templates=["input.txt"])
    write("input.txt", "${x} {keep this}\ny={x}\n")
    bo("run", "--trials", 2)
    assert [row["y"] == row["x"] for row in bo("trials").rows] == [True, True]
    assert Path("runs/1/input.txt").read_text().startswith("${x} {keep this}\n")


@needs_posix
def test_a_label_stays_text_in_any_kind_of_quotes(bo):
    label = "$(touch x) `touch x` 'a' \"b\" *"
    spec = SPEC.replace(
        "x: {type: continuous, bounds: [0, 1]}", f"x: {{type: categorical, values: [{json.dumps(label)}]}}"
    )
    evaluating("""printf '%s\\n' {x} "{x}" '{x}' > got; echo y=1""", spec)
    bo("run")
    assert Path("runs/1/got").read_text().splitlines() == [label] * 3
    assert not Path("runs/1/x").exists()


def test_a_python_function_may_raise_crash_or_hang(bo):
    declare(SPEC, "evaluate: {python: 'f.py:f', timeout: 3}")
    write("f.py", """
        import os, time
        def f(trial):
            print("working")
            return [lambda: {"y": 1}, lambda: 1 / 0, lambda: os._exit(7), lambda: time.sleep(99),
                    lambda: {"y": float("nan")}, lambda: {"status": "failed"},
                    lambda: trial["x"]][trial["trial"] - 1]()
    """)  # fmt: skip
    bo("run", "--trials", 7)
    assert statuses(bo) == ["completed", *["failed"] * 5, "completed"]
    assert "ZeroDivisionError" in Path("runs/2/stderr.log").read_text()
    assert Path("runs/7/stdout.log").read_text() == "working\n"


@needs_posix
def test_a_retry_does_not_see_the_last_attempts_answer(bo):
    evaluating(
        """if test -e once; then echo y=2; else touch once; echo '{"y": 1}' > result.json; exit 1; fi""", retries=1
    )
    assert bo("run", "--trials", 1).rows[0]["y"] == "2"


@pytest.mark.parametrize("line", ["y=3 meV", "y=1,234", "y=", "3", "y=nan"])
def test_an_answer_that_is_not_certain_is_no_result(bo, line):
    evaluating(f"echo {line}")
    bo("run", "--trials", 1)
    assert statuses(bo) == ["failed"]


@needs_posix
def test_a_timeout_ends_the_whole_process_tree(bo):
    evaluating(
        "sleep 99 & echo $! >> {campaign}/starts-1; setsid sleep 99 & echo $! >> {campaign}/starts-1; wait", timeout=1
    )
    bo("run", "--trials", 1)
    assert "timed out" in bo("trials").rows[0]["note"]
    assert list(map(is_alive, starts(1))) == [False, False]


@needs_posix
def test_a_broken_script_is_not_taken_for_bad_recipes(bo):
    evaluating("echo 'no licence for vasp' >&2; exit 9", workers=2)
    assert "no licence for vasp" in bo("run", status=1).err
    assert statuses(bo).count("cancelled") >= 5
    assert "failed" not in statuses(bo)


@needs_posix
def test_a_trial_killed_from_outside_is_run_again_and_then_cancelled(bo):
    evaluating(
        "echo $$ >> {campaign}/starts-{trial}; test {trial} = 1 -a -e once || { touch once; kill -9 $$; }; echo y=1"
    )
    bo("run", "--trials", 2)
    assert (statuses(bo), len(starts(1)), len(starts(2))) == (["completed", "cancelled"], 2, 3)


@needs_posix
def test_a_free_worker_does_not_wait_for_a_slow_one(bo):
    evaluating(
        "case {trial} in 1) " + HELD + ";; 4) touch {campaign}/go; echo y=1;; *) echo y=1;; esac",
        workers=2,
    )
    bo("run", "--trials", 4)
    assert statuses(bo) == ["completed"] * 4


@needs_posix
def test_each_fidelity_has_its_settings_and_the_folder_of_the_one_before(bo):
    levels = """
        fidelities:
          rough: {cost: 1}
          fine: {cost: 3, target: true, after: rough, evaluate: {command: "echo y=$(cat {previous_run}/saved)"}}
        budget: {cost: 8}
    """
    declare(
        SPEC.replace("strategy: {acquisition: random}", ""),
        levels,
        "evaluate: {command: 'echo {x} > saved; echo y={x}1'}",
    )
    (best,) = bo("run").rows
    assert (best["fidelity"], best["y"]) == ("fine", best["x"])


def test_pending_trials_are_taken_up_unless_a_script_has_their_key(bo):
    evaluating("echo y=1")
    bo("suggest")
    bo("suggest", "--key", "mine")
    bo("run", "--trials", 2)
    assert statuses(bo) == ["completed", "pending", "completed"]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, "time limit"])
@needs_posix
def test_a_stop_is_clean_and_the_next_run_goes_on(bo, how):
    evaluating(HELD)
    driver = spawn("run", *(["--time-limit", "5s"] if how == "time limit" else []))
    wait_for(lambda: starts(1))
    if how != "time limit":
        driver.send_signal(how)
    assert "Traceback" not in finish(driver, status=0 if how == "time limit" else 128 + how).err
    assert statuses(bo) == ["pending"]
    wait_for(lambda: not is_alive(starts(1)[0]), seconds=5)
    Path("go").touch()
    bo("run", "--trials", 1)
    assert statuses(bo) == ["completed"]


@pytest.mark.parametrize("restarted", [False, True])
@needs_posix
def test_a_job_outlives_its_driver_and_is_not_run_twice(bo, restarted):
    evaluating(HELD)
    driver = spawn("run")
    wait_for(lambda: starts(1))
    driver.kill()
    driver.wait()
    if restarted:
        driver = spawn("run", "--trials", 1)
        wait_for(lambda: "trial 1" in driver.stderr.readline())
        time.sleep(1)
    Path("go").touch()
    finish(driver, status=0 if restarted else -9)
    wait_for(lambda: statuses(bo) == ["completed"])
    assert len(starts(1)) == 1


@needs_posix
def test_a_killed_worker_takes_its_command_with_it(bo):
    evaluating(HELD)
    driver = spawn("run", "--trials", 1)
    wait_for(lambda: starts(1))
    psutil.Process(starts(1)[0]).parent().kill()
    wait_for(lambda: len(starts(1)) == 2)
    wait_for(lambda: not is_alive(starts(1)[0]), seconds=5)
    Path("go").touch()
    finish(driver)
    assert statuses(bo) == ["completed"]


@needs_posix
def test_a_result_that_could_not_be_recorded_is_recorded_later(bo):
    evaluating("echo $$ >> {campaign}/starts-1; cp ../../trials.csv kept; echo 'x,x,x' >> ../../trials.csv; echo y=5")
    assert "safe in its folder" in bo("run", status=1).err
    Path("runs/1/kept").replace("trials.csv")
    assert (bo("run", "--trials", 1).rows[0]["y"], len(starts(1))) == ("5", 1)


@needs_posix
def test_many_drivers_share_one_budget(bo):
    evaluating("echo $$ >> {campaign}/starts-{trial}; sleep 0.2; echo y={x}", SPEC + "    budget: {trials: 12}\n")
    for driver in [spawn("run") for _ in range(3)]:
        finish(driver)
    assert statuses(bo) == ["completed"] * 12
    assert [len(starts(number)) for number in range(1, 13)] == [1] * 12


def test_quick_evaluations_run_by_the_hundred(bo):
    declare(SPEC.replace("random", "evolutionary"), "budget: {trials: 200}\nevaluate: {python: 'f.py:f', workers: 2}")
    write("f.py", "def f(trial):\n    return {'y': -abs(trial['x'] - 0.3)}\n")
    assert float(bo("run").rows[0]["x"]) == pytest.approx(0.3, abs=0.01)
    assert statuses(bo) == ["completed"] * 200


@needs_posix
def test_a_slip_in_the_campaign_file_does_not_end_a_running_trial(bo):
    evaluating(
        "test {trial} = 1 || { cd {campaign}; until test -e starts-1; do sleep 0.1; done; "
        "cp campaign.yaml good; echo 'sead: 1' >> campaign.yaml; exit; }; " + HELD,
        workers=2,
    )
    assert "sead" in finish(spawn("run"), status=1).err
    wait_for(lambda: starts(1))
    Path("good").replace("campaign.yaml")
    Path("go").touch()
    wait_for(lambda: statuses(bo)[0] == "completed")


def test_a_trial_that_is_made_pending_again_is_run_again(bo):
    evaluating("exit 1")
    bo("run", "--trials", 1)
    evaluating("echo y=2")
    OpenSheet().type(1, status="pending").save()
    assert bo("run", "--trials", 1).rows[0]["y"] == "2"


def test_the_folder_of_another_branchs_trial_is_not_taken_for_a_result(bo):
    evaluating("echo y={x}")
    bo("suggest", "--fix", "x=0.25")
    other = {name: Path(name).read_bytes() for name in ("trials.csv", "history.jsonl")}
    for name in other:
        Path(name).unlink()
    bo("run", "--trials", 1)
    for name, content in other.items():
        Path(name).write_bytes(content)
    assert bo("run", "--trials", 1).rows[0]["y"] == "0.25"


@needs_posix
def test_a_result_keeps_the_settings_that_it_ran_with(bo):
    evaluating(HELD, workers=2)
    driver = spawn("run", "--trials", 2)
    wait_for(lambda: starts(1) and starts(2))
    OpenSheet().type(1, x=0.125).delete_row(2).save()
    Path("go").touch()
    finish(driver)
    rows = bo("trials").rows
    assert ([row["trial"] for row in rows], rows[0]["x"]) == (["1", "3"], "0.125")
    assert [row["y"] for row in rows] == [row["x"] for row in rows]
