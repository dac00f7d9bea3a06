"""Typed index expressions: the teal dialect as immutable trees.

Front ends build terms and the planner searches over them, since a tree is far cheaper to copy and compare
than IR. In a term every sum and every cast is explicit, and the operands of an operator share one dtype.
"""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.core.extents import Extent, Requirement
from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.core.operators.definition import same_dtype
from teal_xdsl.core.schedule import Step
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.errors import Location


@dataclass(frozen=True)
class Index:
    """Sibling reductions may bind the same index, but none binds one that is already in scope."""

    name: str
    extent: Extent

    def __hash__(self) -> int:
        return hash(self.name)


@dataclass(frozen=True)
class Subscript:
    """`constant + sum(coefficient * index)`. Each index occurs once, with a coefficient other than 0."""

    coefficients: tuple[tuple[Index, int], ...]
    constant: int = 0

    @staticmethod
    def of(index: Index) -> "Subscript":
        return Subscript(((index, 1),))

    @property
    def indices(self) -> tuple[Index, ...]:
        return tuple(index for index, _ in self.coefficients)

    @property
    def alone(self) -> Index | None:
        """The index, if the subscript is nothing else."""
        is_plain = not self.constant and [factor for _, factor in self.coefficients] == [1]
        return self.coefficients[0][0] if is_plain else None

    def substitute(self, values: Mapping[Index, "Subscript"]) -> "Subscript":
        coefficients: dict[Index, int] = {}
        constant = self.constant
        for index, factor in self.coefficients:
            value = values.get(index) or Subscript.of(index)
            constant += factor * value.constant
            for inner, inner_factor in value.coefficients:
                coefficients[inner] = coefficients.get(inner, 0) + factor * inner_factor
        return Subscript(tuple(pair for pair in coefficients.items() if pair[1]), constant)


@dataclass(frozen=True)
class Variable:
    """An operand, or the value of one statement. No two in a program share a name."""

    name: str
    type: TensorType
    shape: tuple[Extent, ...]

    def __hash__(self) -> int:
        return hash(self.name)


@dataclass(frozen=True, eq=False)
class Term:
    """Terms are equal when they have the same structure, wherever they were written."""

    location: Location | None = field(default=None, kw_only=True, repr=False)

    @property
    def dtype(self) -> DType:
        return DType.I64

    @property
    def children(self) -> tuple["Term", ...]:
        return ()

    def with_children(self, children: Iterable["Term"]) -> "Term":
        return self

    def key(self) -> tuple[object, ...]:
        raise NotImplementedError

    @cached_property
    def indices(self) -> frozenset[Index]:
        """The free indices."""
        return frozenset[Index]().union(*(child.indices for child in self.children))

    @cached_property
    def size(self) -> int:
        """How many terms it has when it is written out."""
        return 1 + sum(child.size for child in self.children)

    def walk(self) -> Iterator["Term"]:
        """This term and each different one beneath it, from left to right."""
        stack: list[Term] = [self]
        seen: set[Term] = set()
        while stack:
            if (term := stack.pop()) not in seen:
                seen.add(term)
                yield term
                stack.extend(reversed(term.children))

    @cached_property
    def accesses(self) -> tuple["Access", ...]:
        """Each different access, from left to right."""
        return tuple(term for term in self.walk() if isinstance(term, Access))

    def rewrite(self, rule: Callable[["Term"], "Term"]) -> "Term":
        """Apply a rule to every subterm, children first."""
        return rule(self.with_children([child.rewrite(rule) for child in self.children]))

    @cached_property
    def _hash(self) -> int:
        return hash(self.key())

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        return type(other) is type(self) and hash(other) == self._hash and self.key() == other.key()


@dataclass(frozen=True, eq=False)
class Literal(Term):
    value: Scalar
    type: DType

    def __post_init__(self) -> None:
        object.__setattr__(self, "value", self.type.cast(self.value))

    @property
    def dtype(self) -> DType:
        return self.type

    def key(self) -> tuple[object, ...]:
        return repr(self.value), self.type


@dataclass(frozen=True, eq=False)
class IndexValue(Term):
    """An index, or an affine form of indices, as an i64."""

    subscript: Subscript

    @cached_property
    def indices(self) -> frozenset[Index]:
        return frozenset(self.subscript.indices)

    def key(self) -> tuple[object, ...]:
        return (self.subscript,)


@dataclass(frozen=True, eq=False)
class ExtentValue(Term):
    """An extent as an i64."""

    extent: Extent

    def key(self) -> tuple[object, ...]:
        return (self.extent,)


