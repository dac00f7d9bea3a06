"""Runs kernels whose arrays touch an unreadable page, so that a stray access ends the process.

python -m tests.property.guarded COUNT    runs the samples, then so many drawn programs
"""

import ctypes
import mmap
import sys
from functools import partial
from random import Random

import numpy as np

import teal_xdsl as teal
from tests.property.case import Case
from tests.property.plans import BoundCase
from tests.property.programs import draw_case
from tests.property.reference import Value

# The formats of A, B and x.
SAMPLES = [
    ("y(i) = A(i,j) * x(j)", "dense dense dense", "f4", lambda A, B, x: A @ x),
    ("y(i) = A(i,j) * x(j)", "csr dense dense", "f8", lambda A, B, x: A @ x),
    ("y(i) = A(i,j) * x(j)", "bsr(4,4) dense dense", "f8", lambda A, B, x: A @ x),
    ("y(i) = A(i,j) * x(j)", "coo dense s", "i2", lambda A, B, x: A @ x),
    ("C(i,j) = A(i,k) * B(k,j)", "dense dense dense", "f8", lambda A, B, x: A @ B),
    ("C(i,j) = A(i,k) * B(k,j)", "csr dense dense", "f4", lambda A, B, x: A @ B),
    ("C(i,j) = A(i,k) * B(k,j)", "csr csr dense", "f8", lambda A, B, x: A @ B),
    ("C(i,j) = A(i,j) * B(i,k) * B(j,k)", "csr dense dense", "f4", lambda A, B, x: A * (B @ B.T)),
    ("C(i,j) = A(i,j) + B(i,j)", "dcsr csc dense", "f8", lambda A, B, x: A + B),
    ("C(i,j) = A(i,j) + B(i,j)", "csr dcsr dense", "f8", lambda A, B, x: A + B),
    ("y(i) = A(i,j) * A(i,k) * A(j,k)", "csr dense dense", "f8", lambda A, B, x: (A * (A @ A.T)).sum(1)),
    (
        "C(i,j) = A(i-1,j+2) + A(i+1,j-9) + A(i,j)",
        "dense dense dense",
        "f8",
        lambda A, B, x: np.pad(A, 9)[8:45, 11:48] + np.pad(A, 9)[10:47, :37] + A,
    ),
    ("C(i,j) = A(i,j) > B(j,i)", "dense dense dense", "i1", lambda A, B, x: A > B.T),
    (
        "y(i) = x(i-1) + x(i) + x(i+1)",
        "dense dense dense",
        "f8",
        lambda A, B, x: np.convolve(x, [1] * 3, "same"),
    ),
]


def beside_guard(array, *, at_end):
    """A copy that ends, or starts, at a page that cannot be read."""
    page = mmap.PAGESIZE
    room = -(-array.nbytes // page) * page
    memory = mmap.mmap(-1, room + 2 * page)
    start = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    for guard in (start, start + page + room):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(guard), ctypes.c_size_t(page), 0) == 0
    copy = np.ndarray(array.shape, array.dtype, memory, page + at_end * (room - array.nbytes))
    copy[...] = array
    return copy


def sample_case(source, formats, dtype, expected):
    generator = np.random.default_rng(0)
    shapes = {"A": (37, 37), "B": (37, 37), "x": (37,)}
    arrays = {name: generator.choice([0, 0, 1, 2], shape).astype(dtype) for name, shape in shapes.items()}
    used = [(name, format) for name, format in zip(arrays, formats.split(), strict=True) if name in source]
    operands = {name: teal.tensor(arrays[name], format) for name, format in used}
    return Case(source, operands, {source[0]: Value(expected(**arrays))}, {})


def run_guarded(case):
    print(case.source, flush=True)
    bound = BoundCase(case)
    routine = bound.load(bound.compilation(statistics=bound.statistics).object_code())
    for at_end in (True, False):
        case.check(bound.run(routine, partial(beside_guard, at_end=at_end)))


if __name__ == "__main__":
    for sample in SAMPLES:
        run_guarded(sample_case(*sample))
    for seed in range(int(sys.argv[1])):
        run_guarded(draw_case(Random(seed)))
