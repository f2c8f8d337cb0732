import errno
import itertools
import os
import random
import shutil
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest

from bocli.store import reading
from bocli.store.lease import Lease
from tests.conftest import KILL, KILLED, ROOT, SIMPLE, declare, finish, launch, needs_posix, spawn, wait_for

RANDOM = "strategy: {acquisition: random}\n"

# Observes, but stops itself with a signal just before the given call.
INTERRUPTED = """
import os, pathlib, sys
from bocli.cli.main import execute
from bocli.store import commit, history
owner, name = {{"read": (commit, "read"), "announce": (history, "announce"), "rename": (pathlib.Path, "replace"),
               "confirm": (history, "confirm")}}["{step}"]
original = getattr(owner, name)
def interrupted(*arguments):
    setattr(owner, name, original)
    os.kill(os.getpid(), {signal})
    return original(*arguments)
setattr(owner, name, interrupted)
sys.exit(execute(sys.argv[1:]))
"""


def interrupted(step, how, *arguments):
    script = INTERRUPTED.format(step=step, signal=int(how))
    return launch([sys.executable, "-c", script, *arguments])


def results(bo):
    return [row["y"] for row in bo("trials").rows]


@pytest.fixture
def batch(bo):
    declare(SIMPLE, RANDOM)
    return bo("suggest", "-n", 3).rows


def test_32_jobs_observe_at_once(bo):
    declare(SIMPLE, RANDOM)
    bo("suggest", "-n", 32)
    for job in [spawn("observe", "-t", number, f"y={number}") for number in range(1, 33)]:
        finish(job)
    assert results(bo) == [str(number) for number in range(1, 33)]


def test_three_suggestions_at_once_are_three_different_batches(bo):
    declare(SIMPLE)
    for x in range(6):
        bo("observe", f"x=0.{x}", "gas=Ar", f"y={x % 4}")
    rows = [row for job in [spawn("suggest", "-n", 2) for _ in range(3)] for row in finish(job).rows]
    assert len({(row["x"], row["gas"]) for row in rows}) == len({row["trial"] for row in rows}) == 6
    assert len({row["batch"] for row in rows}) == 3


