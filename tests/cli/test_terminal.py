"""What people read on a terminal."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bocli.cli.messages import console
from bocli.cli.tables import print_table

TITLES = st.lists(st.from_regex(r"[a-z]{1,12}( [a-z]{1,9}){0,2}", fullmatch=True), min_size=1, max_size=12, unique=True)


@pytest.fixture
def printed(capsys):
    def table(width, header, rows):
        console().width = width
        print_table(header, rows)
        return capsys.readouterr().out

    yield table
    console.cache_clear()


@given(titles=TITLES, width=st.integers(40, 120))
def test_no_number_is_cut_short_at_any_width(printed, titles, width):
    row = {title: 10**place + 7 for place, title in enumerate(titles)}
    text = printed(width, titles, [row])
    assert set(re.findall(r"\d+", text)) == set(map(str, row.values()))
    assert max(map(len, text.splitlines())) <= width


def test_a_note_that_is_wider_than_the_terminal_is_folded(printed):
    note = " ".join(f"word{number}" for number in range(40))
    text = printed(50, ["trial", "y", "note"], [{"trial": 1, "y": 2.5, "note": note}])
    assert re.findall(r"word\d+", text) == note.split()
