"""Lower the tenlab dialect to scalar code, calls to the run-time support, and kernels in the teal dialect.

    %x = tenlab.read "i"(%v, %i) : f64

becomes

    %position = func.call @tenlab.position(%site, %i, %extent)     which LLVM inlines to a comparison
    %x = llvm.load %address : !llvm.ptr -> f64

A box becomes a pointer, and a variable a stack slot that LLVM keeps in a register. The routines and kernels
that the program calls are added to the module, and so are `main` and the entry for a host.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    FileLineColLoc,
    FunctionType,
    ModuleOp,
    StringAttr,
    VectorType,
    i64,
)
from xdsl.ir import Attribute, Operation
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.rewriter import InsertPoint, Rewriter

from teal_xdsl.frontends.tenlab import dialect
from teal_xdsl.frontends.tenlab.dialect import BoxType, CellType, type_of
from teal_xdsl.frontends.tenlab.passes import operations
from teal_xdsl.frontends.tenlab.passes.operations import Operands
from teal_xdsl.frontends.tenlab.passes.references import COUNTED_ATTRIBUTE, CountReferences
from teal_xdsl.frontends.tenlab.passes.sizes import may_make_large_tensors
from teal_xdsl.frontends.tenlab.support import making, subscripts, threads
from teal_xdsl.frontends.tenlab.support.boxes import box_scalar, nil, release, retain
from teal_xdsl.frontends.tenlab.support.checks import check_type
from teal_xdsl.frontends.tenlab.support.code import tell_llvm
from teal_xdsl.frontends.tenlab.support.context import Unit, builder, writing
from teal_xdsl.frontends.tenlab.support.entrywise import on_scalars
from teal_xdsl.frontends.tenlab.support.errors import poll
from teal_xdsl.frontends.tenlab.support.values import (
    Array,
    Operand,
    Value,
    array_of,
    on_stack,
    read_only,
    static,
    text,
)
from teal_xdsl.frontends.tenlab.types import VAR, Kind
from teal_xdsl.ir.analysis import find
from teal_xdsl.ir.builder import Builder, enclosing_function
from teal_xdsl.ir.llvm_types import POINTER
from teal_xdsl.ir.rewriting import apply_patterns


def _lowered(type: Attribute) -> Attribute:
    return POINTER if isinstance(type, BoxType) else type


def _constant(op: dialect.ConstantOp, operands: Operands) -> Value:
    if op.value is None:
        return nil()
    if isinstance(op.value, StringAttr):
        return making.string(operands.site, text(op.value.data), len(op.value.data.encode()))
    shape, kind = op.value.get_shape(), type_of(op.result.type).kinds
    flat: VectorType[Any] = VectorType(op.value.get_element_type(), [len(op.value)])
    entries = read_only(DenseIntOrFPElementsAttr(flat, op.value.data), flat)
    extents = read_only(
        DenseIntOrFPElementsAttr.from_list(type := VectorType(i64, [len(shape)]), shape), type
    )
    return making.literal(operands.site, kind, len(shape), extents, entries)


def _variable(op: dialect.VariableOp, operands: Operands) -> Value:
    content = _lowered(dialect.content_of(op.result))
    cell = on_stack(1, content) if op.storage.data == "local" else static(op.label.data, element=content)
    if content == POINTER and op.storage.data != "outer":
        cell[0] = nil()
    return cell.start


def _load(op: dialect.LoadOp, operands: Operands) -> Value:
    return Array(operands.values[0], _lowered(op.result.type))[0]


def _store(op: dialect.StoreOp | dialect.ClearOp, operands: Operands) -> None:
    new = operands.values[0] if isinstance(op, dialect.StoreOp) else nil()
    cell = Array(operands.values[-1], new.type)
    old = cell[0] if new.type == POINTER else None
    cell[0] = new
    if old is not None:
        release(old)


def _cast(op: dialect.CastOp, operands: Operands) -> Value:
    source, target, value = operands.types[0], type_of(op.result.type), operands.values[0]
    if source == target:
        return value
    if not source.fits(target):
        check_type(operands.site, box := operands.box(0), target, op.label.data)
        return box.entries(target.kinds)[0] if target.is_scalar else Value(box.ssa)
    return box_scalar(operands.site, value) if source.is_scalar else value


def _entry(form: str, operands: Operands) -> tuple[Array, Value] | None:
    """The entries and an offset, where the types tell that the subscripts pick one number."""
    tensor, count = operands.types[0], len(form)
    are_scalars = "s" not in form and all(each.is_scalar for each in operands.types[1 : 1 + count])
    if not (are_scalars and tensor.has_known_entries and tensor.rank == count):
        return None
    box, offset = operands.box(0), None
    for axis, subscript in enumerate(operands.values[1 : 1 + count]):
        position = subscripts.position(operands.site, subscript, extent := box.extents[axis])
        offset = position if offset is None else offset * extent + position
    assert offset is not None
    return box.entries(tensor.kinds), offset


def _described(form: str, operands: Operands) -> Value:
    """The subscripts, as the run-time support takes them."""
    words: list[Operand] = []
    given = iter(zip(operands.values[1:], operands.types[1:], strict=True))
    for letter in form:
        value, type = next(given)
        if letter == "s":
            words += [subscripts.SLICE, value, next(given)[0], next(given)[0]]
        else:
            words += [subscripts.SCALAR if type.is_scalar else subscripts.BOXED, value, 0, 0]
    return array_of(words).start


def _read(op: dialect.ReadOp, operands: Operands) -> Value:
    form = op.label.data
    if entry := _entry(form, operands):
        return entry[0][entry[1]]
    if form == "i" and operands.types[1].is_scalar:
        return subscripts.read_item(operands.site, operands.box(0), operands.values[1])
    return subscripts.read(operands.site, operands.box(0), _described(form, operands), len(form))


def _write(op: dialect.WriteOp, operands: Operands) -> None:
    form, site, (tensor, subscript, *_), source = (
        op.label.data,
        operands.site,
        operands.types,
        operands.types[-1],
    )
    if source.is_scalar and (entry := _entry(form, operands)):
        entry[0][entry[1]] = on_scalars(
            "int_of" if tensor.kinds == Kind.INT else "float_of", operands.values[-1]
        )
    elif tensor == VAR and form == "i" and subscript.is_scalar:
        subscripts.replace_item(site, operands.box(0), operands.values[1], operands.box(-1))
    else:
        where = operands.box(0), _described(form, operands), len(form)
        subscripts.write(site, *where, operands.box(-1), kinds=tensor.kinds)


def _call(op: func.CallOp, operands: Operands) -> list[Value]:
    call = func.CallOp(op.callee, op.arguments, [_lowered(type) for type in op.result_types])
    if op.callee.string_value() == enclosing_function(op).sym_name.data:
        with threads.deeper(operands.site):
            builder().insert(call)
    else:
        builder().insert(call)
    return [Value(each) for each in call.results]


def _map(op: dialect.MapOp, operands: Operands) -> list[Value]:
    return [*threads.run_map_blocks([block.string_value() for block in op.blocks], *operands.values)]


_PATTERNS: dict[type[Operation], Callable[[Any, Operands], Value | list[Value] | None]] = {
    dialect.ConstantOp: _constant,
    dialect.VariableOp: _variable,
    dialect.LoadOp: _load,
    dialect.StoreOp: _store,
    dialect.ClearOp: _store,
    dialect.RetainOp: lambda _, operands: retain(*operands.values),
    dialect.ReleaseOp: lambda _, operands: release(*operands.values),
    dialect.PollOp: lambda _, __: poll(),
    dialect.CastOp: _cast,
    dialect.ApplyOp: lambda op, operands: operations.apply(op.label.data, operands),
    dialect.FusedOp: operations.fused,
    dialect.ReadOp: _read,
    dialect.WriteOp: _write,
    dialect.MapOp: _map,
    func.CallOp: _call,
}


class LowerOperation(RewritePattern):
    def __init__(self, unit: Unit, functions: list[func.FuncOp]) -> None:
        self.unit = unit
        # Read beforehand, since an operand has lost its type once it is lowered.
        self.types = {
            op: [type_of(type.content if isinstance(type, CellType) else type) for type in op.operand_types]
            for function in functions
            for op in function.walk()
            if type(op) in _PATTERNS
        }
        self.build: Builder | None = None

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        if op not in self.types:
            return
        self.build = build = self.build or Builder(rewriter)
        build.point = InsertPoint.before(op)
        with writing(self.unit, build):
            operands = Operands(op, self.types[op])
            results = _PATTERNS[type(op)](op, operands)
            if not isinstance(results, list):
                results = [result] if (result := operands.finish(results)) is not None else []
        rewriter.replace(op, [], [each.ssa for each in results])


def _lower_signature(function: func.FuncOp) -> None:
    for block in function.body.blocks:
        for argument in block.args:
            Rewriter.replace_value_with_new_type(argument, _lowered(argument.type))
    sides = function.function_type.inputs, function.function_type.outputs
    function.function_type = FunctionType.from_lists(*([*map(_lowered, side)] for side in sides))
    del function.attributes[COUNTED_ATTRIBUTE]


@dataclass(frozen=True)
class LowerTENLab(ModulePass):
    """Lower the tenlab dialect to plain MLIR and kernels in the teal dialect."""

    name = "tenlab-lower"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        CountReferences().apply(ctx, op)
        functions = [
            each for each in op.ops if isinstance(each, func.FuncOp) and COUNTED_ATTRIBUTE in each.attributes
        ]
        unit = Unit(
            op, has_map_blocks=bool(find(op, dialect.MapOp)), has_large_tensors=may_make_large_tensors(op)
        )
        pattern = LowerOperation(unit, functions)
        for function in functions:
            _lower_signature(function)
        apply_patterns(op, pattern)
        for program in (each for each in functions if each.sym_name.data == dialect.PROGRAM):
            tell_llvm(program, "noinline")
            at = program.location
            with writing(unit, Builder(InsertPoint.at_end(op.body.block))):
                threads.define_entries(at.filename.data if isinstance(at, FileLineColLoc) else "<source>")
