"""Spreadsheets' files, and edge lists."""

import pytest

import teal_xdsl as teal

pytestmark = pytest.mark.filterwarnings("error")
MATRIX = [[1200.5, 0], [-3, 0.25]]


@pytest.mark.parametrize(
    "content",
    [
        "1200.5,0\n-3,.25",
        "Results, 2024, final\n\nx,y\n1200.5 , 0\n\n-3,0.25\n,\n",
        'sep=;\r\n"x;1";y\r\n1.200,5;0\r\n-3;0,25\r\n',
        "x\ty\n1 200,5\t0\n\N{MINUS SIGN}3\t0,25\n".encode("utf-16"),
        '"1,200.5","FALSE"\n"-3","2.5E-1"\n',
        ",,\n,x,y\n,1200.5,0,\n,-3,0.25,\n",
        ",0,1\n0,1200.5,0\n1,-3,0.25\n",
        '"","V1","V2"\n"a",1200.5,0\n"b",-3,0.25\n',
        "# x y\n  1200.5   0\n  -3   0.25\n",
        "größe|höhe\n1200.5|0\n-3|0.25\n".encode("cp1252"),
    ],
)
def test_every_spelling_gives_the_same_table(read, content):
    assert read("t.csv", content).to_numpy().tolist() == MATRIX


@pytest.mark.parametrize(
    ("content", "message", "expected"),
    [
        ("name,x,y\nup,1200.5,0\ndown,-3,0.25\n", "column 1 holds text", MATRIX),
        ("x,y,z\n1200.5,0,\n-3,0.25,\n", "no numbers under 'z'", MATRIX),
        ("id,2020\n1200.5,0\n-3,0.25\n", "taken for a header", MATRIX),
        ("0,1\n1200.5,0\n-3,0.25\n", "read as numbers", [[0, 1], *MATRIX]),
    ],
)
def test_a_guess_comes_with_a_warning(read, content, message, expected):
    with pytest.warns(teal.TealWarning, match=message):
        assert read("t.csv", content).to_numpy().tolist() == expected


def test_a_column_serves_as_a_vector_of_the_given_shape(read):
    assert read("t.csv", "x\n1\n2\n").shape == (2, 1)
    assert read("t.csv", "x\n1\n2\n", shape=[2]).to_numpy().tolist() == [1, 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n", ":1: .*rows of numbers"),
        ("1,2\n3,\n", ":2: .*column 2.*empty"),
        (",2\n3,4\n", ":1: .*column 1.*empty"),
        ("1,2\n3,4,5\n", ":2: .*no column 3"),
        ("NA,NA\n3,4\n", ":1: .*'NA'"),
        ("x,y\nabout one,2\n3,4\n", ":2: .*'about one'"),
        ("1,2\n#N/A,4\n", ":2: .*#N/A"),
        ("1,2\n1_0,4\n", ":2: .*'1_0'"),
        ("5%,2\n6%,4\n", ":1: .*'5%'"),
        ("1\t2,500\n", ":1: .*2500 or 2.500"),
        ("1,5;2\n1.500;4\n", ":2: .*one decimal mark"),
    ],
)
def test_a_broken_table_names_itself_the_line_and_the_cause(read, content, message):
    with pytest.raises(teal.TealError, match=rf"^t\.csv{message}"):
        read("t.csv", content)


@pytest.mark.parametrize(
    ("content", "weight"),
    [
        ("# a graph\r\n0\t2\r\n0\t2\r\n", 1),
        ("0 2 1.5\n0 2 1\n", 2.5),
        ('"source","target"\n"0","2"\n', 1),
        ("from;to;weight\n0;2;2,5\n", 2.5),
        ("0 2 {}\n", 1),
        ("0 2 {'weight': 2.5}\n", 2.5),
    ],
)
@pytest.mark.parametrize("name", ["g.edges", "g.txt"])
def test_an_edge_list_is_a_square_matrix(read, name, content, weight):
    found = read(name, content)
    assert (found.format, found.to_numpy().tolist()) == ("csr", [[0, 0, weight], [0] * 3, [0] * 3])


def test_vertices_may_count_from_one_or_be_enormous(read):
    assert read("g.el", "1 2\n", base=1).to_numpy().tolist() == [[0, 1], [0, 0]]
    assert read("g.el", f"1 {2**60}\n").to_coo()[0].tolist() == [[1], [2**60]]


def test_fields_after_the_weight_are_ignored_with_a_warning(read):
    with pytest.warns(teal.TealWarning, match="after the weight"):
        assert read("g.el", "0 0 4 1700000000\n").to_numpy().tolist() == [[4]]


