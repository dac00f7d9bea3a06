"""Typed index expressions: the teal dialect as immutable trees.

Front ends build terms and the planner searches over them, since a tree is far cheaper to copy and compare
than IR. In a term every sum and every cast is explicit, and the operands of an operator share one dtype.
"""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.core.extents import Extent, Requirement
from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.core.operators.definition import same_dtype
from teal_xdsl.core.schedule import Step
from teal_xdsl.core.signature import Parameter, Signature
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
    """`constant + sum(coefficient * index) + computed`. Each index has one coefficient, other than 0."""

    coefficients: tuple[tuple[Index, int], ...]
    constant: int = 0
    computed: "Term | None" = None
    """The part that is not affine, as an i64."""

    @staticmethod
    def of(index: Index) -> "Subscript":
        return Subscript(((index, 1),))

    @staticmethod
    def within(index: Index) -> "Subscript":
        """An index alone must span its dimension. This is the subscript for one that need not."""
        return Subscript(((index, 1),), computed=Literal(0, DType.I64))

    @staticmethod
    def of_value(value: "Term") -> "Subscript":
        """From an i64, whose affine terms stay visible to the loops."""
        total = Subscript(())
        for part in value.operands if isinstance(value, Apply) and value.operator == "add" else (value,):
            if isinstance(part, IndexValue):
                total = total.plus(part.subscript)
            elif isinstance(part, Literal) and abs(part.value) < 2**32:
                total = total.plus(Subscript((), int(part.value.real)))
            else:
                total = total.plus(Subscript((), computed=part))
        return total

    @property
    def value(self) -> "Term":
        affine = Subscript(self.coefficients, self.constant)
        first = IndexValue(affine) if self.coefficients else Literal(self.constant, DType.I64)
        parts = [part for part in (first, self.computed) if part and part != Literal(0, DType.I64)]
        return apply("add", *parts) if parts else first

    @property
    def indices(self) -> tuple[Index, ...]:
        affine = tuple(index for index, _ in self.coefficients)
        return affine + tuple(sorted(self.computed_from.difference(affine), key=lambda index: index.name))

    @property
    def computed_from(self) -> frozenset[Index]:
        return self.computed.indices if self.computed else frozenset()

    @property
    def alone(self) -> Index | None:
        """The index, if the subscript is nothing else."""
        is_plain = not self.constant and [factor for _, factor in self.coefficients] == [1]
        return self.coefficients[0][0] if is_plain and not self.computed else None

    def plus(self, other: "Subscript", factor: int = 1) -> "Subscript":
        coefficients = dict(self.coefficients)
        for index, coefficient in other.coefficients:
            coefficients[index] = coefficients.get(index, 0) + factor * coefficient
        computed = other.computed
        if computed and factor != 1:
            computed = apply("mul", computed, Literal(factor, DType.I64))
        if computed and self.computed:
            computed = apply("add", self.computed, computed)
        pairs = tuple(pair for pair in coefficients.items() if pair[1])
        return Subscript(pairs, self.constant + factor * other.constant, computed or self.computed)

    def substitute(self, values: Mapping[Index, "Subscript"]) -> "Subscript":
        """In the affine part. The computed part is a child of its access, and is rewritten as one."""
        total = Subscript((), self.constant, self.computed)
        for index, factor in self.coefficients:
            total = total.plus(values.get(index) or Subscript.of(index), factor)
        return total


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
    def children(self) -> tuple[Term, ...]:  # pyright: ignore[reportIncompatibleMethodOverride]
        return tuple(subscript.computed for subscript in self.subscripts if subscript.computed)

    def with_children(self, children: Iterable[Term]) -> Term:
        new = list(children)
        if all(after is before for after, before in zip(new, self.children, strict=True)):
            return self
        subscripts = (replace(each, computed=each.computed and new.pop(0)) for each in self.subscripts)
        return replace(self, subscripts=tuple(subscripts))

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
class Sweep:
    """An index whose values a recurrence takes one at a time."""

    index: Index
    is_descending: bool = False


def sweeps_text(sweeps: Iterable[Sweep]) -> str:
    return ", ".join(f"{each.index.name} down" if each.is_descending else each.index.name for each in sweeps)


@dataclass(frozen=True)
class Check:
    """That the subscripts which a statement sums up lie inside an extent. See `subscript_checks.py`."""

    number: int
    """What the compiled function reports."""
    tensor: str
    dimension: int
    extent: Extent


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
    start: Variable | None = None
    """What the target holds at first. Without sweeps, a body that is a reduction is combined with it.

    A sparse target keeps this pattern, and takes nothing outside it.
    """
    sweeps: tuple[Sweep, ...] = ()
    """Those of a recurrence, from the outermost. Its body reads the target as the earlier steps left it."""
    check: Check | None = None

    @property
    def defines(self) -> tuple[Variable, ...]:
        return (self.target,)

    @cached_property
    def reads(self) -> frozenset[Variable]:
        accessed = {access.variable for access in self.body.accesses} - {self.target}
        return frozenset(accessed | {self.start} if self.start else accessed)

    @property
    def loop_indices(self) -> tuple[Index, ...]:
        """In an order that is always legal: those of the sweeps, and then the target's others."""
        return tuple(dict.fromkeys([*(sweep.index for sweep in self.sweeps), *self.indices]))

    @property
    def is_formula(self) -> bool:
        """Whether the body alone says what the statement does, so that it may stand for the target."""
        return not (self.start or self.sweeps or self.check)


