"""The arguments that several commands take, and how their words are read."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Collection
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from bocli.errors import InputError


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def switch(name: str, meaning: str, **more: Any) -> Any:
    """An option without a value. Typer would show `<bool>` beside it, as if it took one."""
    return typer.Option(name, help=meaning, metavar="", **more)


CampaignPath = Annotated[
    Path, typer.Argument(metavar="[CAMPAIGN]", help="Its folder or its campaign.yaml.", show_default="this folder")
]
FormatOption = Annotated[
    Format | None, typer.Option("--format", help="A table on a terminal, and otherwise CSV.", show_default=False)
]
Device = Annotated[str | None, typer.Option(envvar="BO_DEVICE", help="auto, cpu, cuda or cuda:N.", show_default="auto")]
DryRun = Annotated[bool, switch("--dry-run", "Show what would happen, and change nothing.")]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="Of a CSV that is not UTF-8, such as cp1250, cp1251, gbk or cp932.")
]
Rename = Annotated[
    list[str] | None,
    typer.Option(metavar="OLD=NEW", help="Read a column under another name, or with OLD= leave it out."),
]

HERE = Path()


def pairs(words: list[str] | None, names: Collection[str] = ()) -> dict[str, str]:
    """NAME=VALUE, where either may have a = in it too."""
    found: dict[str, str] = {}
    for word in words or ():
        name = next((name for name in names if "=" in name and word.startswith(f"{name}=")), word.partition("=")[0])
        if name == word or not name:
            raise InputError(f'"{word}" is not NAME=VALUE. Put quotes around a name or a value that has spaces in it.')
        if name in found:
            raise InputError(f"{name} is given twice.")
        found[name] = word[len(name) + 1 :]
    return found


def trial_numbers(words: list[str]) -> list[int]:
    """From numbers and ranges such as 5-8."""
    numbers: list[int] = []
    for span in " ".join(comma_separated(words)).split():
        ends = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", span)
        found = range(int(ends[1]), int(ends[2] or ends[1]) + 1) if ends else range(0)
        if not 0 < len(found) <= 10**6:
            raise InputError(f'-t: "{span}" is not a trial number or a range of them.')
        numbers += found
    return numbers


def duration(text: str | None, option: str) -> float | None:
    from bocli.spec.fields import seconds

    try:
        return None if text is None else seconds(text)
    except ValueError as error:
        raise InputError(f"{option}: {error}.") from None


def command_line(command: str, campaign: Path, *words: object) -> str:
    """A command to suggest to the user, in backticks."""
    folder = [] if campaign == HERE else [campaign]
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return f"`bo {command} {join([str(word) for word in (*folder, *words)])}".rstrip() + "`"


def is_campaign(word: str) -> bool:
    """For commands whose first word may be a campaign or something else."""
    return os.path.isfile(word if word.endswith(".yaml") else os.path.join(word, "campaign.yaml"))


def comma_separated(words: list[str] | None) -> list[str]:
    """An option that can be repeated, or take commas."""
    return [part.strip() for word in words or () for part in word.split(",")]
