"""The templates in configs/, and putting a new campaign's files in place."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from bocli.errors import InputError
from bocli.spec.load import FILE, load
from bocli.store import history, record
from bocli.store.commit import commit
from bocli.store.sharing import share
from bocli.words import hint, listing

_PACKAGE = Path(__file__).parent.parent
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"  # wheel or checkout


def templates() -> dict[str, str]:
    """Each with its description, which is its first line."""
    files = sorted(CONFIGS.glob(f"*/{FILE}"))
    return {file.parent.name: file.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ") for file in files}


def from_template(folder: Path, name: str) -> None:
    if name not in templates():
        raise InputError(f'--template: there is no template "{name}". {hint(name, templates())}')
    with drafting(folder) as draft:
        for file in filter(Path.is_file, (CONFIGS / name).iterdir()):
            shutil.copyfile(file, draft / file.name)
            if os.access(file, os.X_OK):
                (draft / file.name).chmod((draft / file.name).stat().st_mode | 0o111)
        commit(load(draft / FILE), "init", lambda _: None)


def from_mapping(folder: Path, declared: Mapping[str, Any]) -> None:
    """With a campaign.yaml that has these keys."""

    def plain(value: Any) -> Any:
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, Mapping):
            return dict(value)
        if isinstance(value, range):
            return list(value)
        if hasattr(value, "tolist"):  # NumPy's and pandas' numbers and arrays
            return value.tolist()
        raise InputError(f"{FILE} takes numbers, text, lists and dicts, and not {value!r}.")

    data = json.loads(json.dumps(declared, default=plain))
    with drafting(folder) as draft:
        text = yaml.safe_dump(data, sort_keys=False, allow_unicode=True, default_flow_style=None, width=120)
        (draft / FILE).write_text(text, encoding="utf-8")
        try:
            spec = load(draft / FILE)
        except InputError as error:  # the file was never written, so its lines mean nothing to the user
            raise InputError(re.sub(rf"(?m)^{FILE}:\d+: ", "", str(error))) from None
        commit(spec, "init", lambda _: None)


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """A scratch folder, whose files move into `folder` if all goes well and none of them is there already."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file. Name a folder for the campaign.")
    _refuse_to_overwrite(folder, [FILE, record.FILE, history.FILE])
    with tempfile.TemporaryDirectory() as scratch:
        yield Path(scratch)
        files = sorted(filter(Path.is_file, Path(scratch).iterdir()), key=lambda file: file.name == FILE)
        _refuse_to_overwrite(folder, [file.name for file in files])
        folder.mkdir(parents=True, exist_ok=True)
        for file in files:
            share(Path(shutil.copy(file, folder)))


def _refuse_to_overwrite(folder: Path, names: list[str]) -> None:
    if taken := [name for name in names if os.path.lexists(folder / name)]:
        raise InputError(
            f"{folder}: already has {listing(taken)}, and bo never overwrites a campaign. Choose another folder."
        )
