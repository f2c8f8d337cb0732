"""The process that calls a user's Python function, for each line of its input, so that its imports are paid once."""

import importlib.util
import json
import os
import sys
import traceback
from functools import cache
from pathlib import Path
from typing import Any


@cache
def _load(file: Path, name: str) -> Any:
    sys.path.insert(0, str(file.parent))
    source = importlib.util.spec_from_file_location(file.stem, file)
    assert source
    assert source.loader
    module = sys.modules[file.stem] = importlib.util.module_from_spec(source)
    source.loader.exec_module(module)
    return getattr(module, name)


def _plain(value: Any) -> Any:
    """NumPy's and PyTorch's scalars, for JSON."""
    return value.item()


def serve(file: Path, name: str) -> None:
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for line in requests:
        request = json.loads(line)
        os.chdir(request["folder"])
        os.environ.update(request["variables"])
        for descriptor, log in ((1, "stdout.log"), (2, "stderr.log")):
            with open(log, "ab") as stream:
                os.dup2(stream.fileno(), descriptor)
        try:
            answer, status = _load(file, name)(request["values"]), 0
            if answer is not None:
                Path(request["folder"], "result.json").write_text(json.dumps(answer, default=_plain))
        except Exception:
            traceback.print_exc()
            status = 1
        sys.stdout.flush()
        sys.stderr.flush()
        os.chdir(file.parent)  # Windows cannot remove a folder that a process is in
        replies.write(f"{status}\n")


if __name__ == "__main__":
    serve(Path(sys.argv[1]), sys.argv[2])
