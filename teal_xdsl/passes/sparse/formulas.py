"""Running a level format's formulas so that they build IR: `level.positions[parent + 1]` adds and loads."""

from collections.abc import Callable, Generator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NoReturn

from xdsl.dialects.arith import ShRSIOp
from xdsl.dialects.builtin import i1
from xdsl.ir import SSAValue

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.levels.views import LevelView
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.dialects import arith, loop
from teal_xdsl.dialects.types import memory_type
from teal_xdsl.ir.builder import INDEX, Builder, Operand, constant_value, element_type
from teal_xdsl.ir.entries import allocate, checked_product, fill
from teal_xdsl.passes.sparse.scans import scan
from teal_xdsl.passes.sparse.sinks import counts_to_starts

Arrays = dict[tuple[str, int], SSAValue]
"""By their role and level."""
_Method = Callable[["Formula", Any], "Formula"]


def _operator(emit: Callable[["IRLevel", SSAValue, SSAValue], SSAValue]) -> tuple[_Method, _Method]:
    """The methods for a formula on the left, and on the right."""

    def apply(level: "IRLevel", left: object, right: object) -> "Formula":
        return Formula(level, emit(level, level.index(left), level.index(right)))

    return (
        lambda self, other: apply(self.level, self, other),
        lambda self, other: apply(self.level, other, self),
    )


def _comparison(predicate: str) -> _Method:
    return _operator(lambda level, left, right: level.build.compare(predicate, left, right))[0]


def _bitwise(kind: Any, on_conditions: Callable[..., SSAValue] | None = None) -> tuple[_Method, _Method]:
    forward, reflected = _operator(lambda level, left, right: level.build.value(kind(left, right)))

    def method(self: "Formula", other: object) -> "Formula":
        if on_conditions and isinstance(other, Formula) and self.value.type == other.value.type == i1:
            return Formula(self.level, on_conditions(self.level.build, self.value, other.value))
        return forward(self, other)

    return method, reflected


def _quotient(level: "IRLevel", left: SSAValue, right: SSAValue) -> SSAValue:
    """An absent parent's arrays read as 0, and dividing by that must not trap."""
    build = level.build
    return build.floordiv(left, build.select(build.compare("eq", right, 0), 1, right))


def _remainder(level: "IRLevel", left: SSAValue, right: SSAValue) -> SSAValue:
    return level.build.sub(left, level.build.mul(_quotient(level, left, right), right))


def _product(level: "IRLevel", left: SSAValue, right: SSAValue) -> SSAValue:
    return checked_product(level.build, [left, right]) if level.is_sizing else level.build.mul(left, right)


class Formula:
    """An `Index` in generated code."""

    def __init__(self, level: "IRLevel", value: SSAValue) -> None:
        self.level, self.value = level, value

    __add__, __radd__ = _operator(lambda level, left, right: level.build.add(left, right))
    __sub__, __rsub__ = _operator(lambda level, left, right: level.build.sub(left, right))
    __mul__, __rmul__ = _operator(_product)
    __floordiv__, __rfloordiv__ = _operator(_quotient)
    __mod__, __rmod__ = _operator(_remainder)
    __lshift__, __rlshift__ = _bitwise(arith.ShLIOp)
    __rshift__, __rrshift__ = _bitwise(ShRSIOp)
    __and__, __rand__ = _bitwise(arith.AndIOp, Builder.all)
    __or__, __ror__ = _bitwise(arith.OrIOp, Builder.any)
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("slt", "sle", "sgt", "sge"))
    __eq__, __ne__ = map(_comparison, ("eq", "ne"))  # pyright: ignore[reportAssignmentType]

    def __bool__(self) -> NoReturn:
        raise TypeError("an index is known only when the kernel runs; choose with level.select, & and |")