def test_a_text_file_that_is_no_graph_is_a_table(read):
    assert read("t.txt", "1200.5 0\n-3 0.25\n").to_numpy().tolist() == MATRIX
    with pytest.warns(teal.TealWarning, match=r"\.edges"):
        assert read("t.txt", "0.0 2.0\n1.0 3.0\n").format == "dense"


@pytest.mark.parametrize(
    ("content", "message"),
    [("ann bob\n", ":1: .*two vertices"), ("NA 2\n1 2\n", ":1: .*'NA 2'"), ("1 2\n1 3 5\n", ":2: .*2 coord")],
)
def test_a_broken_edge_list_names_the_line(read, content, message):
    with pytest.raises(teal.TealError, match=rf"^g\.el{message}"):
        read("g.el", content)


@pytest.mark.parametrize("repeats", [1, 20_000])
@pytest.mark.parametrize(
    ("header", "lines", "options"),
    [
        ("", "0 1 {}\n1 0 {'weight': 2.5}\n", {}),
        ("", "0 1\n1 0 {'weight': np.float64(2.5)}\n", {}),
        ("", '0,1,{}\r\n1,0,{"weight": 2.5}\r\n', {}),
        ("", "0,1,1,,\n,,\n1, 0, 2.5\n", {}),
        (",source,target,weight\n", "7,0,1,1\n8,1,0,2.5\n", {}),
        ("\t0\t1\t2\n", "7\t0\t1\t1\n8\t1\t0\t2.5\n", {}),
        ('"","a","b","w"\n', '"x, y",0,1,1\n"z",1,0,2.5\n', {}),
        ('"a" "b" "w"\n', '"1" 0 1 1\n"2" 1 0 2.5\n', {}),
        ("Id;Source;Target;Type;Weight\n", "7;0;1;Directed;1\n8;1;0;;2,5\n", {}),
        ("weight,target,source\n", "1,1,0\n2.5,0,1\n", {}),
        ("\tsource\ttarget\tcolor\tweight\tnote\n", "0\t0\t1\t\t1\t\n1\t1\t0\t#f00\t2.5\ta b\n", {}),
        ("Edges from A to B\n", "0 1 1 # first\n1 0 2.5\n", {}),
        ("source,target,weight,note\n", '0,1,1,\n1,0,2.5,"a, b"\n', {}),
        (" source target weight\n", "7 0 1 1\n8 1 0 2.5\n", {}),
        ("2 2\n", "0 1 1\n1 0 2.5\n", {"header": True}),
        ("", "7 0 1 1\n8 1 0 2.5\n", {"labels": True}),
    ],
)
def test_edges_are_found_among_other_columns_in_small_and_large_files(read, header, lines, options, repeats):
    found = read("g.edges", header + lines * repeats, **options)
    assert found.to_numpy().tolist() == [[0, repeats], [2.5 * repeats, 0]]


@pytest.mark.parametrize(
    ("attributes", "weight"),
    [
        ("{'color': '#ff0000', 'weight': 2.5, 'share': '5%'}", 2.5),
        ("{'old': {'weight': 9}, 'at': (1, 2), 'weight': 2.5}", 2.5),
        ("""{'note': "}'weight': 9", 'shape': <POINT (1 2)>, 'weight': '2.5'}""", 2.5),
        ("{'capacity': 9}", 1),
    ],
)
def test_other_attributes_are_ignored_with_a_warning(read, attributes, weight):
    with pytest.warns(teal.TealWarning, match="other than 'weight'"):
        assert read("g.edges", f"0 0 {attributes}\n").to_numpy().tolist() == [[weight]]


def test_a_repeated_edge_stays_one_only_in_a_graph_without_weights(read):
    assert read("g.el", "0 0 {}\n0 0 {}\n").to_numpy().tolist() == [[1]]
    assert read("g.el", "0 0 {}\n0 0 {'weight': 1}\n").to_numpy().tolist() == [[2]]


@pytest.mark.parametrize(
    ("first", "line"),
    [
        ("0 1 {}", "1 0 {'weight': None}"),
        ("0 1 {}", "1 0 {'weight': 2"),
        ("0;1;1", "1;0;1.200,5"),
        ("0,1,1", "1,,0,5"),
        ("from;to;cost", "1;0;1 200,5"),
        ("0,1,1", '1,0,"2,5"'),
    ],
)
def test_an_error_quotes_the_line_as_it_is_written(read, first, line):
    with pytest.raises(teal.TealError) as caught:
        read("g.el", f"{first}\n{line}\n")
    assert str(caught.value) == f"g.el:2: error: expected 2 coordinates and a value, found {line!r}"