@dataclass(frozen=True)
class Body:
    lines: tuple["Line", ...]
    yielded: tuple[Variable, ...]


@dataclass(frozen=True)
class Block:
    """A branch or a loop. Only its results are visible after it."""

    condition: Variable
    bodies: tuple[Body, ...]
    results: tuple[Variable, ...]
    initial: tuple[Variable, ...] = ()
    arguments: tuple[Variable, ...] = ()
    location: Location | None = field(default=None, compare=False)

    @property
    def defines(self) -> tuple[Variable, ...]:
        return self.results

    @cached_property
    def reads(self) -> frozenset[Variable]:
        used, own = {self.condition, *self.initial}, set(self.arguments)
        for body in self.bodies:
            used.update(body.yielded, *(line.reads for line in body.lines))
            own.update(*(line.defines for line in body.lines))
        return frozenset(used - own)


class Branch(Block):
    """Its results are what the first body yields if the condition holds, and otherwise the second."""


class While(Block):
    """Its one body yields the condition for another pass, and then the next value of each argument."""


Line = Statement | Block


def statements_in(lines: Iterable[Line]) -> Iterator[Statement]:
    """With those inside blocks."""
    for line in lines:
        if isinstance(line, Statement):
            yield line
        else:
            for body in line.bodies:
                yield from statements_in(body.lines)


def blocks_in(lines: Iterable[Line]) -> Iterator[Block]:
    for line in lines:
        if isinstance(line, Block):
            yield line
            yield from blocks_in(inner for body in line.bodies for inner in body.lines)


def defined_in(lines: Sequence[Line]) -> list[Variable]:
    """At any depth."""
    of_blocks = [each for block in blocks_in(lines) for each in (*block.arguments, *block.results)]
    return [*(statement.target for statement in statements_in(lines)), *of_blocks]


def with_statements(lines: Iterable[Line], change: Callable[[Statement], Iterable[Line]]) -> tuple[Line, ...]:
    """Replace each statement, in order and at any depth."""
    changed: list[Line] = []
    for line in lines:
        if isinstance(line, Statement):
            changed += change(line)
        else:
            bodies = (replace(body, lines=with_statements(body.lines, change)) for body in line.bodies)
            changed.append(replace(line, bodies=tuple(bodies)))
    return tuple(changed)


@dataclass(frozen=True)
class Program:
    operands: tuple[Variable, ...]
    lines: tuple[Line, ...]
    results: tuple[Variable, ...]
    """Each is the target of a statement outside all blocks, and none occurs twice."""
    requirements: tuple[Requirement, ...] = ()

    @cached_property
    def statements(self) -> tuple[Statement, ...]:
        return tuple(statements_in(self.lines))

    def signature(self, results: Sequence[str] = ()) -> Signature:
        """The results have these names, or else those of their variables."""
        named = zip(results or [each.name for each in self.results], self.results, strict=True)
        return Signature(
            tuple(Parameter(name, each.type, each.shape) for name, each in named),
            tuple(Parameter(each.name, each.type, each.shape) for each in self.operands),
        )

    @property
    def variables(self) -> list[Variable]:
        return [*self.operands, *defined_in(self.lines)]

    @property
    def beyond_formulas(self) -> str | None:
        """What it has, if anything, besides formulas whose subscripts are affine."""
        if any(isinstance(line, Block) for line in self.lines):
            return "a loop or a branch"
        if any(statement.sweeps for statement in self.statements):
            return "a recurrence"
        for term in (term for statement in self.statements for term in statement.body.walk()):
            if isinstance(term, Access) and term.children:
                return "a computed subscript"
            if isinstance(term, Apply) and term.operator in _CONSTRUCTS:
                return _CONSTRUCTS[term.operator]
        return None if all(each.is_formula for each in self.statements) else "an update in place"


_CONSTRUCTS = {"picks": "a computed target", "ranked": "argmin or argmax", "stored": "stored"}


def is_applied(term: Term, *operators: str) -> bool:
    return isinstance(term, Apply) and term.operator in operators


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
    if len(constants) < len(operands) or would_round or entry.is_opaque:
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
    return term.rewrite(lambda part: substitute_own(part, values))


def substitute_own(term: Term, values: Mapping[Index, Subscript]) -> Term:
    """The same, but not in its children."""
    if isinstance(term, Access):
        return replace(term, subscripts=tuple(each.substitute(values) for each in term.subscripts))
    if not isinstance(term, IndexValue):
        return term
    subscript = term.subscript.substitute(values)
    return subscript.value if subscript.computed else replace(term, subscript=subscript)


def guarded(term: Term, needs_guard: Callable[[Access], object]) -> Term:
    """Let some reads give their tensor's fill where they would leave it."""

    def rule(part: Term) -> Term:
        if isinstance(part, Access) and part.outside is None and needs_guard(part):
            return replace(part, outside=Literal(part.variable.type.fill, part.dtype))
        return part

    return term.rewrite(rule)


def with_variables(term: Term, replacements: Mapping[Variable, Variable]) -> Term:
    def rule(part: Term) -> Term:
        if isinstance(part, Access) and part.variable in replacements:
            return replace(part, variable=replacements[part.variable])
        return part

    return term.rewrite(rule) if any(each.variable in replacements for each in term.accesses) else term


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
