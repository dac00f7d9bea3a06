"""The interior of a loop: the iterations in which its shifted reads, such as `x[i - 1]`, need no guard."""

from dataclasses import dataclass

from xdsl.ir import SSAValue

from teal_xdsl.dialects import arith, loop
from teal_xdsl.ir.analysis import LinearForm, find, is_defined_in, linear_form
from teal_xdsl.ir.builder import INDEX, Builder


@dataclass(frozen=True)
class _Guard:
    """That `offset`, plus the counter if it `moves`, lies within `extent`."""

    moves: bool
    offset: LinearForm
    extent: SSAValue


@dataclass(frozen=True)
class Interior:
    header: loop.ForOp
    reads: dict[loop.ReadOp, list[_Guard]]

    @staticmethod
    def of(header: loop.ForOp) -> "Interior":
        reads = {op: guards for op in find(header, loop.ReadOp) if (guards := _guards(op.condition, header))}
        return Interior(header, reads)

    def bounds(self, build: Builder) -> tuple[SSAValue, SSAValue]:
        start, stop = self.header.start, self.header.stop
        for guard in (guard for guards in self.reads.values() for guard in guards):
            offset = guard.offset.emit(build)
            if guard.moves:
                start = build.max(start, build.sub(0, offset))
                stop = build.min(stop, build.sub(guard.extent, offset))
            else:
                stop = build.select(build.compare("ult", offset, guard.extent), stop, 0)
        return start, stop


def _guards(condition: SSAValue, header: loop.ForOp) -> list[_Guard] | None:
    """None unless all of the condition can be solved before the loop."""
    op = condition.owner
    if isinstance(op, arith.AndIOp):
        left, right = _guards(op.lhs, header), _guards(op.rhs, header)
        return left and right and left + right
    if not isinstance(op, arith.CmpiOp) or op.PREDICATES[op.predicate.value.data] != "ult":
        return None
    scale, offset = linear_form(op.lhs).split(header.counter)
    is_known = not any(is_defined_in(value, header) for value in (op.rhs, *offset.coefficients))
    return (
        [_Guard(bool(scale), offset, op.rhs)]
        if is_known and scale in (0, 1) and op.rhs.type == INDEX
        else None
    )
