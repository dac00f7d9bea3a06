"""The language's meaning in NumPy, on dense arrays.

A kernel may regroup its arithmetic, so each entry carries a slack: how far from it a right answer can be. The
slack is 0 where nothing rounds, and infinite where the language leaves the answer open, as for 0 * inf.
"""

import itertools
from dataclasses import dataclass

import numpy as np

NAMES = ("bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64", "c64", "c128")
DTYPES = {name: np.dtype(name if name == "bool" else f"{name[0]}{int(name[1:]) // 8}") for name in NAMES}
INEXACT = (
    "sqrt", "cbrt", "exp", "log", "log10", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh",
    "tanh", "asinh", "acosh", "atanh",
)  # fmt: skip
EXACT = ("abs", "sign", "floor", "ceil", "round", "conj", "real", "imag", "isnan")
REAL_ONLY = ("cbrt", "floor", "ceil", "atan2", "fmod")
COMPARISONS = {
    "<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal,
    "==": np.equal, "!=": np.not_equal,
}  # fmt: skip
REDUCTIONS = ("sum", "prod", "min", "max", "any", "all")
_ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply}
_LOGIC = {"and": np.logical_and, "or": np.logical_or, "not": np.logical_not}


def saturate(values, dtype):
    """A cast: floats truncate and saturate, NaN gives 0, and a complex number gives its real part."""
    values, dtype = np.asarray(values), np.dtype(dtype)
    if dtype.kind not in "bc":
        values = values.real
    if dtype.kind not in "iu" or values.dtype.kind != "f":
        return values.astype(dtype)
    limits, values = np.iinfo(dtype), values.astype(float)
    is_low, is_high = values <= limits.min, values >= limits.max
    inside = np.where(is_low | is_high | np.isnan(values), 0, values).astype(dtype)
    return np.where(is_low, dtype.type(limits.min), np.where(is_high, dtype.type(limits.max), inside))


def power(base, exponent):
    """An integer to a negative power truncates, and 0 gives 0."""
    if base.dtype.kind != "i":
        return np.power(base, exponent)
    truncated = np.where((base == 1) | (base == -1), np.power(base, exponent & 1), 0)
    return np.where(exponent < 0, truncated, np.power(base, np.maximum(exponent, 0)))


def _counting(dtype):
    return np.dtype(np.int64) if dtype.kind == "b" else dtype


def _widened(*dtypes):
    return np.result_type(*(np.promote_types(dtype, np.float32) for dtype in dtypes))


def function(name, *operands):
    """An operator or a function, on arrays and weak Python numbers."""
    if name in DTYPES:
        return saturate(operands[0], DTYPES[name])
    if name in _LOGIC:
        return _LOGIC[name](*operands)
    if name in COMPARISONS:
        return COMPARISONS[name](*operands)
    if name == "where":
        return np.where(operands[0] != 0, *operands[1:])
    dtype, evaluate = np.result_type(*operands), _ARITHMETIC.get(name) or getattr(np, name, None)
    if name in ("+", "-", "*", "negative"):
        dtype = _counting(dtype)
    elif name == "**":
        dtype, evaluate = _counting(dtype), power
    elif name == "/":
        dtype, evaluate = dtype if dtype.kind in "fc" else np.float64, np.divide
    elif name in (*INEXACT, "atan2"):
        is_weak = not all(hasattr(each, "dtype") for each in operands)
        dtype = _widened(*([dtype] if is_weak else [each.dtype for each in operands]))
    elif dtype.kind == "b" and name in ("sign", "floor", "ceil", "round", "conj"):
        return operands[0]
    return evaluate(*(np.asarray(each).astype(dtype) for each in operands))


@dataclass(frozen=True)
class Value:
    data: object
    slack: object = 0.0

    @property
    def dtype(self):
        return np.result_type(self.data)

    def moved(self, move):
        """With its entries rearranged."""
        return Value(move(self.data), move(np.broadcast_to(self.slack, np.shape(self.data))))

    def admits(self, found):
        with np.errstate(all="ignore"):
            return (found == self.data) | np.isinf(self.slack) | (_distance(found, self.data) < self.slack)


def _distance(left, right):
    apart = np.abs(np.asarray(left, complex) - np.asarray(right, complex))
    return np.where(left == right, 0, np.where(np.isnan(apart), np.inf, apart))


def _is_short(data):
    """Whether it has so few bits that sums and products of such numbers are exact in any order."""
    scaled = np.asarray(data, complex) * 16
    return ((scaled == scaled.round()) & (abs(scaled) < 2**15)) | (np.isinf(data) & np.isrealobj(data))


