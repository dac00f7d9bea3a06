"""Split off what depends on the weights alone, to be computed once."""

from collections.abc import Iterable

from teal_xdsl.core.extents import Axis, Extent, axes_in
from teal_xdsl.core.terms import ExtentValue, Line, Program, Reduce, Statement, Variable, statements_in


def _axes(statements: Iterable[Statement]) -> set[Axis]:
    extents: list[Extent] = []
    for statement in statements:
        extents += [index.extent for index in statement.loop_indices]
        extents += [statement.check.extent] if statement.check else []
        for term in statement.body.walk():
            extents += [index.extent for index in term.bound] if isinstance(term, Reduce) else []
            extents += [term.extent] if isinstance(term, ExtentValue) else []
    return set(axes_in(extents))


def constants_of(program: Program, weights: Iterable[str]) -> set[Variable]:
    """The weights, and the intermediates that follow from them."""
    names = set(weights)
    known = {operand for operand in program.operands if operand.name in names}
    for line in program.lines:
        if (
            isinstance(line, Statement)
            and line.reads
            and line.reads <= known
            and line.target not in program.results
        ):
            known.update([line.target] if all(axis.tensor in names for axis in _axes([line])) else [])
    return known


def split_constants(program: Program, weights: Iterable[str]) -> tuple[Program, Program]:
    """The first program gives what the second takes besides the operands. It may have no results."""
    known = constants_of(program, weights)
    early: list[Line] = [line for line in program.lines if known.intersection(line.defines)]
    late = [line for line in program.lines if not known.intersection(line.defines)]
    needed = set[Variable]().union(*(line.reads for line in late))
    handed = tuple(target for line in early for target in line.defines if target in needed)
    sides = [side for each in program.requirements for side in (each.left, each.right)]
    measured = {axis.tensor for axis in (*_axes(statements_in(late)), *axes_in(sides))}
    kept = [each for each in program.operands if each not in known or each in needed or each.name in measured]
    first = Program(tuple(each for each in program.operands if each in known), tuple(early), handed)
    return first, Program((*kept, *handed), tuple(late), program.results, program.requirements)
