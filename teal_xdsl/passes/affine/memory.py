"""What memory an op reads and writes, and which memrefs may be the same memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.dialects import func, scf
from xdsl.dialects.builtin import AffineMapAttr, MemRefType, StridedLayoutAttr, VectorType
from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.ir.affine import AffineExpr
from xdsl.traits import IsTerminator, SymbolTable, is_side_effect_free
from xdsl.utils.hints import isa

from teal_xdsl.dialects import affine, arith, memref, vector
from teal_xdsl.ir.analysis import ancestors, is_defined_in
from teal_xdsl.ir.to_terms import signature_of
from teal_xdsl.passes.affine.formulas import Leaf, applied

_CONTROL_FLOW = (affine.ForOp, affine.IfOp, scf.ForOp, scf.IfOp, scf.WhileOp)
_SCALAR_LOADS, _SCALAR_STORES = (affine.LoadOp, memref.LoadOp), (affine.StoreOp, memref.StoreOp)
_LOADS = (*_SCALAR_LOADS, vector.LoadOp, vector.MaskedLoadOp)
_STORES = (*_SCALAR_STORES, vector.StoreOp, vector.MaskedStoreOp)


@dataclass(frozen=True)
class Access:
    op: Operation
    is_write: bool
    memory: SSAValue | None = None
    """None for any memory at all."""
    subscripts: Sequence[AffineExpr] | None = None
    """None for any entry."""
    lanes: int = 1
    """How many neighbours along the last dimension."""

    def __str__(self) -> str:
        name = self.memory and self.memory.name_hint
        return f"{self.op.name} on %{name}" if name else self.op.name


def accesses_in(root: Operation) -> list[Access]:
    return [access for op in root.walk() if (access := access_of(op))]


def access_of(op: Operation) -> Access | None:
    """Of the op itself, and not of those inside it."""
    memory = next((each for each in op.operands if isinstance(each.type, MemRefType)), None)
    if isinstance(op, _LOADS + _STORES):
        is_affine = isinstance(op, affine.LoadOp | affine.StoreOp)
        subscripts = applied(op.map, op.indices) if is_affine else [*map(Leaf, op.indices)]
        shapes = [each.get_shape() for each in (*op.operand_types, *op.result_types) if isa(each, VectorType)]
        if isinstance(op, _SCALAR_LOADS + _SCALAR_STORES) or not shapes:
            return Access(op, isinstance(op, _STORES), memory, subscripts)
        if len(shapes[0]) == 1:
            return Access(op, isinstance(op, _STORES), memory, subscripts, shapes[0][0])
    if isinstance(op, vector.GatherOp | vector.ScatterOp | memref.AtomicRMWOp | memref.DeallocOp):
        return Access(op, not isinstance(op, vector.GatherOp), memory)
    is_harmless = isinstance(op, (*_CONTROL_FLOW, memref.AllocOp, memref.AllocaOp, memref.PrefetchOp))
    if is_harmless or op.has_trait(IsTerminator) or only_computes(op) or _only_advises(op):
        return None
    return Access(op, is_write=True)


def only_computes(op: Operation) -> bool:
    if op.regions or not op.results:
        return False
    # xDSL does not state that these have no effects.
    unmarked = (affine.MinOp, vector.CreateMaskOp, vector.ReductionOp)
    return isinstance(op, unmarked) or op.dialect_name() in ("arith", "math") or is_side_effect_free(op)


def _only_advises(op: Operation) -> bool:
    """The call that follows each of TEAL's allocations, and asks for huge pages."""
    callee = SymbolTable.lookup_symbol(op, op.callee) if isinstance(op, func.CallOp) else None
    return (
        isinstance(callee, func.FuncOp)
        and not callee.is_declaration
        and all(
            each.callee.string_value() == "madvise" if isinstance(each, func.CallOp) else not access_of(each)
            for each in callee.body.walk()
        )
    )


def origins(memory: SSAValue) -> Iterator[SSAValue]:
    """The memrefs of which this one is a view."""
    op = memory.owner
    if isinstance(op, Operation) and (op.dialect_name() == "memref" or isinstance(op, arith.SelectOp)):
        sources = [each for each in op.operands if isinstance(each.type, MemRefType)]
        if sources and only_computes(op):
            yield from (origin for source in sources for origin in origins(source))
            return
    yield memory


def is_allocation(origin: SSAValue) -> bool:
    return isinstance(origin.owner, memref.AllocOp | memref.AllocaOp)


def _function_of(origin: SSAValue) -> func.FuncOp | None:
    """If the value is one of its arguments."""
    op = origin.owner.parent_op()
    return op if isinstance(op, func.FuncOp) and origin.owner is op.body.first_block else None


def _overlaps_no_argument(origin: SSAValue) -> bool:
    """True of a result under TEAL's C convention, and of an argument marked `llvm.noalias`."""
    if not (function := _function_of(origin)) or not isinstance(origin, BlockArgument):
        return False
    if function.arg_attrs and "llvm.noalias" in function.arg_attrs.data[origin.index].data:
        return True
    if not (signature := signature_of(function)):
        return False
    operands = sum(1 + len(each.type.arrays()) * each.type.is_sparse for each in signature.operands)
    return origin.index < len(function.args) - operands


def may_alias(left: SSAValue | None, right: SSAValue | None) -> bool:
    def are_apart(*pair: SSAValue) -> bool:
        is_known = pair[0] is not pair[1] and all(is_allocation(each) or _function_of(each) for each in pair)
        return is_known and any(is_allocation(each) or _overlaps_no_argument(each) for each in pair)

    return not (left and right and all(are_apart(a, b) for a in origins(left) for b in origins(right)))


def may_conflict(first: Access, second: Access) -> bool:
    """Whatever their subscripts."""
    return (first.is_write or second.is_write) and may_alias(first.memory, second.memory)


def repeats_entries(memory: SSAValue) -> bool:
    """Whether its type lets different subscripts name one entry. Dynamic strides are trusted not to."""
    type = SSAValue.get(memory, type=MemRefType).type
    if not isinstance(type.layout, StridedLayoutAttr):
        return isinstance(type.layout, AffineMapAttr)
    axes = zip(type.layout.get_strides(), type.get_shape(), strict=True)
    reach = 0
    for stride, extent in sorted((abs(s), n) for s, n in axes if s is not None and n != 1):
        if stride <= reach:
            return True
        reach += stride * (extent - 1 if extent >= 0 else 1)
    return False


def is_private(memory: SSAValue | None, loop: Operation) -> bool:
    """Whether no value in this memory enters or leaves an iteration, as in an inner loop's accumulator."""
    if memory is None:
        return False
    if all(is_allocation(each) and is_defined_in(each, loop) for each in origins(memory)):
        return True
    if not isinstance(memory.owner, memref.AllocaOp) or memory.owner.memref.type.get_num_dims():
        return False
    around = {loop, *ancestors(loop)}
    for user in (use.operation for use in memory.uses):
        if not isinstance(user, _SCALAR_STORES):
            lifetime = _lifetime(user, memory) if isinstance(user, _SCALAR_LOADS) else []
            if not lifetime or not around.isdisjoint(lifetime):
                return False
    return True


def _lifetime(load: Operation, cell: SSAValue) -> list[Operation]:
    """The ops since the last store that surely precedes a load. Empty if there is no such store."""
    for op in (load, *ancestors(load)):
        since = [op]
        while earlier := since[-1].prev_op:
            if isinstance(earlier, _SCALAR_STORES) and earlier.memref is cell:
                return since
            since.append(earlier)
    return []
