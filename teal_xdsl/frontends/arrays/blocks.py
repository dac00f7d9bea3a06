"""Operations that hold graphs or programs of their own: loops, branches, gradients and calls of kernels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from teal_xdsl.calculus.reversal import Reversal
from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.extents import Axis, Extent, evaluate
from teal_xdsl.core.formats import Format
from teal_xdsl.core.relabelling import Relabelling
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.core.terms import Body, Branch, Line, Program, Variable, While, defined_in, with_statements
from teal_xdsl.errors import Location, TealError
from teal_xdsl.frontends.arrays.entrywise import cast
from teal_xdsl.frontends.arrays.graph import Array, Scope, Shape, Writer, new_scope
from teal_xdsl.frontends.arrays.shapes import reshape

Kinds = Sequence[tuple[Shape, DType]]


class ShapesDifferError(TealError):
    pass


def several(
    kinds: Kinds, inputs: Sequence[Array], emit: Callable[[Writer], Sequence[Variable]]
) -> list[Array]:
    """The results of one operation, whose variables `emit` gives."""
    maker = Array("block", (), DType.BOOL, reread=inputs, emit=lambda write: write.bind(results, emit(write)))
    results = [Array("result", shape, dtype, inputs=[maker]) for shape, dtype in kinds]
    return results


def _kinds(arrays: Sequence[Array]) -> Kinds:
    return [(array.shape, array.dtype) for array in arrays]


def _captured(scope: Scope, outputs: Sequence[Array]) -> list[Array]:
    """The arrays from outside that a body uses."""
    used = [*outputs, *(each for array in scope.arrays for each in (*array.inputs, *array.reread))]
    return [array for array in dict.fromkeys(used) if array.scope is not scope]


def _truth(condition: Array) -> Array:
    if condition.size != 1:
        raise TealError(f"a condition is one value, but this one has shape {condition.shape}; use any or all")
    return cast(reshape(condition, ()), DType.BOOL)


def _check_shapes(first: Sequence[Array], second: Sequence[Array], ways: tuple[str, str]) -> None:
    for one, other in zip(first, second, strict=True):
        if one.shape != other.shape:
            raise ShapesDifferError(f"a value has shape {one.shape} {ways[0]}, but {other.shape} {ways[1]}")


def promoted(*dtypes: DType) -> DType:
    return DType.from_numpy(np.result_type(*(dtype.numpy for dtype in dtypes)))


def loop(
    condition: Callable[[Sequence[Array]], Array],
    step: Callable[[Sequence[Array]], Sequence[Array]],
    state: Sequence[Array],
) -> list[Array]:
    """Each value takes the widest dtype that any pass gives it, so `step` may be traced more than once."""
    while True:
        with new_scope() as scope:
            arguments = [Array("carried", each.shape, each.dtype) for each in state]
            following = step(arguments)
            _check_shapes(state, following, ("before the loop", "after a pass"))
            dtypes = [promoted(old.dtype, new.dtype) for old, new in zip(state, following, strict=True)]
            following = list(map(cast, following, dtypes))
            outputs = [_truth(condition(following)), *following]
        if dtypes == [each.dtype for each in state]:
            break
        state = list(map(cast, state, dtypes))
    first = _truth(condition(state))

    def emit(write: Writer) -> Sequence[Variable]:
        draft, at, initial = write.draft, first.location, [write.variable(each) for each in state]
        types = [draft.type(each.type.dtype, each.type.format, each.type.fill) for each in initial]
        while True:
            carried = tuple(map(draft.like, initial, types))
            lines, (again, *yielded) = write.body(scope, dict(zip(arguments, carried, strict=True)), outputs)
            before, types = (
                types,
                [draft.common_type(t, v.type, t.dtype) for t, v in zip(types, yielded, strict=True)],
            )
            if types == before:
                break
        body = _body(write, lines, [again, *yielded], [again.type, *types], at)
        start = tuple(draft.converted(each, type, at) for each, type in zip(initial, types, strict=True))
        results = tuple(map(draft.like, carried))
        draft.lines.append(While(write.variable(first), (body,), results, start, carried, at))
        return results

    return several(_kinds(state), [first, *state, *_captured(scope, outputs)], emit)


def _body(
    write: Writer,
    lines: list[Line],
    yielded: Sequence[Variable],
    types: Sequence[TensorType],
    at: Location | None,
) -> Body:
    with write.draft.writing(lines):
        converted = tuple(
            write.draft.converted(each, type, at) for each, type in zip(yielded, types, strict=True)
        )
    return Body(tuple(lines), converted)


def branch(condition: Array, sides: Sequence[Callable[[], Sequence[Array]]]) -> list[Array]:
    condition, traced = _truth(condition), list[tuple[Scope, Sequence[Array]]]()
    for side in sides:
        with new_scope() as scope:
            traced.append((scope, side()))
    (_, first), (_, second) = traced
    _check_shapes(first, second, ("in one branch", "in the other"))
    dtypes = [promoted(one.dtype, other.dtype) for one, other in zip(first, second, strict=True)]

    def emit(write: Writer) -> Sequence[Variable]:
        draft, at = write.draft, condition.location
        written = [write.body(scope, {}, outputs) for scope, outputs in traced]
        pairs = zip(written[0][1], written[1][1], dtypes, strict=True)
        types = [draft.common_type(one.type, other.type, dtype) for one, other, dtype in pairs]
        bodies = tuple(_body(write, lines, yielded, types, at) for lines, yielded in written)
        results = tuple(map(draft.like, bodies[0].yielded))
        draft.lines.append(Branch(write.variable(condition), bodies, results, location=at))
        return results

    captured = [each for scope, outputs in traced for each in _captured(scope, outputs)]
    return several(
        [(each.shape, dtype) for each, dtype in zip(first, dtypes, strict=True)], [condition, *captured], emit
    )


def differentiated(
    function: Callable[[Sequence[Array]], Sequence[Array]],
    inputs: Sequence[Array],
    seeds: Sequence[Array] | None,
) -> tuple[list[Array], list[Array]]:
    """A function's results, and the gradient for each input. Without seeds, that of its first result."""
    for each in inputs:
        if each.dtype.kind != "f":
            raise TealError(f"a gradient needs real floating-point operands, but {each.name} is {each.dtype}")
    with new_scope() as scope:
        arguments = [Array(each.name, each.shape, each.dtype, factors=each.factors) for each in inputs]
        outputs = function(arguments)

    def emit(write: Writer) -> Sequence[Variable]:
        # Variables of their own keep the inputs apart from the same arrays in the function's closure.
        draft, sources = write.draft, [write.variable(each) for each in inputs]
        own = [draft.like(each) for each in sources]
        adjoints = [None] if seeds is None else [write.variable(each) for each in seeds]
        lines, results = write.body(scope, dict(zip(arguments, own, strict=True)), outputs)
        with draft.writing(lines):
            reversal = Reversal(draft, tuple(lines), own)
            for result, adjoint in zip(results, adjoints, strict=False):
                if not result.type.dtype.is_exact:
                    reversal.seed(result, adjoint)
            reversal.run()
            gradients = list(map(reversal.gradient, own))
        restored = Relabelling(dict(zip(own, sources, strict=True)))
        draft.lines += restored.lines(lines)
        return restored.each([*results, *gradients])

    found = several(_kinds([*outputs, *inputs]), [*inputs, *(seeds or ()), *_captured(scope, outputs)], emit)
    return found[: len(outputs)], found[len(outputs) :]


