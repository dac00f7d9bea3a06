"""The operators and methods of `Tensor`, and how it meets NumPy's functions."""

import dis
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from teal_xdsl.runtime import tensor_methods

BINARY_UFUNCS: dict[str, Any] = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide, "floordiv": np.floor_divide,
    "mod": np.remainder, "pow": np.power, "matmul": np.matmul, "and": np.bitwise_and, "or": np.bitwise_or,
    "xor": np.bitwise_xor, "lshift": np.left_shift, "rshift": np.right_shift,
    "lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal,
}  # fmt: skip
UNARY_UFUNCS: dict[str, Any] = {
    "neg": np.negative,
    "pos": np.positive,
    "abs": np.absolute,
    "invert": np.invert,
}
_METHODS = [
    "all",
    "any",
    "argmax",
    "argmin",
    "astype",
    "clip",
    "conj",
    "cumsum",
    "diagonal",
    "dot",
    "max",
    "maximum",
    "mean",
    "min",
    "minimum",
    "multiply",
    "power",
    "prod",
    "ravel",
    "reshape",
    "round",
    "squeeze",
    "std",
    "sum",
    "swapaxes",
    "take",
    "trace",
    "transpose",
    "var",
    "__getitem__",
]
_OPERATOR_CODES = (dis.opmap["BINARY_OP"], dis.opmap["COMPARE_OP"])


class Traceable:
    """The base of the stand-ins that `jit` passes to a function."""

    def call_kernel(self, program: Any, operands: Mapping[str, Any]) -> Any:
        raise NotImplementedError


class ArrayOperators:
    """Each runs at once, as a kernel, and gives what a kernel would."""

    __slots__ = ()
    __iter__ = None
    """Indexing alone would make it iterable, with a call for each row."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    @property
    def T(self) -> Any:
        """With its dimensions reversed."""
        return self.transpose()

    def matvec(self, x: Any) -> Any:
        """With `rmatvec`, this is what SciPy's solvers ask of a matrix."""
        return np.asarray(tensor_methods.call("__matmul__", self, x))

    def rmatvec(self, x: Any) -> Any:
        """The product of the conjugate transpose with a vector or a matrix."""
        return np.asarray(tensor_methods.call("adjoint_times", self, x))

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        """NumPy sends `x * A` here just as it does `np.multiply(x, A)`, which gives a NumPy array."""
        if any(isinstance(each, Traceable) for each in inputs):
            return NotImplemented
        caller = sys._getframe(1)  # pyright: ignore[reportPrivateUsage]
        names = [name for name, each in BINARY_UFUNCS.items() if each is ufunc and method == "__call__"]
        is_operator = ufunc is np.matmul or caller.f_code.co_code[caller.f_lasti] in _OPERATOR_CODES
        if names and is_operator and not options:
            result = tensor_methods.call(f"__{names[0]}__", *inputs)
            is_function = caller.f_code.co_code[caller.f_lasti] not in _OPERATOR_CODES
            return _as_numpy(result) if is_function else result
        return getattr(ufunc, method)(*_as_numpy(inputs), **_as_numpy(options))

    def __array_function__(
        self, function: Any, types: Any, arguments: Sequence[Any], options: Mapping[str, Any]
    ) -> Any:
        if any(issubclass(each, Traceable) for each in types):
            return NotImplemented
        return function._implementation(*_as_numpy(arguments), **_as_numpy(options))


def _as_numpy(value: Any) -> Any:
    if isinstance(value, ArrayOperators):
        return np.asarray(value)
    if type(value) is dict:
        return {key: _as_numpy(each) for key, each in cast(dict[str, Any], value).items()}
    return type(value)(map(_as_numpy, value)) if type(value) in (list, tuple) else value


def _method(name: str) -> Callable[..., Any]:
    def call(self: ArrayOperators, /, *arguments: Any, **options: Any) -> Any:
        return tensor_methods.call(name, self, *arguments, **options)

    call.__name__, call.__doc__ = name, f"As `ndarray.{name}`."
    return call


_REFLECTED = [f"r{name}" for name in BINARY_UFUNCS if name not in ("lt", "le", "gt", "ge")]
for _name in (*_METHODS, *(f"__{name}__" for name in (*BINARY_UFUNCS, *UNARY_UFUNCS, *_REFLECTED))):
    setattr(ArrayOperators, _name, _method(_name))
