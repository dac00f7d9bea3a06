"""Rewrite a function on sharded operands as local functions, with the cluster dialect's steps between.

    y(j) = sum(i, A(i,j) * x(i))      with A in two parts of rows
    becomes   %x2 = cluster.repartition %x ...;  %p = cluster.run @f.y(%A, %x2) ...
              %y = cluster.reduce "add" ...

Each argument has the attribute `shard.shape`. A sparse one has `shard.entries`, and a sharded one
`shard.axis` and `shard.cuts`. A function without those is left alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import prod

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    IntegerAttr,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.utils.hints import isa

from teal_xdsl.backend.targets import host_target
from teal_xdsl.core.sharding import Cuts, Layout, Sharding
from teal_xdsl.core.signature import Parameter, Signature
from teal_xdsl.core.terms import Program, Variable, fresh_name
from teal_xdsl.dialects import cluster, teal
from teal_xdsl.dialects.cluster import PartsType, integers, part_type
from teal_xdsl.dialects.syntax import name_hint
from teal_xdsl.dialects.types import constant_attribute, ir_type
from teal_xdsl.ir.analysis import error_at, find
from teal_xdsl.ir.from_terms import INDEX_WIDTH_ATTRIBUTE, build_module
from teal_xdsl.ir.to_terms import read_program
from teal_xdsl.planner.partition.explain import describe
from teal_xdsl.planner.partition.local import LocalProgram, Position, combination, on_one_part
from teal_xdsl.planner.partition.moves import Move
from teal_xdsl.planner.partition.splits import Partition, Stage, make_partition

_MOST_BYTES = 2**63 - 1


@dataclass(frozen=True)
class PartitionProgram(ModulePass):
    name = "teal-partition"
    workers: int = 2
    """How many copies a broadcast makes at most."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in find(op, func.FuncOp):
            if _has_layouts(function) and find(function, teal.StatementOp):
                _Emitter(op, function, *self._partition(function)).emit()

    def explain(self, function: func.FuncOp) -> str:
        return describe(self._partition(function)[1])

    def _partition(self, function: func.FuncOp) -> tuple[Program, Partition]:
        program, signature = read_program(function)
        if construct := program.beyond_formulas:
            message = (
                f"a program with {construct} cannot be split among workers, since any part may need any entry"
            )
            raise error_at(function, f"{message}; gather the sharded operands first, or use map_blocks")
        orders = [operand.type.order for operand in program.operands] + [1] * len(signature.given_axes)
        layouts = [_layout_of(function, number, order) for number, order in enumerate(orders)]
        named = {operand.name: layout for operand, layout in zip(program.operands, layouts, strict=False)}
        extents = (layout.shape[0] for layout in layouts[len(named) :])
        given = dict(zip(signature.given_axes, extents, strict=True))
        partition = make_partition(
            program, named, given, max(self.workers, 1), _index_bits(function), host_target()
        )
        if not all(each.holds(partition.sizes.axes) for each in program.requirements):
            raise error_at(function, "the extents in shard.shape disagree with a teal.require")
        return program, partition


def set_layouts(function: func.FuncOp, layouts: Sequence[Layout]) -> None:
    """One for each argument. That of an extent has it as its shape."""
    tables: list[DictionaryAttr] = []
    for layout in layouts:
        table: dict[str, Attribute] = {"shard.shape": integers(layout.shape)}
        table["shard.entries"] = _number(layout.entries)
        if sharding := layout.sharding:
            table |= {"shard.axis": _number(sharding.axis), "shard.cuts": integers(sharding.cuts)}
        tables.append(DictionaryAttr(table))
    function.arg_attrs = ArrayAttr(tables)


def _has_layouts(function: func.FuncOp) -> bool:
    return any("shard.shape" in table.data for table in function.arg_attrs or ())


def _layout_of(function: func.FuncOp, number: int, order: int) -> Layout:
    assert function.arg_attrs
    table = function.arg_attrs.data[number].data
    shape, entries, axis, cuts = (table.get(f"shard.{name}") for name in ("shape", "entries", "axis", "cuts"))
    if not isa(shape, cluster.Integers) or len(shape) != order or min(shape.get_values(), default=0) < 0:
        raise error_at(function, f"argument {number}: expected shard.shape, an array<i64> of {order} extents")
    extents = shape.get_values()
    count = entries.value.data if isa(entries, IntegerAttr) else prod(extents)
    if axis is None and cuts is None:
        return Layout(extents, count)
    if not isa(axis, IntegerAttr) or not 0 <= axis.value.data < order:
        raise error_at(function, f"argument {number}: expected a shard.axis below {order}")
    ends, extent = cuts.get_values() if isa(cuts, cluster.Integers) else (), extents[axis.value.data]
    if ends[:1] + ends[1:][-1:] != (0, extent) or any(start >= stop for start, stop in pairwise(ends)):
        raise error_at(function, f"argument {number}: expected shard.cuts that rise from 0 to {extent}")
    return Layout(extents, count, Sharding(axis.value.data, ends))


def _index_bits(function: func.FuncOp) -> int:
    width = function.attributes.get(INDEX_WIDTH_ATTRIBUTE)
    return 64 if isa(width, IntegerAttr) and width.value.data == 64 else 32


def _number(value: float) -> cluster.Integer:
    return IntegerAttr(round(min(value, _MOST_BYTES)), i64)


