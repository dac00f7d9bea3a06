"""Turn the vector stores marked `stream` into ones that pass the cache by, where that can pay.

update assign y[i], v {stream}   becomes   if y is large and y[i] is aligned { vector.store {nontemporal} }
                                           else { vector.store }
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import llvm, scf
from xdsl.dialects.builtin import BoolAttr, IntegerAttr, ModuleOp, i64
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from teal_xdsl.backend.targets import target_for
from teal_xdsl.dialects import loop, memref, vector
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.analysis import erase, find, top_level
from teal_xdsl.ir.builder import Builder, element_type
from teal_xdsl.ir.entries import CACHE_LINE, address_of
from teal_xdsl.ir.llvm_types import lanes_of, size_of


def _may_stream(build: Builder, op: loop.UpdateOp, least_bytes: int, alignment: int) -> SSAValue:
    size, layout = (
        size_of(element_type(op.value.type)),
        build.insert(memref.ExtractStridedMetaDataOp(op.target)),
    )
    is_large = build.compare("sge", build.mul(layout.sizes[0], layout.strides[0]), least_bytes // size)
    offset = build.rem(address_of(build, op.target, op.subscripts), alignment)
    return build.all(is_large, build.compare("eq", offset, 0))


def _stream(op: loop.UpdateOp, least_bytes: int) -> None:
    build, size = Builder(InsertPoint.before(op)), size_of(element_type(op.value.type))
    alignment = min(size * lanes_of(op.value.type), CACHE_LINE)
    past, plain = (vector.StoreOp(op.value, op.target, op.subscripts) for _ in range(2))
    past.nontemporal, past.attributes["alignment"] = BoolAttr.from_bool(True), IntegerAttr(alignment, i64)
    condition = _may_stream(build, op, least_bytes, alignment)
    build.insert(scf.IfOp(condition, [], [past, scf.YieldOp()], [plain, scf.YieldOp()]))
    past.location = plain.location = op.location
    erase(op)


@dataclass(frozen=True)
class StreamStores(ModulePass):
    name = "loop-stream-stores"
    cpu: str = "native"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        marked = [each for each in find(op, loop.UpdateOp) if Mark.STREAM.take(each)]
        if not (streaming := target_for(self.cpu).streaming):
            return
        nests: dict[Operation, None] = dict.fromkeys(map(top_level, marked))
        for each in marked:
            _stream(each, streaming.least_bytes)
        # Another thread's stores are ordered by the atomic operation with which it reports back.
        for nest in nests:
            Builder(InsertPoint.after(nest)).insert(llvm.CallIntrinsicOp(streaming.fence, [], []))
