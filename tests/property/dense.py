"""Dense programs at awkward extents, beside unreadable pages: tiles, windows, thin rows and transposes.

python -m tests.property.dense FIRST LAST    runs the cases with these seeds
"""

import math
import re
import sys
from functools import partial
from random import Random
from types import SimpleNamespace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tests.property.guarded import beside_guard
from tests.property.plans import BoundCase, can_run, verified_object_code

EXTENTS = (1, 2, 3, 3, 4, 7, 10, 17, 24, 35, 50, 67, 100, 133, 300, 1100, 5003)
REALS, ANY = ("f4", "f8"), ("f4", "f8", "c8", "c16", "i4", "i2")


def extents(random, letters, most=3e6):
    while True:
        drawn = {letter: random.choice(EXTENTS) for letter in letters}
        if most / 300 <= math.prod(drawn.values()) <= most:
            return drawn


def shuffled(random, letters):
    return "".join(random.sample(letters, len(letters)))


def contraction(random, draw):
    left, right, target = random.choice(
        [
            "ij jk ik",
            "ij jk ik",
            "bij bjk bik",
            "aij jk aik",
            "ief efk ik",
            "ij j i",
            "ij i j",
            "bij bi bj",
            "ij jbk ibk",
        ]
    ).split()
    sizes, dtype = extents(random, sorted({*left, *right})), random.choice(ANY)
    if random.random() < 0.6:
        left, right, target = (shuffled(random, each) for each in (left, right, target))
    A, B = (draw(dtype, *(sizes[letter] for letter in each)) for each in (left, right))
    product, value = (
        f"A({','.join(left)}) * B({','.join(right)})",
        np.einsum(f"{left},{right}->{target}", A, B),
    )
    if random.random() < 0.6:
        return f"C({','.join(target)}) = {product}", {"A": A, "B": B}, value
    bias, depth = draw(dtype, value.shape[-1]), ",".join(sorted(set(left) - set(target)))
    source = f"C({','.join(target)}) = maximum(sum({depth}, {product}) + v({target[-1]}), 0)"
    return source, {"A": A, "B": B, "v": bias}, np.maximum(value + bias, 0)


def convolution(random, draw):
    b, c, o, h, w = extents(random, "bcohw", 3e5).values()
    size, stride, dtype = random.choice([1, 2, 3, 3, 5]), random.choice([1, 1, 2]), random.choice(REALS)
    pad, is_depthwise = random.choice([0, size // 2]), random.random() < 0.3
    X = draw(dtype, b, c, h + size - 1 - 2 * pad, w + size - 1 - 2 * pad)
    padded = np.pad(X, [(0, 0), (0, 0), (pad, pad), (pad, pad)])
    windows = sliding_window_view(padded, (size, size), (2, 3))[:, :, ::stride, ::stride]
    filters, result = ("cpq", "bchw") if is_depthwise else ("ocpq", "bohw")
    W = draw(dtype, *[o] * (not is_depthwise), c, size, size)
    subscripts = ["b", "c", f"{stride}*h+p-{pad}", f"{stride}*w+q-{pad}"]
    Y = np.einsum(f"bchwpq,{filters}->{result}", windows, W, optimize=True)
    if random.random() < 0.5:
        X, Y, W = np.moveaxis(X, 1, 3).copy(), np.moveaxis(Y, 1, 3), W.T.copy()
        subscripts, filters = [subscripts[n] for n in (0, 2, 3, 1)], filters[::-1]
        result = "bhw" + result[1]
    source = f"Y: {list(Y.shape)}; Y({','.join(result)}) = X({','.join(subscripts)}) * W({','.join(filters)})"
    return source, {"X": X, "W": W}, Y


def layout(random, draw):
    letters = random.choice(["ij", "ij", "ijk"])
    sizes, dtype = extents(random, letters), random.choice([*ANY, "u1"])
    order = random.choice([letters, shuffled(random, letters), shuffled(random, letters)])
    A, B = (draw(dtype, *(sizes[letter] for letter in each)) for each in (order, letters))
    source = f"C({','.join(letters)}) = A({','.join(order)}) + B({','.join(letters)})"
    return source, {"A": A, "B": B}, np.einsum(f"{order}->{letters}", A) + B


def strided(random, draw):
    (rows, length), stride = extents(random, "ij", 3e5).values(), random.randint(2, 5)
    first, second = sorted(random.choices(range(stride), k=2))
    A = draw(random.choice([*ANY, "u1"]), rows, stride * (length - 1) + second + 1)
    source = f"C(i,j) = A(i,{stride}*j+{first}) - 2 * A(i,{stride}*j+{second})"
    return f"C: [{rows}, {length}]; {source}", {"A": A}, A[:, first::stride] - 2 * A[:, second::stride]


def softmax(random, draw):
    A = draw(random.choice(REALS), *extents(random, "bij").values())
    source = "m(b,i) = max(j, A(b,i,j)); E(b,i,j) = exp(A(b,i,j) - m(b,i)); s(b,i) = E(b,i,j)"
    E = np.exp(A - A.max(2, keepdims=True))
    if random.random() < 0.5:
        return f"{source}; P(b,i,j) = E(b,i,j) / s(b,i)", {"A": A}, E / E.sum(2, keepdims=True)
    V = draw(A.dtype, len(A), A.shape[2], random.choice(EXTENTS[:10]))
    source += "; O(b,i,d) = E(b,i,j) * V(b,j,d) / s(b,i)"
    return source, {"A": A, "V": V}, E @ V / E.sum(2, keepdims=True)


def thin(random, draw):
    dtype, width = random.choice(ANY[:4]), random.randint(1, 5)
    X = draw(dtype, random.choice([1001, 70_003, 400_001]), width + random.choice([0, 0, 1]))[:, :width]
    source, value = random.choice(
        [
            ("y(j) = X(i,j)", X.sum(0)),
            ("Y(i,j) = X(i,j) * sum(k, abs(X(i,k)))", X * abs(X).sum(1, keepdims=True)),
            ("Y(i,j) = X(i,j) * 3", X * 3),
            ("y(i) = X(i,j) * X(i,j)", (X * X).sum(1)),
        ]
    )
    return source, {"X": X}, value


FAMILIES = (contraction, convolution, layout, contraction, strided, softmax, thin)


def run(seed):
    random, generator = Random(seed), np.random.default_rng(seed)

    def draw(dtype, *shape):
        """Small whole numbers, whose sums are exact in any order."""
        parts = generator.integers(-2, 3, (2, *shape))
        return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)

    source, operands, expected = FAMILIES[seed % len(FAMILIES)](random, draw)
    cpu = random.choice([each for each in ("native", "native", "haswell", "x86-64") if can_run(each)])
    print(
        seed,
        cpu,
        source,
        {name: (each.shape, each.dtype.name) for name, each in operands.items()},
        flush=True,
    )
    bound = BoundCase(SimpleNamespace(source=source, operands=operands))
    planned = bound.compilation(statistics=bound.statistics, cpu=cpu)
    schedule = re.sub(r"(?s).*schedule:", "", planned.explain())
    pasted = bound.compilation(statistics=bound.statistics, cpu=cpu, schedule=schedule)
    assert not schedule.strip() or pasted.explain().endswith(schedule)
    routine = bound.load(verified_object_code(planned))
    for place in (
        lambda array: array,
        partial(beside_guard, at_end=True),
        partial(beside_guard, at_end=False),
    ):
        (found,) = bound.run(routine, place)
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-5, err_msg=schedule)


if __name__ == "__main__":
    for seed in range(*map(int, sys.argv[1:])):
        run(seed)
