"""Hundreds of processes on one campaign, killed at random moments. It fails if anything is lost or duplicated.

python -m tests.benchmarks.soak [--jobs 200] [--kills 1000] [--like-nfs]

Each job is a fork of this process, which spares it the imports and so leaves more of its life inside the locks.
"""

import argparse
import os
import random
import signal
import socket
import sys
import time
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import bocli.optimize.shared  # noqa: F401
from bocli.cli.main import execute
from bocli.store.holder import Holder
from tests.campaigns import box, scratch_campaign
from tests.nfs import like_nfs


def job(folder, name, trial, elsewhere):
    """Does as a task of a job array would. Returns its exit status."""
    sys.stderr = StringIO()
    if elsewhere:  # so its death cannot be seen, and a lock that it holds has to run out
        socket.gethostname = lambda: "another-node"
    if trial is None:
        with redirect_stdout(StringIO()) as printed:
            if status := execute(["suggest", str(folder), "-n", "1", "--key", name]):
                return status
        trial = int(printed.getvalue().splitlines()[1].partition(",")[0])
    if not (status := execute(["observe", str(folder), "-t", str(trial), f"y={trial % 17}.5"])):
        (folder / "acknowledged" / f"{name}-{trial}").touch()
    return status


def holders(folder):
    for lock in folder.glob(".bo/*.lock"):
        try:
            yield from (Holder.named(file.name).pid for file in lock.iterdir())
        except FileNotFoundError:
            continue


def storm(folder, tasks, kills, rng):
    """Runs all the tasks at once, requeueing those that it kills. Returns the kills of holders, here and elsewhere."""
    running, struck = {}, [0, 0]

    def start(name):
        elsewhere = rng.random() < 0.15
        if not (pid := os.fork()):
            try:
                os._exit(job(folder, name, tasks[name], elsewhere))
            finally:
                os._exit(1)
        running[pid] = name, elsewhere

    for name in tasks:
        start(name)
    while running:
        time.sleep(rng.uniform(0, 0.06))
        if kills:
            holding = [pid for pid in holders(folder) if pid in running]
            remote = [pid for pid in holding if running[pid][1] and struck[1] < 4]  # each costs a lease of waiting
            victim = rng.choice(remote or (holding if holding and rng.random() < 0.05 else list(running)))
            os.kill(victim, signal.SIGKILL)
            struck[running[victim][1]] += victim in holding
        while running and (ended := os.waitpid(-1, os.WNOHANG))[0]:
            name, status = running.pop(ended[0])[0], os.waitstatus_to_exitcode(ended[1])
            assert status in (0, 3, -9), f"{name} exited {status}"
            if status == -9 or (kills and len(running) < 8):
                kills -= bool(kills) and status == -9
                start(name)
    return struck


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--like-nfs", action="store_true")
    arguments, rng, began = parser.parse_args(), random.Random(0), time.monotonic()
    jobs, budget = arguments.jobs, 2 * arguments.jobs - arguments.jobs // 10
    if arguments.like_nfs:
        like_nfs()
    os.environ["OMP_NUM_THREADS"] = "1"  # threads do not survive a fork
    with scratch_campaign(parameters=box(3), budget={"trials": budget}) as campaign:
        folder = Path(campaign.folder)
        (folder / "acknowledged").mkdir()
        first = storm(folder, {f"task{index}": None for index in range(jobs)}, arguments.kills // 2, rng)
        print(f"{jobs} jobs suggested and observed after {time.monotonic() - began:.0f} s", flush=True)
        pending = campaign.suggest(jobs)["trial"].tolist()
        second = storm(
            folder, {f"late{index}": pending[index % len(pending)] for index in range(jobs)}, arguments.kills // 2, rng
        )
        trials, receipts = (
            campaign.trials().set_index("trial"),
            [path.name.split("-") for path in (folder / "acknowledged").iterdir()],
        )
        assert len(receipts) == len({name for name, _ in receipts}) == 2 * jobs, "a job has no trial, or two"
        assert all(trials["y"][int(trial)] == int(trial) % 17 + 0.5 for _, trial in receipts), "a result is lost"
        assert len(trials) == budget == (trials["status"] == "completed").sum()
        assert not trials.duplicated(list(box(3))).any()
        assert trials.index.is_unique
    struck = f"{first[0] + second[0]} held a lock here and {first[1] + second[1]} on another host"
    print(f"{arguments.kills} kills, of which {struck}: {len(trials)} kept, in {time.monotonic() - began:.0f} s")


if __name__ == "__main__":
    main()