@dataclass(frozen=True, eq=False)
class Access(Term):
    """One entry of a tensor. A scalar has no subscripts."""

    variable: Variable
    subscripts: tuple[Subscript, ...] = ()
    outside: Literal | None = None
    """What a read outside the tensor gives; None where the subscripts always stay inside."""

    @property
    def dtype(self) -> DType:
        return self.variable.type.dtype

    @cached_property
    def indices(self) -> frozenset[Index]:
        return frozenset(index for subscript in self.subscripts for index in subscript.indices)

    def key(self) -> tuple[object, ...]:
        return self.variable, self.subscripts, self.outside


@dataclass(frozen=True, eq=False)
class Apply(Term):
    """An operator of the table. One with an identity takes two or more operands, from left to right."""

    operator: str
    operands: tuple[Term, ...]
    type: DType

    @property
    def dtype(self) -> DType:
        return self.type

    @property
    def children(self) -> tuple[Term, ...]:
        return self.operands

    def with_children(self, children: Iterable[Term]) -> Term:
        operands = tuple(children)
        unchanged = all(new is old for new, old in zip(operands, self.operands, strict=True))
        return self if unchanged else replace(self, operands=operands)

    def key(self) -> tuple[object, ...]:
        return self.operator, self.operands, self.type


@dataclass(frozen=True, eq=False)
class Reduce(Term):
    """The body's values over some indices, combined by an operator that has an identity."""

    operator: str
    bound: tuple[Index, ...]
    body: Term

    @property
    def dtype(self) -> DType:
        return self.body.dtype

    @property
    def children(self) -> tuple[Term, ...]:
        return (self.body,)

    def with_children(self, children: Iterable[Term]) -> Term:
        (body,) = children
        return self if body is self.body else replace(self, body=body)

    @cached_property
    def indices(self) -> frozenset[Index]:
        return self.body.indices - set(self.bound)

    def key(self) -> tuple[object, ...]:
        return self.operator, self.bound, self.body


@dataclass(frozen=True)
class Statement:
    """`target(indices) = body`, where the indices all differ and span the target's shape."""

    target: Variable
    indices: tuple[Index, ...]
    body: Term
    location: Location | None = field(default=None, compare=False)
    keeps_format: bool = False
    """Whether the program states the target's format, so that the planner may not choose another."""
    steps: tuple[Step, ...] | None = None
    """The schedule of its loops, once it is planned."""


@dataclass(frozen=True)
class Program:
    operands: tuple[Variable, ...]
    statements: tuple[Statement, ...]
    results: tuple[Variable, ...]
    """Each is the target of a statement, and none occurs twice."""
    requirements: tuple[Requirement, ...] = ()


def identity(operator: str, dtype: DType) -> Literal:
    law = OPERATORS[operator].identity
    assert law is not None, f"{operator} has no identity"
    return Literal(law(dtype), dtype)


def apply(
    operator: str, *operands: Term, dtype: DType | None = None, location: Location | None = None
) -> Term:
    """An operator on terms of one dtype, folded if all of them are literals."""
    entry = OPERATORS[operator]
    if entry.identity and len(operands) == 1:
        return operands[0]
    dtype = dtype or (entry.gives or same_dtype)(operands[-1].dtype)
    constants = [(operand.value, operand.dtype) for operand in operands if isinstance(operand, Literal)]
    # A literal holds one double, so it would round what two of them give in double-double.
    would_round = dtype is DType.DOUBLE_DOUBLE and sum(value != 0 for value, _ in constants) > 1
    if len(constants) < len(operands) or would_round:
        return Apply(operator, operands, dtype, location=location)
    value = entry.fold(constants[: entry.arity], dtype)
    for constant in constants[entry.arity :]:
        value = entry.fold([(value, dtype), constant], dtype)
    return Literal(value, dtype, location=location)


def cast(term: Term, dtype: DType) -> Term:
    return term if term.dtype is dtype else apply("cast", term, dtype=dtype, location=term.location)


def read(variable: Variable, indices: Iterable[Index]) -> Access:
    return Access(variable, tuple(map(Subscript.of, indices)))


def substitute(term: Term, values: Mapping[Index, Subscript]) -> Term:
    """Replace free indices. The values must not mention an index that the term binds."""

    def rule(part: Term) -> Term:
        if isinstance(part, Access):
            return replace(part, subscripts=tuple(each.substitute(values) for each in part.subscripts))
        if isinstance(part, IndexValue):
            return replace(part, subscript=part.subscript.substitute(values))
        return part

    return term.rewrite(rule)


def same_value(left: Term, right: Term) -> bool:
    """Equality, under which -0.0 is 0.0."""
    if isinstance(left, Literal) and isinstance(right, Literal) and left.value == right.value:
        return True
    return left == right


def fresh_name(stem: str, taken: Container[str]) -> str:
    """`stem`, or else the first of `stem2`, `stem3`, ... that is free."""
    name, number = stem, 1
    while name in taken:
        number += 1
        name = stem.rstrip("'") + str(number)
    return name
