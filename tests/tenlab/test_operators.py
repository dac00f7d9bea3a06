"""Operators and built-ins agree with NumPy, whether or not their operands' types are inferred."""

import numpy as np
import pytest

from tests.tenlab.programs import HIDE, check_lines, literal, output, shown

A, B = np.array([[7, -8, 0], [3, 5, -2]]), np.array([[2, -8, 4], [0, 9, -3]])
SQUARE, CUBE = np.array([[2, 1], [-1, 3]]), np.arange(12).reshape(2, 2, 3)


def entrywise_cases(a, b, c):
    binary = {"+": np.add, "-": np.subtract, ".*": np.multiply, "==": np.equal, "!=": np.not_equal}
    strict = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
    strict |= {"&&": np.logical_and, "||": np.logical_or}
    by_scalar = binary | {"/": np.divide, "//": np.floor_divide, "%": np.fmod}
    cases = [(f"a {sign} b", f(a, b)) for sign, f in (binary | strict).items()]
    cases += [(f"a {sign} c", f(a, c)) for sign, f in by_scalar.items()]
    cases += [("-a", -a), ("!a", a == 0), ("a .^ 3", a**3), ("a .^ 2", a**2), ("a .^ 0", a**0)]
    cases += [(f"{name}(a)", getattr(np, name)(a)) for name in ("abs", "round", "sum", "any", "all")]
    cases += [(f"{name}(a)", getattr(np, name)(a * 1.0)) for name in ("floor", "ceil")]
    cases += [("int_of(a)", np.asarray(a).astype(int)), ("float_of(a)", a * 1.0), ("log(c)", np.log(c))]
    return [(f"print({text});", value) for text, value in cases]


def bind(wrapper, **values):
    return HIDE + "".join(f"{name} = {wrapper}({literal(value)});" for name, value in values.items())


@pytest.mark.parametrize("wrapper", ["", "hide"], ids=["inferred", "boxed"])
@pytest.mark.parametrize("unit", [1, 0.5], ids=["int", "float"])
def test_entrywise_operations_on_tensors(wrapper, unit):
    a, b, c = A * unit, B * unit, 3 * unit
    check_lines(bind(wrapper, a=a, b=b, c=c), entrywise_cases(a, b, c))


@pytest.mark.parametrize("unit", [1, 0.5], ids=["int", "float"])
def test_entrywise_operations_on_scalars(unit):
    a, b, c = (np.array(each * unit) for each in (-7, 2, 3))
    check_lines(bind("", a=a, b=b, c=c), entrywise_cases(a, b, c))


@pytest.mark.parametrize("wrapper", ["", "hide"], ids=["inferred", "boxed"])
@pytest.mark.parametrize("unit", [1, 0.5], ids=["int", "float"])
def test_products_transposes_and_powers(wrapper, unit):
    a, s, t, v = A * unit, SQUARE * unit, CUBE * unit, A[0] * unit
    cases = {"a * a'": a @ a.T, "a * v": a @ v, "v * a'": v @ a.T, "v * v": v @ v, "a' * s[0]": a.T @ s[0]}
    cases |= {
        "t'": t.T,
        "v'": v,
        "s ^ 5": np.linalg.matrix_power(s, 5),
        "s ^ 0": s @ s * 0 + np.eye(2, dtype=int),
    }
    cases |= {"inverse(s)": np.linalg.inv(s), "float_of(s) ^ -2": np.linalg.matrix_power(s * 1.0, -2)}
    cases |= {"a[0:2:1, 0:0:1] * a[0:0:1]": a[:, :0] @ a[:0], "cat(t, t, -2)": np.concatenate([t, t], -2)}
    cases |= {"a == v": a == v, "t != a[0:2:1, 0:1:1]": t != a[:, :1], "shape(t)": t.shape + np.array(0)}
    check_lines(
        bind(wrapper, a=a, s=s, t=t, v=v), [(f"print({text});", value) for text, value in cases.items()]
    )


def test_large_tensors_take_the_planned_kernels():
    source = """
        A = float_of((0:301:1) % 7); M = float_of(zeros([301, 301]));
        for (i in 0:301:1) { M[i] = A .* float_of(i % 5); }
        print(int_of(sum(M * M' / 64.))); print(int_of(sum(M' * A - M * A))); print(any(M > M'));
    """
    A = np.arange(301.0) % 7
    M = np.outer(np.arange(301) % 5, A)
    expected = int((M @ M.T / 64).sum()), int((M.T @ A - M @ A).sum()), 1
    assert output(source) == "".join(map(shown, expected))


