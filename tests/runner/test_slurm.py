"""Against a real Slurm of one node, which listens on loopback only and keeps no accounts."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.conftest import ROOT, finish, spawn, wait_for
from tests.runner.test_running import HELD, SPEC, evaluating, starts, statuses

PROGRAMS = {
    name: shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") for name in ("munged", "slurmctld", "slurmd")
}

pytestmark = [
    pytest.mark.skipif(
        not all(PROGRAMS.values()) or os.geteuid() != 0, reason="needs root, and Debian's slurm-wlm and munge"
    ),
    pytest.mark.usefixtures("cluster"),
    pytest.mark.xdist_group("slurm"),
]


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.split()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="module")
def cluster():
    with ExitStack() as stack:
        home, host = Path(stack.enter_context(tempfile.TemporaryDirectory())), socket.gethostname().split(".")[0]
        settings = {
            "ClusterName": "tests",
            "SlurmctldHost": f"{host}(127.0.0.1)",
            "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
            "AuthInfo": f"socket={home}/socket",
            "ProctrackType": "proctrack/linuxproc",
            "SelectType": "select/cons_tres",
            "SelectTypeParameters": "CR_CPU",
            "SchedulerParameters": "batch_sched_delay=0,sched_interval=1",
            "SlurmdParameters": "config_overrides",
            **{f"{daemon}Port": free_port() for daemon in ("Slurmctld", "Slurmd")},
            **{key: home / key for key in ("StateSaveLocation", "SlurmdSpoolDir", "SlurmctldPidFile", "SlurmdPidFile")},
            "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs=4",
            "PartitionName": "short Nodes=ALL Default=YES",
        }
        (home / "slurm.conf").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        (home / "key").touch(0o600)
        (home / "key").write_bytes(os.urandom(128))
        (home / "StateSaveLocation").mkdir()
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("SLURM_CONF", str(home / "slurm.conf"))
        files = [
            f"--key-file={home}/key",
            f"--socket={home}/socket",
            f"--pid-file={home}/pid",
            f"--seed-file={home}/seed",
        ]
        for name, options in {
            "munged": ["--foreground", "--force", *files],
            "slurmctld": ["-D"],
            "slurmd": ["-D"],
        }.items():
            daemon = stack.enter_context(
                subprocess.Popen([PROGRAMS[name], *options], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            )
            stack.callback(daemon.terminate)
            wait_for((home / "socket").exists)
        wait_for(lambda: ask("sinfo", "--noheader", "--format=%t") == ["idle"])
        yield
        ask("scancel", "--partition=short")
        wait_for(lambda: not ask("squeue", "--noheader"))


def job_of(number):
    wait_for(Path(f"runs/{number}/.slurm-job").exists)
    return Path(f"runs/{number}/.slurm-job").read_text()


def test_each_trial_is_a_job_with_the_declared_options(bo):
    slurm = {"time": "10m", "cpus_per_task": 2, "setup": ["export LOADED=40"]}
    evaluating(
        "echo y=$((LOADED + SLURM_CPUS_PER_TASK)) note=$(squeue -h -j $SLURM_JOB_ID -o %i/%l)", workers=2, slurm=slurm
    )
    bo("run", "--trials", 3)
    assert [(row["y"], row["note"]) for row in bo("trials").rows] == [("42", f"{job_of(n)}/10:00") for n in (1, 2, 3)]


def test_a_restarted_driver_adopts_live_jobs_and_replaces_dead_ones(bo):
    evaluating(HELD, SPEC + "    budget: {trials: 3}\n", workers=3, slurm={})
    driver = spawn("run")
    wait_for(lambda: all(map(starts, (1, 2, 3))))
    driver.kill()
    ask("scancel", dead := job_of(2))
    wait_for(lambda: dead not in ask("squeue", "--noheader", "--format=%i"))
    driver = spawn("run")
    wait_for(lambda: len(starts(2)) == 2)
    ask("scancel", job_of(3))  # and one that dies while it is watched
    wait_for(lambda: len(starts(3)) == 2)
    Path("go").touch()
    assert "trial 1 is still with Slurm" in finish(driver).err
    assert (statuses(bo), len(starts(1))) == (["completed"] * 3, 1)


def test_a_job_records_its_result_after_the_driver_was_stopped(bo):
    evaluating(HELD, slurm={})
    driver = spawn("run")
    wait_for(lambda: starts(1))
    driver.terminate()
    assert "Slurm still has 1 job" in finish(driver, status=143).err
    Path("go").touch()
    wait_for(lambda: statuses(bo) == ["completed"])


def test_a_refused_submission_shows_slurms_message(bo):
    evaluating("echo y=1", slurm={"partition": "nowhere"})
    assert "invalid partition" in bo("run", status=1).err.lower()
    assert statuses(bo) == ["pending"]


def test_the_templates_job_array_needs_no_driver(bo):
    bo("init", ".", "--template", "slurm")
    Path("campaign.yaml").write_text(Path("campaign.yaml").read_text().replace("trials: 20", "trials: 3"))
    subprocess.run(["sbatch", "--wait", "--array=1-4", "array.sh"], check=True, capture_output=True)
    assert statuses(bo) == ["completed"] * 3


def test_the_manuals_array_of_drivers_works(bo):
    page = (ROOT / "docs/clusters.md").read_text(encoding="utf-8")
    Path("drivers.sh").write_text(
        next(block[3:] for block in page.split("```") if "#SBATCH" in block and "bo run" in block)
    )
    evaluating("echo y={x}", SPEC + "    budget: {trials: 6}\n")
    subprocess.run(
        ["sbatch", "--wait", "--array=1-2", "--cpus-per-task=1", "drivers.sh"], check=True, capture_output=True
    )
    assert statuses(bo) == ["completed"] * 6