def embedded(
    program_for: Callable[[Mapping[str, TensorType]], Program],
    operands: Mapping[str, Array],
    axes: Mapping[Axis, int],
) -> list[Array]:
    """The results of a program. `axes` has the value of each extent that it depends on."""
    typical = program_for(
        {name: TensorType(each.dtype, Format.dense(each.ndim)) for name, each in operands.items()}
    )

    def emit(write: Writer) -> Sequence[Variable]:
        draft, given = write.draft, {name: write.variable(each) for name, each in operands.items()}
        program = program_for({name: each.type for name, each in given.items()})

        def extent(own: Extent) -> Extent:
            return write.extent(evaluate(own, axes))

        variables = {each: draft.converted(given[each.name], each.type, None) for each in program.operands}
        for each in defined_in(program.lines):
            variables[each] = replace(draft.like(each), shape=tuple(map(extent, each.shape)))
        relabelling = Relabelling(variables, extent)
        draft.lines += with_statements(
            relabelling.lines(program.lines),
            lambda each: [
                replace(each, check=each.check and replace(each.check, number=draft.check_number()))
            ],
        )
        return relabelling.each(program.results)

    kinds = [
        (tuple(evaluate(extent, axes) for extent in each.shape), each.type.dtype) for each in typical.results
    ]
    return several(kinds, list(operands.values()), emit)
