import bz2
import gzip
import lzma
import os
import re
import threading

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import teal_xdsl as teal
from teal_xdsl.io import source, text

pytestmark = pytest.mark.usefixtures("scratch")


def banner(words="coordinate real general", kind="matrix"):
    return f"%%MatrixMarket {kind} {words}\n"


PLAIN = banner() + "3 2 3\n3 1 -0.25\n1 2 700\n2 2 6\n"
MATRIX = [[0, 700], [0, 6], [-0.25, 0]]


def read(content, name="m.mtx", **options):
    with open(name, "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
    return teal.read(name, **options)


SPELLINGS = {
    "capitals": PLAIN.upper(),
    "one percent sign": PLAIN[1:],
    "no symmetry": PLAIN.replace(" general", ""),
    "crlf and a mark": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "carriage returns alone": PLAIN.replace("\n", "\r"),
    "no-break spaces": PLAIN.replace(" ", "\N{NO-BREAK SPACE}"),
    "no final newline": PLAIN.rstrip(),
    "ctrl-z": PLAIN + "\x1a",
    "tabs and padding": PLAIN.replace(" ", " \t ").replace("\n", " \n  "),
    "blank lines": "\n" + PLAIN.replace("\n", "\n\n"),
    "comments everywhere": "% first\n" + PLAIN.replace("\n", "\n% between\n").replace("700", "700 % beside"),
    "latin-1 comment": PLAIN.replace("3 2 3", "% Zürich\n3 2 3").encode("latin-1"),
    "plus signs": PLAIN.replace("700", "+7.e+2").replace("3 1", "+3 1"),
    "fortran": PLAIN.replace("700", "0.7D+03").replace("-0.25", "-25.-002").replace(" 6\n", " .06+002\n"),
    "fortran and a comment": PLAIN.replace("700", "7d2 % late"),
    "coordinates as floats": PLAIN.replace("3 1 ", "3.000e+00 1.0 "),
    "typeset minus": PLAIN.replace("-", "\N{MINUS SIGN}"),
    "duplicates": PLAIN.replace("3 2 3", "3 2 4").replace("700", "701") + "1 2 -1\n",
    "array": banner("array real general") + "3 2\n0\n0\n-.25\n700\n6\n0\n",
    **{name: PLAIN.encode(name) for name in ("utf-16", "utf-16-le", "utf-16-be", "utf-32")},
    **{packer.__name__: packer.compress(PLAIN.encode()) for packer in (gzip, bz2, lzma)},
    "compressed utf-16": gzip.compress(PLAIN.encode("utf-16")),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("name", ["m.MTX", "unnamed"])
def test_every_spelling_gives_the_same_matrix(spelling, name):
    assert read(SPELLINGS[spelling], name).to_numpy().tolist() == MATRIX


@pytest.mark.parametrize(
    ("words", "body", "expected"),
    [
        ("coordinate real symmetric", "2 2 2\n2 1 3\n1 1 8", [[8, 3], [3, 0]]),
        ("coordinate real symmetric", "2 2 1\n1 2 3", [[0, 3], [3, 0]]),
        ("coordinate real symmetric", "3 3 2\n1 2 3\n3 1 4", [[0, 3, 4], [3, 0, 0], [4, 0, 0]]),
        ("coordinate integer skew-symmetric", "2 2 1\n2 1 3", [[0, -3], [3, 0]]),
        ("coordinate complex hermitian", "2 2 2\n2 1 3 4\n2 2 5 0", [[0, 3 - 4j], [3 + 4j, 5]]),
        ("coordinate pattern symmetric", "2 2 3\n2 1\n2 1\n2 2", [[0, 1], [1, 1]]),
        ("coordinate integer general", "1 2 2\n1 1 9007199254740993\n1 2 4.0e1", [[2**53 + 1, 40]]),
        ("coordinate unsigned-integer general", "1 1 1\n1 1 18446744073709551615", [[2**64 - 1]]),
        ("coordinate real general", "1 2 2\n1 1 -Infinity\n1 2 inf", [[-np.inf, np.inf]]),
        ("coordinate real general", "1 2 0", [[0, 0]]),
        ("array real symmetric", "3 3\n1\n2\n3\n4\n5\n6", [[1, 2, 3], [2, 4, 5], [3, 5, 6]]),
        ("array real skew-symmetric", "3 3\n1\n2\n3", [[0, -1, -2], [1, 0, -3], [2, 3, 0]]),
        ("array complex hermitian", "2 2\n1 0\n2 3\n4 0", [[1, 2 - 3j], [2 + 3j, 4]]),
        ("array integer general", "1 2\n9007199254740993\n-1", [[2**53 + 1, -1]]),
    ],
)
def test_the_banner_says_what_the_entries_mean(words, body, expected):
    assert read(banner(words) + body).to_numpy().tolist() == expected


def test_vectors_and_tensors_keep_their_order():
    assert read(banner(kind="vector") + "3 1\n2 5\n").to_numpy().tolist() == [0, 5, 0]
    cube = read(banner("coordinate complex general", "tensor") + "1 2 2 1\n1 2 1 5 6\n", "cube.ttx")
    assert (cube.format, cube.to_numpy().tolist()) == ("csf", [[[0, 0], [5 + 6j, 0]]])


def test_a_stored_zero_stays_stored():
    matrix = read(PLAIN.replace("700", "0"))
    assert (matrix.format, matrix.nnz) == ("csr", 3)


def test_values_in_a_pattern_are_ignored_with_one_warning():
    with pytest.warns(teal.TealWarning, match=r"m\.mtx:3: .*ignored") as caught:
        matrix = read(PLAIN.replace("real", "pattern"))
    assert (len(caught), matrix.to_numpy().tolist()) == (1, [[0, 1], [0, 1], [1, 0]])


def test_words_after_the_banner_are_ignored_with_a_warning():
    with pytest.warns(teal.TealWarning, match=r"m\.mtx:1: .*'by me'"):
        assert read(PLAIN.replace("general", "general by me")).to_numpy().tolist() == MATRIX


def test_enormous_extents_cost_no_memory():
    matrix = read(banner() + f"{10**12} {10**12} 1\n{10**12} 1 2\n")
    assert (matrix.format, matrix.to_coo()[0].tolist()) == ("dcsr", [[10**12 - 1], [0]])


def test_options_say_what_the_file_cannot():
    from_zero = read(banner() + "1 2 1\n0 1 2.5\n", base=0, shape=(2, 2), dtype="float32")
    assert (from_zero.dtype, from_zero.to_numpy().tolist()) == (np.float32, [[0, 2.5], [0, 0]])
    ones = read(PLAIN, format="csc", pattern=True)
    assert (ones.format, ones.to_numpy().tolist()) == ("csc", [[0, 1], [0, 1], [1, 0]])
    with pytest.raises(teal.TealError, match=r"m\.mtx.*at least \(3, 2\)"):
        read(PLAIN, shape=(2, 2))


MISTAKES = [
    ("", ": .*empty"),
    ("\n \n", ": .*empty"),
    ("1 1 1\n1 1 1\n", ":1: .*banner"),
    (banner("coordinate quaternion general"), ":1: .*'quaternion'"),
    (banner("array pattern general"), ":1: .*pattern"),
    (banner() + "% no more\n", ":2: .*ends before"),
    (banner() + "3 2\n", ":2: .*number of entries"),
    (banner() + "3 -2 0\n", ":2: .*sizes"),
    (banner() + f"{2**62} 1 0\n", r":2: .*2\^62"),
    (banner("coordinate real symmetric") + "3 2 0\n", ":2: .*square"),
    (PLAIN.replace("3 2 3", "3 2 88888888888"), ":2: .*88888888888.* 3 "),
    (banner("array real general") + "999999999 999999999\n1\n", ":2: .* 1 follow"),
    (PLAIN + "\n1 1 1\n", ":7: .* 3 .* 4 "),
    (PLAIN.replace("1 2 700", "0 2 700"), ":4: .*base=0"),
    (PLAIN.replace("1 2 700", "1 3 700"), ":4: .*coordinate 3 is outside 1 to 2"),
    (PLAIN.replace("1 2 700", "1 4294967297 700"), ":4: .*outside"),
    (PLAIN.replace("1 2 700", "1 1.5 700"), ":4: .*integer"),
    (PLAIN.replace("1 2 700", "1 1.5"), ":4: .*2 coordinates and a value"),
    (PLAIN.replace("700", "700 1"), ":4: .*2 coordinates and a value"),
    (PLAIN.replace("700", "7,5"), ":4: .*decimal point"),
    *[
        (PLAIN.replace("700", bad), ":4: .*a number")
        for bad in ("7kg", "7.0.0", "7e", "7-1", "7_0", ".", "0x7")
    ],
    (PLAIN.replace("real", "integer"), ":3: .*integer.*-0.25"),
    (banner("coordinate integer general") + f"1 1 1\n1 1 {2**63}\n", ":3: .*64-bit"),
    (banner("coordinate integer general") + "1 1 1\n1 1 1e-99999999999999999999\n", ":3: .*integer"),
    (banner("coordinate integer general") + "1 1 2\n" + f"1 1 {2**62}\n" * 2, ": .*64 bits"),
    (banner("coordinate unsigned-integer general") + "1 1 1\n1 1 -1\n", ":3: .*unsigned"),
    (banner("coordinate real symmetric") + "3 3 3\n3 1 5\n2 2 1\n1 3 5\n", ":5: .*both triangles.*line 3"),
    (banner("coordinate real skew-symmetric") + "2 2 1\n2 2 5\n", ":3: .*diagonal"),
    (gzip.compress(PLAIN.encode())[:-9], ": .*cut short"),
    (bz2.compress(PLAIN.encode())[:10] + b"noise" * 20, ": .*damaged"),
]


@pytest.mark.parametrize(("content", "message"), MISTAKES, ids=range(len(MISTAKES)))
def test_a_broken_file_names_itself_the_line_and_the_cause(content, message):
    with pytest.raises(teal.TealError, match=rf"^m\.mtx{message}"):
        read(content)


def test_a_file_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(source, "ALWAYS_UNPACKED", 2**20)
    with pytest.raises(teal.TealError, match="limit"):
        read(bz2.compress(PLAIN.encode() + b"\n" * 2**21))


def test_a_line_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE_BYTES", 2**10)
    with pytest.raises(teal.TealError, match=r":6: .*limit"):
        read(PLAIN + "1" * 2**11)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_file_of_many_blocks_keeps_its_entries_and_line_numbers(encoding, monkeypatch):
    monkeypatch.setattr(source, "CHUNK_BYTES", 10_001)
    matrix = scipy.sparse.random_array((300, 200), density=0.1, rng=np.random.default_rng(0))
    scipy.io.mmwrite("clean.mtx", matrix)
    with open("clean.mtx") as file:
        lines = file.readlines()
    lines.insert(4000, "% in the middle\n")
    assert np.array_equal(read("".join(lines).encode(encoding)).to_numpy(), matrix.toarray())
    lines[5000] = re.sub(r"\n", "?\n", lines[5000])
    with pytest.raises(teal.TealError, match=":5001: "):
        read("".join(lines).encode(encoding))


def test_a_pipe_is_read_like_a_file(scratch):
    os.mkfifo("pipe")
    writer = threading.Thread(target=(scratch / "pipe").write_bytes, args=[gzip.compress(PLAIN.encode())])
    writer.start()
    assert teal.read("pipe").to_numpy().tolist() == MATRIX
    writer.join()


@pytest.mark.parametrize("body", ["coordinate integer general\n1 1 1\n1 1", "array integer general\n1 1\n"])
def test_integers_past_63_bits_are_read_as_unsigned(body):
    content = f"%%MatrixMarket matrix {body} {2**64 - 2}\n"
    assert read(content, dtype="uint64").to_numpy().tolist() == [[2**64 - 2]]
    with pytest.raises(teal.TealError, match="dtype='uint64'"):
        read(content)
