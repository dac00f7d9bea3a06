"""The fast reader and the careful one must never disagree."""

import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import teal_xdsl as teal
from teal_xdsl.io.plain_lines import are_plain

seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)
INTEGER, REAL = r"[-+]?[0-9]+", r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"
PLAIN_LINE = rf"[ \t\r]*{INTEGER}[ \t\r]+{REAL}[ \t\r]*"


@st.composite
def damaged(draw, texts):
    """A text with up to two characters put in, replaced or taken out."""
    text = draw(texts)
    for _ in range(draw(st.integers(0, 2))):
        place = draw(st.integers(0, len(text)))
        text = (
            text[:place]
            + draw(st.text("01 .-+eEdx,\n", max_size=1))
            + text[place + draw(st.integers(0, 1)) :]
        )
    return text


@seeded
@given(damaged(st.lists(st.from_regex(PLAIN_LINE, fullmatch=True), min_size=1, max_size=3).map("\n".join)))
def test_matching_all_lines_at_once_agrees_with_a_regular_expression(text):
    expected = all(re.fullmatch(PLAIN_LINE, line) for line in text.split("\n"))
    assert are_plain(f"{text}\n".encode(), ["integer", "real"]) == expected


def outcome(text):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "m.mtx")
        path.write_text(text)
        try:
            return [repr(array.tolist()) for array in teal.read(path).to_coo()]
        except teal.TealError as error:
            return str(error).removeprefix(folder)


@pytest.mark.parametrize("field", ["real", "integer", "complex"])
@pytest.mark.parametrize(("kind", "sizes"), [("matrix", "9 9"), ("tensor", "9")])
@settings(seeded, max_examples=60)
@given(data=st.data())
def test_a_comment_which_forces_the_careful_reader_changes_nothing(kind, sizes, field, data):
    value = {"real": REAL, "integer": INTEGER, "complex": f"{REAL} {REAL}"}[field]
    line = data.draw(damaged(st.from_regex(f"{sizes.replace('9', '[1-9]')} {value}", fullmatch=True)))
    text = f"%%MatrixMarket {kind} coordinate {field} general\n{sizes} 1\n{line}\n"
    assert outcome(text) == outcome(text + "% a comment\n")
