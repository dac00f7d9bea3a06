"""Index expressions: the trees that PyTACO's operators and functions build."""

import functools
import itertools
import operator
from collections.abc import Sequence
from numbers import Number
from typing import Any, Protocol

import numpy as np

from teal_xdsl.core.dtypes import Scalar
from teal_xdsl.frontends.pytaco import dtypes
from teal_xdsl.frontends.pytaco.dtypes import dtype, max_type, to_teal
from teal_xdsl.frontends.pytaco.errors import UsageError
from teal_xdsl.frontends.pytaco.operators import Operators
from teal_xdsl.frontends.pytaco.settings import unique_name
from teal_xdsl.runtime.tensors.storage import Storage

__all__ = ["access", "get_index_vars", "index_expression", "index_var"]

_LITERAL_TYPES = {bool: dtypes.bool, int: dtypes.int64, float: dtypes.float64, complex: dtypes.complex128}
_INFIX = {
    "add": "+", "sub": "-", "mul": "*", "div": "/", "floordiv": "//", "pow": "**",
    "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!=",
}  # fmt: skip
PREDICATES = ("lt", "le", "gt", "ge", "eq", "ne", "logical_not")


class Readable(Protocol):
    """What an access reads."""

    name: str
    extents: tuple[int, ...]

    def storage(self) -> Storage: ...


class index_expression(Operators):
    """A formula over accesses, index variables and numbers. `index_expression(2)` is a constant."""

    datatype: dtype
    operands: tuple["index_expression", ...] = ()
    free: frozenset["index_var"] = frozenset()
    """The index variables that no explicit sum binds."""
    size = 1
    """The number of nodes in its translation."""
    constant: Scalar | None = None

    def __init__(self, number: Any) -> None:
        self.constant = value = dtypes.as_python_number(number)
        self.datatype = _LITERAL_TYPES[type(value)]
        if isinstance(value, int) and not -(2**63) <= value < 2**63:
            self.datatype = dtypes.uint64 if 0 < value < 2**64 else dtypes.float64

    def combine(self, name: str, other: Any, reflected: bool) -> Any:
        if not issubclass(type(other), index_expression | Number | np.bool_):
            return NotImplemented
        return operate(name, other, self) if reflected else operate(name, self, other)

    __hash__ = object.__hash__  # pyright: ignore[reportAssignmentType]

    def __neg__(self) -> Any:
        return operate("neg", self)

    def __abs__(self) -> Any:
        return operate("abs", self)

    def __repr__(self) -> str:
        return repr(self.constant)


class index_var(index_expression):
    """An index. In an expression it stands for its own value; as a condition, `i == j` compares identity."""

    _serials = itertools.count()

    def __init__(self, name: str | None = None) -> None:
        self.name = unique_name("i") if name is None else name
        self.serial = next(self._serials)
        self.datatype, self.free = dtypes.int64, frozenset([self])

    def combine(self, name: str, other: Any, reflected: bool) -> Any:
        result = super().combine(name, other, reflected)
        if name in PREDICATES and result is not NotImplemented:
            is_variable = isinstance(other, index_var)
            result.truth = getattr(operator, name)(self.serial, other.serial) if is_variable else name == "ne"
        return result

    def __repr__(self) -> str:
        return self.name


def get_index_vars(n: int) -> list[index_var]:
    """Distinct index variables."""
    return [index_var() for _ in range(n)]


class access(index_expression):
    """A tensor with an index variable for each dimension, as `A[i, j]` gives."""

    def __init__(self, tensor: Readable, indices: Sequence[index_var], datatype: dtype) -> None:
        if len(indices) != len(tensor.extents):
            found = f"{len(indices)} index variable(s)"
            raise UsageError(f"{tensor.name} has order {len(tensor.extents)}, but is given {found}")
        self.tensor, self.indices, self.datatype = tensor, tuple(indices), datatype
        self.free = frozenset(indices)

    def __repr__(self) -> str:
        return f"{self.tensor.name}({','.join(map(repr, self.indices))})"


class _NumberAccess(access):
    __array_priority__ = -1e9  # NumPy is to see a number

    def __reduce__(self: Any) -> Any:
        plain = dtypes.as_python_number(self)
        return type(plain), (plain,)


_NUMBER_ACCESSES: dict[type, type[Any]] = {
    kind: type(kind.__name__, (kind, _NumberAccess), {"__init__": object.__init__})
    for kind in (int, float, complex)
}


def number_and_access(value: Scalar, scalar: Readable, datatype: dtype) -> Any:
    """`s[0]` is the value in PyTACO and the access in MLIR-PyTACO, so this is an instance of both."""
    kind: Any = int if isinstance(value, bool) else type(value)
    result: object = kind.__new__(_NUMBER_ACCESSES[kind], value)
    vars(result).update(vars(access(scalar, (), datatype)))
    return result


class Operation(index_expression):
    """An operator, a function, a cast, or a sum over `bound`."""

    truth = True

    def __init__(
        self,
        name: str,
        operands: Sequence[index_expression],
        datatype: dtype,
        bound: index_var | None = None,
    ) -> None:
        self.name, self.bound = name, bound
        self.operands, self.datatype = tuple(operands), datatype
        self.free = frozenset[index_var]().union(*(each.free for each in operands)).difference([bound])
        translated = [operands[0], *operands] if name == "heaviside" else operands
        # Saturates, since sharing lets a short script describe an astronomical tree.
        self.size = min(1 + sum(each.size for each in translated), 2**30)

    def with_operands(self, operands: Sequence[index_expression]) -> "Operation":
        return Operation(self.name, operands, self.datatype, self.bound)

    def __bool__(self) -> bool:
        return self.truth

    def __repr__(self) -> str:
        if self.size >= 100:
            return "(...)"
        parts = list(map(repr, self.operands))
        if self.name in _INFIX:
            return f"({parts[0]} {_INFIX[self.name]} {parts[1]})"
        if self.name == "neg":
            return f"(-{parts[0]})"
        if self.bound is not None:
            parts.insert(0, repr(self.bound))
        return f"{to_teal(self.datatype) if self.name == 'cast' else self.name}({', '.join(parts)})"


def as_expression(value: object) -> index_expression:
    return value if isinstance(value, index_expression) else index_expression(value)


def operate(name: str, *values: object) -> Operation:
    operands = list(map(as_expression, values))
    if any(each.datatype == dtypes.uint64 for each in operands):  # TEAL would meet an i64 in f64
        operands = [_unsigned(each) for each in operands]
    datatype = functools.reduce(max_type, (each.datatype for each in operands))
    if name in PREDICATES:
        datatype = dtypes.bool
    elif name == "floordiv":
        datatype = dtypes.int64
    elif name == "div":
        datatype = max_type(datatype, dtypes.float64)
    return Operation(name, operands, datatype)


def _unsigned(operand: index_expression) -> index_expression:
    if type(operand.constant) is not int or not 0 <= operand.constant < 2**63:
        return operand
    return constant(operand.constant, dtypes.uint64)


def constant(number: object, datatype: dtype) -> index_expression:
    result = index_expression(number)
    result.datatype = datatype
    return result


def cast_to(value: object, datatype: dtype) -> Operation:
    return Operation("cast", [as_expression(value)], datatype)


def sum_over(variable: object, value: object) -> Operation:
    if not isinstance(variable, index_var):
        raise UsageError(f"expected an index variable to sum over, but found {type(variable).__name__}")
    body = as_expression(value)
    return Operation("sum", [body], body.datatype, variable)