@dataclass(frozen=True)
class _Array:
    level: "IRLevel"
    memory: SSAValue

    @property
    def size(self) -> Formula:
        return Formula(self.level, self.level.build.length(self.memory))

    def __getitem__(self, at: object) -> Formula:
        level, build = self.level, self.level.build
        if level.guard is None or constant_value(level.guard) == 1:
            return Formula(level, build.load_index(self.memory, level.index(at)))
        zero = build.constant(0, element_type(self.memory.type))
        stored = build.value(loop.ReadOp(self.memory, [level.index(at)], level.guard, zero))
        return Formula(level, build.index_cast(stored))

    def __setitem__(self, at: object, value: object) -> None:
        self.level.build.store_index(self.level.index(value), self.memory, self.level.index(at))


class IRLevel(LevelView):
    def __init__(
        self,
        build: Builder,
        type: TensorType,
        number: int,
        arrays: Arrays,
        extent: SSAValue,
        count_parents: Callable[[], SSAValue],
        guard: SSAValue | None = None,
    ) -> None:
        """Where `guard` is false, the arrays are not read, and give 0."""
        self.build, self.type, self.number, self.arrays, self.guard = build, type, number, arrays, guard
        self.kind: Any = type.format.levels[number].kind
        self.extent, self._count_parents = Formula(self, extent), count_parents
        self.is_sizing = False
        """Whether a product is a size, so that its overflow must end the call."""

    @property
    def parents(self) -> Formula:  # pyright: ignore[reportIncompatibleVariableOverride]
        return Formula(self, self._count_parents())

    def __getattr__(self, name: str) -> _Array:
        if (name, self.number) not in self.arrays:
            raise AttributeError(f"the level format {self.kind.name} has no array {name} at this point")
        return _Array(self, self.arrays[name, self.number])

    def call(self, method: Callable[..., Any], *arguments: "Operand | IRNode") -> Any:
        """One of the level format's methods."""
        return method(self, *(each if isinstance(each, IRNode) else self.formula(each) for each in arguments))

    def formula(self, value: Operand) -> Formula:
        return Formula(self, self.build.operand(value))

    def index(self, value: Any) -> SSAValue:
        if not isinstance(value, Formula):
            return self.build.constant(int(value))
        return self.build.select(value.value, 1, 0) if value.value.type == i1 else value.value

    def condition(self, value: Any) -> SSAValue:
        if isinstance(value, Formula) and value.value.type == i1:
            return value.value
        return self.build.compare("ne", self.index(value), 0)

    def select(self, condition: Any, if_true: Any, if_false: Any) -> Any:
        sides = self.index(if_true), self.index(if_false)
        return Formula(self, self.build.select(self.condition(condition), *sides))

    def allocate(self, name: str, length: Any, initial: Any = None) -> None:
        dtypes: dict[tuple[str, int], DType] = {
            (each.role, each.level): each.dtype for each in self.type.arrays()
        }
        key, build, length = (name, self.number), self.build, self.index(length)
        element = memory_type(dtypes[key]) if key in dtypes else INDEX
        self.arrays[key] = allocate(build, element, length, name=name)
        if initial is not None:
            value = initial if isinstance(initial, int) else build.index_cast(self.index(initial), element)
            fill(build, self.arrays[key], [length], value)

    @contextmanager
    def each(self, count: Any) -> Generator[Any]:
        stop, was_sizing, self.is_sizing = self.index(count), self.is_sizing, False
        with self.build.loop(0, stop) as counter:
            yield Formula(self, counter)
        self.is_sizing = was_sizing

    def maximize(self, array: Any, parent: Any, value: Any) -> None:
        array[parent] = self.formula(self.build.max(array[parent].value, self.index(value)))

    def running_sum(self, array: Any) -> Any:
        return Formula(self, counts_to_starts(self.build, array.memory, array.size.value))

    def running_max(self, array: Any) -> Any:
        return Formula(
            self, scan(self.build, self.build.max, array.memory, array.size.value, is_inclusive=True)
        )


class IRNode:
    def __init__(
        self, level: IRLevel, parent: SSAValue, coordinate: SSAValue, number: SSAValue | None = None
    ):
        self.parent, self.coordinate = level.formula(parent), level.formula(coordinate)
        if number is not None:
            setattr(self, "rank" if level.kind.has_survey else "number", level.formula(number))