def _rounding(dtype, magnitude):
    return 200 * float(np.finfo(dtype).eps) * (1 + np.where(np.isinf(magnitude), 0, magnitude))


def _neighbours(value, has_cut):
    """The corners of an entry's range. The sign of a zero is open, which matters on a branch cut."""
    if not hasattr(value.data, "dtype") or value.dtype.kind not in "fc":
        return [value.data]
    slack = np.where(np.isinf(value.slack), 0, value.slack) + has_cut * 1e-30
    steps = (0, 1, -1) if value.dtype.kind == "f" else (0, 1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j)
    return [(value.data + step * slack).astype(value.dtype) for step in steps[: 5 if slack.any() else 1]]


@np.errstate(all="ignore")
def apply(name, *values):
    operands = [value.data for value in values]
    data = np.asarray(function(name, *operands))
    is_complex = any(value.dtype.kind == "c" for value in values)
    has_cut = name == "atan2" or (is_complex and name in (*INEXACT, "**"))
    slack, inherited = np.zeros(data.shape), sum(value.slack for value in values)
    corners = itertools.product(*(_neighbours(value, has_cut) for value in values))
    for corner in itertools.islice(corners, 1, None):
        slack = np.maximum(slack, _distance(function(name, *corner), data))
    is_open = np.isinf(inherited)
    if data.dtype.kind not in "fc":
        if name in ("==", "!="):
            is_open = is_open | (_distance(*operands) < inherited)
        elif name in (*_LOGIC, "bool"):
            is_open = is_open | (sum(_distance(each.data, 0) < each.slack for each in values) > 0)
        return Value(data, np.where(is_open | (slack > 0), np.inf, 0))

    rounds = name in (*INEXACT, "atan2", "**", "/") or (is_complex and name in ("abs", "sign"))
    is_exact = (inherited == 0) & (not rounds) & _is_short(data)
    magnitude = abs(data).astype(float)
    for operand in operands if name in _ARITHMETIC else ():
        is_exact, magnitude = is_exact & _is_short(operand), np.maximum(magnitude, _distance(operand, 0))
    if name in ("+", "-", "negative", "minimum", "maximum", "where") and not is_complex:
        is_open = is_open | np.isnan(data)
    else:
        is_open = is_open | ~np.isfinite(data) | (sum(~np.isfinite(each) for each in operands) > 0)
    # Corners say nothing about a function that turns or jumps between them.
    is_open = is_open | ((inherited > 0.01) & (rounds or name in ("fmod", "where")))
    return Value(data, np.where(is_open, np.inf, 2 * slack + ~is_exact * _rounding(data.dtype, magnitude)))


@np.errstate(all="ignore")
def reduce(name, value, axes):
    """Keeps the axes, with extent 1."""
    over = {"axis": axes, "keepdims": True}
    if name in ("any", "all"):
        value = apply("bool", value)
    data = value.data
    slack = np.broadcast_to(value.slack, data.shape)
    if name in ("any", "all"):
        return Value(getattr(np, name)(data, **over), slack.sum(**over))
    if name in ("min", "max"):
        identity = saturate(np.inf if name == "min" else -np.inf, data.dtype)
        identity = name == "min" if data.dtype.kind == "b" else identity
        result, slack = getattr(np, name)(data, initial=identity, **over), slack.max(initial=0, **over)
        is_open = (data.dtype.kind == "c") & ((slack > 0) | np.isinf(result))
        return Value(result, np.where(is_open, np.inf, slack))

    result = getattr(np, name)(data, dtype=_counting(data.dtype), **over)
    if data.dtype.kind not in "fc":
        return Value(result, slack.sum(**over))
    size = abs(data).astype(float)
    is_exact = (_is_short(data) & (slack == 0)).all(**over)
    if name == "sum":
        magnitude, spread = size.sum(**over), slack.sum(**over)
        is_exact &= magnitude < 2**19
    else:
        magnitude = size.prod(**over)
        spread = (size + slack).prod(**over) - magnitude
        is_exact &= (data == data.round()).all(**over) & (magnitude < 2**19)
        may_overflow = abs(np.log2(np.where(size == 0, 1, size))).sum(**over) > 100
        spread = np.where(may_overflow, np.inf, spread)
    slack = spread + ~is_exact * _rounding(data.dtype, magnitude)
    return Value(result, np.where(np.isfinite(result) & np.isfinite(slack), slack, np.inf))
