"""Writes a program of terms as a function in the teal dialect."""

import json
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple

from xdsl.dialects import func
from xdsl.dialects.builtin import FileLineColLoc, IntAttr, IntegerAttr, ModuleOp, StringAttr, TensorType, i64
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint

from teal_xdsl.core import terms
from teal_xdsl.core.extents import Axis, Extent
from teal_xdsl.core.recurrences import writes_before_reading
from teal_xdsl.core.schedule import Step
from teal_xdsl.core.signature import SIGNATURE_ATTRIBUTE, Signature
from teal_xdsl.core.statistics import Statistics
from teal_xdsl.core.support import Masked, Present
from teal_xdsl.core.terms import Index, Program, Statement, Subscript, Term, Variable, blocks_in, sweeps_text
from teal_xdsl.dialects import teal, teal_blocks
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.dialects.syntax import name_hint
from teal_xdsl.dialects.types import ir_type, scalar_type
from teal_xdsl.errors import Location
from teal_xdsl.ir.builder import INDEX, Builder
from teal_xdsl.ir.entries import convert

SCHEDULE_ATTRIBUTE = "teal.schedule"
STATISTICS_ATTRIBUTE = "teal.statistics"
INDEX_WIDTH_ATTRIBUTE = "teal.index_width"


def build_module(
    program: Program,
    signature: Signature,
    name: str,
    *,
    statistics: Mapping[str, Statistics] | None = None,
    schedule: str | None = None,
    index_bits: int = 32,
) -> ModuleOp:
    """The function takes the operands, then the extents that only the caller's results can tell."""
    inputs = [*(ir_type(operand.type) for operand in program.operands), *[INDEX] * len(signature.given_axes)]
    function = func.FuncOp(name, (inputs, [ir_type(result.type) for result in program.results]))
    function.attributes[SIGNATURE_ATTRIBUTE] = StringAttr(signature.to_text())
    if schedule:
        function.attributes[SCHEDULE_ATTRIBUTE] = StringAttr(schedule)
    if statistics:
        table = {operand: astuple(entry) for operand, entry in statistics.items()}
        function.attributes[STATISTICS_ATTRIBUTE] = StringAttr(json.dumps(table))
    if index_bits != 32:
        function.attributes[INDEX_WIDTH_ATTRIBUTE] = IntegerAttr(index_bits, i64)
    _place(function, program.statements[0].location)
    write_program(function, program, signature.given_axes)
    return ModuleOp([function])


def write_program(
    function: func.FuncOp, program: Program, given: Sequence[Axis], fixed: Mapping[Axis, int] | None = None
) -> None:
    """Replace the function's body. The `fixed` extents are checked, and then taken as constants."""
    block = Block(arg_types=function.function_type.inputs.data)
    function.body.erase_block(0, safe_erase=False)
    function.body.add_block(block)
    writer = _Writer(function)
    for operand, argument in zip(program.operands, block.args, strict=False):
        writer.tensors[operand.name], argument.name_hint = argument, name_hint(operand.name)
    writer.extents |= zip(given, block.args[len(program.operands) :], strict=True)
    for axis, extent in (fixed or {}).items():
        writer.build.insert(teal.RequireOp("eq", writer.extent(axis), writer.extent(extent)))
        writer.extents[axis] = writer.extent(extent)
    writer.write(program)


def steps_text(steps: Sequence[Step]) -> StringAttr:
    return StringAttr("; ".join(map(str, steps)))


def _place(op: Operation, location: Location | None) -> None:
    if location:
        op.location = FileLineColLoc(
            StringAttr(location.file), IntAttr(location.line), IntAttr(location.column)
        )


