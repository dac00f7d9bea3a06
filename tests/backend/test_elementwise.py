"""Every arith and math op, on scalars and on vectors, against NumPy."""

import numpy as np
import pytest

from tests.backend.harness import DTYPES, Program, function

LANES = 12
INTEGERS = [
    [-7, 7, -7, 7, 6, -6, 0, 1, -1, 100, -100, 37],
    [2, 2, -2, -2, 3, 3, 5, -1, 4, 7, 9, 37],
]
COUNTS = [INTEGERS[0], [0, 1, 2, 3, 4, 5, 6, 7, 3, 2, 1, 0]]
FLOATS = [
    [0.25, -0.5, 0.75, 1.5, 2.5, -2.5, 3.0, np.nan, 1.0, np.inf, 0.1, 9.0],
    [2.0, 3.0, -0.75, 1.5, np.nan, 2.0, -4.0, 1.0, 0.5, 2.0, 7.0, 0.5],
    [1.0, -1.0, 0.5, 0.25, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0],
]


def unsigned(array):
    return array.view(f"u{array.itemsize}")


def on_unsigned(operation):
    return lambda *arrays: operation(*map(unsigned, arrays))


def each(operation):
    return lambda a: np.array([operation(int(x), 8 * a.itemsize) for x in unsigned(a)])


def check(backend, cases):
    """A case is: an op with `{0}`, ... for types; its operand and result types; data; an oracle."""
    text = ""
    for number, (op, types, _, _) in enumerate(cases):
        *inputs, output = (f"memref<?x{type}>" for type in types)
        vectors = [f"vector<{LANES}x{type}>" for type in types]
        operands = list(zip("abc", inputs, vectors, strict=False))
        loads = "\n".join(f"%{x} = memref.load %m{x}[%i] : {memref}" for x, memref, _ in operands)
        vector_loads = "\n".join(
            f"%{x} = vector.load %m{x}[%c0] : {memref}, {v}" for x, memref, v in operands
        )
        body = f"""affine.for %i = 0 to {LANES} {{
              {loads}
              %r = {op.format(*types)}
              memref.store %r, %scalars[%i] : {output}
            }}
            {vector_loads}
            %r = {op.format(*vectors)}
            vector.store %r, %lanes[%c0] : {output}, {vectors[-1]}"""
        parameters = [f"%scalars: {output}", f"%lanes: {output}", *(f"%m{x}: {m}" for x, m, _ in operands)]
        text += function(", ".join(parameters), body, f"f{number}")
    program = Program(text, backend)

    for number, (op, types, data, oracle) in enumerate(cases):
        inputs = [np.array(row).astype(DTYPES[type]) for row, type in zip(data, types[:-1], strict=False)]
        results = np.zeros((2, LANES), DTYPES[types[-1]])
        getattr(program, f"f{number}")(*results, *inputs)
        with np.errstate(all="ignore"):
            expected = oracle(*inputs).astype(results.dtype)
        for result in results:
            if result.dtype.kind == "f":
                np.testing.assert_allclose(result, expected, rtol=4 * np.finfo(result.dtype).eps, err_msg=op)
            else:
                np.testing.assert_array_equal(result, expected, err_msg=op)


def uniform(table, type, data, arity):
    operands = ", ".join(["%a", "%b", "%c"][:arity])
    return [(f"{op} {operands} : {{0}}", [type] * (arity + 1), data, oracle) for op, oracle in table.items()]


