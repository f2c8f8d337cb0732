import io
import os
import signal
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

from bocli.cli.main import execute

os.environ["OMP_NUM_THREADS"] = "1"  # the tests already run side by side
os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
os.environ.pop("BO_DEVICE", None)
# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

WINDOWS = sys.platform == "win32"
KILL, KILLED = (9, 9) if WINDOWS else (signal.SIGKILL, -9)  # for os.kill, and the exit status that follows
needs_operon = pytest.mark.skipif(not find_spec("pyoperon"), reason="pyoperon has no build for this system")
needs_posix = pytest.mark.skipif(WINDOWS, reason="needs a POSIX shell, its signals or its file modes")

ROOT = Path(__file__).parent.parent
SIMPLE = """
    parameters:
      x: {type: continuous, bounds: [0, 1]}
      gas: {type: categorical, values: [Ar, N2]}
    objectives:
      y: {goal: maximize}
"""


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        """As text, exactly as printed."""
        return pd.read_csv(io.StringIO(self.out), dtype=str, keep_default_na=False).to_dict("records")

    @property
    def frame(self):
        return pd.read_csv(io.StringIO(self.out))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The current folder, which is the campaign's once `declare` has been called."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


def declare(*texts, folder="."):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "campaign.yaml").write_text("".join(map(textwrap.dedent, texts)).lstrip("\n"), encoding="utf-8")


def write(name, text):
    Path(name).write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")


@pytest.fixture
def bo(folder, capsys):
    """Runs a command in this process. A command that exits 2 must have changed no file."""

    def files():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    def run(*arguments, status=0):
        before = files() if status == 2 else None
        capsys.readouterr()
        outcome = Outcome(execute(list(map(str, arguments))), *capsys.readouterr())
        assert outcome.status == status, outcome.err
        assert before is None or files() == before
        return outcome

    return run


def spawn(*arguments, **options):
    """Runs a command as a real process."""
    return launch([sys.executable, "-m", "bocli", *map(str, arguments)], **options)


def launch(command, **options):
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8", **options)


def finish(process, status=0):
    outcome = Outcome(status, *process.communicate(timeout=180))
    assert process.returncode == status, outcome.err
    return outcome


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
