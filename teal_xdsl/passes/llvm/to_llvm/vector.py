"""vector to llvm, for vectors of one dimension. LLVM splits those that are wider than a register."""

from functools import partial

from xdsl.dialects import llvm
from xdsl.dialects.arith import FastMathFlagsAttr
from xdsl.dialects.builtin import (
    AnyFloat,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    VectorType,
    i1,
    i8,
    i32,
    i64,
)
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.hints import isa

from teal_xdsl.dialects import vector
from teal_xdsl.dialects.arith import shaped_like
from teal_xdsl.errors import TealError
from teal_xdsl.ir.llvm_builder import Operand
from teal_xdsl.ir.llvm_types import alignment_of, element_of, lanes_of, llvm_type
from teal_xdsl.passes.llvm.to_llvm.arith import lower_to_intrinsic
from teal_xdsl.passes.llvm.to_llvm.conversion import Conversion, Pattern
from teal_xdsl.passes.llvm.to_llvm.memref import is_nontemporal

# Memory

Contiguous = vector.LoadOp | vector.StoreOp | vector.MaskedLoadOp | vector.MaskedStoreOp
Scattered = vector.GatherOp | vector.ScatterOp


def _stored_type(type: Attribute) -> Attribute:
    """A memref keeps each i1 in a byte, where LLVM would pack a vector of them into bits."""
    return shaped_like(type, i8) if element_of(type) == i1 else llvm_type(type)


def _to_memory(old: SSAValue, build: Conversion) -> SSAValue:
    return build.resize(build.value(old), _stored_type(old.type), signed=False)


def _address(op: Contiguous | Scattered, build: Conversion) -> SSAValue:
    """Where the first lane lies, or where each lane does. A lane that is masked off may lie anywhere."""
    if any(stride != 1 for stride in build.memref(op.base).strides[-1:]):
        raise TealError(f"expected a memref whose last stride is 1, found {op.base.type}")
    first = build.address(op.base, op.indices, in_bounds=isinstance(op, vector.LoadOp | vector.StoreOp))
    if not isinstance(op, Scattered):
        return first
    values = op.pass_thru if isinstance(op, vector.GatherOp) else op.value
    return build.offset(
        first, build.value(op.offsets), element_of(_stored_type(values.type)), in_bounds=False
    )


def _lower_load(op: vector.LoadOp, build: Conversion) -> SSAValue:
    type = op.result.type
    return build.resize(
        build.load(_stored_type(type), _address(op, build), alignment_of(type)), llvm_type(type)
    )


def _lower_store(op: vector.StoreOp, build: Conversion) -> None:
    value = _to_memory(op.vector, build)
    stated = op.attributes.get("alignment")
    alignment = stated.value.data if isa(stated, IntegerAttr) else alignment_of(value.type)
    build.store(value, _address(op, build), alignment, nontemporal=is_nontemporal(op))


def _lower_masked_read(name: str, op: vector.MaskedLoadOp | vector.GatherOp, build: Conversion) -> SSAValue:
    otherwise = _to_memory(op.pass_thru, build)
    read = build.intrinsic(name, _address(op, build), build.value(op.mask), otherwise, type=otherwise.type)
    return build.resize(read, llvm_type(op.result.type))


def _lower_masked_write(name: str, op: vector.MaskedStoreOp | vector.ScatterOp, build: Conversion) -> None:
    operands = [_to_memory(op.operands[-1], build), _address(op, build), build.value(op.mask)]
    build.add(llvm.CallIntrinsicOp(f"llvm.{name}", operands, []))


# Lanes


def splat(scalar: SSAValue, lanes: int, build: Conversion) -> SSAValue:
    first = build.with_lane(build.poison(VectorType(scalar.type, [lanes])), 0, scalar)
    return build.shuffle(first, [0] * lanes)


def lane_numbers(type: IntegerType, lanes: int, build: Conversion) -> SSAValue:
    numbers = VectorType(type, [lanes])
    return build.hoist(llvm.ConstantOp(DenseIntOrFPElementsAttr.from_list(numbers, range(lanes)), numbers))


def _lower_broadcast(op: vector.BroadcastOp, build: Conversion) -> SSAValue:
    source, type = build.value(op.source), llvm_type(op.vector.type)
    if source.type == type:
        return source
    return splat(source if source.type == element_of(type) else build.lane(source, 0), lanes_of(type), build)


def _lower_step(op: vector.StepOp, build: Conversion) -> SSAValue:
    return lane_numbers(i64, lanes_of(llvm_type(op.result.type)), build)


def _lower_create_mask(op: vector.CreateMaskOp, build: Conversion) -> SSAValue:
    lanes = lanes_of(llvm_type(op.mask_vector.type))
    # Clamped, so that the lanes can be compared at 32 bits, in half as many registers.
    count = build.intrinsic("smax", build.intrinsic("smin", build.value(op.operands[0]), lanes), 0)
    return build.compare(
        lane_numbers(i32, lanes, build), "slt", splat(build.resize(count, i32), lanes, build)
    )


