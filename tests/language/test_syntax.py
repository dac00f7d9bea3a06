import pytest

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.formats import parse_format
from teal_xdsl.core.interface import Declaration
from teal_xdsl.errors import Location, TealError
from teal_xdsl.language import check, dump_syntax, syntax
from teal_xdsl.language.checker import check_module
from teal_xdsl.language.diagnostics import Source
from tests.language.helpers import body, show


@pytest.mark.parametrize(
    ("written", "grouped"),
    [
        ("-a**2", "-(a**2)"),
        ("a**b**c", "a**(b**c)"),
        ("a**-b * c", "(a**(-b)) * c"),
        ("a / b * c", "(a / b) * c"),
        ("a - b - c", "(a - b) - c"),
        ("a + b * c < d", "(a + (b * c)) < d"),
        ("not a < b and c or d", "((not (a < b)) and c) or d"),
        ("a +\n\n  # why\n b", "a + b"),
        ("minimum(a\n, b\n)", "minimum(a, b)"),
        ("order * android + notes", "(order * android) + notes"),
        (".5e1 * a + 2. * b", "5.0 * a + 2.0 * b"),
        ("x(2*(i+1) - i + k*3 - 1) * w(i,k)", "x(i + 3*k + 1) * w(i,k)"),
    ],
)
def test_expressions_group_as_in_python(written, grouped):
    assert body(f"s = {written}") == body(f"s = {grouped}")


def test_a_byte_order_mark_crlf_tabs_and_any_letters_are_ordinary():
    checked = check("\ufeff# note\r\n\u03bb(i) =\t\u884c\u5217(i,j) *\r\n e\u0301(j) ;; \r\n")
    assert checked.interface.operands == ("\u884c\u5217", "e\u0301")
    assert checked.interface.results == ("\u03bb",)


def test_format_names_and_fill_are_ordinary_outside_a_declaration():
    interface = check("fill: csr fill -2; dense(i) = fill(i,j) * csr(j)").interface
    assert interface.operands == ("fill", "csr")
    assert interface.declarations["fill"].fill == -2


def test_a_declaration_has_four_optional_parts_and_may_stand_anywhere():
    source = 'A, B: f32[N,3] "ss:1,0" fill inf\nC(i,j) = A(i,j) + B(i,j)\nC: bsr(2,4)'
    declarations = check(source).interface.declarations
    assert declarations["A"] == declarations["B"]
    assert declarations["A"] == Declaration(DType.F32, parse_format("dcsc", 2), float("inf"), ("N", 3))
    assert declarations["C"] == Declaration(format=parse_format("bsr(2,4)", 2))


def test_given_formats_replace_declared_ones_and_keep_the_rest():
    declarations = check(
        "A: f32 csr; y(i) = A(i,j)", formats={"A": "ds:1,0", "y": "s"}
    ).interface.declarations
    assert declarations["A"] == Declaration(DType.F32, parse_format("csc", 2))
    assert declarations["y"].format == parse_format("s", 1)


def test_operands_are_the_names_read_before_they_are_assigned():
    interface = check("t(i) = b(i) * c; y(i) += t(i) * A(i,j); b(i) = y(i); return b, t").interface
    assert interface.operands == ("b", "c", "y", "A")
    assert interface.results == ("b", "t")
    assert interface.orders == {"b": 1, "c": 0, "t": 1, "y": 1, "A": 2}


def test_the_outline_shows_every_kind_of_node():
    assert dump_syntax("x: f32[N] fill 1\ns += -max(i, abs(x(2*i-1))) - 2 + a\nreturn s").splitlines() == [
        "Module:",
        "  Declaration: f32 [N] fill 1",
        "    var: x",
        "  Assignment: +=",
        "    var: s",
        "    BinOp: - +",
        "      UnaryOp: -",
        "        Reduction 'max' over i (",
        "          Function 'abs' (",
        "            Call 'x' (",
        "              subscript: 2*i-1",
        "            )",
        "          )",
        "        )",
        "      const: 2",
        "      var: a",
        "  Return:",
        "    var: s",
    ]


def test_another_front_end_can_build_the_tree():
    at = Location("einsum", 1, 1)
    i = syntax.Subscript.of(at, "i")
    module = syntax.Module((syntax.Assignment(at, syntax.Access(at, "s"), syntax.Access(at, "A", (i, i))),))
    program = check_module(module, Source("ii->", "einsum")).specialize({}).program
    assert show(program.statements[0].body) == "add[i](A(i,i))"


def quoted(source):
    with pytest.raises(TealError) as caught:
        check(source)
    return str(caught.value).split("\n")[1:]


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        ("s =\ta\t$", ["    s =\ta\t$", "       \t \t^"]),
        ("\u884c = e\u0301 $", ["    \u884c = e\u0301 $", "           ^"]),
        ("s = a \x1b[0m", ["    s = a \ufffd[0m", "          ^"]),
        ("\ufeffs = a\r\nt = $\r\n", ["    t = $", "        ^"]),
    ],
)
def test_the_caret_stands_under_the_mistake(source, lines):
    assert quoted(source) == lines


def test_a_long_line_is_cut_around_the_caret():
    line, caret = quoted("s = " + "1 + " * 500 + "$" + " + 1" * 500)
    assert len(line) < 140
    assert line.index("$") == caret.index("^")
