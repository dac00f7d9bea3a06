"""The syntax tree: a program as it is written, without types. Any front end may build one."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.errors import Location


@dataclass(frozen=True)
class Node:
    location: Location = field(compare=False, repr=False)


@dataclass(frozen=True)
class Expression(Node):
    @property
    def children(self) -> tuple["Expression", ...]:
        return ()

    @cached_property
    def indices(self) -> dict[str, None]:
        """The free indices, in order of first use. Bare names count once they are `IndexValue`s."""
        return {index: None for child in self.children for index in child.indices}

    def walk(self) -> Iterator["Expression"]:
        """This expression and all beneath it, from left to right."""
        stack: list[Expression] = [self]
        while stack:
            yield (expression := stack.pop())
            stack.extend(reversed(expression.children))


@dataclass(frozen=True)
class Constant(Expression):
    value: Scalar


@dataclass(frozen=True)
class Name(Expression):
    """A bare name. In an expression, the checker replaces it with an `IndexValue` or a scalar's `Access`."""

    name: str


@dataclass(frozen=True)
class IndexValue(Expression):
    index: str

    @cached_property
    def indices(self) -> dict[str, None]:
        return {self.index: None}


@dataclass(frozen=True)
class Subscript(Node):
    """`constant + sum(coefficient * index)`. Each index occurs once, with a coefficient other than 0."""

    coefficients: tuple[tuple[str, int], ...]
    constant: int = 0

    @staticmethod
    def of(location: Location, index: str) -> "Subscript":
        return Subscript(location, ((index, 1),))

    @property
    def alone(self) -> str | None:
        """The index, if the subscript is nothing else."""
        is_plain = not self.constant and len(self.coefficients) == 1 and self.coefficients[0][1] == 1
        return self.coefficients[0][0] if is_plain else None


@dataclass(frozen=True)
class Access(Expression):
    tensor: str
    subscripts: tuple[Subscript, ...] = ()

    @cached_property
    def indices(self) -> dict[str, None]:
        return {index: None for subscript in self.subscripts for index, _ in subscript.coefficients}


@dataclass(frozen=True)
class Operation(Expression):
    """An operator of `model.operators`, or the cast to a dtype. Chains of add, mul, and, or are one node."""

    operator: str
    operands: tuple[Expression, ...]
    subtracted: frozenset[int] = frozenset()
    """Which operands of an `add` follow a minus. They are negated after promotion, unlike under `neg`."""

    @property
    def children(self) -> tuple[Expression, ...]:
        return self.operands


@dataclass(frozen=True)
class Reduction(Expression):
    name: str
    """A key of `model.operators.REDUCTIONS`."""
    bound: tuple[str, ...]
    body: Expression
    is_implicit: bool = False

    @property
    def children(self) -> tuple[Expression, ...]:
        return (self.body,)

    @cached_property
    def indices(self) -> dict[str, None]:
        bound = set(self.bound)
        return {index: None for index in self.body.indices if index not in bound}


@dataclass(frozen=True)
class Assignment(Node):
    target: Access
    value: Expression
    accumulates: bool = False
    """Whether it is written with `+=`."""


@dataclass(frozen=True)
class FormatName(Node):
    text: str


@dataclass(frozen=True)
class Declaration(Node):
    names: tuple[Name, ...]
    dtype: DType | None = None
    extents: tuple[int | str, ...] | None = None
    format: FormatName | None = None
    fill: Scalar | None = None


@dataclass(frozen=True)
class Return(Node):
    names: tuple[Name, ...]


Line = Assignment | Declaration | Return


@dataclass(frozen=True)
class Module:
    lines: tuple[Line, ...]
