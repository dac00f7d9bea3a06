"""Headers and labels that are numbers, missing rows, and the options that say what a file cannot."""

import re

import pytest

import teal_xdsl as teal

pytestmark = pytest.mark.filterwarnings("error")
MATRIX = [[9, 1], [2, 7]]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (",1,2\n1,9,1\n2,2,7\n", {}),
        (",3,8\n3,9,1\n8,2,7\n", {}),
        ("Sales\n;2021;2022\nnorth;9;1\nsouth;2;7\n", {}),
        ("\t0.1\t0.2\n0\t9\t1\n1\t2\t7\n", {}),
        (",,5,6\n,a,9,1\n,b,2,7\n", {}),
        (",,y\na,9.0,1\nb,2.0,7\n", {}),
        (",,x,y\n5,1,9,1\n5,2,2,7\n", {}),
        (",a,a\n,4,8\n0,9,1\n1,2,7\n", {}),
        ('"","40","30"\n"7",9,1\n"4",2,7\n', {}),
        ('"40","30"\n9,1\n2,7\n', {}),
        ('"V1" "V2"\n"7" 9 1\n"4" 2 7\n', {}),
        ("x,y\n9,1\n2,7\n,\n,\n", {}),
        ("Sales\n2021,2022\n9,1\n2,7\n", {"header": True}),
        ("Sales\nx,y\n9,1\n2,7\n", {"header": True}),
        ("10%,20%\n9,1\n2,7\n", {"header": True}),
        ("Sales\n9,1\n2,7\n", {"header": False}),
        ("region,2021,2022\nnorth,9,1\nsouth,2,7\n", {"header": True, "labels": True}),
        ("id,x,y\n1,9,1\n2,2,7\n", {"labels": True}),
        ("1a,9,1\n1b,2,7\n", {"labels": True}),
        ("year,month,x,y\n2021,1,9,1\n2021,2,2,7\n", {"labels": 2}),
        (",y\n9,1\n2,7\n", {"labels": False}),
        ("from,to\n9,1\n2,7\n", {"kind": "table"}),
    ],
)
def test_names_and_labels_are_left_out_where_the_file_or_the_caller_shows_them(read, content, options):
    assert read("t.csv", content, **options).to_numpy().tolist() == MATRIX


@pytest.mark.parametrize(
    ("content", "message", "expected"),
    [
        ("region,2021,2022\nnorth,9,1\nsouth,2,7\n", "header=True", MATRIX),
        ("region,40,30\nnorth,9,1\nsouth,2,7\n", "header=True", [[40, 30], *MATRIX]),
        ("name,age,2021\nann,9,1\nbob,2,7\n", "header=True", MATRIX),
        (",0.1,0.2\n0.5,9,1\n1.5,2,7\n", "header=True", MATRIX),
        ("2021,2022\n9,1\n2,7\n", "header=True", [[2021, 2022], *MATRIX]),
        ("0,1\n9,1\n2,7\n", "header=True", [[0, 1], *MATRIX]),
        ("400,450\n9.0,1.0\n2.0,7.0\n", "header=True", [[400, 450], *MATRIX]),
        ("0\n9.0\n2.0\n", "header=True", [[0], [9], [2]]),
        ("sample,x\n1,9\n2,2\n", "labels=True", [[1, 9], [2, 2]]),
        ("user_id,x\n17,9\n4,2\n", "labels=True", [[17, 9], [4, 2]]),
        ("t,x\n1990,9\n2000,2\n", "labels=True", [[1990, 9], [2000, 2]]),
        ("5,9\n6,2\n7,4\n", "labels=True", [[5, 9], [6, 2], [7, 4]]),
        ("source,target\n9,1\n2,7\n", "kind='edges'", MATRIX),
        (",x,y\na,9,1\nTotal,9,1\n", ":3: .*sums them", [[9, 1], [9, 1]]),
        ("x\n9,1\n2,7\n", "decimal point", MATRIX),
        ('x\n""\n9\n', ":2: .*empty cells", [[9]]),
        ("9,1\n,\n2,7\n", ":2: .*empty cells", MATRIX),
        ("9\t1\n\t\n2\t7\n", ":2: .*empty cells", MATRIX),
        ('x\n9\n""\n2\n', ":3: .*empty cells", [[9], [2]]),
        ("x,y\n,\n9.0,1.0\n2.0,7.0\n", ":2: .*empty cells", MATRIX),
        ("9.0,1.0\n2.0,7.0\n,\n", ":3: .*empty cells", MATRIX),
        (",x,y\na,,\nb,9,1\nc,2,7\n", ":2: .*empty of numbers", MATRIX),
    ],
)
def test_a_doubt_is_a_warning_that_names_the_way_out(read, content, message, expected):
    with pytest.warns(teal.TealWarning) as caught:
        assert read("t.csv", content).to_numpy().tolist() == expected
    assert re.search(message, str(caught[0].message))


def test_the_options_also_say_that_all_is_data(read):
    found = read("t.csv", "0,1\n1,5\n2,7\n", header=False, labels=False)
    assert found.to_numpy().tolist() == [[0, 1], [1, 5], [2, 7]]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("g.csv", "from,to,cost\n0,1,2.5\n", {"kind": "edges"}),
        ("g", "1 2 2.5\n2 2 0\n", {"kind": ".TNS"}),
        ("g.txt", "0 2.5\n0 0\n", {"kind": "table"}),
    ],
)
def test_the_kind_takes_the_place_of_the_extension(read, name, content, options):
    assert read(name, content, **options).to_numpy().tolist() == [[0, 2.5], [0, 0]]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("m.mtx", {"header": True}),
        ("m.tns", {"labels": False}),
        ("m.mtx", {"kind": "edges"}),
        ("m.mtx", {"base": 0}),
        ("m.npy", {"base": 1}),
        ("m.csv", {"base": 1}),
    ],
)
def test_an_option_that_does_not_apply_gets_a_warning(scratch, name, options):
    teal.write(name, MATRIX)
    with pytest.warns(teal.TealWarning, match=f"{name}: warning: {next(iter(options))}=.* is ignored"):
        assert teal.read(name, **options).to_numpy().tolist() == MATRIX


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("9,1\n", {"header": 0}, "True or False"),
        ("9,1\n", {"labels": "id"}, "number of columns"),
        ("9,1\n", {"kind": "egdes"}, "did you mean edges"),
        ("9,1\n", {"header": True}, "rows of numbers"),
        ("9,1\n", {"labels": 2}, "only labels"),
        ("x,y\n9,1\n", {"header": False}, ":1: .*header=False"),
        (',x\na,1\n"b\nc",2\n', {}, ":3: .*line break"),
        ("10%,20%\n9,1\n", {}, ":1: .*header=True"),
        ("x,y\n1a,1\n1b,2\n", {}, ":2: .*labels=True"),
    ],
)
def test_an_error_names_the_option(read, content, options, message):
    with pytest.raises(teal.TealError, match=message):
        read("t.csv", content, **options)