@pytest.mark.parametrize("type", ["i8", "index"])
def test_integer_arithmetic(backend, type):
    binary = {
        "arith.addi": np.add,
        "arith.subi": np.subtract,
        "arith.muli": np.multiply,
        "arith.divsi": lambda a, b: np.trunc(a / b),
        "arith.remsi": np.fmod,
        "arith.floordivsi": np.floor_divide,
        "arith.ceildivsi": lambda a, b: np.ceil(a / b),
        "arith.divui": on_unsigned(np.floor_divide),
        "arith.remui": on_unsigned(np.remainder),
        "arith.ceildivui": on_unsigned(lambda a, b: a // b + (a % b != 0)),
        "arith.andi": np.bitwise_and,
        "arith.ori": np.bitwise_or,
        "arith.xori": np.bitwise_xor,
        "arith.minsi": np.minimum,
        "arith.maxsi": np.maximum,
        "arith.minui": on_unsigned(np.minimum),
        "arith.maxui": on_unsigned(np.maximum),
    }
    shifts = {
        "arith.shli": np.left_shift,
        "arith.shrsi": np.right_shift,
        "arith.shrui": on_unsigned(np.right_shift),
    }
    check(backend, uniform(binary, type, INTEGERS, 2) + uniform(shifts, type, COUNTS, 2))


def test_integer_functions(backend):
    unary = {
        "math.absi": np.abs,
        "math.ctpop": each(lambda x, bits: x.bit_count()),
        "math.ctlz": each(lambda x, bits: bits - x.bit_length()),
        "math.cttz": each(lambda x, bits: (x & -x).bit_length() - 1 if x else bits),
    }
    negative = [[1, -1, -1, 2, -3, 5] * 2, [-3, -3, -2, -1, -2, 0] * 2]
    check(
        backend,
        uniform(unary, "i32", INTEGERS, 1)
        + uniform({"math.ipowi": np.power}, "i64", COUNTS, 2)
        + uniform({"math.ipowi": lambda a, b: np.trunc(a.astype(float) ** b)}, "i8", negative, 2),
    )


def test_extended_arithmetic(backend):
    body = """%x, %high = arith.mulsi_extended %a, %b : i32
        %y, %unsigned = arith.mului_extended %a, %b : i32
        %z, %carry = arith.addui_extended %a, %b : i32, i1
        %wide = arith.extui %carry : i1 to i32"""
    for position, name in enumerate(["x", "high", "unsigned", "z", "wide"]):
        body += f"\naffine.store %{name}, %out[{position}] : memref<5xi32>"
    out = np.zeros(5, np.int32)
    Program(function("%out: memref<5xi32>, %a: i32, %b: i32", body), backend).f(
        out, np.int32(-3), np.int32(5)
    )
    assert out.tolist() == [-15, -1, 4, 2, 1]


@pytest.mark.parametrize("type", ["f32", "f64"])
def test_float_arithmetic(backend, type):
    names = (
        "sqrt cbrt exp log log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh floor ceil trunc"
    )
    unary = {f"math.{name}": getattr(np, name) for name in names.split()}
    unary |= {"math.absf": np.abs, "math.roundeven": np.rint, "arith.negf": np.negative}
    binary = {
        "arith.addf": np.add,
        "arith.subf": np.subtract,
        "arith.mulf": np.multiply,
        "arith.divf": np.divide,
        "arith.remf": np.fmod,
        "arith.minimumf": np.minimum,
        "arith.maximumf": np.maximum,
        "arith.minnumf": np.fmin,
        "arith.maxnumf": np.fmax,
        "math.atan2": np.arctan2,
        "math.powf": np.power,
        "math.copysign": np.copysign,
    }
    check(
        backend,
        uniform(unary, type, FLOATS, 1)
        + uniform(binary, type, FLOATS, 2)
        + uniform({"math.fma": lambda a, b, c: a * b + c}, type, FLOATS, 3)
        + [("arith.mulf %a, %b fastmath<reassoc,contract> : {0}", [type] * 3, FLOATS, np.multiply)],
    )


def test_comparisons_and_select(backend):
    orders = {"lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal}
    integer = {"eq": np.equal, "ne": np.not_equal}
    floating = {"oeq": np.equal, "une": np.not_equal, "uno": lambda a, b: np.isnan(a + b)}
    floating |= {"one": lambda a, b: (a < b) | (a > b), "true": lambda a, b: np.ones(LANES)}
    for name, order in orders.items():
        integer |= {f"s{name}": order, f"u{name}": on_unsigned(order)}
        floating |= {f"o{name}": order, f"u{name}": lambda a, b, order=order: order(a, b) | np.isnan(a + b)}
    cases = [
        (f"arith.cmpi {p}, %a, %b : {{0}}", ["i32", "i32", "i1"], INTEGERS, f) for p, f in integer.items()
    ]
    cases += [
        (f"arith.cmpf {p}, %a, %b : {{0}}", ["f64", "f64", "i1"], FLOATS, f) for p, f in floating.items()
    ]
    choice = [[0, 1, 1] * 4, *FLOATS]
    check(backend, [*cases, ("arith.select %a, %b, %c : {0}, {1}", ["i1", *["f64"] * 3], choice, np.where)])


def test_casts(backend):
    def same(a):
        return a

    finite = [FLOATS[2]]
    casts = [
        ("extsi", "i8", "i32", INTEGERS, same),
        ("extui", "i8", "i32", INTEGERS, unsigned),
        ("trunci", "i64", "i8", INTEGERS, same),
        ("index_cast", "i32", "index", INTEGERS, same),
        ("index_cast", "index", "i64", INTEGERS, same),
        ("index_cast", "index", "i16", INTEGERS, same),
        ("index_castui", "i32", "index", INTEGERS, unsigned),
        ("sitofp", "i32", "f64", INTEGERS, same),
        ("uitofp", "i32", "f64", INTEGERS, unsigned),
        ("fptosi", "f64", "i32", finite, same),
        ("fptoui", "f32", "i8", [np.arange(LANES) * 22.5], lambda a: a.astype("u1")),
        ("extf", "f32", "f64", FLOATS, same),
        ("truncf", "f64", "f32", FLOATS, same),
        ("bitcast", "f64", "i64", finite, lambda a: a.view("i8")),
    ]
    check(backend, [(f"arith.{op} %a : {{0}} to {{1}}", [a, b], data, f) for op, a, b, data, f in casts])


def test_products_and_sums_are_not_fused(backend):
    body = """%product = arith.mulf %a, %a : f64
        %sum = arith.addf %product, %b : f64
        memref.store %sum, %out[] : memref<f64>"""
    out, a = np.ones(()), 1 + 2.0**-30
    Program(function("%out: memref<f64>, %a: f64, %b: f64", body), backend).f(out, a, -(a * a))
    assert out == 0
