"""Random programs with their operands, and the answers that dense NumPy loops give."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from random import Random
from typing import Any

import numpy as np

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.formats import parse_format
from teal_xdsl.core.operators import OPERATORS, Operator, Promotion
from teal_xdsl.errors import TealError
from teal_xdsl.runtime.tensors.memory import Array

_INDICES = "ijk"
_EXTENTS = (0, 1, 1, 2, 3, 3, 4, 5, 5, 7, 8, 9, 17, 17, 33)
_PLAIN = ("add", "add", "mul", "mul", "mul", "maximum")


@dataclass(frozen=True)
class Expression:
    text: str
    value: Array
    """In f64, with an axis for each index, which has length 1 where it does not depend on that."""
    indices: frozenset[str]


@dataclass(frozen=True)
class Case:
    statement: str
    operands: dict[str, Array]
    formats: dict[str, str]
    """Of the operands and of the result, which is called R."""
    answer: Array
    loops: str


def dtypes_for(operator: Operator) -> list[DType]:
    """Those that a program can give it as they are."""
    is_inexact = operator.promotion in (Promotion.INEXACT, Promotion.DIVISION)
    offered = (DType.F64,) if is_inexact else (DType.F64, DType.I64)
    return [dtype for dtype in offered if operator.accepts(dtype)] or [
        dtype for dtype in (DType.BOOL, *DType) if operator.accepts(dtype)
    ][:1]


def evaluated(operator: Operator, dtype: DType, *operands: Any) -> Array:
    """Entry by entry, since `evaluate` need only take scalars."""
    result = operator.gives(dtype) if operator.gives else dtype

    def entry(*numbers: Any) -> Any:
        return operator.fold([(dtype.cast(number), dtype) for number in numbers], result)

    return np.vectorize(entry, otypes=[result.numpy])(*operands)


def random_format(random: Random, order: int, letters: str, required: str = "") -> str | None:
    """None if it finds no legal one with the required letter."""
    for _ in range(200):
        levels = "".join(random.choices(letters, k=order))
        with suppress(TealError):
            if required in levels:
                dimensions = ",".join(map(str, random.sample(range(order), order)))
                return str(parse_format(f"{levels}:{dimensions}", order))
    return None


@dataclass
class Drawing:
    """Of one case."""

    random: Random
    format_of: Callable[[Random, int], str]
    """Draws the format of a tensor of some order."""
    operator: Operator | None = None
    """One that the program must use."""
    operands: dict[str, Array] = field(default_factory=dict[str, Array])
    has_nan: bool = False
    """An unstored entry annihilates a NaN, and one in a dense array does not."""

    def __post_init__(self) -> None:
        self.extents = {index: self.random.choice(_EXTENTS) for index in _INDICES}

    def case(self) -> Case | None:
        random = self.random
        reduces = self.operator and self.operator.reduction and random.random() < 0.6
        body = self.expression(random.randint(0, 2))
        if self.operator and not reduces:
            body = self.applied(
                self.operator, [body, *(self.access() for _ in range(self.operator.arity - 1))]
            )
            body = self.applied(OPERATORS[random.choice(_PLAIN)], [body, self.expression(0)])
        loops = sorted(body.indices)
        bound = random.sample(loops, random.randint(bool(reduces), max(len(loops) - 1, 1)))
        if bound:
            usual = OPERATORS[random.choice(("add", "add", "maximum"))]
            body = self.reduced(self.operator if self.operator and reduces else usual, bound, body)
        free = random.sample(sorted(body.indices), len(body.indices))
        axes = [_INDICES.index(index) for index in free]
        answer = np.moveaxis(body.value, axes, range(len(free))).reshape(
            [self.extents[each] for each in free]
        )
        orders = {name: array.ndim for name, array in self.operands.items()} | {"R": len(free)}
        formats = {name: self.format_of(random, order) for name, order in orders.items() if order}
        target = f"R({','.join(free)})" if free else "R"
        return (
            None
            if self.has_nan
            else Case(f"{target} = {body.text}", self.operands, formats, answer, "".join(loops))
        )

    def expression(self, depth: int) -> Expression:
        if not depth:
            return self.access()
        left = self.expression(depth - 1)
        if len(left.indices) > 1 and self.random.random() < 0.15:
            first, second = self.random.sample(sorted(left.indices), 2)
            is_below = self.spread(np.tri(self.extents[first], self.extents[second], -1), [first, second])
            return self.applied(
                OPERATORS["mul"], [left, Expression(f"f64({first} > {second})", is_below, left.indices)]
            )
        right = self.expression(self.random.randrange(depth))
        return self.applied(OPERATORS[self.random.choice(_PLAIN)], [left, right])

    def access(self) -> Expression:
        random, name = self.random, "ABCDEFGHLMNOPQ"[len(self.operands)]
        indices = random.sample(_INDICES, random.choice((1, 2, 2, 2, 2, 3)))
        shape, generator = (
            [self.extents[index] for index in indices],
            np.random.default_rng(random.getrandbits(32)),
        )
        is_stored = generator.random(shape) < random.choice((0.05, 0.2, 0.5, 0.5, 1))
        is_stored &= generator.random(shape[:1] + [1] * (len(shape) - 1)) < 0.8  # Some slices are empty.
        self.operands[name] = np.where(is_stored, generator.integers(-2, 6, shape), 0).astype(np.float64)
        return Expression(
            f"{name}({','.join(indices)})", self.spread(self.operands[name], indices), frozenset(indices)
        )

    def spread(self, array: Array, indices: Sequence[str]) -> Array:
        padded = array.reshape(array.shape + (1,) * (len(_INDICES) - array.ndim))
        return np.moveaxis(padded, range(len(indices)), [_INDICES.index(index) for index in indices])

    def dtype_for(self, operator: Operator) -> DType:
        return self.random.choice(dtypes_for(operator)) if operator is self.operator else DType.F64

    def applied(self, operator: Operator, operands: Sequence[Expression]) -> Expression:
        dtype = self.dtype_for(operator)
        texts = [each.text if dtype is DType.F64 else f"{dtype}({each.text})" for each in operands]
        text = (
            f"({f' {operator.symbol} '.join(texts)})"
            if operator.symbol
            else f"{operator.name}({', '.join(texts)})"
        )
        value = evaluated(operator, dtype, *(each.value for each in operands))
        return self.in_f64(text, value, frozenset[str]().union(*(each.indices for each in operands)))

    def reduced(self, operator: Operator, bound: Sequence[str], body: Expression) -> Expression:
        assert operator.identity is not None
        dtype, value = self.dtype_for(operator), body.value
        for axis in map(_INDICES.index, bound):
            start = np.full(
                [*value.shape[:axis], 1, *value.shape[axis + 1 :]], operator.identity(dtype), dtype.numpy
            )
            slices = (value.take([n], axis) for n in range(value.shape[axis]))
            value = reduce(lambda total, part: evaluated(operator, dtype, total, part), slices, start)
        text = body.text if dtype is DType.F64 else f"{dtype}({body.text})"
        return self.in_f64(
            f"{operator.reduction}({', '.join(bound)}, {text})", value, body.indices - set(bound)
        )

    def in_f64(self, text: str, value: Array, indices: frozenset[str]) -> Expression:
        if value.dtype != np.float64:
            text = f"f64(real({text}))" if value.dtype.kind == "c" else f"f64({text})"
        value = np.asarray(np.real(value), np.float64)
        self.has_nan |= bool(np.isnan(value).any())
        return Expression(text, value, indices)
