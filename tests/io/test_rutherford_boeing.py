import numpy as np
import pytest
import scipy.io
import scipy.sparse

import teal_xdsl as teal


def cards(kind="RUA", values="(3E9.2)", body=" 1.50E+00-2.50E-01 4.00E+00", title="A title", extra=""):
    """The lower triangle of a 2 by 2 matrix, with indices that touch."""
    counts = f"3 1 1 1 {int(bool(extra))}"
    return f"{title}\n{counts}\n{kind}   2   2   3   0\n(3I1)   (3I1)   {values}\n{extra}134\n122\n{body}\n"


@pytest.mark.parametrize(
    "content",
    [
        cards(),
        cards(title=""),
        cards(title="% 1 2 3").lower(),
        cards(extra="F    1   0\n") + " 9.00E+00 9.00E+00\n",
        cards(values="(1P,3D9.2)", body=" 1.50D+00-2.50D-01 4.00D 00"),
        cards(values="(2(1X,E8.2))", body="  .15+001 -.25+000\n  .40+001"),
        cards(values="(1X,3F3.2)", body=" 150-25400"),
        cards(values="(T4,3F3.2)", body="A1 150-25400"),
        cards(values="(3(1P,1(E9.2)))"),
        cards(values="(F3.2,2X,F4.2,-1P,F2.1)", body="150xx-.25.4"),
        cards(values="(F3.1/2F4.2)", body="015\n-0250400"),
        cards(values="(2X,F3.1,(F4.2))", body="  015-025\n0400"),
        cards().replace("(3I1)   (3I1)", "(1X,3I1)(2X,2I1)").replace("134\n122", " 134\n  12\n  2"),
        cards(values="(3F3.2)", body="150-25400"),
        cards(values="(1P3F4.1)", body="15.0-2.540.0"),
        cards(body=" 1.50E+00-2.50E-01 4.00E+00".ljust(72) + "CARD0007"),
    ],
)
@pytest.mark.parametrize("name", ["m.RUA", "m.txt"])
def test_fields_follow_their_fortran_formats(read, name, content):
    found = read(name, content)
    assert (found.format, found.to_numpy().tolist()) == ("csc", [[1.5, 0], [-0.25, 4]])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (cards("RSA"), [[1.5, -0.25], [-0.25, 4]]),
        (cards("RZA", body="0. 3. 0."), [[0, -3], [3, 0]]),
        (cards("CHA", body="1. 0. 2.\n3. 4. 0."), [[1, 2 - 3j], [2 + 3j, 4]]),
        (cards("PSA", "", ""), [[1, 1], [1, 1]]),
        (cards("iua", "(3I17)", f"{2**53 + 1} 2 3"), [[2**53 + 1, 0], [2, 3]]),
    ],
)
def test_the_type_says_what_the_entries_mean(read, content, expected):
    assert read("m.rb", content).to_numpy().tolist() == expected


def test_what_scipy_writes_is_read_and_the_reverse(scratch):
    matrix = scipy.sparse.random_array((30, 30), density=0.3, format="csc", rng=np.random.default_rng(0))
    matrix.data[::2] *= -1e-200
    scipy.io.hb_write("theirs.rb", matrix)
    assert np.array_equal(teal.read("theirs.rb").to_numpy(), matrix.toarray())
    teal.write("ours.rb", matrix)
    assert np.array_equal(scipy.io.hb_read("ours.rb", spmatrix=False).toarray(), matrix.toarray())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (cards("XYZ"), ":3: .*type and sizes"),
        (cards("RSE"), ":3: .*elements"),
        (cards(values="(3A4)"), ":4: .*Fortran format"),
        (cards(values="(999(999(999E9.2)))"), ":4: .*Fortran format"),
        (cards(values="(3(1X,F3.1))", body=" 1.5-2.5 4.0"), ":7: .*3 numbers"),
        (cards().replace("134", "143"), ":5: .*pointers must rise"),
        (cards().replace("122", "132"), ":6: .*row 3 is outside"),
        (cards(body=" 1.50E+00-2.50E-01"), ":7: .*3 numbers"),
        (cards(body=""), ":.*ends after 0 of its 3 values"),
        (cards().replace("2   2   3", f"2 {10**15} 3"), ":7: "),
    ],
)
def test_a_broken_file_names_itself_the_line_and_the_cause(read, content, message):
    with pytest.raises(teal.TealError, match=rf"^m\.rb{message}"):
        read("m.rb", content)


def test_integers_past_63_bits_are_read_as_unsigned(read):
    found = read("m.rb", cards("iua", "(3I21)", f"{2**64 - 2} 2 3"), dtype="uint64")
    assert found.to_numpy().tolist() == [[2**64 - 2, 0], [2, 3]]
