"""Building code that the threads of a GPU run."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager

from xdsl.dialects import gpu, llvm
from xdsl.dialects.arith import BitcastOp, ShRUIOp
from xdsl.dialects.builtin import DenseArrayBase, IntegerType, i32, i64
from xdsl.ir import Attribute, Block, Region, SSAValue

from teal_xdsl.core.target import WARP
from teal_xdsl.dialects import arith
from teal_xdsl.ir.builder import INDEX, Builder, Operand
from teal_xdsl.ir.llvm_types import width_of

BLOCK = 256
"""The threads of a block."""
X = gpu.DimensionAttr(gpu.DimensionEnum.X)


@contextmanager
def launch(build: Builder, blocks: Operand, threads: int = BLOCK) -> Generator[None]:
    one, body = build.constant(1), Region(Block([gpu.TerminatorOp()], arg_types=[INDEX] * 12))
    with build.inside(
        gpu.LaunchOp(body, [build.operand(blocks), one, one], [build.constant(threads), one, one])
    ):
        yield


def nvvm(build: Builder, name: str, operands: Sequence[SSAValue], *results: Attribute) -> Sequence[SSAValue]:
    """An intrinsic for which the gpu dialect has no op with the same meaning."""
    types = [llvm.LLVMStructType.from_type_list(results)] if len(results) > 1 else results
    call = build.insert(llvm.CallIntrinsicOp(f"llvm.nvvm.{name}", operands, types))
    if len(results) < 2:
        return call.results
    return [
        build.value(llvm.ExtractValueOp(DenseArrayBase.from_list(i64, [number]), call.results[0], type))
        for number, type in enumerate(results)
    ]


class Group:
    """The neighbouring threads of a warp that work on one chunk."""

    def __init__(self, build: Builder, size: int) -> None:
        self.build, self.size = build, size
        thread = build.value(gpu.ThreadIdOp(X))
        self.number = build.div(build.add(build.mul(build.value(gpu.BlockIdOp(X)), BLOCK), thread), size)
        if size > 1:
            self.lane = build.rem(thread, size)
            first = build.index_cast(build.sub(build.rem(thread, WARP), self.lane), i32)
            self.members = build.value(
                arith.ShLIOp(build.constant(-1 if size == WARP else 2**size - 1, i32), first)
            )

    def wait(self) -> None:
        """Until all have come here, and their writes are visible to each other."""
        nvvm(self.build, "bar.warp.sync", [self.members])

    def exchange(self, value: SSAValue, distance: int) -> SSAValue:
        """That of the lane whose number differs by this bit. A shuffle moves 32 bits."""
        build, bits = self.build, IntegerType(width_of(value.type))
        wide = IntegerType(max(bits.bitwidth, 32))

        def retyped(value: SSAValue, type: Attribute) -> SSAValue:
            before, after = width_of(value.type), width_of(type)
            kind = BitcastOp if before == after else arith.ExtUIOp if before < after else arith.TruncIOp
            return value if value.type == type else build.emit(kind, type, value)

        whole, received = retyped(retyped(value, bits), wide), build.constant(0, wide)
        for shift in (build.constant(each, wide) for each in range(0, wide.bitwidth, 32)):
            word = retyped(build.value(ShRUIOp(whole, shift)), i32)
            operands = [self.members, word, build.constant(distance, i32), build.constant(WARP - 1, i32)]
            (other,) = nvvm(build, "shfl.sync.bfly.i32", operands, i32)
            received = build.value(
                arith.OrIOp(received, build.value(arith.ShLIOp(retyped(other, wide), shift)))
            )
        return retyped(retyped(received, bits), value.type)
