"""The class `tensor`."""

from collections.abc import Iterator, Sequence
from numbers import Number
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike

from teal_xdsl.core.dtypes import Scalar
from teal_xdsl.frontends.pytaco import dtypes, formats
from teal_xdsl.frontends.pytaco.contents import Contents
from teal_xdsl.frontends.pytaco.errors import SubscriptError, UsageError, as_usage_errors
from teal_xdsl.frontends.pytaco.expressions import (
    access,
    as_expression,
    get_index_vars,
    index_var,
    number_and_access,
)
from teal_xdsl.frontends.pytaco.formats import as_format, as_permutation, compressed, dense, levels_of
from teal_xdsl.frontends.pytaco.operators import Operators
from teal_xdsl.frontends.pytaco.programs import Assignment
from teal_xdsl.frontends.pytaco.settings import unique_name
from teal_xdsl.runtime.tensors.entries import to_dense
from teal_xdsl.runtime.tensors.memory import Array
from teal_xdsl.runtime.tensors.numbers import as_array, as_shape

__all__ = ["tensor"]


FUNCTIONS: dict[str, Any] = {}
"""Some methods only call PyTACO's functions, which in turn make tensors. `teal_xdsl.pytaco` enters them."""


class tensor(Operators):
    """A tensor of zeros with the given shape, or a scalar with the given value.

    `fmt` is a format, a list of modes, or one mode for every level. `is_dense=True` makes a plain array.
    `A[i, j] = expression` checks the extents and records the formula; the first use of `A` computes it.
    """

    def __init__(
        self,
        arg1: Any = None,
        fmt: Any = compressed,
        dtype: dtypes.dtype | None = dtypes.float32,
        name: str | None = None,
        is_dense: bool = False,
        *,
        value_or_shape: Any = None,
    ) -> None:
        given = value_or_shape if arg1 is None else arg1
        is_number = isinstance(given, Number | np.bool_)
        if not (is_number or given is None or isinstance(given, list | tuple)):
            raise UsageError(f"expected a shape or a number, but found {type(given).__name__}; try as_tensor")
        with as_usage_errors():
            shape = () if is_number or given is None else as_shape(cast(Any, given))
        self._format = as_format(dense if is_dense else compressed if fmt is None else fmt, len(shape))
        self._has_format = not is_dense
        self.is_array = is_dense or not shape
        name = unique_name("A") if name is None else name
        self.contents = Contents(
            name, shape, dtypes.to_teal(dtype or dtypes.float32), levels_of(self._format)
        )
        self._is_unpacked = True
        self._is_true_if_any = False
        if is_number:
            self.insert([], given)

    @property
    def order(self) -> int:
        return len(self.contents.extents)

    @property
    def shape(self) -> list[int]:
        return list(self.contents.extents)

    @property
    def dtype(self) -> dtypes.dtype:
        return dtypes.from_teal(self.contents.dtype)

    @property
    def format(self) -> formats.format | None:
        """None for a tensor made with `is_dense=True`."""
        return self._format if self._has_format else None

    @property
    def name(self) -> str:
        return self.contents.name

    @name.setter
    def name(self, name: str) -> None:
        self.contents.name = name

    @property
    def T(self) -> "tensor":
        return self.transpose(range(self.order)[::-1])

    def is_dense(self) -> bool:
        """Whether it is a plain array: a scalar, or made by `from_array` or with `is_dense=True`."""
        return self.is_array

    def __repr__(self) -> str:
        return f"tensor({self.shape}, {self.format}, {self.dtype}, name={self.name!r})"

    def insert(self, coords: Sequence[int], val: Any) -> None:
        """Add a value to an entry."""
        self.contents.insert(coords, val)

    def __getitem__(self, key: Any) -> Any:
        """An access for index variables, and a number for coordinates."""
        subscripts = _as_subscripts(key)
        if key is None and self.order:
            raise SubscriptError(
                f"only a scalar takes the subscript None; {self.name} has order {self.order}"
            )
        if all(isinstance(each, index_var) for each in subscripts):
            return access(self.contents, subscripts, self.dtype)
        value = self.contents.entry(subscripts)
        return value if self.order else number_and_access(value, self.contents.snapshot(), self.dtype)

    def __setitem__(self, key: Any, value: Any) -> None:
        subscripts = _as_subscripts(key)
        if not self.order and subscripts == [0]:
            subscripts = []
        if not all(isinstance(each, index_var) for each in subscripts) or (key is None and self.order):
            raise SubscriptError("assign to index variables, as in A[i, j] = ...; insert adds to one entry")
        target = access(self.contents, subscripts, self.dtype)
        self.contents.replace(Assignment(target, as_expression(value), self.contents.format))
        self._is_unpacked = self._is_true_if_any = False

    def __iter__(self) -> Iterator[tuple[list[int], Scalar]]:
        """The coordinates and value of each entry that is not zero, in storage order."""
        coordinates, values = self.contents.entries(zeros=False)
        return zip(coordinates.T.tolist(), values.tolist(), strict=True)

    def get_scalar_value(self) -> Any:
        if self.order:
            raise UsageError(f"expected a scalar, but {self.name} has shape {self.shape}")
        return self.to_array()[()]

    def get_coordinates_and_values(self) -> tuple[Any, Array]:
        """A row of coordinates for each stored entry, and the values. A plain array leaves out its zeros."""
        self.unpack()
        if not self.order:
            return [], self.to_array()
        coordinates, values = self.contents.entries(zeros=not self.is_array)
        return coordinates.T, values

    def compile(self, force_recompile: bool = False) -> None:
        """Make the machine code for the recorded assignment. The same assignment never needs it twice."""
        if assignment := self.contents.pending:
            assignment.compile()

    def assemble(self) -> None:
        """Only checks that `compile` came first: `compute` finds the structure along with the values."""
        if (assignment := self.contents.pending) and not assignment.is_compiled:
            raise UsageError(f"call compile() on {self.name} before assemble() or compute(), or evaluate()")

    def compute(self) -> None:
        self.assemble()
        self.evaluate()

    def evaluate(self) -> None:
        """Bring the entries up to date now, rather than at their first use."""
        self.contents.storage()

    pack = evaluate

    def unpack(self) -> None:
        self.evaluate()
        self._is_unpacked = True

    def is_unpacked(self) -> bool:
        """False from an assignment until `unpack`. Entries can be read and inserted either way."""
        return self._is_unpacked or self.is_array

    def transpose(
        self, new_ordering: Sequence[int], new_format: Any = None, name: str | None = None
    ) -> "tensor":
        """Dimension k of the result is dimension `new_ordering[k]` of this tensor."""
        axes = as_permutation(new_ordering)
        if len(axes) != self.order:
            raise UsageError(f"{self.name} has order {self.order}, but the ordering is {axes}")
        fmt = self._format if new_format is None else new_format
        result = tensor([self.shape[axis] for axis in axes], fmt, self.dtype, name)
        indices = get_index_vars(self.order)
        result[[indices[axis] for axis in axes]] = self[indices]
        return result

    def copy(self) -> "tensor":
        result = tensor(self.shape, self._format, self.dtype, is_dense=not self._has_format)
        result.contents.replace(self.contents.storage().copy())
        result.is_array = self.is_array
        return result

    __copy__ = copy

    def converted(self, fmt: Any = None, dtype: dtypes.dtype | None = None) -> "tensor":
        """The same entries in another format or dtype."""
        result = tensor(self.shape, self._format if fmt is None else fmt, dtype or self.dtype)
        indices = get_index_vars(self.order)
        result[indices] = self[indices]
        return result

    def to_dense(self) -> "tensor":
        return self.converted(dense)

    def remove_explicit_zeros(self, new_fmt: Any = None, new_dtype: dtypes.dtype | None = None) -> "tensor":
        """A copy that stores no zeros, but those that its dense levels must."""
        source = self if new_dtype in (None, self.dtype) else self.converted(dtype=new_dtype)
        result = tensor(self.shape, self._format if new_fmt is None else new_fmt, source.dtype)
        if not self.order:
            return source.copy()
        result.contents.replace(result.contents.packed(*source.contents.entries(zeros=False)))
        return result

    def to_array(self) -> Array:
        """A new NumPy array."""
        return to_dense(self.contents.storage())

    toarray = to_array

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if not self.contents.format.is_dense:
            raise UsageError(f"{self.name} has compressed levels; call to_array() for a dense copy")
        view = self.contents.storage().dense_view()
        view.setflags(write=False)
        return np.array(view, dtype, copy=copy)

    def to_sp_csr(self) -> Any:
        """A SciPy `csr_matrix` without stored zeros."""
        return self._to_scipy().tocsr()

    def to_sp_csc(self) -> Any:
        """A SciPy `csc_matrix` without stored zeros."""
        return self._to_scipy().tocsc()

    def _to_scipy(self) -> Any:
        import scipy.sparse  # pyright: ignore[reportMissingTypeStubs]

        if self.order != 2:
            raise UsageError(f"a SciPy matrix has order 2, but {self.name} has order {self.order}")
        coordinates, values = self.contents.entries(zeros=False)
        return scipy.sparse.coo_matrix((values, tuple(coordinates)), shape=self.contents.extents)

    def to_file(self, filename: str) -> None:
        """As `write`, with MLIR-PyTACO's header in a `.tns` file."""
        FUNCTIONS["write"](filename, self, header=True)

    @staticmethod
    def from_file(filename: str, fmt: Any, dtype: dtypes.dtype) -> "tensor":
        return FUNCTIONS["read"](filename, fmt, dtype=dtype)

    @staticmethod
    def from_coo(coordinates: Any, values: Any, fmt: Any, dtype: dtypes.dtype) -> "tensor":
        """From the coordinates of each entry. The shape is the smallest that holds them."""
        with as_usage_errors():
            rows, entries = as_array(coordinates).T, as_array(values)
        if rows.ndim != 2 or not rows.size:
            raise UsageError("expected a tuple of coordinates for each entry, and at least one entry")
        result = tensor((rows.max(axis=1) + 1).tolist(), fmt, dtype)
        result.contents.replace(result.contents.packed(rows, entries.astype(dtype.value)))
        return result

    def combine(self, name: str, other: Any, reflected: bool) -> Any:
        if other is None or isinstance(other, str):
            return NotImplemented
        operands = (other, self) if reflected else (self, other)
        result = FUNCTIONS[f"tensor_{name}"](*operands, compressed)
        result._is_true_if_any = name == "ne"  # so that, as a condition, != is the opposite of ==
        return result

    def __neg__(self) -> "tensor":
        return FUNCTIONS["tensor_neg"](self, self._format)

    def __abs__(self) -> "tensor":
        return FUNCTIONS["tensor_abs"](self, self._format)

    def __bool__(self) -> bool:
        """Whether every entry is true."""
        storage = self.contents.storage()
        has_unstored = storage.values.size < np.prod(storage.shape, dtype=object)
        values = np.append(storage.values, storage.type.fill) if has_unstored else storage.values
        return bool(values.any() if self._is_true_if_any else values.all())


def _as_subscripts(key: Any) -> list[Any]:
    if isinstance(key, list | tuple):
        return list(cast(Sequence[Any], key))
    return [] if key is None else [key]
