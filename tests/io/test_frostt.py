from pathlib import Path

import numpy as np
import pytest

import teal_xdsl as teal

LINES = "2 1 3 -1.5\n1 2 1 8\n"


def cube(shape):
    array = np.zeros(shape)
    array[1, 0, 2], array[0, 1, 0] = -1.5, 8
    return array


@pytest.mark.parametrize(
    ("name", "header", "shape"),
    [
        ("t.tns", "", (2, 2, 3)),
        ("t.TNS", "; one\n\n# two\n", (2, 2, 3)),
        ("t.tns", "# any comment\n3 2\n4 2 3\n", (4, 2, 3)),
        ("t.dat", "# extended FROSTT format\n3 2\n4 2 3\n", (4, 2, 3)),
        ("t.tns", "3\n2 5 3\n", (2, 5, 3)),
        ("t.txt", "sptensor\n3\n2 2 6\n2\n", (2, 2, 6)),
    ],
)
def test_each_header_gives_its_shape(read, name, header, shape):
    found = read(name, header + LINES)
    assert found.format == "csf" and np.array_equal(found.to_numpy(), cube(shape))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("2 1\n3 2\n", [0, 1, 2]),
        ("2 1\n3 2\n1 7\n", [7, 1, 2]),
        ("2 1\n3 2\n1 2 7\n", [[0, 7], [0, 0], [0, 0]]),
        ("1 1\n3\n2 7\n", [0, 7, 0]),
    ],
)
def test_a_vector_is_not_taken_for_a_header(read, content, expected):
    assert read("t.tns", content).to_numpy().tolist() == expected


def test_one_zero_makes_the_whole_file_count_from_zero(read):
    with pytest.warns(teal.TealWarning, match=r"t\.tns:2: .*from 0") as caught:
        assert read("t.tns", "1 1 5\n1 0 6\n").to_numpy().tolist() == [[0, 0], [6, 5]]
    assert caught[0].filename.endswith("conftest.py")
    assert read("t.tns", "1 1 5\n", base=0).shape == (2, 2)
    with pytest.raises(teal.TealError, match=r":2: .*base=1"):
        read("t.tns", "1 1 5\n1 0 6\n", base=1)


def test_options_give_exact_integers_and_the_shape_of_an_empty_file(read):
    assert read("t.tns", f"1 {2**53 + 1}\n", dtype="int64").to_numpy().tolist() == [2**53 + 1]
    assert read("t.tns", "", shape=(2, 3)).to_numpy().tolist() == [[0] * 3] * 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# nothing\n", ": .*empty"),
        (LINES + "1 1 4\n", ":3: .*3 coordinates and a value"),
        (LINES + "1 -1 1 4\n", ":3: .*coordinate -1"),
        ("3 5\n2 2 3\n" + LINES, ":2: .*5 by the header, but 2"),
        ("3\n2 2 2\n" + LINES, ":3: .*coordinate 3 is outside 1 to 2"),
        ("3\n2 2\n" + LINES, ":2: .*3 sizes"),
        ("sptensor\n3\n", ":2: .*ends before"),
        ("1 " * 40, ":1: .*limit is 32"),
    ],
)
def test_a_broken_file_names_itself_the_line_and_the_cause(read, content, message):
    with pytest.raises(teal.TealError, match=rf"^t\.tns{message}"):
        read("t.tns", content)


def test_a_stored_zero_is_added_only_where_the_shape_would_be_lost(scratch):
    teal.write("t.tns", teal.from_coo([[0, 1], [2, 0]], [0.1, 2], (2, 3)))
    assert Path("t.tns").read_text() == "1 3 0.1\n2 1 2.0\n"
    teal.write("t.tns", teal.from_coo([[0], [2]], [7], (2, 3)))
    assert Path("t.tns").read_text() == "1 3 7\n2 3 0\n"


@pytest.mark.parametrize(
    "content",
    [
        "2;1;3;-1.5\n1;2;1;8\n",
        "; a comment\n2; 1; 3; -1,5;\r\n; another\n1; 2; 1; 8\r\n",
        "3\n2;2;3\n2;1;3;-1.5\n1;2;1;8\n",
        "2,1,3,-1.5\n1,2,1,8 ; a comment\n",
        "2 1 3 -1.5; 7 is wrong\n1 2 1 8 ;9\n",
    ],
)
def test_a_semicolon_separates_numbers_or_starts_a_comment(read, content):
    assert np.array_equal(read("t.tns", content).to_numpy(), cube((2, 2, 3)))
