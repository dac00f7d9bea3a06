"""Random programs of gathers, scatters, recurrences and blocks agree with plain Python loops.

Each construct is drawn as its text together with a function that interprets it. Values are small integers in
floats, and every statement ends modulo a prime, so nothing rounds and ties are common.
"""

import operator

import numpy as np
import pytest
from hypothesis import note

import teal_xdsl as teal
from tests.property.budget import examples

pytestmark = pytest.mark.filterwarnings("ignore::teal_xdsl.TealWarning")

VECTORS = ("x", "y", "z")
BINARY = {"+": operator.add, "-": operator.sub, "*": operator.mul}
UPDATES = {"+=": operator.add, "-=": operator.sub, "min=": min, "max=": max}
REDUCTIONS = {"sum": np.sum, "max": np.max, "argmin": np.argmin, "argmax": np.argmax}


def draw_subscript(random, index):
    shift = random.randint(1, 3)
    return random.choice([
        (index, lambda v: v[index]),
        (f"p({index})", lambda v: v["p"][v[index]]),
        (f"p(q({index}))", lambda v: v["p"][v["q"][v[index]]]),
        (f"({index} + {shift}) % extent({index})", lambda v: (v[index] + shift) % v["n"]),
        (f"q({index}) // 2", lambda v: v["q"][v[index]] // 2),
    ])  # fmt: skip


def draw_value(random, index, depth):
    kind = random.choice(["read", "shifted", *["binary", "reduction", "where"] * (depth > 0)])
    name = random.choice(VECTORS)
    if kind == "read":
        text, place = draw_subscript(random, index)
        return f"{name}({text})", lambda v: v[name][place(v)]
    if kind == "shifted":
        return f"{name}({index} - 1)", lambda v: v[name][v[index] - 1] if v[index] else 0.0
    if kind == "reduction":
        return draw_reduction(random, index, depth)
    (a, first), (b, second) = (draw_value(random, index, depth - 1) for _ in range(2))
    if kind == "where":
        return f"where({a} > 1, {b}, 2.0)", lambda v: second(v) if first(v) > 1 else 2.0
    symbol = random.choice([*BINARY])
    return f"({a} {symbol} {b})", lambda v: BINARY[symbol](first(v), second(v))


def draw_reduction(random, outer, depth):
    name, index = random.choice([*REDUCTIONS]), f"j{depth}"
    (row_text, row), (text, value) = draw_subscript(random, outer), draw_value(random, index, depth - 1)

    def reduce(v):
        return float(REDUCTIONS[name]([v["A"][row(v), j] * value(v | {index: j}) for j in range(v["n"])]))

    return f"f64({name}({index}, A({row_text}, {index}) * {text}))", reduce


def draw_statement(random, depth):
    kind = random.choice(["formula", "scatter", "recurrence", *["while", "if"] * (depth > 0)])
    if kind in ("while", "if"):
        return (draw_while if kind == "while" else draw_if)(random, depth)
    name, (text, value) = random.choice(VECTORS), draw_value(random, "i", 2)
    if kind == "scatter":
        return draw_scatter(random, name, text, value)
    is_down = random.random() < 0.5

    def run(v):
        new = v[name].copy()
        seen = v | {name: new} if kind == "recurrence" else v
        for i in range(v["n"])[:: -1 if is_down else 1]:
            new[i] = value(seen | {"i": i}) % 7
        v[name] = new

    head = f"for i{' down' * is_down}: " * (kind == "recurrence")
    return f"{head}{name}(i) = {text} % 7", run


def draw_scatter(random, name, text, value):
    symbol, by = random.choice([*UPDATES, "="]), random.choice("pq")

    def run(v):
        new = v[name] * (symbol != "=")
        for i, place in enumerate(v[by]):
            new[place] = UPDATES.get(symbol, operator.add)(new[place], value(v | {"i": i}))
        v[name] = new % 7

    return f"{name}({by}(i)) {symbol} {text}; {name}(i) = {name}(i) % 7", run


def draw_lines(random, depth):
    lines = [draw_statement(random, depth) for _ in range(random.randint(1, 2))]
    return "\n".join(text for text, _ in lines), lambda v: [run(v) for _, run in lines]


def draw_while(random, depth):
    (text, body), passes, counter = draw_lines(random, depth - 1), random.randint(0, 3), f"count{depth}"
    source = f"{counter} = 0\nwhile {counter} < {passes} {{\n{text}\n{counter} += 1\n}}"
    return source, lambda v: [body(v) for _ in range(passes)]


def draw_if(random, depth):
    (a, then), (b, otherwise) = (draw_lines(random, depth - 1) for _ in range(2))
    source = f"if sum(i, x(i)) > sum(i, y(i)) {{\n{a}\n}} else {{\n{b}\n}}"
    return source, lambda v: (then if v["x"].sum() > v["y"].sum() else otherwise)(v)


@examples(12)
def test_a_whole_program_agrees_with_an_interpreter(random):
    n, numbers = random.choice([1, 5, 19]), np.random.default_rng(random.randint(0, 99))
    values = {name: numbers.integers(4, size=n).astype(float) for name in VECTORS}
    values |= {name: numbers.integers(n, size=n) for name in "pq"}
    values["A"] = numbers.integers(-2, 3, (n, n)) * (numbers.random((n, n)) < 0.3) * 1.0
    operands = values | {"A": teal.tensor(values["A"], random.choice(["dense", "csr", "csc", "dcsr", "coo"]))}
    if random.random() < 0.3:
        operands["x"] = teal.tensor(values["x"], "s")
    text, run = draw_lines(random, 2)
    source = f"""x, y, z, p, q: [N]; A: [N,N]
        first(i) = x(i) + y(i) + z(i) + A(p(i), q(i))
        {text}
        r(i) = x(i) + 7 * y(i) + 49 * z(i) + first(i)"""
    first = values["x"] + values["y"] + values["z"] + values["A"][values["p"], values["q"]]
    note(f"{source}\n{operands}")
    run(v := values | {"n": n})
    expected = v["x"] + 7 * v["y"] + 49 * v["z"] + first
    np.testing.assert_array_equal(np.asarray(teal.evaluate(source, **operands)), expected)
