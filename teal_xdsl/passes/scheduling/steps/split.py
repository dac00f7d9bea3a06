"""The step `split`.

    split(i, io, ii, 4):   for i < n   becomes   for io < n step 4 { for ii = io to min(io + 4, n) }

The inner loop keeps the coordinates themselves, so no subscript changes and sparse loops stay sparse.
"""

from dataclasses import replace

from xdsl.rewriter import InsertPoint, Rewriter

from teal_xdsl.core.schedule import Step
from teal_xdsl.core.sketch import Loop, Sketch
from teal_xdsl.core.steps import Phase, StepKind
from teal_xdsl.core.target import Target
from teal_xdsl.dialects import loop
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.dialects.syntax import name_hint
from teal_xdsl.ir.analysis import find
from teal_xdsl.ir.nests import NestRewriter


class Split(StepKind):
    name = "split"
    usage = "split(LOOP, OUTER, INNER, SIZE)"
    form = "nnn#"
    largest = 2**31
    phase = Phase.RESHAPE

    def obstacle(self, step: Step, nest: Sketch) -> str | None:
        name, outer, inner = step.names
        if outer == inner or ({each.name for each in nest.loops} - {name}) & {outer, inner}:
            return "the two new loops need names that no other loop has"
        if any(_span(step, whole.step) > 2**40 for _, whole in nest.named(name)):
            return "a tile may span at most 2^40 coordinates"
        return None

    def after(self, step: Step, nest: Sketch, target: Target) -> Sketch:
        name, outer, inner = step.names

        def parts(each: Loop) -> list[Loop]:
            if each.name != name:
                return [replace(each, tile_of=inner) if each.tile_of == name else each]
            span = _span(step, each.step)
            return [replace(each, name=outer, step=span), replace(each, name=inner, span=span, tile_of=outer)]

        return nest.with_loops(lambda loops: [part for each in loops for part in parts(each)])

    def apply(self, step: Step, nest: NestRewriter) -> None:
        build, (name, outer_name, inner_name) = nest.build, step.names
        for whole in nest.loops_named(name):
            span = _span(step, whole.step)
            outer = loop.ForOp(outer_name, whole.start, whole.stop, span, attributes=dict(whole.attributes))
            with build.at(InsertPoint.before(whole)), build.inside(outer):
                stop = build.min(build.add(outer.counter, span), whole.stop)
                body = whole.detach_region(whole.body)
                inner = build.insert(loop.ForOp(inner_name, outer.counter, stop, whole.step, body=body))
            Mark.TILE.put(inner, span)
            Mark.TILE_OF.put(inner, outer_name)
            for each in find(inner, loop.ForOp):
                if each.attributes.get(Mark.TILE_OF) == whole.label:
                    Mark.TILE_OF.put(each, inner_name)
            for mark in filter(whole.has, (Mark.REDUCTION, Mark.SEQUENTIAL, Mark.WITHIN_STEP)):
                mark.put(inner)
            inner.counter.name_hint = name_hint(inner_name)
            Rewriter.erase_op(whole)


def _span(step: Step, stride: int) -> int:
    return (step.number or 1) * stride
