"""Each entrywise function twice: `exp` for index expressions, and `tensor_exp` for whole tensors."""

import builtins
import functools
from collections.abc import Sequence
from typing import Any, Protocol

from teal_xdsl.frontends.pytaco import dtypes
from teal_xdsl.frontends.pytaco.conversion import as_tensor
from teal_xdsl.frontends.pytaco.errors import UsageError
from teal_xdsl.frontends.pytaco.expressions import (
    PREDICATES,
    cast_to,
    constant,
    get_index_vars,
    index_expression,
    index_var,
    operate,
    sum_over,
)
from teal_xdsl.frontends.pytaco.tensors import tensor

__all__ = [  # noqa: RUF022
    "abs", "neg", "square", "cube", "sqrt", "cube_root", "exp", "log", "log10", "sin", "cos", "tan", "asin",
    "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "logical_not", "ceil", "floor",
    "add", "sub", "mul", "div", "pow", "remainder", "atan2", "max", "min", "heaviside",
    "gt", "lt", "ge", "le", "eq", "ne", "cast", "sum",
    "tensor_abs", "tensor_neg", "tensor_square", "tensor_cube", "tensor_sqrt", "tensor_cube_root",
    "tensor_exp", "tensor_log", "tensor_log10", "tensor_sin", "tensor_cos", "tensor_tan", "tensor_asin",
    "tensor_acos", "tensor_atan", "tensor_sinh", "tensor_cosh", "tensor_tanh", "tensor_asinh", "tensor_acosh",
    "tensor_atanh", "tensor_logical_not", "tensor_add", "tensor_sub", "tensor_mul", "tensor_div",
    "tensor_floordiv", "tensor_pow", "tensor_atan2", "tensor_max", "tensor_min", "tensor_heaviside",
    "tensor_gt", "tensor_lt", "tensor_ge", "tensor_le", "tensor_eq", "tensor_ne",
]  # fmt: skip

_DType = dtypes.dtype | None


class _Unary(Protocol):
    def __call__(self, e1: Any) -> index_expression: ...


class _Binary(Protocol):
    def __call__(self, e1: Any, e2: Any) -> index_expression: ...


class _TensorUnary(Protocol):
    def __call__(self, t1: Any, out_format: Any, dtype: _DType = None) -> tensor: ...


class _TensorBinary(Protocol):
    def __call__(self, t1: Any, t2: Any, out_format: Any, dtype: _DType = None) -> tensor: ...


def _unary(name: str) -> tuple[_Unary, _TensorUnary]:
    def of_expression(e1: Any) -> index_expression:
        return operate(name, e1)

    def of_tensor(t1: Any, out_format: Any, dtype: _DType = None) -> tensor:
        """The function of each entry. The result keeps the operand's dtype unless one is given."""
        return _entrywise(name, [t1], out_format, dtype)

    of_expression.__name__, of_tensor.__name__ = name, f"tensor_{name}"
    return of_expression, of_tensor


def _binary(name: str) -> tuple[_Binary, _TensorBinary]:
    default = dtypes.bool if name in PREDICATES else dtypes.int64 if name == "floordiv" else None

    def of_expressions(e1: Any, e2: Any) -> index_expression:
        return operate(name, e1, e2)

    def of_tensors(t1: Any, t2: Any, out_format: Any, dtype: _DType = None) -> tensor:
        """The function of each pair of entries. An operand of lower order is broadcast over leading axes."""
        return _entrywise(name, [t1, t2], out_format, dtype or default)

    of_expressions.__name__, of_tensors.__name__ = name, f"tensor_{name}"
    return of_expressions, of_tensors


def _entrywise(name: str, values: Sequence[Any], out_format: Any, dtype: _DType) -> tensor:
    operands = [as_tensor(value, False) for value in values]
    shape = broadcast_shape([operand.shape for operand in operands])
    indices = get_index_vars(len(shape))
    terms = [operand[indices[len(shape) - operand.order :]] for operand in operands]
    for n, value in enumerate(values):
        if type(value) in (int, float):  # as a constant, it lets `t ** 2` and `t > 0` stay sparse
            terms[n] = constant(value, operands[n].dtype)
    result = tensor(shape, out_format, dtype or common_dtype(operands))
    result[indices] = operate(name, *terms)
    return result


def common_dtype(operands: Sequence[tensor]) -> dtypes.dtype:
    return functools.reduce(dtypes.max_type, (operand.dtype for operand in operands))


def broadcast_shape(shapes: Sequence[list[int]]) -> list[int]:
    longest = builtins.max(shapes, key=len)
    for shape in shapes:
        if shape != longest[len(longest) - len(shape) :]:
            raise UsageError(f"cannot broadcast the shapes {longest} and {shape}: their last axes must agree")
    return longest


def cast(e: Any, dtype: dtypes.dtype) -> index_expression:
    """The expression's value in another dtype."""
    return cast_to(e, dtype)


def sum(var: index_var, e: Any) -> index_expression:
    """The sum of an expression over one index variable."""
    return sum_over(var, e)


abs, tensor_abs = _unary("abs")
neg, tensor_neg = _unary("neg")
square, tensor_square = _unary("square")
cube, tensor_cube = _unary("cube")
sqrt, tensor_sqrt = _unary("sqrt")
cube_root, tensor_cube_root = _unary("cube_root")
exp, tensor_exp = _unary("exp")
log, tensor_log = _unary("log")
log10, tensor_log10 = _unary("log10")
sin, tensor_sin = _unary("sin")
cos, tensor_cos = _unary("cos")
tan, tensor_tan = _unary("tan")
asin, tensor_asin = _unary("asin")
acos, tensor_acos = _unary("acos")
atan, tensor_atan = _unary("atan")
sinh, tensor_sinh = _unary("sinh")
cosh, tensor_cosh = _unary("cosh")
tanh, tensor_tanh = _unary("tanh")
asinh, tensor_asinh = _unary("asinh")
acosh, tensor_acosh = _unary("acosh")
atanh, tensor_atanh = _unary("atanh")
logical_not, tensor_logical_not = _unary("logical_not")
ceil, _ = _unary("ceil")
floor, _ = _unary("floor")

add, tensor_add = _binary("add")
sub, tensor_sub = _binary("sub")
mul, tensor_mul = _binary("mul")
div, tensor_div = _binary("div")
pow, tensor_pow = _binary("pow")
atan2, tensor_atan2 = _binary("atan2")
max, tensor_max = _binary("max")
min, tensor_min = _binary("min")
heaviside, tensor_heaviside = _binary("heaviside")
gt, tensor_gt = _binary("gt")
lt, tensor_lt = _binary("lt")
ge, tensor_ge = _binary("ge")
le, tensor_le = _binary("le")
eq, tensor_eq = _binary("eq")
ne, tensor_ne = _binary("ne")
remainder, _ = _binary("remainder")
_, tensor_floordiv = _binary("floordiv")
