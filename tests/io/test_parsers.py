"""The native scanner must agree with the careful reader, and no damage may get past a TealError."""

import math
import tempfile
from decimal import Decimal, localcontext
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import teal_xdsl as teal
from teal_xdsl.io import entry_lines, source
from teal_xdsl.io.scanner import shared_scanner
from teal_xdsl.io.text import Block
from teal_xdsl.plumbing import progress

pytestmark = pytest.mark.filterwarnings("ignore::teal_xdsl.TealWarning")
seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
INTEGER = r"[-+]?[0-9]{1,21}"
REAL = r"[-+]?(([0-9]{1,24}\.?[0-9]{0,24}|\.[0-9]{1,9})([eED][-+]?[0-9]{1,3})?|nan|Inf|infinity)"
NOISE = [b"", *(bytes([byte]) for byte in b'019 .-+eEdx,;"(%#\t\r\n\x0c\0\xff'), b"9" * 19, b"\xc2\xa0"]


@st.composite
def damaged(draw, contents):
    """With up to three pieces put in, replaced or taken out."""
    content = draw(contents)
    for _ in range(draw(st.integers(0, 3))):
        place = draw(st.integers(0, len(content)))
        content = content[:place] + draw(st.sampled_from(NOISE)) + content[place + draw(st.integers(0, 2)) :]
    return content


def outcome(name, content):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_bytes(content)
        try:
            return [repr(array.tolist()) for array in teal.read(path).to_coo()]
        except teal.TealError as error:
            return str(error).removeprefix(f"{folder}/")


def scanned(spellings):
    """Which of them the scanner reads itself. Those must be Python's floats, bit for bit."""
    table, lines = shared_scanner().scan(Block(1, "\n".join([*spellings, ""]).encode()), 0, 1, b"#")
    expected = np.array(list(map(float, spellings))).view(np.int64)
    assert np.array_equal(table[0, lines >= 0], expected[lines >= 0])
    return lines >= 0


@pytest.mark.parametrize("style", ["{!r}", "{:.5e}", "{:.17g}", "{:.25e}"])
def test_the_scanner_rounds_correctly_and_seldom_declines(style):
    floats = np.random.default_rng(0).integers(2**64, size=20_000, dtype=np.uint64).view(float)
    assert scanned([style.format(number) for number in floats.tolist()]).mean() > 0.99


def test_numbers_near_the_midpoint_of_two_floats_are_never_misread():
    random, spellings = np.random.default_rng(1), []
    with localcontext(prec=800):
        for low in [2.0**53, 5e-324, 2.2250738585072014e-308, *10 ** random.uniform(-25, 25, 2000)]:
            middle = (Decimal(low) + Decimal(math.nextafter(low, math.inf))) / 2
            spellings += [f"{middle:.{digits}e}" for digits in (15, 16, 17, 18, 19, 22, 200)]
    assert 0.3 < scanned([*spellings, "1.7976931348623159e308", "1e309", "1e-400"]).mean() < 0.9


def test_the_scanner_itself_takes_comments_and_named_values():
    table, lines = shared_scanner().scan(Block(1, b"# a\n\n 1\t-inf # b\n2 NaN\r\n3 1D2\n4 x\n"), 1, 1, b"#")
    assert lines.tolist() == [2, 3, 4, ~5]
    assert np.array_equal(table[1, :3].view(float), [-np.inf, np.nan, 100], equal_nan=True)


@pytest.mark.parametrize("field", ["real", "integer", "unsigned-integer", "complex", "pattern"])
@seeded
@given(data=st.data())
def test_the_scanner_and_the_careful_reader_agree(field, data):
    value = {"real": REAL, "complex": f"{REAL} {REAL}", "pattern": ""}.get(field, INTEGER)
    lines = data.draw(damaged(st.from_regex(f"([1-9] [1-9] {value}\n){{2}}".encode(), fullmatch=True)))
    content = f"%%MatrixMarket matrix coordinate {field} general\n9 9 2\n".encode() + lines
    careful = outcome("m.mtx", content)
    with patch.object(entry_lines, "WORTH_COMPILING", 0):
        assert outcome("m.mtx", content) == careful


@cache
def sample(suffix):
    if suffix in (".edges", ".txt"):
        return b"from to weight\n0 1 2.5\n3 1 -4\n"
    with tempfile.TemporaryDirectory() as folder:
        teal.write(path := Path(folder, f"t{suffix}"), teal.from_coo([[0, 1], [2, 0]], [2.5, -4], (2, 3)))
        return path.read_bytes()


@pytest.mark.parametrize(
    "suffix", [".mtx", ".tns", ".rb", ".csv", ".edges", ".txt", ".npy", ".npz", ".tns.xz"]
)
@seeded
@given(data=st.data())
def test_a_damaged_file_is_read_or_refused_by_name(suffix, data):
    found = outcome(f"t{suffix}", data.draw(damaged(st.just(sample(suffix)))))
    assert isinstance(found, list) or found.startswith(f"t{suffix}:")


def test_coordinates_may_outgrow_32_bits_late_in_a_file(read, monkeypatch):
    monkeypatch.setattr(source, "CHUNK_BYTES", 2**12)
    coordinates = [*range(30_000), 2**40]
    found = read("t.tns", "".join(f"{n + 1} {n}.5\n" for n in coordinates)).to_coo()
    assert found[0].tolist() == [coordinates] and np.array_equal(found[1], np.add(coordinates, 0.5))


@pytest.mark.parametrize("is_terminal", [True, False])
def test_only_a_terminal_gets_a_progress_bar_which_is_erased(read, monkeypatch, capsys, is_terminal):
    monkeypatch.setattr(progress, "PATIENCE", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    read("t.tns", "1 1\n")
    shown = capsys.readouterr().err
    assert ("t.tns: " in shown and shown.endswith(" \r")) if is_terminal else shown == ""
