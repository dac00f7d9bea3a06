"""Tensor operators as functions in the teal dialect, which the pipeline plans, vectorizes and threads."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import func

from teal_xdsl.core import terms
from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.extents import Axis
from teal_xdsl.core.formats import Format
from teal_xdsl.core.signature import Parameter, Signature
from teal_xdsl.core.statistics import Statistics
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.core.terms import Index, Statement, Term, Variable
from teal_xdsl.frontends.tenlab.formulas import DTYPES, REDUCERS
from teal_xdsl.frontends.tenlab.types import Kind
from teal_xdsl.ir.from_terms import build_module

_TYPICAL_LENGTH = 2**20
"""What the planner is told of flattened data, so that it provides for threads."""


@dataclass(frozen=True)
class Kernel:
    operands: tuple[Variable, ...]
    statement: Statement
    schedule: str | None = None
    """Steps that are quick to compile, in place of the planner's."""

    def function(self, name: str) -> func.FuncOp:
        program = terms.Program(self.operands, (self.statement,), (self.statement.target,))
        results, operands = (
            tuple(Parameter(each.name, each.type, each.shape) for each in group)
            for group in (program.results, program.operands)
        )
        is_flat = all(len(each.shape) <= 1 for each in self.operands)
        statistics = {
            each.name: Statistics((_TYPICAL_LENGTH,)) for each in self.operands if is_flat and each.shape
        }
        module = build_module(
            program, Signature(results, operands), name, statistics=statistics, schedule=self.schedule
        )
        (function,) = module.ops
        assert isinstance(function, func.FuncOp)
        function.detach()
        return function


def operand(name: str, kind: Kind, rank: int) -> Variable:
    shape = tuple(Axis(name, dimension) for dimension in range(rank))
    return Variable(name, TensorType(DTYPES[kind], Format.dense(rank)), shape)


def _statement(indices: Sequence[Index], body: Term) -> Statement:
    type = TensorType(body.dtype, Format.dense(len(indices)))
    return Statement(Variable("result", type, tuple(each.extent for each in indices)), tuple(indices), body)


def contraction(subscripts: str, kind: Kind, schedule: str | None = None) -> Kernel:
    """A product or a transposition, written as for `einsum`: `ik,kj->ij`."""
    sources, _, target = subscripts.partition("->")
    operands = {
        operand(name, kind, len(each)): each for name, each in zip("ab", sources.split(","), strict=False)
    }
    indices: dict[str, Index] = {}
    for variable, letters in operands.items():
        for letter, extent in zip(letters, variable.shape, strict=True):
            indices.setdefault(letter, Index(letter, extent))
    reads = [terms.read(variable, map(indices.__getitem__, each)) for variable, each in operands.items()]
    body = terms.apply("mul", *reads)
    if summed := tuple(index for letter, index in indices.items() if letter not in target):
        body = terms.Reduce("add", summed, body)
    return Kernel(tuple(operands), _statement([indices[letter] for letter in target], body), schedule)


def flat_operands(kinds: Sequence[Kind], are_scalars: Sequence[bool]) -> tuple[list[Term], Index]:
    """An entry of each operand of an entrywise kernel, and the index over their flattened data."""
    variables = [operand(f"x{n}", kind, 0 if are_scalars[n] else 1) for n, kind in enumerate(kinds)]
    index = Index("i", next(each.shape[0] for each in variables if each.shape))
    return [terms.read(each, [index] * len(each.shape)) for each in variables], index


def entrywise(entries: Sequence[Term], index: Index, body: Term, reduction: str) -> Kernel:
    operands = tuple(entry.accesses[0].variable for entry in entries)
    if not reduction:
        return Kernel(operands, _statement([index], body))
    body = body if reduction == "sum" else terms.cast(body, DType.BOOL)
    total = terms.Reduce(REDUCERS[reduction], (index,), body)
    return Kernel(operands, _statement([], total if reduction == "sum" else terms.cast(total, DType.I32)))