class _Emitter:
    """Replaces the function with its driver, and puts the local functions before that."""

    def __init__(
        self, module: ModuleOp, function: func.FuncOp, program: Program, partition: Partition
    ) -> None:
        self.function, self.program, self.stages = function, program, partition.stages
        self.sizes, self.block = partition.sizes, Block()
        self.names = {each.sym_name.data for each in find(module, func.FuncOp)}
        self.values: dict[Variable | Move, SSAValue] = {}

    def emit(self) -> None:
        old = self.function
        for number, operand in enumerate(self.program.operands):
            self.values[operand] = argument = self.block.insert_arg(self.type_of(operand), number)
            argument.name_hint = name_hint(operand.name)
        for stage in self.stages:
            self.values[stage.statement.target] = self.stage(stage)
        results = [self.values[result] for result in self.program.results]
        self.block.add_op(func.ReturnOp(*results))
        type = self.block.arg_types, [result.type for result in results]
        tables = old.arg_attrs and ArrayAttr(old.arg_attrs.data[: len(self.block.args)])
        Rewriter.replace_op(old, func.FuncOp(old.sym_name.data, type, Region(self.block), arg_attrs=tables))

    def type_of(self, variable: Variable) -> Attribute:
        type = ir_type(variable.type)
        return PartsType(type) if self.sizes.shardings[variable] else type

    def add(
        self,
        kind: type[Operation],
        name: str,
        operands: Sequence[SSAValue],
        result: Attribute,
        **properties: Attribute | None,
    ) -> SSAValue:
        present = {key: value for key, value in properties.items() if value is not None}
        self.block.add_op(op := kind.create(operands=operands, result_types=[result], properties=present))
        op.results[0].name_hint = name_hint(name)
        return op.results[0]

    def stage(self, stage: Stage) -> SSAValue:
        target, local = stage.statement.target, on_one_part(stage, self.sizes)
        cuts = stage.split and stage.split.cuts
        result = self.add(
            cluster.RunOp,
            "partial" if stage.reduction else target.name,
            self.arguments(local, cuts),
            PartsType(ir_type(target.type)) if cuts else ir_type(target.type),
            callee=self.define(name_hint(target.name), local.program),
            shape=integers(self.sizes.shape(target)),
            cuts=integers(cuts) if cuts else None,
            axis=_number(stage.sharding.axis) if stage.sharding and not stage.reduction else None,
        )
        if not stage.reduction:
            return result
        local = combination(stage, self.sizes)
        return self.add(
            cluster.ReduceOp,
            target.name,
            [result, *self.arguments(local, None, skipped=2)],
            self.type_of(target),
            operator=StringAttr(stage.reduction),
            callee=self.define(f"{name_hint(target.name)}_{stage.reduction}", local.program),
            cuts=integers(stage.sharding.cuts) if stage.sharding else None,
            moves=_number(stage.reduced_bytes),
        )

    def arguments(self, local: LocalProgram, cuts: Cuts | None, skipped: int = 0) -> list[SSAValue]:
        values: list[SSAValue] = []
        for source, operand in [*zip(local.sources, local.program.operands, strict=True)][skipped:]:
            if isinstance(source, Move):
                self.values[source] = self.values.get(source) or self.move(source)
                values.append(self.values[source])
            else:
                kind, type = (
                    cluster.OffsetsOp if source is Position.OFFSET else cluster.SpanOp,
                    ir_type(operand.type),
                )
                result = PartsType(type) if cuts else type
                values.append(self.add(kind, source.value, [], result, cuts=integers(cuts or (0, 1))))
        return values

    def move(self, move: Move) -> SSAValue:
        name, source, windows = move.variable.name, self.values[move.variable], move.windows
        whole, moves = part_type(source.type), _number(self.sizes.moved(move))
        match self.sizes.kind(move):
            case "broadcast":
                return self.add(cluster.BroadcastOp, name, [source], whole, moves=moves)
            case "gather":
                return self.add(cluster.GatherOp, name, [source], whole, moves=moves)
            case "repartition":
                axis, cuts = _number(windows[0].axis), integers([0, *(stop for _, stop in windows[0].ranges)])
                return self.add(
                    cluster.RepartitionOp, name, [source], PartsType(whole), axis=axis, cuts=cuts, moves=moves
                )
            case "halo":
                ranges, outside = [ends for window in windows for ends in window.ranges], move.outside
                return self.add(
                    cluster.HaloOp,
                    name,
                    [source],
                    PartsType(whole),
                    axes=integers([window.axis for window in windows]),
                    starts=integers([start for start, _ in ranges]),
                    stops=integers([stop for _, stop in ranges]),
                    outside=outside and ArrayAttr([constant_attribute(outside.value, outside.dtype)]),
                    moves=moves,
                )
            case _:
                return source

    def define(self, stem: str, program: Program) -> SymbolRefAttr:
        self.names.add(name := fresh_name(f"{self.function.sym_name.data}_{stem}", self.names))
        results, operands = (
            tuple(Parameter(each.name, each.type, each.shape) for each in variables)
            for variables in (program.results, program.operands)
        )
        module = build_module(
            program, Signature(results, operands), name, index_bits=_index_bits(self.function)
        )
        (function,) = module.ops
        Rewriter.insert_op(module.body.block.detach_op(function), InsertPoint.before(self.function))
        return SymbolRefAttr(name)
