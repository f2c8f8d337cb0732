import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from bocli.store import lease
from bocli.store.lease import Lease
from tests.conftest import SIMPLE, declare, finish, launch, needs_posix, spawn, wait_for
from tests.nfs import can_imitate_nfs, like_nfs

HOLDER = """
import socket, sys, time
from pathlib import Path
from bocli.store.lease import Lease
if sys.argv[3] == "elsewhere":
    socket.gethostname = lambda: "node17"
with Lease(Path(sys.argv[1]), float(sys.argv[2])):
    print(flush=True)
    time.sleep(600)
"""
# Each adds to a number in a file, many times. Some die with the lock held.
COUNTER = """
import os, sys
from pathlib import Path
from bocli.store.lease import Lease
for _ in range(int(sys.argv[1])):
    with Lease(Path("count.lock")):
        Path("count").write_text(str(int(Path("count").read_text()) + 1))
Lease(Path("count.lock")).__enter__()
os._exit(0)
"""


@pytest.fixture
def hold(folder):
    holders = []

    def start(name, seconds=10, where="here"):
        holders.append(launch([sys.executable, "-c", HOLDER, str(folder / name), str(seconds), where]))
        holders[-1].stdout.readline()
        return holders[-1]

    yield start
    for holder in holders:
        holder.kill()
        holder.communicate()


def test_a_dead_holder_on_this_host_is_cleared_at_once(hold, folder):
    holder = hold("a.lock")
    assert not Lease(folder / "a.lock").take()
    holder.kill()
    holder.wait()
    assert Lease(folder / "a.lock").take()


def test_a_holder_on_another_host_keeps_the_lock_for_as_long_as_it_lives(hold, folder):
    holder, waiter, began = hold("a.lock", 1.5, "elsewhere"), Lease(folder / "a.lock", 1.5), time.monotonic()
    while time.monotonic() - began < 4:
        assert not waiter.take()
        time.sleep(0.05)
    holder.kill()
    wait_for(waiter.take)


def test_the_clock_of_another_host_does_not_matter(hold, folder):
    hold("a.lock", 1000, "elsewhere")
    (file,) = (folder / "a.lock").iterdir()
    os.utime(file, (1e9, 1e9))
    assert not Lease(folder / "a.lock").take()
    os.utime(file, (4e9, 4e9))
    wait_for(Lease(folder / "a.lock", 0.3).take)


def test_a_holder_that_was_taken_for_dead_hears_of_it_and_leaves_the_next_alone(folder):
    losses = []
    with Lease(folder / "a.lock", 3, on_loss=lambda: losses.append(1)):
        wait_for(Lease(folder / "a.lock", 0.01).take)
        wait_for(lambda: losses)
    assert not Lease(folder / "a.lock").take()


@pytest.mark.usefixtures("folder")
def test_many_who_clear_dead_holders_at_once_still_exclude_each_other():
    Path("count").write_text("0")
    for counter in [launch([sys.executable, "-c", COUNTER, str(count)]) for count in range(5, 65, 5)]:
        finish(counter)
    assert Path("count").read_text() == str(sum(range(5, 65, 5)))


def test_a_long_wait_says_for_whom(hold):
    declare(SIMPLE)
    holder, waiter = hold(".bo/write.lock", where="elsewhere"), spawn("observe", "x=0.5", "gas=Ar", "y=1")
    assert " on node17 (process " in waiter.stderr.readline()
    holder.kill()
    finish(waiter)


@pytest.mark.parametrize("content", ["", "4242\nnode17\n"])
def test_a_lock_file_of_the_first_release_runs_out(folder, content):
    (folder / "a.lock").write_text(content)
    waiter = Lease(folder / "a.lock", 0.3)
    assert not waiter.take()
    wait_for(waiter.take)


@needs_posix
@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid(), reason="only root can act as two users")
@pytest.mark.parametrize("left", ["a lock", "an empty file"])
def test_what_another_member_of_the_group_left_is_cleared(folder, left):
    def as_member(user, action):
        if not (child := os.fork()):
            try:
                os.setgid(4242)
                os.setuid(user)
                os.umask(0o077)
                action()
                os._exit(0)
            finally:
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0

    import psutil  # noqa: F401 - the members may not read this Python's files

    os.chown(folder, -1, 4242)
    folder.chmod(0o2770)
    path = Path(".bo", "write.lock")
    as_member(4001, lambda: Lease(path).take() if left == "a lock" else (lease.make_folder(path.parent), path.touch()))
    as_member(4002, lambda: wait_for(Lease(path, 0.3).take, seconds=20))


@pytest.mark.skipif(not can_imitate_nfs(), reason="needs Linux on x86-64 or Arm, with seccomp")
class TestWithOnlyWhatNfsHas:
    def test_the_imitation_does_refuse_what_nfs_refuses(self, folder):
        calls = (
            "assert ctypes.CDLL(None).renameat2(-100, b'a', -100, b'b', 2) == -1; fcntl.flock(open('a'), fcntl.LOCK_EX)"
        )
        for name in "ab":
            (folder / name).touch()
        done = subprocess.run(
            [sys.executable, "-c", f"import ctypes, fcntl; {calls}"],
            preexec_fn=like_nfs,
            capture_output=True,
            check=False,
        )
        assert b"No locks available" in done.stderr

    @pytest.mark.parametrize("where", ["here", "elsewhere"])
    def test_a_killed_holder_is_cleared(self, bo, hold, where):
        declare(SIMPLE)
        holder = hold(".bo/write.lock", where=where)
        holder.kill()
        holder.wait()
        for job in [spawn("observe", f"x=0.{x}", "gas=Ar", f"y={x}", preexec_fn=like_nfs) for x in range(4)]:
            finish(job)
        assert sorted(row["y"] for row in bo("trials").rows) == ["0", "1", "2", "3"]
