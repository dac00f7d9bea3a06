"""Read a function of linalg ops on tensors as a program of terms.

    linalg.matvec ins(%A, %x) outs(%y)   becomes   result(i) = y(i) + sum(j, A(i,j) * x(j))

linalg leaves it undefined what happens if extents disagree. Here that is a `teal.require`, so the call fails.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import cf, func, tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseIntOrFPElementsAttr, MemRefType, TensorType
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Operation, Region, SSAValue
from xdsl.utils.hints import isa

from teal_xdsl.core import terms
from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.extents import Axis, Extent, Requirement, combine
from teal_xdsl.core.signature import Parameter, Signature
from teal_xdsl.core.terms import Index, Program, Statement, Subscript, Term, Variable
from teal_xdsl.dialects import arith, sparse_upstream
from teal_xdsl.dialects.types import constant_of, tensor_type_of
from teal_xdsl.ir.analysis import error_at, location_of
from teal_xdsl.ir.builder import INDEX, constant_value
from teal_xdsl.ir.from_terms import build_module
from teal_xdsl.ir.to_terms import FORMULAS
from teal_xdsl.passes.teal.linalg import layouts
from teal_xdsl.passes.teal.linalg.presence import Presence
from teal_xdsl.passes.teal.linalg.reductions import TOTALS
from teal_xdsl.passes.teal.linalg.scalars import dtype_at, meaning_of
from teal_xdsl.passes.teal.linalg.structured import (
    as_reduction,
    indices_over,
    loops_of,
    maps_of,
    static_shape,
    subscript_of,
)


@dataclass(frozen=True)
class _Uniform:
    """A tensor that is never stored, since all of its entries are the same."""

    value: Term
    shape: tuple[Extent, ...]


def import_function(function: func.FuncOp) -> func.FuncOp:
    has_memory = any(isinstance(argument.type, MemRefType) for argument in function.args)
    if has_memory or len(function.body.blocks) != 1 or not function.function_type.outputs.data:
        raise error_at(function, "expected linalg on tensors, in a function of one block that returns them")
    program = _Importer(function).program()
    results, operands = (
        tuple(Parameter(each.name, each.type, each.shape) for each in variables)
        for variables in (program.results, program.operands)
    )
    (imported,) = build_module(program, Signature(results, operands), function.sym_name.data).ops
    assert isinstance(imported, func.FuncOp)
    imported.detach()
    imported.sym_visibility, imported.location = function.sym_visibility, function.location
    return imported


def _zero(like: Term) -> Term:
    return terms.Literal(0, like.dtype)


class _Importer:
    def __init__(self, function: func.FuncOp) -> None:
        self.function = function
        self.tensors: dict[SSAValue, Variable | _Uniform] = {}
        self.terms: dict[SSAValue, Term] = {}
        self.names: set[str] = set()
        self.statements: list[Statement] = []
        self.requirements: dict[Requirement, None] = {}
        self.presence = Presence(self.term, self.run, self.is_operand)

    def program(self) -> Program:
        operands = tuple(map(self.operand, self.function.args))
        *ops, end = self.function.body.block.ops
        for op in ops:
            self.read(op)
        results: list[Variable] = []
        for value in end.operands:
            if (source := self.tensor(value)) in (*operands, *results) or isinstance(source, _Uniform):
                source = self.copy(end, value, source)
            results.append(source)
        return Program(operands, tuple(self.statements), tuple(results), tuple(self.requirements))

    def variable(self, op: Operation, value: SSAValue, shape: Sequence[Extent], name: str) -> Variable:
        dtype_at(op, value.type)
        if value.type == INDEX:
            raise error_at(op, "expected tensors and scalars as arguments and results, but found an index")
        self.names.add(name := terms.fresh_name(name, self.names))
        return Variable(name, tensor_type_of(value.type), tuple(shape))

    def operand(self, value: SSAValue) -> Variable:
        name = terms.fresh_name(f"arg{len(self.tensors)}", self.names)
        axes = [Axis(name, n) for n in range(len(static_shape(value)))]
        self.tensors[value] = variable = self.variable(self.function, value, self.fit(axes, value), name)
        return variable

    def fit(self, shape: Sequence[Extent], value: SSAValue) -> list[Extent]:
        """The shape, with the static extents of the value's type."""
        fitted = [
            each if n == DYNAMIC_INDEX else n for each, n in zip(shape, static_shape(value), strict=True)
        ]
        for pair in zip(shape, fitted, strict=True):
            self.require(*pair)
        return fitted

    def require(self, left: Extent, right: Extent, is_equality: bool = True) -> None:
        requirement = Requirement(left, right, is_equality)
        is_constant = isinstance(left, int) and isinstance(right, int)
        if not (requirement.holds({}) if is_constant else is_equality and left == right):
            self.requirements[requirement] = None

    def define(self, op: Operation, value: SSAValue, indices: Sequence[Index], body: Term) -> Variable:
        shape = [index.extent for index in indices]
        target = self.variable(op, value, shape, value.name_hint or "result")
        self.statements.append(
            Statement(target, tuple(indices), body, location_of(op) or location_of(self.function))
        )
        return target

    def copy(self, op: Operation, value: SSAValue, source: Variable | _Uniform) -> Variable:
        indices = indices_over(source.shape)
        entry = self.entry(source, [*map(Subscript.of, indices)])
        return self.define(op, value, indices, terms.cast(entry, dtype_at(op, value.type)))

    def tensor(self, value: SSAValue) -> Variable | _Uniform:
        return self.tensors.get(value) or _Uniform(self.term(value), ())

    def shape(self, value: SSAValue) -> Sequence[Extent]:
        return self.tensor(value).shape

    def is_operand(self, access: terms.Access) -> bool:
        return any(self.tensors[argument] == access.variable for argument in self.function.args)

    def at(self, value: SSAValue, subscripts: Sequence[Subscript], *, may_leave: bool = False) -> Term:
        """For subscripts that the caller has checked, unless they may leave the tensor."""
        source = self.tensor(value)
        for subscript, extent in zip(subscripts, source.shape, strict=True):
            if subscript.alone:
                self.require(subscript.alone.extent, extent)
        if isinstance(source, _Uniform):
            return source.value
        outside = terms.Literal(source.type.fill, source.type.dtype) if may_leave else None
        return terms.Access(source, tuple(subscripts), outside)

    def run(self, region: Region, arguments: Sequence[Term]) -> Term:
        end = region.block.last_op
        assert end is not None
        self.terms |= zip(region.block.args, arguments, strict=True)
        return self.term(end.operands[0])

    def entry(self, source: Variable | _Uniform, subscripts: Sequence[Subscript]) -> Term:
        for subscript, extent in zip(subscripts, source.shape, strict=True):
            if subscript.alone:
                self.require(subscript.alone.extent, extent)
                continue
            ends: list[Extent] = [subscript.constant] * 2
            for index, factor in subscript.coefficients:
                ends[factor > 0] = combine(
                    "add", combine("mul", combine("sub", index.extent, 1), factor), ends[factor > 0]
                )
            self.require(-1, ends[0], is_equality=False)
            self.require(ends[1], extent, is_equality=False)
        return source.value if isinstance(source, _Uniform) else terms.Access(source, tuple(subscripts))

    def read(self, op: Operation) -> None:
        """Scalars are read when they are used, and the shape of a reshape is in its type."""
        uses = [(use.operation.name, use.index) for result in op.results for use in result.uses]
        if set(uses) == {("tensor.reshape", 1)}:
            return
        if isinstance(op, cf.AssertOp) and isinstance(test := op.arg.owner, arith.CmpiOp):
            if test.predicate.value.data not in (0, 2):
                raise error_at(op, "expected an assertion that an extent is equal to or less than another")
            self.require(self.extent(test.lhs), self.extent(test.rhs), test.predicate.value.data == 0)
        elif not op.results or not all(isa(type, TensorType) for type in op.result_types):
            if op.regions or len(op.results) != 1:
                raise error_at(op, f"{op.name} has no counterpart in TEAL, which takes linalg on tensors")
        elif isinstance(op, linalg.FillOp):
            value = terms.cast(self.term(op.inputs[0]), dtype_at(op, op.result_types[0]))
            self.tensors[op.results[0]] = _Uniform(value, self.tensor(op.outputs[0]).shape)
        elif op.dialect_name() == "linalg":
            self.read_loops(op)
        else:
            self.tensors[op.results[0]] = self.new_tensor(op, op.results[0])

    def new_tensor(self, op: Operation, value: SSAValue) -> Variable | _Uniform:
        dtype = dtype_at(op, value.type)
        if op.name in layouts.LAYOUTS:
            indices, entry = layouts.LAYOUTS[op.name](op, self)
            self.fit([index.extent for index in indices], value)
            return self.define(op, value, indices, entry)
        is_copy = op.name == "bufferization.alloc_tensor" and op.operand_types == (value.type,)
        if is_copy or isinstance(op, tensor.CastOp | sparse_upstream.ConvertOp):
            source = self.tensor(op.operands[0])
            self.fit(source.shape, value)
            return source if op.operand_types[0] == value.type else self.copy(op, value, source)
        if isinstance(op, tensor.SplatOp) and len(op.operands) == 1:
            return _Uniform(self.term(op.input), static_shape(value))
        if isinstance(op, arith.ConstantOp) and isa(op.value, DenseIntOrFPElementsAttr):
            indices, entry = layouts.constant(op, op.value, dtype)
            if isinstance(entry, terms.Literal):
                return _Uniform(entry, static_shape(value))
            return self.define(op, value, indices, entry)
        is_allocation = op.name == "bufferization.alloc_tensor" and all(
            type == INDEX for type in op.operand_types
        )
        sizes = [self.extent(each) for each in op.operands if each.type == INDEX]
        if not (isinstance(op, tensor.EmptyOp) or is_allocation) or len(sizes) < static_shape(value).count(
            DYNAMIC_INDEX
        ):
            raise error_at(op, f"this {op.name} has no counterpart in TEAL")
        shape = tuple(sizes.pop(0) if n == DYNAMIC_INDEX else n for n in static_shape(value))
        return _Uniform(terms.Literal(0, dtype), shape)

    def read_loops(self, op: Operation) -> None:
        maps, sources, block = maps_of(op), [*map(self.tensor, op.operands)], op.regions[0].block
        if [len(each.results) for each in maps] != [len(each.shape) for each in sources] or len(maps) != len(
            block.args
        ):
            raise error_at(op, "expected a block argument for each operand, and a map that fits its rank")
        indices = loops_of(op, maps, [each.shape for each in sources])
        subscripts = [[subscript_of(op, result, indices) for result in each.results] for each in maps]
        entries = [self.entry(*pair) for pair in zip(sources, subscripts, strict=True)]
        first_output = len(sources) - len(op.results)
        *body, end = block.ops
        if len(end.operands) != len(op.results):
            raise error_at(op, "expected a yielded value for each result")
        self.terms |= zip(block.args, entries, strict=True)
        self.terms |= {
            each.result: terms.IndexValue(Subscript.of(indices[each.dim.value.data]))
            for each in body
            if isinstance(each, linalg.IndexOp) and each.dim.value.data in range(len(indices))
        }
        outputs = zip(
            op.results, subscripts[first_output:], block.args[first_output:], end.operands, strict=True
        )
        for result, place, old, new in outputs:
            kept = [index for each in place if (index := each.alone)]
            if len(set(kept)) < len(place):
                raise error_at(op, "expected each subscript of an output to be a loop of its own")
            bound = tuple(index for index in indices if index not in kept)
            if bound:
                value = self.reduction(op, result, old, new, block.args[first_output:], bound)
            elif isinstance(new.owner, sparse_upstream.EntryOp) and self.terms[old] != _zero(self.terms[old]):
                value = terms.apply("where", self.presence.of(new), self.term(new), self.terms[old])
            else:
                value = self.term(new)
            self.tensors[result] = self.define(op, result, kept, value)

    def reduction(
        self,
        op: Operation,
        result: SSAValue,
        old: SSAValue,
        new: SSAValue,
        accumulators: Sequence[SSAValue],
        bound: tuple[Index, ...],
    ) -> Term:
        """The body is read with a stand-in for each accumulator, to see where that occurs."""
        known, initial = self.terms, self.terms[old]
        stand_ins = {
            each: terms.Access(Variable(f"%{n}", tensor_type_of(each.type), ()))
            for n, each in enumerate(accumulators)
        }
        self.terms = known | stand_ins
        if isinstance(step := new.owner, Operation) and step.name in TOTALS and old in step.operands:
            value = self.term(step.operands[1] if step.operands[0] is old else step.operands[0])
            if value.dtype is not DType.BOOL and set(value.accesses).isdisjoint(stand_ins.values()):
                self.terms = known
                return meaning_of(step, [initial, TOTALS[step.name](bound, value)])
        if not isinstance(custom := new.owner, sparse_upstream.ReduceOp):
            value, self.terms = self.term(new), known
            return as_reduction(op, value, bound, initial, stand_ins[old], stand_ins.values())
        left, right, start = custom.arguments
        value = self.run(custom.body, [self.term(left), self.term(right)])
        present = self.presence.of(right if left is old else left)
        self.terms = known
        if not tensor_type_of(result.type).is_sparse:
            return as_reduction(op, value, bound, initial, stand_ins[old], stand_ins.values(), present)
        total = as_reduction(op, value, bound, self.term(start), stand_ins[old], stand_ins.values(), present)
        return terms.apply("where", terms.Reduce("or", bound, present), total, initial)

    def extent(self, value: SSAValue) -> Extent:
        op = value.owner
        if (constant := constant_value(value)) is not None:
            return constant
        if isinstance(op, tensor.DimOp):
            shape, axis = self.tensor(op.source).shape, constant_value(op.index)
            if axis is not None and axis in range(len(shape)):
                return shape[axis]
        if isinstance(op, Operation) and type(op) in FORMULAS:
            return combine(FORMULAS[type(op)], *map(self.extent, op.operands))
        place = op if isinstance(op, Operation) else self.function
        raise error_at(place, "expected an extent that is made of constants and of tensor.dim")

    def term(self, value: SSAValue) -> Term:
        if value not in self.terms:
            self.terms[value] = self.new_term(value)
        return self.terms[value]

    def new_term(self, value: SSAValue) -> Term:
        if value in self.tensors:
            return self.entry(self.tensors[value], [])
        op = value.owner
        assert isinstance(op, Operation)
        if isinstance(op, arith.ConstantOp):
            return terms.Literal(constant_of(op.value, dtype := dtype_at(op, value.type)), dtype)
        if op.name == "complex.constant":
            dtype = dtype_at(op, value.type)
            return terms.Literal(constant_of(op.properties["value"], dtype), dtype)
        if isinstance(op, tensor.DimOp):
            return terms.ExtentValue(self.extent(value))
        if isinstance(op, tensor.ExtractOp):
            place = [Subscript((), n) for each in op.indices if (n := constant_value(each)) is not None]
            if len(place) < len(op.indices):
                computed = [Subscript.of_value(self.term(each)) for each in op.indices]
                within = [Subscript.within(each.alone) if each.alone else each for each in computed]
                return self.at(op.tensor, within, may_leave=True)
            return self.entry(self.tensor(op.tensor), place)
        if op.name == "scf.if" and len(op.results) == 1:
            return terms.apply(
                "where", self.term(op.operands[0]), *(self.run(each, []) for each in op.regions)
            )
        if isinstance(op, sparse_upstream.EntryOp):
            return self.presence.value(op)
        return meaning_of(op, [*map(self.term, op.operands)])
