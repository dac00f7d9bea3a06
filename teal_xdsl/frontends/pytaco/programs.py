"""An assignment of an index expression, as TEAL programs.

    y[i] = A[i, j] * x[j]   becomes   R: f32; R(i0) = T0(i0,i1) * T1(i1)

Names follow the order of use, so that equal formulas share their machine code. A large expression is cut
into several programs: each compiles quickly, and the pieces of one that a loop built are all alike.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.formats import Format
from teal_xdsl.driver.programs import Tree
from teal_xdsl.frontends.pytaco.dtypes import to_teal
from teal_xdsl.frontends.pytaco.errors import UsageError, as_usage_errors
from teal_xdsl.frontends.pytaco.expressions import Operation, Readable, access, index_expression, index_var
from teal_xdsl.frontends.pytaco.operations import promoted, translate
from teal_xdsl.frontends.pytaco.settings import own_thread_count
from teal_xdsl.language import building as build
from teal_xdsl.language.syntax import Expression
from teal_xdsl.runtime.execution.dispatch import dispatcher_for
from teal_xdsl.runtime.tensors.storage import Storage, dense_storage

_MAX_WHOLE, _MAX_PIECE = 60, 8
"""An expression with more nodes than the first is cut wherever an operand has more than the second."""
_ARITHMETIC = ("add", "sub", "mul", "div")
_Summed = frozenset[index_var]


class Program:
    """One statement, and the values that its operands had when it was made. A later one can read it."""

    name = "a part of the expression"

    def __init__(
        self,
        indices: Sequence[index_var],
        body: index_expression,
        extents: Mapping[index_var, int],
        dtype: DType | None = None,
        format: Format | None = None,
    ) -> None:
        self.extents = tuple(extents[index] for index in indices)
        self._operands: list[Storage | Program] = []
        self._names: dict[Readable, str] = {}
        self._indices: dict[index_var, str] = {}
        self._accessed: set[index_var] = set()
        self._result: Storage | None = None
        statement = build.assign(build.access("R", *map(self._index, indices)), self._translate(body))
        # Extents stay out of the program where they can, since another program means compiling again.
        shape = None if self._accessed.issuperset(indices) else self.extents
        program = Tree(build.declare("R", dtype=dtype, extents=shape), statement)
        formats = (("R", format.spelling),) if format and indices else ()
        self._dispatcher = dispatcher_for(program, formats)
        self._names.clear()

    def compile(self) -> None:
        """Makes the machine code, unless that depends on what an earlier program gives."""
        operands = [each for each in self._operands if isinstance(each, Storage)]
        if len(operands) == len(self._operands):
            self._dispatcher.call_for(operands, ()).variant.routine(operands)

    def storage(self) -> Storage:
        if self._result is None:
            operands = [each if isinstance(each, Storage) else each.storage() for each in self._operands]
            (result,) = self._dispatcher.run(operands)
            self._result = result if isinstance(result, Storage) else dense_storage(result)
            self._operands = []
        return self._result

    def _translate(self, node: index_expression, in_arithmetic: bool = False) -> Expression:
        if isinstance(node, index_var):
            return build.index_value(self._index(node))
        if isinstance(node, Operation):
            operands = [self._translate(each, node.name in _ARITHMETIC) for each in node.operands]
            if node.bound is not None:
                return build.reduce("sum", [self._index(node.bound)], operands[0])
            return translate(node, operands)
        dtype = to_teal(node.datatype)
        if isinstance(node, access):
            return promoted(self._access(node), dtype)
        value = dtype.cast(node.constant or 0)
        if in_arithmetic and value:  # so that a coefficient can change without compiling again
            return build.access(self._operand(dense_storage(np.array(value, dtype.numpy))))
        return build.cast(build.constant(value), dtype)

    def _access(self, node: access) -> Expression:
        tensor = node.tensor
        if tensor not in self._names:
            self._names[tensor] = self._operand(tensor if isinstance(tensor, Program) else tensor.storage())
        self._accessed.update(node.indices)
        return build.access(self._names[tensor], *map(self._index, node.indices))

    def _operand(self, value: "Storage | Program") -> str:
        self._operands.append(value)
        return f"T{len(self._operands) - 1}"

    def _index(self, variable: index_var) -> str:
        return self._indices.setdefault(variable, f"i{len(self._indices)}")


class Assignment:
    """The programs that compute a target, in order. Making one checks the extents and runs nothing."""

    def __init__(self, target: access, body: index_expression, format: Format) -> None:
        self.is_compiled = False
        self._extents = extents_of(target, body)
        self._programs: list[Program] = []
        with as_usage_errors():
            if body.size > _MAX_WHOLE:
                body = self._cut(body, body.free - target.free)
            dtype = to_teal(target.datatype)
            self._programs.append(Program(target.indices, body, self._extents, dtype, format))

    def compile(self) -> None:
        with as_usage_errors():
            self._programs[0].compile()
        self.is_compiled = True

    def run(self) -> Storage:
        with as_usage_errors(), own_thread_count():
            while len(self._programs) > 1:
                self._programs[0].storage()
                del self._programs[0]  # its result now lives only until its last use
            return self._programs[0].storage()

    def _cut(self, root: index_expression, summed: _Summed) -> index_expression:
        """The expression with its large operands replaced by programs. It may be too deep for recursion."""
        done: dict[tuple[int, _Summed], index_expression] = {}
        stack = [(root, summed)]
        while stack:
            node, inside = stack[-1]
            if (id(node), inside) not in done and isinstance(node, Operation) and node.size > _MAX_PIECE:
                parts = list(zip(node.operands, _summed_within_operands(node, inside), strict=True))
                if missing := [(part, own) for part, own in parts if (id(part), own) not in done]:
                    stack += missing
                    continue
                piece = node.with_operands([done[id(part), own] for part, own in parts])
                is_large = piece.size > _MAX_PIECE and node is not root
                done[id(node), inside] = self._computed(piece, inside) if is_large else piece
            done.setdefault((id(node), inside), node)
            stack.pop()
        return done[id(root), summed]

    def _computed(self, piece: index_expression, summed: _Summed) -> access:
        indices = [index for index in self._extents if index in piece.free and index not in summed]
        self._programs.append(Program(indices, piece, self._extents))
        return access(self._programs[-1], indices, piece.datatype)


def _summed_within_operands(node: Operation, summed: _Summed) -> list[_Summed]:
    """Which of the implicit sums that reach a node go on into each operand, by the language's rule."""
    own = [summed & operand.free for operand in node.operands]
    if node.name in ("add", "sub", "neg"):
        return own
    if node.name in ("mul", "div"):
        return [own[0] - own[1], own[1] - own[0] if node.name == "mul" else _Summed()]
    return [_Summed()] * len(own)


def extents_of(*roots: index_expression) -> dict[index_var, int]:
    """The extent of each index variable, in order of first use."""
    known: dict[index_var, tuple[int, str]] = {}
    used: set[index_var] = set()
    seen: set[int] = set()
    stack = list(reversed(roots))
    while stack:
        if id(node := stack.pop()) in seen:
            continue
        seen.add(id(node))
        stack += reversed(node.operands)
        if isinstance(node, access):
            for index, extent in zip(node.indices, node.tensor.extents, strict=True):
                first, source = known.setdefault(index, (extent, node.tensor.name))
                if first != extent:
                    found = f"{first} in {source}, but {extent} in {node.tensor.name}"
                    raise UsageError(f"dimension mismatch: index variable {index} has extent {found}")
        elif isinstance(variable := node.bound if isinstance(node, Operation) else node, index_var):
            used.add(variable)
    if unknown := used.difference(known):
        raise UsageError(f"index variable {unknown.pop()} indexes no tensor, so its extent is unknown")
    return {index: extent for index, (extent, _) in known.items()}