@pytest.mark.parametrize(
    "formulas",
    [
        [
            "a + (b + c)",
            "a - (b - c)",
            "(a + b) - (c + d)",
            "(a + b) + (c + d)",
            "a .* (b .* c)",
            "a .* b - c .* d",
        ],
        [
            "(a .* b) .* (c .* d)",
            "a .* -(b .* c)",
            "a .* b .^ 2",
            "(a .* b) .^ 2",
            "a / 3. .* b",
            "a + -(b + c)",
        ],
        ["a .* 0.1 .* 0.3", "a + 0.1 + b + 0.3", "a .* (b / 3.)", "a .* 0.3 + a .* 0.7", "a .* b + a .* c"],
    ],
)
def test_fusion_rounds_as_the_program_is_written(formulas):
    values = dict(zip("abcd", np.random.default_rng(0).normal(size=(4, 40)), strict=True))
    exact = [eval(text.replace(".*", "*").replace(".^", "**"), dict(values)) for text in formulas]
    cases = [
        (f"r = {text}; print(all(r == {literal(r)}));", 1) for text, r in zip(formulas, exact, strict=True)
    ]
    check_lines(bind("", **values), cases)


def test_precedence_and_corner_values():
    cases = {
        "-3 .^ 2": 9,
        "-x .^ 2": -9,
        "2 .^ 3 .^ 2": 512,
        "x -1": 2,
        "x--1": 4,
        "!x + 1": 1,
        "!-x .^ 0": 0,
    }
    cases |= {"1 || 0 && 0": 1, "1 < 2 == 1": 1, "2. .^ -x": 0.125, "1:x + 2:2": [1, 3], "5:0:-2": [5, 3, 1]}
    cases |= {
        "2147483647 + 1": -(2**31),
        "-2147483648 // -1": -(2**31),
        "-2147483648 % -1": 0,
        "1 / 0": np.inf,
    }
    cases |= {
        "[-2147483648, -7] // -1": [-(2**31), 7],
        "0. / 0.": np.nan,
        "1. / -0.": -np.inf,
        "round(2.5)": 2.0,
    }
    cases |= {
        "1 == 1.": 0,
        "[1] != [1.]": 1,
        "nil == nil": 1,
        '"a" == nil': 0,
        "var[1] != 1": 1,
        "x != nil": 1,
    }
    cases |= {
        "hide(nil) == hide(nil)": 1,
        'hide("a") != hide(2)': 1,
        "zeros(shape(x))": 0,
        "shape(var[1, 2])": 2,
    }
    cases |= {"sum(zeros([0]))": 0, "all(zeros([0]))": 1, "[0., 1.] .* (1. / 0.)": [np.nan, np.inf]}
    cases |= {"x '''a comment''' + 1": 4, r'"a\"%d#"': r"a\"%d#", '"é\n"': "é\n", "[- 1, 2]": [-1, 2]}
    check_lines(HIDE + "x = 3;", [(f"print({text});", value) for text, value in cases.items()])


def test_random_numbers_are_uniform_and_fresh():
    source = (
        "r = rand([100000]); print(round(sum(r) / 1000.)); print(any(floor(r))); print(any(r == rand([1])));"
    )
    assert output(source) == shown(50.0) + shown(0) + shown(0)


def test_every_print_format():
    rng = np.random.default_rng(1)
    values = [
        rng.normal(size=shape) * 10.0**power for power in range(-7, 12) for shape in (3, (2, 2), (2, 1, 2))
    ]
    values += [np.round(each) + 0.0 for each in values[18:]] + [
        np.array([1e-3, 500.5]),
        np.array([0.0, 1e-3]),
    ]
    values += [
        np.array([3, -1200, 45]),
        np.array([-1200, 3]),
        np.arange(8).reshape(2, 2, 1, 2),
        1e-5,
        1234567.0,
    ]
    cases = [(f"print({literal(each)});", each) for each in values]
    cases += [
        ("print([0., 1., -1.] / 0.);", [np.nan, np.inf, -np.inf]),
        ("print(log([0., 3.]));", [-np.inf, np.log(3)]),
    ]
    cases += [
        ("print(zeros([2, 0]));", np.zeros((2, 0), int)),
        ('print(var[1, var["a"], nil]);', (1, ("a",), None)),
    ]
    cases += [("print_error(1, 0.25);", "Training Epoch: 1    [===]\nMean Square Error: 0.25")]
    cases += [("print_error(-4, 2);", "Training Epoch: -4    []\nMean Square Error: 2")]
    check_lines("", cases)