@pytest.mark.usefixtures("batch")
class TestInterruptions:
    @pytest.mark.parametrize("step", ["read", "announce", "rename", "confirm"])
    def test_a_kill_at_any_step_leaves_the_old_file_or_the_new(self, bo, step):
        finish(interrupted(step, KILL, "observe", "-t", "1", "y=1"), status=KILLED)
        assert results(bo) == ["1" if step == "confirm" else "", "", ""]
        bo("suggest")
        bo("observe", "-t", 1, "y=1")
        assert sorted(path.name for path in Path().iterdir()) == [".bo", "campaign.yaml", "history.jsonl", "trials.csv"]

    @pytest.mark.parametrize("step", ["rename", "confirm"])
    def test_a_job_that_was_killed_while_asking_gets_one_trial_for_its_key(self, bo, step):
        finish(interrupted(step, KILL, "suggest", "--key", "job.1"), status=KILLED)
        assert bo("suggest", "--key", "job.1").rows == bo("suggest", "--key", "job.1").rows == bo("trials").rows[3:]

    def test_a_result_whose_writer_was_killed_before_confirming_it_is_known_once_it_is_repeated(self, bo):
        bo("observe", "-t", 1, "y=1")
        stale = Path("trials.csv").read_bytes()
        finish(interrupted("confirm", KILL, "observe", "-t", "1", "y=2", "--overwrite"), status=KILLED)
        assert bo("observe", "-t", 1, "y=2").err == "Already recorded, so left alone: trial 1.\n"
        Path("trials.csv").write_bytes(stale)
        assert "trial 1 (y = 2)" in bo("suggest", status=2).err

    def test_a_reader_that_writers_overtake_finds_nothing_amiss(self, bo, monkeypatch):
        bo("observe", "-t", 1, "y=1")
        read_content = reading.read_content

        def overtaken(spec):
            for cost in (1, 2):
                finish(spawn("observe", "-t", 1, "--cost", cost))
            content = read_content(spec)
            finish(spawn("observe", "-t", 2, "y=2"))
            return content

        monkeypatch.setattr(reading, "read_content", overtaken)
        seen = bo("trials")
        assert ([(row["y"], row["trial_cost"]) for row in seen.rows[:2]], seen.err) == ([("1", "2"), ("", "")], "")

    @pytest.mark.parametrize("name", ["trials.csv", "history.jsonl", "campaign.yaml"])
    def test_a_read_survives_a_stale_file_handle(self, bo, monkeypatch, name):
        bo("observe", "-t", 1, "y=1")
        original, calls = Path.open, itertools.count()

        def stale_every_other_time(path, *arguments, **options):
            if path.name == name and next(calls) % 2 == 0:
                raise OSError(errno.ESTALE, "Stale file handle")
            return original(path, *arguments, **options)

        monkeypatch.setattr(Path, "open", stale_every_other_time)
        bo("observe", "-t", 2, "y=2")
        assert (results(bo), next(calls) > 1) == (["1", "2", ""], True)

    def test_kills_at_random_moments_lose_no_acknowledged_result(self, bo):
        rng, acknowledged = random.Random(0), []
        for number in range(12):
            job = spawn("observe", f"x={number / 20}", "gas=Ar", f"y={number}")
            time.sleep(rng.uniform(0.1, 0.7))
            job.kill()
            acknowledged += [str(number)] * (job.wait() == 0)
        bo("suggest")
        assert set(acknowledged) <= set(results(bo))

    @needs_posix
    def test_a_writer_paused_past_its_lease_does_not_undo_another(self, bo):
        paused = interrupted("rename", signal.SIGSTOP, "observe", "-t", "1", "y=1")
        os.waitpid(paused.pid, os.WUNTRACED)
        bo("observe", "-t", 2, "y=2")  # waits out the lease
        paused.send_signal(signal.SIGCONT)
        finish(paused)
        assert results(bo) == ["1", "2", ""]

    @needs_posix
    def test_a_full_disk_leaves_trials_csv_as_it_was(self, bo):
        import resource

        before = Path("trials.csv").read_bytes()
        for room in (len(before) // 2, Path("history.jsonl").stat().st_size + 20):
            job = spawn(
                "observe",
                "-t",
                1,
                "y=1",
                preexec_fn=lambda room=room: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
            )
            assert "Traceback" not in finish(job, status=1).err
            assert Path("trials.csv").read_bytes() == before
        bo("observe", "-t", 1, "y=2")
        Path("trials.csv").write_bytes(before)
        bo("restore")
        assert results(bo) == ["2", "", ""]

    def test_observe_does_not_wait_for_a_suggestion(self, folder):
        with Lease(folder / ".bo" / "suggest.lock"):
            asking = spawn("suggest")
            finish(spawn("observe", "-t", 1, "y=1"))
            assert asking.poll() is None
        wait_for(lambda: asking.poll() == 0)


@pytest.mark.usefixtures("batch")
def test_a_deleted_file_and_a_torn_history_still_restore(bo):
    bo("observe", "-t", 1, "y=1")
    with Path("history.jsonl").open("a") as stream:
        stream.write('{"id": "torn", "trials": {"9')
    bo("observe", "-t", 2, "y=2")
    Path("trials.csv").unlink()
    bo("restore")
    assert results(bo) == ["1", "2", ""]


@pytest.mark.usefixtures("batch")
def test_numbers_exceed_those_of_run_folders(bo):
    Path("runs/17").mkdir(parents=True)
    assert bo("suggest").rows[0]["trial"] == "18"


def test_two_files_copied_anywhere_give_the_same_suggestion(bo):
    declare(SIMPLE)
    for x in range(7):
        bo("observe", f"x=0.{x}", "gas=Ar", f"y={x % 4}")
    Path("copy").mkdir()
    for name in ("campaign.yaml", "trials.csv"):
        shutil.copy(name, "copy")
    assert bo("suggest", "-n", 3).frame[["x", "gas"]].equals(bo("suggest", "copy", "-n", 3).frame[["x", "gas"]])


@needs_posix
def test_a_group_shared_campaign_stays_writable_by_the_group(folder):
    declare(SIMPLE, RANDOM)
    folder.chmod(0o2775)
    finish(spawn("suggest", umask=0o022))
    assert all(path.stat().st_mode & stat.S_IWGRP for path in map(Path, ["trials.csv", "history.jsonl", ".bo"]))
    group = 4242 if os.geteuid() == 0 else os.getgroups()[-1]
    os.chown("trials.csv", -1, group)
    Path("trials.csv").chmod(0o660)
    finish(spawn("observe", "-t", 1, "y=1", umask=0o077))
    assert (stat.S_IMODE(Path("trials.csv").stat().st_mode), Path("trials.csv").stat().st_gid) == (0o660, group)


@needs_posix
@pytest.mark.usefixtures("batch")
def test_a_read_only_campaign_can_be_viewed_but_not_changed(folder):
    shutil.rmtree(".bo")
    for path in (*folder.iterdir(), folder):
        path.chmod(0o555)
    # Root writes anywhere, unless it gives up that right.
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    commands = (["status"], ["trials"], ["best"], ["check"], ["suggest", "--dry-run"], ["observe", "-t", "1", "y=1"])
    done = [
        subprocess.run([*unprivileged, "bo", *command], capture_output=True, text=True, check=False)
        for command in commands
    ]
    folder.chmod(0o755)
    assert [each.returncode for each in done] == [0, 0, 0, 0, 0, 1]
    assert "read-only" in done[-1].stderr


def test_a_campaign_stored_in_format_1_opens_whole(bo, folder):
    shutil.copytree(ROOT / "tests/stored/version-1", folder, dirs_exist_ok=True)
    stored = Path("trials.csv").read_text(encoding="utf-8")
    assert bo("trials").out == stored
    assert [row["trial"] for row in bo("suggest", "--key", "job.7").rows] == ["5", "6"]
    Path("trials.csv").unlink()
    bo("restore")
    assert Path("trials.csv").read_text(encoding="utf-8-sig") == stored
    assert bo("suggest").rows[0]["trial"] == "9"