def _lower_constant_mask(op: vector.ConstantMaskOp, build: Conversion) -> SSAValue:
    lanes = lanes_of(llvm_type(op.result.type))
    return build.compare(
        lane_numbers(i32, lanes, build), "slt", min(op.mask_dim_sizes.get_values()[0], lanes)
    )


def _lane(op: vector.ExtractOp | vector.InsertOp, build: Conversion) -> Operand:
    if len(position := op.get_mixed_position()) != 1:
        raise TealError(f"expected one position, found {len(position)}")
    return position[0] if isinstance(position[0], int) else build.value(position[0])


def _lower_extract(op: vector.ExtractOp, build: Conversion) -> SSAValue:
    return build.lane(build.value(op.vector), _lane(op, build))


def _lower_insert(op: vector.InsertOp, build: Conversion) -> SSAValue:
    return build.with_lane(build.value(op.dest), _lane(op, build), build.value(op.source))


def _lower_from_elements(op: vector.FromElementsOp, build: Conversion) -> SSAValue:
    result = build.poison(llvm_type(op.result.type))
    for lane, element in enumerate(op.elements):
        result = build.with_lane(result, lane, build.value(element))
    return result


def _lower_shuffle(op: vector.ShuffleOp, build: Conversion) -> SSAValue:
    if op.v1.type != op.v2.type:
        raise TealError("expected two vectors of one length")
    mask = DenseArrayBase.from_list(i32, op.mask.get_values())
    return build.emit(llvm.ShuffleVectorOp, llvm_type(op.result.type), *build.each(op.operands), mask=mask)


def _lower_bitcast(op: vector.BitcastOp, build: Conversion) -> SSAValue:
    return build.emit(llvm.BitcastOp, llvm_type(op.result.type), build.value(op.source))


# Reductions

_INTEGER_OPERATORS: dict[str, type[Operation]] = {
    "add": llvm.AddOp,
    "mul": llvm.MulOp,
    "and": llvm.AndOp,
    "or": llvm.OrOp,
    "xor": llvm.XOrOp,
}
# The intrinsics that reduce a vector, and that combine two scalars.
_EXTREMA = {
    **{
        "minsi": ("smin", "smin"),
        "maxsi": ("smax", "smax"),
        "minui": ("umin", "umin"),
        "maxui": ("umax", "umax"),
    },
    **{"minnumf": ("fmin", "minnum"), "maxnumf": ("fmax", "maxnum")},
    **{"minimumf": ("fminimum", "minimum"), "maximumf": ("fmaximum", "maximum")},
}


def _reduce_floats(
    kind: str, source: SSAValue, start: SSAValue | None, flags: FastMathFlagsAttr, build: Conversion
) -> SSAValue:
    """From left to right, or with `reassoc` by halves. Either way, the order is not left to LLVM."""
    combine, type = llvm.FAddOp if kind == "add" else llvm.FMulOp, element_of(source.type)
    assert isinstance(type, AnyFloat)
    while FastMathFlag.REASSOC in flags.data and (lanes := lanes_of(source.type)) % 2 == 0:
        halves = build.shuffle(source, range(lanes // 2)), build.shuffle(source, range(lanes // 2, lanes))
        source = build.binary(combine, *halves)
    if start is None and lanes_of(source.type) == 1:
        return build.lane(source, 0)
    start = start or build.hoist(llvm.ConstantOp(FloatAttr(0.0 if kind == "add" else 1.0, type), type))
    return build.intrinsic(f"vector.reduce.f{kind}", start, source)


def _lower_reduction(op: vector.ReductionOp, build: Conversion) -> SSAValue:
    kind, source, type = op.kind.data.value, build.value(op.vector), llvm_type(op.dest.type)
    start = build.value(op.acc) if op.acc else None
    if kind in ("add", "mul") and isinstance(type, AnyFloat):
        return _reduce_floats(kind, source, start, op.fastmath, build)
    if kind in _EXTREMA:
        reduce, combine = _EXTREMA[kind]
        result = build.intrinsic(f"vector.reduce.{reduce}", source, type=type)
        return build.intrinsic(combine, start, result) if start else result
    result = build.intrinsic(f"vector.reduce.{kind}", source, type=type)
    return build.binary(_INTEGER_OPERATORS[kind], start, result) if start else result


PATTERNS: dict[str, Pattern] = {
    "vector.load": _lower_load,
    "vector.store": _lower_store,
    "vector.maskedload": partial(_lower_masked_read, "masked.load"),
    "vector.gather": partial(_lower_masked_read, "masked.gather"),
    "vector.maskedstore": partial(_lower_masked_write, "masked.store"),
    "vector.scatter": partial(_lower_masked_write, "masked.scatter"),
    "vector.broadcast": _lower_broadcast,
    "vector.step": _lower_step,
    "vector.create_mask": _lower_create_mask,
    "vector.constant_mask": _lower_constant_mask,
    "vector.extract": _lower_extract,
    "vector.insert": _lower_insert,
    "vector.from_elements": _lower_from_elements,
    "vector.shuffle": _lower_shuffle,
    "vector.bitcast": _lower_bitcast,
    "vector.fma": partial(lower_to_intrinsic, "fma"),
    "vector.reduction": _lower_reduction,
}
