"""Store each layer's weight as its loops will read it: dense with an output last, or else sparse.

    Y(i,o) = sum(k, X(i,k) * W(o,k))   becomes   W'(k,o) = W(o,k);  Y(i,o) = sum(k, X(i,k) * W'(k,o))

With a sparse weight, vectors run along the input's own index, so the input and the result get that one last.
"""

from collections.abc import Container, Iterable, Sequence
from dataclasses import replace

from teal_xdsl.core.draft import Draft
from teal_xdsl.core.formats import Format
from teal_xdsl.core.relabelling import Relabelling
from teal_xdsl.core.terms import Access, Index, Line, Program, Statement, Term, Variable, is_applied, read
from teal_xdsl.planner.naming import canonical
from teal_xdsl.planner.weights.constants import constants_of
from teal_xdsl.planner.weights.layers import Layer

SPARSE_BELOW = 0.25
"""The share of entries other than 0 below which a weight is faster sparse."""


def lay_out_weights(program: Program, weights: Iterable[str], sparse: Iterable[str] = ()) -> Program:
    """`sparse` are the weights that have few entries."""
    layout = _Layout(program, set(sparse))
    constants = constants_of(program, weights)
    for line in program.lines:
        layout.add(line, Layer.of(line, constants))
    return Relabelling(layout.transposed).program(replace(program, lines=tuple(layout.draft.lines)))


class _Layout:
    def __init__(self, program: Program, sparse: Container[str]) -> None:
        self.draft, self.results = Draft(32, {each.name for each in program.variables}), program.results
        self.sparse = {operand for operand in program.operands if operand.name in sparse}
        self.transposed: dict[Variable, Variable] = {}
        self._copies: dict[tuple[Term, Format], Variable] = {}

    def add(self, line: Line, layer: Layer | None) -> None:
        if isinstance(line, Statement) and _keeps_zeros(line.body, self.sparse):
            self.sparse.add(line.target)
        if layer and layer.weight.variable in self.sparse and _is_matrix_product(layer):
            line = self._with_sparse_weight(layer)
        elif layer:
            *groups, last = layer.outputs
            line = layer.with_factors(
                layer.input, self._copy(layer.weight, [*groups, *layer.depth, last], "laid")
            )
        self.draft.lines.append(line)

    def _with_sparse_weight(self, layer: Layer) -> Statement:
        target, indices = layer.statement.target, layer.statement.indices
        levels = "d" * (len(layer.outputs) + len(layer.depth) - 1) + "s"
        weight = self._copy(layer.weight, [*layer.outputs, *layer.depth], "sparse", Format.of(levels))
        rows = [index for index in indices if index not in layer.outputs]
        assert isinstance(layer.input, Access)
        if not rows or layer.input.variable.type.is_sparse:
            return layer.with_factors(layer.input, weight)
        statement = layer.with_factors(self._copy(layer.input, [*layer.depth, *rows], "t"), weight)
        if target in self.results:
            return statement
        format = Format.of("d" * len(indices), tuple(map(indices.index, [*layer.outputs, *rows])))
        self.transposed[target] = replace(target, type=replace(target.type, format=format))
        return replace(statement, keeps_format=True)

    def _copy(
        self, access: Access, indices: Sequence[Index], suffix: str, format: Format | None = None
    ) -> Access:
        format = format or Format.dense(len(indices))
        if (
            access == read(access.variable, indices)
            and access.variable.type.format == format
            and suffix != "t"
        ):
            return access
        if (key := (canonical(access, indices), format)) not in self._copies:
            name = access.variable.name.partition("'")[0]
            statement = self.draft.statement(f"{name}_{suffix}", tuple(indices), access, None, format, 0)
            self.draft.lines.append(statement)
            self._copies[key] = statement.target
        return read(self._copies[key], indices)


def _keeps_zeros(body: Term, sparse: Container[Variable]) -> bool:
    if is_applied(body, "mul", "cast", "neg"):
        return any(_keeps_zeros(child, sparse) for child in body.children)
    return isinstance(body, Access) and body.variable in sparse


def _is_matrix_product(layer: Layer) -> bool:
    """A window or a group would have the input copied many times over."""
    if not isinstance(layer.input, Access) or layer.input.outside or not layer.depth:
        return False
    free = set(layer.statement.indices) - set(layer.outputs)
    is_once = all(
        len(each.indices) < 2 or not free.intersection(each.indices) for each in layer.input.subscripts
    )
    return is_once and layer.input.indices == frozenset([*free, *layer.depth])
