"""A checked program, and the typed program that it becomes for one set of operand types."""

from collections import Counter
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass

from teal_xdsl.core.defaults import default_fill, default_format
from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.extents import Axis, Extent, Requirement, axes_in
from teal_xdsl.core.formats import Format
from teal_xdsl.core.interface import Declaration, Interface
from teal_xdsl.core.signature import Parameter, Signature
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.core.terms import Program, Statement, Variable
from teal_xdsl.errors import Location, TealError
from teal_xdsl.language import syntax
from teal_xdsl.language.diagnostics import Mistake, Source, plural
from teal_xdsl.language.expressions import Binding, TermBuilder
from teal_xdsl.language.extents import Condition, ExtentSolver, StatementExtents
from teal_xdsl.language.promotion import check_fill, convert
from teal_xdsl.plumbing.recursion import deep_recursion

_MAX_PRIMES = 3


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
    statements: tuple[syntax.Assignment, ...]
    """As `statements.make_explicit` leaves them."""
    source: Source
    first_uses: Mapping[str, Location]

    def error_at(self, name: str, message: str) -> TealError:
        """An error at a tensor's first use; for a name that the program lacks, at its first statement."""
        return self.source.error(self.first_uses.get(name, self.statements[0].location), message)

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
        with self.source.reporting(), deep_recursion():
            solver = ExtentSolver(self.interface, self.first_uses)
            extents = self._solve_extents(solver, given, ahead_of_time)
            builder = _ProgramBuilder(self, index_bits)
            variables = tuple(
                builder.operand(name, operands.get(name), tuple(each.extent for each in shape), name in weak)
                for name, shape in solver.operands.items()
            )
            statements = tuple(map(builder.statement, self.statements, extents))
            results = {name: builder.tensors[name].variable for name in self.interface.results}
        signature = Signature(
            tuple(Parameter(name, result.type, result.shape) for name, result in results.items()),
            tuple(Parameter(operand.name, operand.type, operand.shape) for operand in variables),
        )
        requirements = _visible_requirements(solver.conditions, signature)
        program = Program(variables, statements, tuple(results.values()), requirements)
        return Specialization(program, signature, tuple(solver.conditions.values()), self.source)

    def declaration(self, name: str) -> Declaration:
        return self.interface.declarations.get(name, Declaration())

    def _solve_extents(
        self, solver: ExtentSolver, given: Set[str], ahead_of_time: bool
    ) -> list[StatementExtents]:
        last = {statement.target.tensor: statement for statement in self.statements}
        results = set(self.interface.results)
        extents: list[StatementExtents] = []
        for statement in self.statements:
            name = statement.target.tensor
            is_result = name in results and statement is last[name]
            format = self.declaration(name).format
            may_ask = is_result and ahead_of_time and (format is None or format.is_dense)
            is_given = is_result and name in given and not ahead_of_time
            extents.append(solver.solve(statement, is_given=is_given, may_ask=may_ask))
        return extents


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


class _ProgramBuilder:
    """Follows the statements in order, binding each name to its latest value."""

    def __init__(self, program: CheckedProgram, index_bits: int) -> None:
        self._program = program
        self._bits = index_bits, index_bits
        self._versions: Counter[str] = Counter()
        self.tensors: dict[str, Binding] = {}

    def operand(
        self, name: str, type: TensorType | None, shape: tuple[Extent, ...], is_weak: bool
    ) -> Variable:
        declared, at = self._program.declaration(name), self._program.first_uses[name]
        if type is None:
            format = declared.format or Format.dense(len(shape))
            type = TensorType(declared.dtype or DType.F64, format, declared.fill or 0, *self._bits)
        if type.order != len(shape):
            raise Mistake(
                at, f"{name} is used with {plural(len(shape), 'subscript')}, but has order {type.order}"
            )
        if declared.fill is not None:
            check_fill(name, declared.fill, type.dtype, at)
        variable = Variable(self._fresh(name), type, shape)
        outside = type.fill if declared.fill is None else declared.fill
        self.tensors[name] = Binding(variable, outside, is_weak and not declared.dtype and not shape)
        return variable

    def statement(self, assignment: syntax.Assignment, extents: StatementExtents) -> Statement:
        name = assignment.target.tensor
        declared = self._program.declaration(name)
        builder = TermBuilder(self.tensors, extents, assignment.target)
        value = builder.right_side(assignment.value)
        body, indices = convert(value, declared.dtype or value.dtype), builder.indices

        stated = declared.format or (Format.dense(len(indices)) if extents.has_callers_shape else None)
        format = stated or default_format(indices, body)
        if declared.fill is None:
            fill = 0 if format.is_dense else default_fill(body)
        else:
            check_fill(name, fill := declared.fill, body.dtype, assignment.location)
        type = TensorType(body.dtype, format, fill, *self._bits)
        target = Variable(self._fresh(name), type, tuple(index.extent for index in indices))
        self.tensors[name] = Binding(target, declared.fill or 0)
        return Statement(target, indices, body, assignment.location, keeps_format=stated is not None)

    def _fresh(self, name: str) -> str:
        """x, x', x'', x''', then x'4 and so on, so that names stay short in a long program."""
        version = self._versions[name]
        self._versions[name] += 1
        return name + ("'" * version if version <= _MAX_PRIMES else f"'{version}")
