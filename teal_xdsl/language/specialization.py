"""A checked program, and the typed program that it becomes for one set of operand types."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from teal_xdsl.core.draft import Draft
from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.extents import Axis, Extent, Requirement, axes_in
from teal_xdsl.core.formats import Format
from teal_xdsl.core.interface import Declaration, Interface
from teal_xdsl.core.signature import Signature
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.core.terms import Program, Variable
from teal_xdsl.errors import Location, TealError
from teal_xdsl.language import syntax
from teal_xdsl.language.diagnostics import Mistake, Source
from teal_xdsl.language.extents import Condition, ExtentSolver, StatementExtents
from teal_xdsl.language.typed_lines import LineBuilder
from teal_xdsl.plumbing.recursion import deep_recursion

_KEEPING_FLOATS = ("add", "mul", "neg", "mod", "floordiv", "minimum", "maximum", "abs")


@dataclass(frozen=True)
class Specialization:
    program: Program
    signature: Signature
    conditions: tuple[Condition, ...]
    source: Source

    @property
    def requirements(self) -> tuple[Requirement, ...]:
        return tuple(condition.requirement for condition in self.conditions)

    def check_shapes(self, axes: Mapping[Axis, int]) -> None:
        """Raise the located error for the first requirement that these extents fail."""
        with self.source.reporting(), deep_recursion():
            for condition in self.conditions:
                condition.check(axes)


@dataclass(frozen=True)
class CheckedProgram:
    interface: Interface
    lines: tuple[syntax.Line, ...]
    """As `statements.make_explicit` leaves them."""
    shapes: Mapping[str, Sequence[syntax.Expression]]
    """The declared ones."""
    source: Source
    first_uses: Mapping[str, Location]

    def error_at(self, name: str | Location, message: str) -> TealError:
        """An error at a tensor's first use; for a name that the program lacks, at its first statement."""
        place = self.first_uses.get(name, self.lines[0].location) if isinstance(name, str) else name
        return self.source.error(place, message)

    def with_extent_operands(self) -> "CheckedProgram":
        """Find the named extents that no tensor sets, and the scalars that are named like one that is."""
        solver, interface = ExtentSolver(self.interface, self.shapes, self.first_uses), self.interface
        with suppress(Mistake):  # The array of a result may yet tell what is missing.
            self._solve(solver, self.lines, {}, {})
        defaults: dict[str, Extent] = {}
        for name in interface.operands:
            if not interface.orders[name] and solver.named[name].is_known and name not in solver.integers:
                defaults[name] = solver.named[name].extent
        for name in interface.results:
            for n, written in enumerate(self.shapes.get(name, ())):
                if isinstance(written, syntax.Name) and written.name in solver.integers:
                    defaults.setdefault(written.name, Axis(name, n, of_result=True))
        # A name that a tensor has too stays a label, which only the array of a result can give a value.
        integers = [n for n in solver.integers if n not in interface.orders or self._is_scalar_operand(n)]
        interface = replace(
            interface,
            operands=tuple(dict.fromkeys([*interface.operands, *integers])),
            orders=dict.fromkeys(integers, 0) | dict(interface.orders),
            extent_operands=tuple(integers),
            defaults={
                name: value for name, value in defaults.items() if name in (*interface.operands, *integers)
            },
        )
        return replace(self, interface=interface, first_uses=solver.integers | dict(self.first_uses))

    def _is_scalar_operand(self, name: str) -> bool:
        return name in self.interface.operands and not self.interface.orders[name]

    def specialize(
        self,
        operands: Mapping[str, TensorType],
        *,
        weak: Set[str] = frozenset(),
        given: Set[str] = frozenset(),
        index_bits: int = 32,
        ahead_of_time: bool = False,
    ) -> Specialization:
        """The typed program for these operands.

        `operands` holds their types after conversion on entry; one that is missing takes its declaration,
        else f64 and dense. `weak` names the Python scalars, and `given` the results whose shape the caller
        gives. With `ahead_of_time`, a dense result's shape is used only where nothing else tells an extent.
        """
        interface = self.interface
        with self.source.reporting(), deep_recursion():
            integers = () if ahead_of_time else interface.extent_operands
            solver = ExtentSolver(interface, self.shapes, self.first_uses, integers)
            extents: dict[int, StatementExtents] = {}
            self._solve(solver, self.lines, self._ways_to_shapes(given, ahead_of_time), extents)
            for name, at in solver.integers.items():
                if name not in interface.extent_operands:
                    raise Mistake(at, f"nothing tells the extent {name}; give it a name that no tensor has")
            builder, variables = LineBuilder(interface, extents, index_bits), list[Variable]()
            for name, shape in solver.operands.items():
                if name in solver.integers or name not in interface.extent_operands or name in self._read:
                    type = operands.get(name) or self._assumed_type(
                        name, builder.draft, name in solver.integers
                    )
                    is_weak, at = name in weak or name in solver.integers, self.first_uses[name]
                    variables.append(builder.operand(name, type, tuple(e.extent for e in shape), is_weak, at))
            builder.lines(self.lines)
            results = {name: builder.tensors[name].variable for name in interface.results}
        program = Program(tuple(variables), tuple(builder.draft.lines), tuple(results.values()))
        signature = program.signature(interface.results)
        program = replace(program, requirements=_visible_requirements(solver.conditions, signature))
        return Specialization(program, signature, tuple(solver.conditions.values()), self.source)

    def declaration(self, name: str) -> Declaration:
        return self.interface.declarations.get(name, Declaration())

    @cached_property
    def _read(self) -> dict[str, bool]:
        """The tensors that the program reads, each with whether it is a whole subscript or a term of one."""
        read: dict[str, bool] = {}
        for part in (part for value in _expressions_in(self.lines) for part in value.walk()):
            if isinstance(part, syntax.Access):
                read.setdefault(part.tensor, False)
                coordinates = part.children
            else:
                coordinates = [each for _, each in part.picked] if isinstance(part, syntax.Scatter) else []
            read |= {name: True for each in coordinates for name in _terms_of_subscript(each)}
        return read

    def _assumed_type(self, name: str, draft: Draft, is_extent: bool) -> TensorType:
        declared = self.declaration(name)
        dtype = declared.dtype or (DType.I64 if is_extent or self._read[name] else DType.F64)
        if is_extent and not dtype.is_integer:
            raise Mistake(self.first_uses[name], f"{name} is an extent, so it cannot be declared {dtype}")
        format = declared.format or Format.dense(self.interface.orders[name])
        return draft.type(dtype, format, declared.fill or 0)

    def _ways_to_shapes(self, given: Set[str], ahead_of_time: bool) -> dict[int, tuple[bool, bool]]:
        """For the last statement of each result, whether its shape is given, and whether it may be."""
        last = {line.target.tensor: line for line in self.lines if isinstance(line, syntax.Assignment)}
        ways: dict[int, tuple[bool, bool]] = {}
        for name in self.interface.results:
            format = self.declaration(name).format
            may_ask = ahead_of_time and (format is None or format.is_dense)
            ways[id(last[name])] = name in given and not ahead_of_time, may_ask
        return ways

    def _solve(
        self,
        solver: ExtentSolver,
        lines: Iterable[syntax.Line],
        ways: Mapping[int, tuple[bool, bool]],
        extents: dict[int, StatementExtents],
    ) -> None:
        for line in lines:
            if isinstance(line, syntax.Assignment):
                is_given, may_ask = ways.get(id(line), (False, False))
                extents[id(line)] = solver.solve(line, is_given=is_given, may_ask=may_ask)
            elif isinstance(line, syntax.Block):
                extents[id(line)], before = solver.solve_condition(line.condition), solver.shapes
                endings = [before] if line.is_loop else []
                for body in line.bodies:
                    solver.shapes = dict(before)
                    self._solve(solver, body, ways, extents)
                    endings.append(solver.shapes)
                solver.join(line, *endings)


def _expressions_in(lines: Iterable[syntax.Line]) -> Iterator[syntax.Expression]:
    for line in lines:
        if isinstance(line, syntax.Assignment):
            yield line.value
        elif isinstance(line, syntax.Block):
            yield line.condition
            yield from _expressions_in(each for body in line.bodies for each in body)


def _terms_of_subscript(part: syntax.Expression) -> list[str]:
    """The tensors that must hold integers if the subscript is to be one."""
    if isinstance(part, syntax.Access):
        return [part.tensor]
    is_arithmetic = isinstance(part, syntax.Operation) and part.operator in _KEEPING_FLOATS
    return [name for child in part.children for name in _terms_of_subscript(child)] if is_arithmetic else []


def _visible_requirements(
    requirements: Iterable[Requirement], signature: Signature
) -> tuple[Requirement, ...]:
    """Without those that compare a caller's array with its result, which the calling convention does."""
    given = set(signature.given_axes)
    return tuple(
        requirement
        for requirement in requirements
        if all(axis in given for axis in axes_in((requirement.left, requirement.right)) if axis.of_result)
    )
