"""Fold a constant scale on a layer's result into its weight, as that of a normalization is.

T(i,o) = sum(k, X(i,k) * W(k,o));  Y(i,o) = (T(i,o) + b(o)) * s(o)
becomes   W'(k,o) = W(k,o) * s(o);  T(i,o) = sum(k, X(i,k) * W'(k,o));  Y(i,o) = T(i,o) + b(o) * s(o)
"""

from collections import Counter
from collections.abc import Iterable, Set
from dataclasses import replace

from teal_xdsl.core.draft import Draft
from teal_xdsl.core.terms import (
    Access,
    Line,
    Program,
    Statement,
    Subscript,
    Term,
    Variable,
    apply,
    is_applied,
    read,
    substitute,
)
from teal_xdsl.planner.naming import outer_reductions, with_parts
from teal_xdsl.planner.weights.constants import constants_of
from teal_xdsl.planner.weights.layers import Layer


def fold_scales(program: Program, weights: Iterable[str]) -> Program:
    constants, draft = constants_of(program, weights), Draft(32, {each.name for each in program.variables})
    readers = Counter(variable for line in program.lines for variable in line.reads) + Counter(
        program.results
    )
    found = filter(None, (Layer.of(line, constants) for line in program.lines))
    layers = {each.statement.target: each for each in found if readers[each.statement.target] == 1}
    lines, moved = list[Line](), set[Line]()
    for line in program.lines:
        for product in line.body.walk() if isinstance(line, Statement) else ():
            entry, scale, unscaled = _scaled_read(product, constants) or (None, product, product)
            if not (isinstance(line, Statement) and entry and (layer := layers.get(entry.variable))):
                continue
            others = with_parts(line.body, {product: scale}).accesses
            scaled = _scaled_weight(layer, entry, scale)
            if scaled and all(access.variable != entry.variable for access in others):
                # The scale may be computed after the layer, so the layer moves to just before its reader.
                indices = (*layer.depth, *layer.outputs)
                weight = draft.statement(
                    f"{layer.weight.variable.name}_scaled", indices, scaled, line.location
                )
                lines += [weight, layer.with_factors(layer.input, read(weight.target, indices))]
                moved.add(layers.pop(entry.variable).statement)
                line = replace(line, body=with_parts(line.body, {product: unscaled}))
        lines.append(line)
    return replace(program, lines=tuple(line for line in lines if line not in moved))


def _is_constant(term: Term, constants: Set[Variable]) -> bool:
    return all(access.variable in constants for access in term.accesses) and not outer_reductions(term)


def _scaled_read(product: Term, constants: Set[Variable]) -> tuple[Access, Term, Term] | None:
    """The read, its scale, and what the product comes to once the read has been scaled."""
    varying = [factor for factor in product.children if not _is_constant(factor, constants)]
    if not is_applied(product, "mul") or len(varying) != 1:
        return None
    scale = apply("mul", *(factor for factor in product.children if factor is not varying[0]))
    entry, *biases = varying[0].children if is_applied(varying[0], "add") else varying
    if not isinstance(entry, Access) or not all(_is_constant(bias, constants) for bias in biases):
        return None
    return entry, scale, apply("add", entry, *(apply("mul", bias, scale) for bias in biases))


def _scaled_weight(layer: Layer, entry: Access, scale: Term) -> Term | None:
    own = dict(zip((each.alone for each in entry.subscripts), layer.statement.indices, strict=True))
    if None in own or len(own) < len(entry.subscripts) or not scale.indices <= own.keys():
        return None
    scale = substitute(scale, {index: Subscript.of(own[index]) for index in scale.indices})
    return apply("mul", layer.weight, scale) if scale.indices <= layer.weight.indices else None
