"""Writes a graph of arrays as a program of terms."""

from collections import Counter
from collections.abc import Container, Generator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count

from teal_xdsl.core.defaults import default_format
from teal_xdsl.core.draft import Draft
from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.core.extents import Axis, Extent
from teal_xdsl.core.formats import Format
from teal_xdsl.core.formulas import Entry
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.core.terms import (
    Access,
    ExtentValue,
    Index,
    Line,
    Literal,
    Program,
    Statement,
    Subscript,
    Term,
    Variable,
    apply,
)
from teal_xdsl.frontends.arrays.graph import ZERO, Array, Factors, Kind, Scope, Subscripts

_LARGEST_CONSTANT = 8
"""A size up to this is written into the program. Any larger one is an operand's extent, or an operand."""
_DEEPEST_INLINING = 16
_LETTERS = "ijklmpqrst"


@dataclass(frozen=True)
class _Stored:
    variable: Variable
    factors: Factors


class Emitter:
    """Sizes that are equal get one extent. So equal programs come from all shapes that agree alike."""

    def __init__(
        self, operands: Mapping[Array, TensorType], index_bits: int, fixed: Container[int] = ()
    ) -> None:
        """The sizes in `fixed` are written into the program."""
        self.draft, self._fixed = Draft(index_bits), fixed
        self.sizes: dict[str, int] = {}
        """The value of each operand that only tells a size."""
        self._extents: dict[int, Extent] = {}
        self._values: dict[Extent, int] = {}
        self._stored: dict[Array, _Stored] = {}
        self._lines: dict[Scope, list[Line]] = {}
        self._uses: Counter[Array] = Counter()
        self._numbers = count()
        self._operands: list[Variable] = []
        for array, type in operands.items():
            name = self.draft.fresh(array.name)
            for dimension, size in enumerate(array.shape):
                if size > 1 and size not in fixed:
                    self._extents.setdefault(size, Axis(name, dimension))
            self._operands.append(Variable(name, type, tuple(map(self.extent, array.shape))))
        self.bind(list(operands), self._operands)

    def program(self, scope: Scope, outputs: Sequence[Array]) -> Program:
        """A dense result has a dimension for each loop over it, so its caller must reshape it."""
        self._count_uses(scope, outputs)
        self._lines[scope] = self.draft.lines
        self._write(scope)
        results: list[Variable] = []
        for array in outputs:
            variable = (self._stored.get(array) or self._store(array, array.factors)).variable
            is_own = any(isinstance(each, Statement) and each.target == variable for each in self.draft.lines)
            if not is_own or variable in results:
                type = self.draft.type(array.dtype, variable.type.format, variable.type.fill)
                dense = self.draft.type(array.dtype, Format.dense(type.order))
                variable = self.draft.copy(variable, type if type.is_sparse else dense, array.location)
            results.append(variable)
        integers = [Variable(name, TensorType(DType.I64, Format.dense(0)), ()) for name in self.sizes]
        return Program((*self._operands, *integers), tuple(self.draft.lines), tuple(results))

    def _count_uses(self, scope: Scope, outputs: Sequence[Array]) -> None:
        self._uses.update(outputs)
        for array in reversed(scope.arrays):
            if uses := self._uses[array]:
                for each in array.inputs:
                    self._uses[each] += (uses if array.kind is Kind.VIEW else 1) + (each.scope is not scope)
                self._uses.update(2 * [*array.reread])

    def _write(self, scope: Scope) -> None:
        depths: Counter[Array] = Counter()
        for array in scope.arrays:
            if not self._uses[array] or array in self._stored:
                continue
            depth = 1 + max((depths[each] for each in (*array.inputs, *array.reread)), default=0)
            is_shared = array.kind is Kind.ENTRYWISE and self._uses[array] > 1
            with self._statement_of(array):
                variable = array.emit and array.emit(self)
            if variable:
                self.bind([array], [variable])
            elif array.entry and (array.kind is Kind.STORED or is_shared or depth > _DEEPEST_INLINING):
                self._store(array, array.factors)
            else:
                depths[array] = depth

    def body(
        self, scope: Scope, given: Mapping[Array, Variable], outputs: Sequence[Array]
    ) -> tuple[list[Line], list[Variable]]:
        """The lines of a block's body, and the variable of each output. It may be written more than once."""
        for array in scope.arrays:
            self._stored.pop(array, None)
            self._uses.pop(array, None)
        self._count_uses(scope, outputs)
        self.bind(list(given), list(given.values()))
        self._lines[scope] = []
        self._write(scope)
        return self._lines[scope], [self.variable(each) for each in outputs]

    def bind(self, arrays: Sequence[Array], variables: Sequence[Variable]) -> None:
        for array, variable in zip(arrays, variables, strict=True):
            self._stored[array] = _Stored(variable, _plain(array))

    @contextmanager
    def _statement_of(self, array: Array) -> Generator[None]:
        outer, self._numbers = self._numbers, count()
        with self.draft.writing(self._lines[array.scope]):
            yield
        self._numbers = outer

    def _store(self, array: Array, factors: Factors) -> _Stored:
        with self._statement_of(array):
            indices, subscripts = self.loops(factors)
            statement = self.draft.statement(
                array.name, indices, self.at(array, subscripts).term, array.location
            )
            if statement.target.type.is_sparse and factors != _plain(array):
                return self._store(array, _plain(array))
            self._stored[array] = _Stored(self.draft.add(statement), factors)
        return self._stored[array]

    def variable(self, array: Array) -> Variable:
        """One with just the array's dimensions."""
        stored = self._stored.get(array)
        return (
            stored if stored and stored.factors == _plain(array) else self._store(array, _plain(array))
        ).variable

    def is_sparse(self, array: Array) -> bool:
        if stored := self._stored.get(array):
            return stored.variable.type.is_sparse
        indices, subscripts = self.loops(_plain(array))
        return not default_format(indices, self.at(array, subscripts).term).is_dense

    def at(self, array: Array, subscripts: Subscripts) -> Entry:
        """An entry, at subscripts that lie inside the array."""
        if array in self._stored or not array.entry:
            return self.read(array, subscripts, ())
        return array.entry(self, subscripts)

    def read(
        self, array: Array, subscripts: Subscripts, loose: Sequence[int], outside: Scalar | None = None
    ) -> Entry:
        """The subscripts of the `loose` dimensions may leave it. Without `outside` they are then checked."""
        stored = self._stored.get(array)
        if not stored or any(len(stored.factors[dimension]) != 1 for dimension in loose):
            kept = stored.factors if stored else array.factors
            stored = self._store(
                array, tuple((n,) if d in loose else kept[d] for d, n in enumerate(array.shape))
            )
        parts = [part for pair in zip(subscripts, stored.factors, strict=True) for part in self.split(*pair)]
        for place, (part, extent) in enumerate(zip(parts, stored.variable.shape, strict=True)):
            if part.alone and part.alone.extent != extent:
                parts[place] = Subscript.within(part.alone)
        may_leave = outside is not None and not all(part.alone for part in parts)
        return Entry(
            Access(stored.variable, tuple(parts), Literal(outside or 0, array.dtype) if may_leave else None)
        )

    def loops(self, factors: Factors) -> tuple[tuple[Index, ...], list[Subscript]]:
        """New indices, and the subscript that they make for each dimension."""
        indices, subscripts = list[Index](), list[Subscript]()
        for sizes in factors:
            subscripts.append(ZERO)
            for size in sizes:
                round, letter = divmod(next(self._numbers), len(_LETTERS))
                indices.append(Index(f"{_LETTERS[letter]}{round or ''}", self.extent(size)))
                subscripts[-1] = ZERO.plus(subscripts[-1], size).plus(Subscript.of(indices[-1]))
        return tuple(indices), subscripts

    def split(self, subscript: Subscript, extents: Sequence[int]) -> list[Subscript]:
        """The coordinates in an array of these extents, of the entry with this number."""
        parts: list[Subscript] = []
        for extent in reversed(extents[1:]):
            subscript, remainder = self._divided(subscript, max(extent, 1))
            parts.insert(0, remainder)
        return [subscript, *parts] if extents else []

    def _divided(self, subscript: Subscript, by: int) -> tuple[Subscript, Subscript]:
        if by == 1:
            return subscript, ZERO
        whole = tuple((index, factor // by) for index, factor in subscript.coefficients if factor % by == 0)
        quotient = Subscript(whole, subscript.constant // by)
        rest = subscript.plus(quotient, -by)
        reaches = [factor * (self._values[index.extent] - 1) for index, factor in rest.coefficients]
        least, most = (rest.constant + sum(end(each, 0) for each in reaches) for end in (min, max))
        if not rest.computed and 0 <= least <= most < by:
            return quotient, rest
        carry, remainder = (apply(name, rest.value, Literal(by, DType.I64)) for name in ("floordiv", "mod"))
        return quotient.plus(Subscript.of_value(carry)), Subscript.of_value(remainder)

    def extent(self, size: int) -> Extent:
        if size not in self._extents:
            if size <= _LARGEST_CONSTANT or size in self._fixed:
                self._extents[size] = size
            else:
                self.sizes[name := self.draft.fresh(f"size{len(self.sizes)}")] = size
                self._extents[size] = Axis(name, 0)
        self._values[self._extents[size]] = size
        return self._extents[size]

    def count(self, size: int) -> Term:
        """A number that follows from the shapes, as an i64."""
        extent = self.extent(size)
        return Literal(extent, DType.I64) if isinstance(extent, int) else ExtentValue(extent)

    def offset(self, size: int) -> Subscript:
        return Subscript((), size) if size <= _LARGEST_CONSTANT else Subscript.of_value(self.count(size))


def _plain(array: Array) -> Factors:
    return tuple((size,) for size in array.shape)
