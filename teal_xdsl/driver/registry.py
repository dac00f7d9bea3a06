"""Every pass of TEAL's by its name."""

from collections.abc import Callable
from functools import partial

from xdsl.passes import ModulePass

from teal_xdsl.driver.pipelines import TealToAffine, TealToLLVM, passes_to
from teal_xdsl.passes.affine.cse import EliminateCommonSubexpressions
from teal_xdsl.passes.affine.fusion import FuseLoops
from teal_xdsl.passes.affine.invariants import MoveInvariants
from teal_xdsl.passes.affine.normalize import NormalizeMemRefs
from teal_xdsl.passes.affine.tile import TileLoops
from teal_xdsl.passes.affine.unroll import UnrollAffineLoops
from teal_xdsl.passes.affine.vectorize import SuperVectorize
from teal_xdsl.passes.control.check_bounds import CheckBounds
from teal_xdsl.passes.llvm.link_thread_pool import LinkThreadPool
from teal_xdsl.passes.llvm.packed_entry import AddPackedEntry
from teal_xdsl.passes.llvm.poll_interrupts import PollInterrupts
from teal_xdsl.passes.teal.gradient import Differentiate
from teal_xdsl.passes.teal.linalg import TealToLinalg
from teal_xdsl.passes.teal.partition import PartitionProgram
from teal_xdsl.passes.teal.weights import FoldConstants, FoldScales, LayOutWeights

_OUTSIDE_THE_PIPELINE: tuple[type[ModulePass], ...] = (
    *(
        TealToAffine,
        TealToLLVM,
        PartitionProgram,
        TealToLinalg,
        Differentiate,
        FoldScales,
        LayOutWeights,
        FoldConstants,
    ),
    *(TileLoops, FuseLoops, UnrollAffineLoops, SuperVectorize, MoveInvariants, NormalizeMemRefs),
    *(EliminateCommonSubexpressions, AddPackedEntry, LinkThreadPool, PollInterrupts, CheckBounds),
)


def _itself(kind: type[ModulePass]) -> type[ModulePass]:
    return kind


PASSES: dict[str, Callable[[], type[ModulePass]]] = {
    kind.name: partial(_itself, kind)
    for kind in (
        *(type(each) for cpu in ("native", "sm_80") for each in passes_to("mlir-llvm", cpu)),
        *_OUTSIDE_THE_PIPELINE,
    )
}
"""A front end adds its own. As in xDSL's table, each is a function, so that it can be imported on demand."""