class _Writer:
    current: Statement
    """The one that is being written."""

    def __init__(self, function: func.FuncOp) -> None:
        self.build = Builder(InsertPoint.at_end(function.body.block))
        self.build.inserter.operation_insertion_handler.append(lambda op: _place(op, self.location))
        self.location: Location | None = None
        self.tensors: dict[str, SSAValue] = {}
        self.extents: dict[Extent, SSAValue] = {}
        self.scope: ChainMap[Term | Index, SSAValue] = ChainMap()

    def write(self, program: Program) -> None:
        self.location = next((statement.location for statement in program.statements), None)
        # Extents and their checks come first, so that a call which fails has touched nothing.
        for requirement in program.requirements:
            sides = self.extent(requirement.left), self.extent(requirement.right)
            self.build.insert(teal.RequireOp("eq" if requirement.is_equality else "lt", *sides))
        for statement in program.statements:
            for extent in _extents_in(statement):
                self.extent(extent)
        for block in blocks_in(program.lines):
            for extent in (extent for result in block.results for extent in result.shape):
                self.extent(extent)
        self.lines(program.lines)
        self.build.insert(func.ReturnOp(*self.values_of(program.results)))

    def values_of(self, variables: Iterable[Variable]) -> list[SSAValue]:
        return [self.tensors[variable.name] for variable in variables]

    def define(self, variables: Sequence[Variable], values: Sequence[SSAValue]) -> None:
        for variable, value in zip(variables, values, strict=True):
            self.tensors[variable.name], value.name_hint = value, name_hint(variable.name)

    def lines(self, lines: Iterable[terms.Line]) -> None:
        for line in lines:
            self.location = line.location
            if isinstance(line, Statement):
                self.statement(line)
            else:
                self.block(line)

    def block(self, block: terms.Block) -> None:
        initial = self.values_of(block.initial)
        op = (teal_blocks.WhileOp if isinstance(block, terms.While) else teal_blocks.IfOp)(
            [variable.name for variable in (*block.results, *block.arguments)],
            self.tensors[block.condition.name],
            initial,
            [self.extent(extent) for result in block.results for extent in result.shape],
            [ir_type(result.type) for result in block.results],
            [Region(Block(arg_types=[value.type for value in initial])) for _ in block.bodies],
        )
        for body, region in zip(block.bodies, self.build.insert(op).regions, strict=True):
            self.define(block.arguments, region.block.args)
            with self.build.at(InsertPoint.at_end(region.block)):
                self.lines(body.lines)
                self.build.insert(teal_blocks.NextOp(self.values_of(body.yielded)))
        self.define(block.results, op.results)

    def extent(self, extent: Extent) -> SSAValue:
        if extent not in self.extents:
            if isinstance(extent, int):
                value = self.build.constant(extent)
            elif isinstance(extent, Axis):
                operand = self.tensors[extent.tensor]
                if isinstance(operand.type, TensorType):
                    value = self.build.value(teal.ExtentOp(operand, extent.dimension))
                else:
                    value = self.build.index_cast(convert(self.build, operand, i64))
            else:
                value = getattr(self.build, extent.operator)(
                    self.extent(extent.left), self.extent(extent.right)
                )
            self.extents[extent] = value
        return self.extents[extent]

    def statement(self, statement: Statement) -> None:
        target, check = statement.target, statement.check
        indices = tuple(dict.fromkeys([*statement.indices, *statement.loop_indices]))
        if statement.start or statement.sweeps:
            op = self.update(statement, indices)
        else:
            op = teal.ComputeOp(target.name, *self.header(indices), ir_type(target.type))
        if statement.keeps_format:
            Mark.KEEPS_FORMAT.put(op)
        if statement.steps is not None:
            op.attributes[Mark.STEPS] = steps_text(statement.steps)
        self.current = statement
        self.define([target], [self.indexed(op, indices, statement.body)])
        if check:
            extent = self.extent(check.extent)
            self.build.insert(teal.CheckOp(check.number, check.tensor, check.dimension, op.result, extent))

    def update(self, statement: Statement, indices: Sequence[Index]) -> teal.UpdateOp:
        target, start, sweeps = statement.target, statement.start, statement.sweeps
        is_overwritten = sweeps and writes_before_reading(statement)
        if start and not is_overwritten:
            first = self.tensors[start.name]
        else:
            first = self.build.value(teal.ConstantOp(0, target.type.dtype))
        op = teal.UpdateOp(target.name, *self.header(indices), ir_type(target.type), None, first)
        if sweeps:
            Mark.SWEEPS.put(op, sweeps_text(sweeps))
        if is_overwritten:
            Mark.OVERWRITTEN.put(op)
        return op

    def tensor(self, variable: Variable) -> SSAValue:
        if variable.name in self.tensors:
            return self.tensors[variable.name]
        steps = [self.scope[sweep.index] for sweep in self.current.sweeps]
        return self.build.value(teal.SoFarOp(steps, ir_type(variable.type)))

    def header(self, indices: Sequence[Index]) -> tuple[list[str], list[SSAValue]]:
        return [index.name for index in indices], [self.extent(index.extent) for index in indices]

    def indexed(self, op: teal.IndexedOp, indices: Sequence[Index], body: Term) -> SSAValue:
        with self.build.inside(op) as counters:
            self.scope = self.scope.new_child(dict(zip(indices, counters, strict=True)))
            self.build.insert(
                teal.YieldOp(*map(self.term, body.children if isinstance(body, Masked) else [body]))
            )
            self.scope = self.scope.parents
        return op.result

    def term(self, term: Term) -> SSAValue:
        if term not in self.scope:
            outer, self.location = self.location, term.location or self.location
            self.scope[term] = self.new_value(term)
            self.location = outer
        return self.scope[term]

    def new_value(self, term: Term) -> SSAValue:
        build = self.build
        match term:
            case terms.Literal():
                return build.value(teal.ConstantOp(term.value, term.dtype))
            case terms.IndexValue():
                return build.index_cast(self.subscript(term.subscript), i64)
            case terms.ExtentValue():
                return build.index_cast(self.extent(term.extent), i64)
            case terms.Access(variable, ()) if variable.name in self.tensors:
                return self.tensors[variable.name]
            case terms.Access(variable, subscripts, outside):
                coordinates = [self.subscript(subscript) for subscript in subscripts]
                return build.value(
                    teal.AccessOp(self.tensor(variable), coordinates, outside and self.term(outside))
                )
            case terms.Apply(operator, operands):
                return build.value(
                    teal.ApplyOp(operator, [*map(self.term, operands)], scalar_type(term.dtype))
                )
            case terms.Reduce(operator, bound, body):
                return self.indexed(
                    teal.ReduceOp(operator, *self.header(bound), scalar_type(term.dtype)), bound, body
                )
            case _:
                assert isinstance(term, Present)
                return build.value(teal.PresentOp(self.term(term.of)))

    def subscript(self, subscript: Subscript) -> SSAValue:
        parts = [
            self.scope[index] if c == 1 else self.build.mul(self.scope[index], c)
            for index, c in subscript.coefficients
        ]
        if subscript.computed:
            parts.append(self.build.index_cast(self.term(subscript.computed)))
        total = parts.pop(0) if parts else 0
        for part in parts:
            total = self.build.add(total, part)
        return self.build.add(total, subscript.constant)


def _extents_in(statement: Statement) -> list[Extent]:
    extents = [index.extent for index in statement.loop_indices]
    extents += [statement.check.extent] if statement.check else []
    for term in statement.body.walk():
        if isinstance(term, terms.Reduce):
            extents += [index.extent for index in term.bound]
        elif isinstance(term, terms.ExtentValue):
            extents.append(term.extent)
    return extents
