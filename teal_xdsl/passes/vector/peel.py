"""Split the steps of a recurrence into those at its borders and those whose shifted reads need no guard.

    for i { s[i] = (s[i - 1] if i > 0 else 0) + x[i] }   becomes   the first step;  for i { s[i - 1] + x[i] }

There a step hands its result to the next in a register, which is three times quicker than through memory.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from teal_xdsl.dialects import loop
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.analysis import erase_unused, find, is_defined_in, linear_form
from teal_xdsl.ir.builder import Builder
from teal_xdsl.passes.vector.interior import Interior


def _peel(header: loop.ForOp, interior: Interior) -> None:
    build, (start, stop) = Builder(InsertPoint.before(header)), header.operands
    first, last = interior.bounds(build)
    first = build.min(first, stop)
    last = build.max(last, first)

    def border(begin: SSAValue, end: SSAValue) -> loop.ForOp:
        copy = header.clone()
        copy.operands = [begin, end]
        return copy

    build.insert(border(start, first))
    Rewriter.insert_op(border(last, stop), InsertPoint.after(header))
    header.operands = [first, last]
    for read in interior.reads:
        cell = _carried(build, header, read)
        with build.at(InsertPoint.before(read)):
            Rewriter.replace_op(
                read, [], [build.load(cell) if cell else build.load(read.source, *read.subscripts)]
            )


def _carried(build: Builder, header: loop.ForOp, read: loop.ReadOp) -> SSAValue | None:
    """A cell that holds the entry which is read, if the step before has written it."""
    writes = [each for each in find(header, loop.UpdateOp) if each.target is read.source]
    if len(writes) != 1 or (write := writes[0]).kind.data != "assign" or write.parent_op() is not header:
        return None
    (*rows, last), (scale, offset) = write.subscripts, linear_form(read.subscripts[-1]).split(header.counter)
    is_previous = last is header.counter and (scale, offset.constant) == (1, -1) and not offset.coefficients
    if (
        not is_previous
        or write.mask
        or [*read.subscripts[:-1]] != rows
        or any(is_defined_in(r, header) for r in rows)
    ):
        return None
    cell = build.cell(read.result.type)
    with build.when(build.compare("slt", header.start, header.stop)):
        build.store(build.load(read.source, *rows, build.sub(header.start, 1)), cell)
    with build.at(InsertPoint.at_end(header.body.block)):
        build.store(write.value, cell)
    return cell


@dataclass(frozen=True)
class PeelBorders(ModulePass):
    name = "loop-peel-borders"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for header in find(op, loop.ForOp):
            is_plain = header.has(Mark.SEQUENTIAL) and header.step == 1 and not header.has(Mark.UNROLL)
            if is_plain and not find(header, loop.ForOp) and (interior := Interior.of(header)).reads:
                _peel(header, interior)
                erase_unused(header)
