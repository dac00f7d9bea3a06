"""TEAL's own elementary functions: their errors, their edges, and their independence of lanes and of libm."""

import math
import re

import numpy as np
import pytest

import teal_xdsl as teal
from teal_xdsl.driver.compiler import Compilation
from teal_xdsl.driver.request import Request

CIRCULAR = ["sin", "cos", "tan", "asin", "acos", "atan"]
UNARY = ["exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt", "erf"]
UNARY += [*CIRCULAR, *(f"{name}h" for name in CIRCULAR)]
BINARY = ["atan2", "pow", "fmod"]
COMPLEX = [name for name in (*UNARY, "sqrt") if name not in ("cbrt", "erf")]
ULPS = {"tan": 3, "asin": 3, "asinh": 3, "acosh": 3, "pow": 1, "fmod": 0}
EDGES = [0, 0.5, 1, 2, 3, 1e-30, 1e30, np.inf]


def program(names):
    calls = {name: f"{name}(x(i), y(i))" if name in BINARY else f"{name}(x(i))" for name in names}
    calls |= {"pow": "x(i) ** y(i)"} if "pow" in names else {}
    lines = [f"r_{name}(i) = {call}" for name, call in calls.items()]
    return "\n".join([*lines, f"return r_{', r_'.join(names)}"])


@np.errstate(all="ignore")
def exactly(name, *operands):
    if name == "erf":
        return np.array([math.erf(each) for each in operands[0]], np.longdouble)
    wide = np.clongdouble if operands[0].dtype.kind == "c" else np.longdouble
    return getattr(np, name)(*(each.astype(wide) for each in operands[: 1 + (name in BINARY)]))


@np.errstate(all="ignore")
def ulps(found, exact):
    rounded = exact.astype(found.dtype)
    is_same = (found == rounded) & (np.signbit(found) == np.signbit(rounded))
    is_same |= np.isnan(found) & np.isnan(rounded)
    is_edge = ~np.isfinite(rounded) | (exact == 0)
    spacing = np.spacing(np.minimum(abs(rounded), np.nextafter(np.finfo(found.dtype).max, 0)))
    return np.where(is_edge, np.where(is_same, 0, np.inf), abs(found - exact) / spacing)


@np.errstate(all="ignore")
def samples(dtype, count):
    """Pairs of numbers of every size, of those that people use, and of those beside the hard places."""
    random, limits = np.random.default_rng(0), np.finfo(dtype)
    edges = np.array([*EDGES, limits.max, limits.tiny, limits.smallest_subnormal, np.nan], dtype)
    edges = np.meshgrid(*2 * [np.concatenate([edges, -edges])])
    any_bits = [np.frombuffer(random.bytes(count * limits.bits // 8), dtype) for _ in range(2)]
    near_one = 1 + random.uniform(-1, 1, count) ** 9
    largest = np.log(limits.max) * random.uniform(-1.1, 1.01, count)
    usual = random.uniform(0, 3, count)
    nearest_to_a_quarter_turn = 6381956970095103 * 2.0**797
    pairs = [
        [each.ravel() for each in edges],
        any_bits,
        *(random.uniform(-size, size, (2, count)) for size in (1, 4, 30, 1e5, 1e10)),
        (near_one, largest / np.log(near_one)),
        (usual, largest / np.log(usual)),
        (largest, random.integers(-9, 9, count)),
        (random.integers(1, 2**15, count) * (np.pi / 2), usual),
        ([nearest_to_a_quarter_turn], [1]),
    ]
    return [np.concatenate([np.asarray(each, dtype) for each in side]) for side in zip(*pairs, strict=True)]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_real_functions_are_within_their_bounds_and_alike_in_any_lane(dtype):
    x, y = samples(dtype, 4000)
    names = UNARY + BINARY
    in_vectors = teal.evaluate(program(names), x=x, y=y)
    one_by_one = teal.compile(program(names), schedule="none")(x=x, y=y)
    for name, found, scalar in zip(names, in_vectors, one_by_one, strict=True):
        errors = ulps(found, exactly(name, x, y))
        worst = errors.argmax()
        assert errors[worst] <= ULPS.get(name, 2), f"{name} at {x[worst]!r}, {y[worst]!r}"
        assert np.array_equal(found, scalar, equal_nan=True), name


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_whole_powers_and_their_logarithms_and_roots_are_exact(dtype):
    pairs = [(a, n) for a in range(2, 200) for n in range(60) if a**n < 2 ** np.finfo(dtype).nmant]
    base, exponent = np.array(pairs, dtype).T
    source = (
        "p(i) = a(i) ** n(i); t(i) = log10(p(i)); b(i) = log2(p(i)); r(i) = cbrt(p(i)); return p, t, b, r"
    )
    power, tens, twos, root = teal.evaluate(source, a=base, n=exponent)
    assert power.tolist() == [a**n for a, n in pairs]
    assert np.array_equal(tens[base == 10], exponent[base == 10])
    assert np.array_equal(twos[base == 2], exponent[base == 2])
    assert np.array_equal(root[exponent == 3], base[exponent == 3])


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@np.errstate(all="ignore")
def test_complex_functions_are_within_their_bound_and_agree_at_the_edges(dtype):
    x, y = samples(np.finfo(dtype).dtype, 1000)
    z = np.stack([x, y], axis=1).view(dtype).ravel()
    limits = np.finfo(dtype)
    for name, found in zip(COMPLEX, teal.evaluate(program(COMPLEX), x=z), strict=True):
        exact = exactly(name, z)
        rounded = exact.astype(dtype)
        error = abs(found - exact) / (abs(exact) * limits.eps + limits.smallest_subnormal)
        is_checked = np.isfinite(rounded) & np.isfinite(z)
        if name in ("exp2", "expm1", "log1p"):  # NumPy's own lose digits, and C has none.
            is_checked &= (abs(z) < 4) & (abs(rounded) > 0.5)
        else:
            for part in (np.real, np.imag):
                is_alike = np.isclose(part(found), part(rounded), 1e-5, np.sqrt(limits.tiny), equal_nan=True)
                is_alike |= np.isnan(z) & (abs(part(found)) == abs(part(rounded)))
                is_alike |= np.isnan(rounded) & np.isinf(part(found)) & np.isinf(part(rounded))
                assert is_alike[~is_checked].all(), f"{name} at {z[~is_checked & ~is_alike][:5]}"
        worst = np.where(is_checked, error, 0).argmax()
        assert error[worst] <= 4, f"{name} at {z[worst]!r}"


def test_no_function_calls_a_library():
    source = "x: f32[N]; y: f32[N]; z: c64[N]; w(i) = tanh(z(i)) ** z(i)\n" + program(UNARY + BINARY) + ", w"
    assembly = Compilation(Request(source, cpu="x86-64-v3", threads=False)).emit("asm")
    assert set(re.findall(r"(\w+)@PLT", assembly)) <= {"_mlir_ciface_kernel", "aligned_alloc", "free"}
