"""What statements turn into: implicit sums, scopes, diagonals, names, formats and fills."""

import math

import pytest

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.formats import parse_format
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.errors import Location
from teal_xdsl.language import check
from tests.language.helpers import body, show, specialize


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("A(i,j) * x(j) + z(i)", "sum(j, A(i,j) * x(j)) + z(i)"),
        ("A(i,j) + z(i) - B(i,j)", "sum(j, A(i,j)) + z(i) - sum(j, B(i,j))"),
        ("-(A(i,j) + z(i)) * c(i)", "-(sum(j, A(i,j)) + z(i)) * c(i)"),
        ("(A(i,j) + z(i)) * x(j)", "sum(j, (A(i,j) + z(i)) * x(j))"),
        ("A(i,j) / z(i)", "sum(j, A(i,j)) / z(i)"),
        ("z(i) / A(i,j)", "sum(j, z(i) / A(i,j))"),
        ("A(i,j) * B(j,k)", "sum(j, A(i,j) * sum(k, B(j,k)))"),
        ("A(i,j) * B(j,k) * x(k)", "sum(j, k, A(i,j) * B(j,k) * x(k))"),
        ("exp(A(i,j))", "sum(j, exp(A(i,j)))"),
        ("exp(A(i,j) * z(i))", "sum(j, exp(A(i,j) * z(i)))"),
        ("max(k, T(i,j,k))", "sum(j, max(k, T(i,j,k)))"),
        ("A(i,j) * j", "sum(j, A(i,j) * j)"),
    ],
)
def test_an_implicit_sum_moves_in_through_terms_and_lone_factors(written, meant):
    assert body(f"y(i) = {written}") == body(f"y(i) = {meant}")
    assert not check(f"y(i) = {written}").interface.warnings


@pytest.mark.parametrize(
    ("written", "inside"),
    [
        ("tanh(A(i,j) * x(j) + z(i))", "tanh(sum(j, A(i,j) * x(j)) + z(i))"),
        ("(A(i,j) * x(j)) ** 2", "sum(j, A(i,j) * x(j)) ** 2"),
        ("A(i,j) * x(j) > 0", "sum(j, A(i,j) * x(j)) > 0"),
    ],
)
def test_a_contraction_inside_a_function_warns_with_both_forms(written, inside):
    (warning,) = check(f"y(i) = {written}").interface.warnings
    assert f"this means sum(j, {written})" in warning
    assert f"or {inside} to sum inside" in warning
    assert body(f"y(i) = {written}") == body(f"y(i) = sum(j, {written})")


@pytest.mark.parametrize(
    ("source", "term"),
    [
        ("s = a - b + (c + d)", "add(a, neg(b), add(c, d))"),
        ("s = a * b / c * d", "mul(div(mul(a, b), c), d)"),
        ("s = a" + " + 1" * 3000, "add(a, 3000.0)"),
        ("s = a**2 * 2**3**2", "mul(pow(a, 2.0), 512.0)"),
        ("s = sum(i, sum(j, A(i,j)))", "add[i,j](A(i,j))"),
        ("s = max(i, x(i) > 0)", "or[i](gt(x(i), 0.0))"),
        ("s = all(i, x(i))", "and[i](bool(x(i)))"),
        ("y(i) = x(i) / sum(i, x(i))", "div(x(i), add[i'](x(i')))"),
        ("s = max(i, x(i)) - min(i, x(i))", "add(maximum[i](x(i)), neg(minimum[i](x(i))))"),
        ("L(i,j) = A(i,j) * (2*i - j + 1 > 0)", "mul(A(i,j), f64(gt([2*i+-1*j+1], 0)))"),
        ("y: [3]; y(i) = i * i", "mul([i], [i])"),
        ("D(i,i) = x(i)", "where(eq([i], [i']), x(i), 0.0)"),
        ("D(i,i,i) = x(i) > 0", "where(and(eq([i], [i']), eq([i], [i''])), gt(x(i), 0.0), False)"),
        ("A(i,i) += B(i,j)", "where(eq([i], [i']), add(A(i,i'), add[j](B(i,j))), A(i,i'))"),
        ("y(i) += A(i,j) - b", "add(y(i), add(add[j](A(i,j)), neg(b)))"),
    ],
    ids=lambda text: text[:40],
)
def test_a_statement_becomes_a_flat_explicit_term(source, term):
    assert show(body(source)) == term


def test_each_value_of_a_name_is_a_variable_of_its_own():
    made = specialize("x(i) = 2 * x(i)\n" * 5 + "return x")
    statements = made.program.statements
    assert [each.target.name for each in statements] == ["x'", "x''", "x'''", "x'4", "x'5"]
    assert [each.body.accesses[0].variable.name for each in statements] == ["x", "x'", "x''", "x'''", "x'4"]
    assert [each.name for each in (*made.signature.results, *made.signature.operands)] == ["x", "x"]


def test_a_returned_operand_is_copied():
    program = specialize("s = A(i,j); return A, s").program
    assert [result.name for result in program.results] == ["A'", "s"]
    assert show(program.statements[-1].body) == "A(i0,i1)"


def test_terms_and_statements_know_where_they_were_written():
    (statement,) = specialize("\n y(i) = a * x(i)").program.statements
    assert statement.location == Location("p.teal", 2, 2)
    assert [term.location.column for term in statement.body.walk()] == [11, 9, 13]


def test_a_declaration_holds_for_a_name_as_operand_and_as_target():
    made = specialize("A: f32 csc fill 2; A(i,j) += B(i,j)", index_bits=64)
    declared = TensorType(DType.F32, parse_format("csc", 2), 2, 64, 64)
    assert made.signature.operands[0].type == made.signature.results[0].type == declared
    assert made.program.statements[0].keeps_format


def test_an_undeclared_target_takes_the_default_format_and_fill():
    (statement,) = specialize("A: csr; C(i,j) = 2 * A(i,j)").program.statements
    assert (str(statement.target.type.format), statement.keeps_format) == ("csr", False)
    assert specialize("A, C: csr; C(i,j) = cos(A(i,j))").signature.results[0].type.fill == 1


def test_a_result_that_the_caller_gives_is_dense():
    assert not specialize("A: csr; C(i,j) = 2 * A(i,j)", given={"C"}).signature.results[0].type.is_sparse


@pytest.mark.parametrize(
    ("source", "x", "outside"),
    [
        ("y(i) = x(i) + x(0)", "f64", None),
        ("y(i) = w(k) * x(i+k)", "f64", None),
        ("y(i) = w(i) * x(i+1)", "f64", 0),
        ("x: fill 7; y(i) = w(i) * x(i+1)", "f64", 7),
        ("y(i) = w(i) * x(i-1)", TensorType(DType.F64, parse_format("s", 1), math.inf), math.inf),
        ('t: "s"; t(i) = x(i) + 1; y(i) = x(i) * t(i+1)', TensorType(DType.F64, parse_format("s", 1)), 0),
        ("t: fill 3; t(i) = x(i); y(i) = x(i) * t(i+1)", "f64", 3),
    ],
)
def test_a_read_that_may_leave_its_tensor_says_what_it_finds(source, x, outside):
    found = body(source, {"x": x}).accesses[-1].outside
    assert (found and found.value) == outside
