"""The ordinary programs that workers run: a statement on one part, and the sum of two partial results.

    y(i) = sum(j, A(i,j) * x(j) * (i > j))   becomes   y(i) = sum(j, A(i,j) * x(j) * (i + offset > j))

There `A` is a part, and `i` counts from 0 to the number of its rows.
"""

from dataclasses import dataclass, replace
from enum import Enum

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.extents import Axis, Extent, evaluate
from teal_xdsl.core.formats import Format
from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.core.support import all_of, differs, fill_of
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.core.terms import (
    Access,
    ExtentValue,
    Index,
    IndexValue,
    Literal,
    Program,
    Reduce,
    Statement,
    Subscript,
    Term,
    Variable,
    apply,
    fresh_name,
    read,
    same_value,
)
from teal_xdsl.planner.partition.moves import Move, Sizes
from teal_xdsl.planner.partition.splits import Stage


class Position(Enum):
    """Operands that tell a part about its share of the split index."""

    OFFSET = "offset"
    """Where it starts."""
    SPAN = "span"
    """A matrix without columns, whose rows are as many as its coordinates."""


@dataclass(frozen=True)
class LocalProgram:
    program: Program
    sources: tuple[Move | Position, ...]
    """One for each operand."""


class _Operands:
    def __init__(self, target: str) -> None:
        self.variables: dict[Move | Position, Variable] = {}
        self._names = {target}

    def get(self, source: Move | Position, stem: str, type: TensorType) -> Variable:
        if source not in self.variables:
            self._names.add(name := fresh_name(stem, self._names))
            self.variables[source] = Variable(name, type, tuple(Axis(name, n) for n in range(type.order)))
        return self.variables[source]

    def span(self, is_sparse: bool) -> Variable:
        return self.get(Position.SPAN, "span", TensorType(DType.BOOL, Format.of("ss" if is_sparse else "dd")))

    def annihilating(self, access: Access, background: Literal) -> Term:
        """A read of a dense tensor, where values that came from unstored entries alone still count as such.

        Only a program with a sparse operand lets them annihilate, so it gets an empty one if it has none.
        """
        if not any(each.type.is_sparse for each in self.variables.values()):
            self.span(is_sparse=True)
        return apply("where", differs(access, background), access, background)

    def program(self, statement: Statement) -> LocalProgram:
        program = Program(tuple(self.variables.values()), (statement,), (statement.target,))
        return LocalProgram(program, tuple(self.variables))


def on_one_part(stage: Stage, sizes: Sizes) -> LocalProgram:
    return _Localizer(stage, sizes).program()


def combination(stage: Stage, sizes: Sizes) -> LocalProgram:
    """Its first two operands are partial results."""
    target, operator = stage.statement.target, stage.reduction or ""
    operands = _Operands(target.name)
    left, right = (
        operands.get(Move(target, parts=number), name, target.type)
        for number, name in enumerate(("left", "right"))
    )
    indices = tuple(map(Index, (index.name for index in stage.statement.indices), left.shape))
    accesses = read(left, indices), read(right, indices)
    background = None if target.type.is_sparse else sizes.estimates.support.backgrounds.get(target)
    if background and background.value in OPERATORS[operator].annihilators and not target.type.dtype.is_exact:
        body = apply(operator, *(operands.annihilating(each, background) for each in accesses))
    else:
        body = apply(operator, *accesses)
    return operands.program(Statement(replace(target, shape=left.shape), indices, body, keeps_format=True))


class _Localizer:
    def __init__(self, stage: Stage, sizes: Sizes) -> None:
        self.stage, self.sizes = stage, sizes
        self.split = stage.split and stage.split.index
        self.operands = _Operands(stage.statement.target.name)
        self.backgrounds = sizes.estimates.support.backgrounds
        self.extents: dict[Index, Extent] = {}
        for each in stage.reads.values():
            part = self.operands.get(each.move, each.move.variable.name, each.move.variable.type)
            for subscript, extent in zip(each.subscripts, part.shape, strict=True):
                if subscript.alone:
                    self.extents.setdefault(subscript.alone, extent)

    def program(self) -> LocalProgram:
        statement = self.stage.statement
        if self.split and self.split not in self.extents:
            is_sparse = any(access.variable in self.backgrounds for access in self.stage.reads)
            self.extents[self.split] = self.operands.span(is_sparse).shape[0]
        indices = tuple(map(self.index, statement.indices))
        target = replace(statement.target, shape=tuple(index.extent for index in indices))
        return self.operands.program(
            replace(statement, target=target, indices=indices, body=self.term(statement.body))
        )

    def index(self, index: Index) -> Index:
        return Index(index.name, self.extents.get(index) or self.sizes.extent(index))

    def subscript(self, subscript: Subscript) -> Subscript:
        return subscript.substitute({index: Subscript.of(self.index(index)) for index in subscript.indices})

    def term(self, term: Term) -> Term:
        match term:
            case Access():
                return self.access(term)
            case IndexValue(subscript):
                return self.index_value(subscript)
            case ExtentValue(extent):
                return Literal(evaluate(extent, self.sizes.axes), DType.I64)
            case Reduce(_, bound, body):
                return replace(term, bound=tuple(map(self.index, bound)), body=self.term(body))
            case _:
                return term.with_children([self.term(child) for child in term.children])

    def index_value(self, subscript: Subscript) -> Term:
        value = IndexValue(self.subscript(subscript))
        if not self.split or not (stride := dict(subscript.coefficients).get(self.split)):
            return value
        offset = Access(self.operands.get(Position.OFFSET, "offset", TensorType(DType.I64, Format.dense(0))))
        return apply(
            "add", value, offset if stride == 1 else apply("mul", Literal(stride, DType.I64), offset)
        )

    def access(self, access: Access) -> Term:
        variable, place = access.variable, self.stage.reads[access]
        part, subscripts = self.operands.variables[place.move], tuple(map(self.subscript, place.subscripts))
        shifted = [
            n for n, each in enumerate(access.subscripts) if self.split in each.indices and not each.alone
        ]
        local = replace(access, variable=part, subscripts=subscripts)
        if not variable.type.is_sparse:
            if all(each.alone or n in shifted for n, each in enumerate(subscripts)):
                local = replace(local, outside=None)  # the halo holds what lies outside
            background = self.backgrounds.get(variable)
            return self.operands.annihilating(local, background) if background else local
        if not shifted or access.outside is None or same_value(access.outside, fill_of(variable)):
            return local
        # Beyond the tensor a sparse halo holds the fill, which is not what this access reads there.
        shape, zero = self.sizes.shape(variable), Literal(0, DType.I64)
        coordinates = [
            (self.index_value(access.subscripts[n]), Literal(shape[n], DType.I64)) for n in shifted
        ]
        is_inside = all_of(
            test
            for value, extent in coordinates
            for test in (apply("ge", value, zero), apply("lt", value, extent))
        )
        return apply("where", is_inside, local, access.outside)
