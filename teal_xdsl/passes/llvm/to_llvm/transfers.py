"""`vector.transfer_read` and `transfer_write` to llvm, for vectors of one dimension.

Upstream's vectorizer makes them. Lanes past the end of the memref are masked off.
"""

from xdsl.dialects import llvm
from xdsl.dialects.builtin import i1, i64
from xdsl.dialects.vector import TransferReadOp, TransferWriteOp
from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineDimExpr

from teal_xdsl.errors import TealError
from teal_xdsl.ir.llvm_types import element_of, lanes_of, llvm_type
from teal_xdsl.passes.llvm.to_llvm.conversion import Conversion, Pattern
from teal_xdsl.passes.llvm.to_llvm.vector import lane_numbers, splat


def _lanes(
    op: TransferReadOp | TransferWriteOp, vector: SSAValue, build: Conversion
) -> tuple[bool, SSAValue, SSAValue]:
    """Whether the lanes are contiguous; if so the first one's address, else that of each; and their mask."""
    type, memref = llvm_type(vector.type), build.memref(op.source)
    if element_of(type) == i1 or len(op.permutation_map.data.results) != 1:
        raise TealError(f"expected a vector of numbers with one dimension, found {vector.type}")
    count, (along,) = lanes_of(type), op.permutation_map.data.results
    numbers, stride, room = lane_numbers(i64, count, build), 0, build.constant(count, i64)
    if isinstance(along, AffineDimExpr):  # or else every lane reads the same element
        stride, size = memref.strides[along.position], build.constant(memref.sizes[along.position], i64)
        room = build.binary(llvm.SubOp, size, build.value(op.indices[along.position]))
    mask = build.compare(numbers, "slt", splat(room, count, build))
    if op.mask:
        mask = build.binary(llvm.AndOp, mask, build.value(op.mask))
    first = build.address(op.source, op.indices, in_bounds=False)
    if stride == 1:
        return True, first, mask
    offsets = build.binary(llvm.MulOp, numbers, splat(build.constant(stride, i64), count, build))
    return False, build.offset(first, offsets, element_of(type), in_bounds=False), mask


def _lower_read(op: TransferReadOp, build: Conversion) -> SSAValue:
    is_contiguous, address, mask = _lanes(op, op.result, build)
    padding = splat(build.value(op.padding), lanes_of(mask.type), build)
    return build.intrinsic(
        "masked.load" if is_contiguous else "masked.gather", address, mask, padding, type=padding.type
    )


def _lower_write(op: TransferWriteOp, build: Conversion) -> None:
    is_contiguous, address, mask = _lanes(op, op.vector, build)
    name = "llvm.masked.store" if is_contiguous else "llvm.masked.scatter"
    build.add(llvm.CallIntrinsicOp(name, [build.value(op.vector), address, mask], []))


PATTERNS: dict[str, Pattern] = {"vector.transfer_read": _lower_read, "vector.transfer_write": _lower_write}
