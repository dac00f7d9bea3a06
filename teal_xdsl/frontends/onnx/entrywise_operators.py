"""The operators on one entry at a time."""

# This is NumPy code on stand-ins, whose types NumPy's stubs cannot follow.
# pyright: reportUnknownLambdaType=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false

from __future__ import annotations

from functools import reduce
from typing import Any

import numpy as np

from teal_xdsl.errors import TealError
from teal_xdsl.frontends.arrays import formulas
from teal_xdsl.frontends.arrays.entrywise import applied, entrywise
from teal_xdsl.frontends.arrays.graph import axis_of
from teal_xdsl.frontends.onnx.reading import dtype_of
from teal_xdsl.frontends.onnx.table import OPERATORS, Known, operator
from teal_xdsl.frontends.tracing.stand_in import StandIn
from teal_xdsl.frontends.tracing.values import array_of

_UFUNCS = [
    "Abs",
    "Acos",
    "Acosh",
    "Add",
    "Asin",
    "Asinh",
    "Atan",
    "Atanh",
    "Ceil",
    "Cos",
    "Cosh",
    "Equal",
    "Exp",
    "Expm1",
    "Floor",
    "Greater",
    "IsNaN",
    "Less",
    "Log",
    "Log1p",
    "MatMul",
    "Reciprocal",
    "Sign",
    "Sin",
    "Sinh",
    "Sqrt",
    "Tan",
    "Tanh",
    "Where",
]
OPERATORS.update({name: getattr(np, name.lower()) for name in _UFUNCS})
OPERATORS.update(
    Sub=np.subtract, Mul=np.multiply, Neg=np.negative, Round=np.rint, GreaterOrEqual=np.greater_equal,
    LessOrEqual=np.less_equal, And=np.logical_and, Or=np.logical_or, Xor=np.logical_xor, Not=np.logical_not,
    BitwiseAnd=np.bitwise_and, BitwiseOr=np.bitwise_or, BitwiseXor=np.bitwise_xor, BitwiseNot=np.invert,
)  # fmt: skip

_FORMULAS: dict[str, Any] = {
    "Identity": lambda x: x,
    "Sum": lambda *terms: reduce(np.add, terms),
    "Max": lambda *terms: reduce(np.maximum, terms),
    "Min": lambda *terms: reduce(np.minimum, terms),
    "Mean": lambda *terms: reduce(np.add, terms) / len(terms),
    "Pow": lambda x, y: np.power(x, y).astype(x.dtype),
    "Mod": lambda a, b, fmod=0: np.fmod(a, b) if fmod else np.mod(a, b),
    "BitShift": lambda x, y, direction: np.left_shift(x, y) if direction == "LEFT" else np.right_shift(x, y),
    "Erf": lambda x: StandIn(applied("erf", array_of(x))),
    "Sigmoid": lambda x: StandIn(entrywise("sigmoid", formulas.expit, array_of(x))),
    "Relu": lambda x: np.maximum(x, 0),
    "LeakyRelu": lambda x, alpha=0.01: np.where(x < 0, alpha * x, x),
    "PRelu": lambda x, slope: np.where(x < 0, slope * x, x),
    "Elu": lambda x, alpha=1.0: np.where(x < 0, alpha * np.expm1(x), x),
    "Selu": lambda x, alpha=1.67326319217681884765625, gamma=1.05070102214813232421875: (
        gamma * np.where(x > 0, x, alpha * np.expm1(x))
    ),
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: np.clip(alpha * x + beta, 0, 1),
    "Softplus": lambda x: np.logaddexp(x, 0),
    "Softsign": lambda x: x / (1 + abs(x)),
    "Clip": lambda x, min=None, max=None: np.clip(x, min, max),
    "Cast": lambda x, to, saturate=1, round_mode="up": x.astype(dtype_of(to, "its result")),
    "CastLike": lambda x, like, saturate=1, round_mode="up": x.astype(like.dtype),
}
OPERATORS.update(_FORMULAS)


@operator("Div")
def divide(a: Any, b: Any) -> Any:
    """Integers are cut towards zero."""
    return a / b if a.dtype.kind in "fc" else (a - np.fmod(a, b)) // b


@operator("IsInf")
def is_infinite(x: Any, detect_negative: int = 1, detect_positive: int = 1) -> Any:
    return ((x == np.inf) & bool(detect_positive)) | ((x == -np.inf) & bool(detect_negative))


@operator("Dropout")
def dropout(x: Any, ratio: Any = None, training_mode: Known = False, seed: int = 0, *, opset: int) -> Any:
    if training_mode:
        raise TealError("it is in training mode, and TEAL draws no random numbers")
    return x, np.ones_like(x, bool if opset >= 10 else None)


def _spread(values: Any, x: Any, axis: int, block_size: int) -> Any:
    """A scale or a zero point, for the whole tensor, each slice or each block."""
    if values.size == 1 and not block_size:
        return values.reshape(())
    axis = axis_of(axis, x.ndim)
    if block_size:
        return np.repeat(values, block_size, axis)[(*[slice(None)] * axis, slice(x.shape[axis]))]
    return values.reshape([-1 if n == axis else 1 for n in range(x.ndim)])


@operator("QuantizeLinear")
def quantize(
    x: Any,
    scale: Any,
    zero: Any = None,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    saturate: int = 1,
    precision: int = 0,
) -> Any:
    dtype = zero.dtype if zero is not None else dtype_of(output_dtype or 2, "its result")
    working = dtype_of(precision, "its quotient") if precision else scale.dtype
    steps = np.rint(x.astype(working) / _spread(scale, x, axis, block_size).astype(working))
    steps = steps if zero is None else steps + _spread(zero, x, axis, block_size).astype(working)
    return np.clip(steps, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


@operator("DequantizeLinear")
def dequantize(
    x: Any, scale: Any, zero: Any = None, axis: int = 1, block_size: int = 0, output_dtype: int = 0
) -> Any:
    steps = x if zero is None else centred(x, _spread(zero, x, axis, block_size))
    dtype = dtype_of(output_dtype, "its result") if output_dtype else scale.dtype
    return (steps.astype(scale.dtype) * _spread(scale, x, axis, block_size)).astype(dtype)


def centred(x: Any, zero: Any) -> Any:
    """Quantized values as distances from their zero point."""
    return x.astype(np.int32) if zero is None else x.astype(np.int32) - zero.astype(np.int32)
