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
class ExtentOf(Expression):
    index: str


@dataclass(frozen=True)
class Subscript(Node):
    """`constant + sum(coefficient * index)`, with each index once and no coefficient 0, or else computed."""

    coefficients: tuple[tuple[str, int], ...]
    constant: int = 0
    computed: Expression | None = None

    @staticmethod
    def of(location: Location, index: str) -> "Subscript":
        return Subscript(location, ((index, 1),))

    @property
    def alone(self) -> str | None:
        """The index, if the subscript is nothing else."""
        is_plain = not self.constant and len(self.coefficients) == 1 and self.coefficients[0][1] == 1
        return self.coefficients[0][0] if is_plain else None

    @property
    def is_constant(self) -> bool:
        return not (self.coefficients or self.computed)


@dataclass(frozen=True)
class Access(Expression):
    tensor: str
    subscripts: tuple[Subscript, ...] = ()

    @property
    def children(self) -> tuple[Expression, ...]:
        return tuple(subscript.computed for subscript in self.subscripts if subscript.computed)

    @cached_property
    def indices(self) -> dict[str, None]:
        affine = {index: None for subscript in self.subscripts for index, _ in subscript.coefficients}
        return affine | {index: None for child in self.children for index in child.indices}


@dataclass(frozen=True)
class Operation(Expression):
    """An operator of the table, or the cast to a dtype. Chains of add, mul, and, or are one node."""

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
    """One of `vocabulary.reductions()`."""
    bound: tuple[str, ...]
    body: Expression
    is_implicit: bool = False
    limits: tuple[Operation, ...] = ()
    """Comparisons such as `r < 2`. The checker moves those that state an extent to `extents`."""
    extents: tuple[tuple[str, Expression], ...] = ()

    @property
    def children(self) -> tuple[Expression, ...]:
        return *self.limits, self.body

    @cached_property
    def indices(self) -> dict[str, None]:
        bound = set(self.bound)
        return {index: None for child in self.children for index in child.indices if index not in bound}


@dataclass(frozen=True)
class Scatter(Expression):
    """What the checker makes of a statement whose target has subscripts other than indices."""

    update: str | None
    bound: tuple[str, ...]
    picked: tuple[tuple[str, Expression], ...]
    """Indices of the new target, each with the subscript that stood in its place."""
    value: Expression
    old: Access | None

    @property
    def children(self) -> tuple[Expression, ...]:
        return *filter(None, [self.old]), *(coordinate for _, coordinate in self.picked), self.value


@dataclass(frozen=True)
class Sweep(Node):
    index: str
    is_descending: bool = False


UPDATES = {"+=": "add", "-=": "add", "*=": "mul", "min=": "minimum", "max=": "maximum"}


@dataclass(frozen=True)
class Assignment(Node):
    target: Access
    value: Expression
    update: str | None = None
    """A key of `UPDATES`."""
    sweeps: tuple[Sweep, ...] = ()


@dataclass(frozen=True)
class Block(Node):
    """A loop with its body, or a branch with its two."""

    is_loop: bool
    condition: Expression
    bodies: tuple[tuple["Line", ...], ...]

    @cached_property
    def assigned(self) -> dict[str, None]:
        """At any depth."""
        names: dict[str, None] = {}
        for line in (line for body in self.bodies for line in body):
            if isinstance(line, Assignment):
                names[line.target.tensor] = None
            elif isinstance(line, Block):
                names |= line.assigned
        return names


@dataclass(frozen=True)
class FormatName(Node):
    text: str


@dataclass(frozen=True)
class Declaration(Node):
    names: tuple[Name, ...]
    dtype: DType | None = None
    extents: tuple[Expression, ...] | None = None
    format: FormatName | None = None
    fill: Scalar | None = None


@dataclass(frozen=True)
class Return(Node):
    names: tuple[Name, ...]


Line = Assignment | Block | Declaration | Return


@dataclass(frozen=True)
class Module:
    lines: tuple[Line, ...]
