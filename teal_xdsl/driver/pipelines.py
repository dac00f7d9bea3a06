"""The order of the passes. Each leaves alone what it does not know, so a pipeline may start at any stage."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from teal_xdsl.backend.targets import target_for
from teal_xdsl.core.intrinsic import Intrinsic
from teal_xdsl.ir.context import make_context
from teal_xdsl.passes.control.check_interrupts import CheckForInterrupts
from teal_xdsl.passes.control.expand_math import ExpandMath
from teal_xdsl.passes.control.loop_to_affine import LoopToAffine
from teal_xdsl.passes.control.lower_affine import LowerAffine
from teal_xdsl.passes.control.lower_checks import LowerChecks
from teal_xdsl.passes.control.lower_pairs import LowerPairs
from teal_xdsl.passes.llvm.outline_parallel import OutlineParallel
from teal_xdsl.passes.llvm.scf_to_cf import ConvertScfToCf
from teal_xdsl.passes.llvm.to_llvm import ConvertToLLVM
from teal_xdsl.passes.memory.bufferize import Bufferize
from teal_xdsl.passes.memory.reuse import ReuseMemory
from teal_xdsl.passes.memory.scratchpad import ShareScratchpad
from teal_xdsl.passes.scheduling.apply_steps import ScheduleLoops
from teal_xdsl.passes.scheduling.outline_blocks import OutlineBlocks
from teal_xdsl.passes.scheduling.outline_nests import OutlineNests
from teal_xdsl.passes.scheduling.parallelize import ParallelizeLoops
from teal_xdsl.passes.sparse.assemble import AssembleResults
from teal_xdsl.passes.sparse.hoist import HoistInvariants
from teal_xdsl.passes.sparse.iterate import IterateFibers
from teal_xdsl.passes.sparse.locate import LocateEntries
from teal_xdsl.passes.sparse.lower_assembly import LowerAssembly
from teal_xdsl.passes.sparse.lower_iteration import LowerIteration
from teal_xdsl.passes.teal.find_support import FindSupport
from teal_xdsl.passes.teal.linalg import LinalgToTeal
from teal_xdsl.passes.teal.plan import PlanProgram, explain
from teal_xdsl.passes.teal.to_loop import TealToLoop
from teal_xdsl.passes.vector.collapse import CollapseLoops
from teal_xdsl.passes.vector.lower_operators import LowerOperators
from teal_xdsl.passes.vector.peel import PeelBorders
from teal_xdsl.passes.vector.prefetch import PrefetchReads
from teal_xdsl.passes.vector.split_complex import SplitComplex
from teal_xdsl.passes.vector.stream_stores import StreamStores
from teal_xdsl.passes.vector.sum_in_runs import SumInRuns
from teal_xdsl.passes.vector.tensorize import TensorizeLoops
from teal_xdsl.passes.vector.unroll import UnrollLoops
from teal_xdsl.passes.vector.vectorize import VectorizeLoops

__all__ = ["TealToAffine", "TealToLLVM", "explain", "lower", "passes_to"]


def passes_to(
    stage: str, cpu: str = "native", threads: bool = True, intrinsics: Sequence[Intrinsic] = ()
) -> Sequence[ModulePass]:
    gpu = _GpuPasses(cpu) if target_for(cpu).is_device else None
    on_cpu = [
        TensorizeLoops(cpu, tuple(intrinsics)),
        SumInRuns(),
        LowerOperators(),
        CollapseLoops(),
        SplitComplex(),
        VectorizeLoops(cpu),
        UnrollLoops(),
        PeelBorders(),
        PrefetchReads(),
        StreamStores(cpu),
    ]
    to_affine = [
        # teal: what to compute
        LinalgToTeal(),
        PlanProgram(cpu, threads, intrinsics=tuple(intrinsics)),
        FindSupport(),
        # loop: in what order
        TealToLoop(),
        ScheduleLoops(cpu),
        OutlineBlocks(),
        OutlineNests(),
        gpu.spread if gpu else ParallelizeLoops(threads),
        # sparse_tensor: which coordinates, and how results are built
        LocateEntries(),
        HoistInvariants(),
        IterateFibers(),
        AssembleResults(),
        LowerAssembly(),
        LowerIteration(),
        # memory, arithmetic and vectors
        Bufferize(),
        ReuseMemory(),
        *(gpu.before_affine if gpu else on_cpu),
        LoopToAffine(cpu),
        LowerPairs(),
        ShareScratchpad(),
        CheckForInterrupts(),
        LowerChecks(),
    ]
    to_scf = [*to_affine, LowerAffine()]
    stages: dict[str, Sequence[ModulePass]] = {"mlir-affine": to_affine, "mlir-scf": to_scf}
    if gpu:
        stages["mlir-gpu"] = [*to_scf, ExpandMath(cpu), gpu.outline]
        stages["mlir-llvm"] = [*stages["mlir-gpu"], ConvertScfToCf(), gpu.to_llvm]
    else:
        stages["mlir-llvm"] = [
            *to_scf,
            ExpandMath(cpu),
            OutlineParallel(),
            ConvertScfToCf(),
            ConvertToLLVM(cpu),
        ]
    return stages[stage]


class _GpuPasses:
    """They are imported only for a program that needs them."""

    def __init__(self, cpu: str) -> None:
        from teal_xdsl.passes.gpu import balance, lanes, outline, spread, tiles, to_llvm

        self.spread, self.outline = spread.SpreadLoops(), outline.OutlineKernels()
        self.before_affine = [
            balance.BalanceRows(),
            tiles.TileBlocks(cpu),
            SumInRuns(),
            LowerOperators(),
            lanes.MapLanes(),
        ]
        self.to_llvm = to_llvm.ConvertGpuToLLVM()


def lower(
    module: ModuleOp,
    stage: str,
    *,
    cpu: str = "native",
    threads: bool = True,
    intrinsics: Sequence[Intrinsic] = (),
) -> None:
    context = make_context()
    for each in passes_to(stage, cpu, threads, intrinsics):
        each.apply(context, module)


@dataclass(frozen=True)
class TealToAffine(ModulePass):
    """Plan and lower the teal dialect to affine, scf, arith, math, memref, vector and func."""

    name = "teal-to-affine"
    cpu: str = "native"
    threads: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        lower(op, "mlir-affine", cpu=self.cpu, threads=self.threads)


@dataclass(frozen=True)
class TealToLLVM(ModulePass):
    """Lower a module at any stage to the llvm dialect."""

    name = "teal-to-llvm"
    cpu: str = "native"
    threads: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        lower(op, "mlir-llvm", cpu=self.cpu, threads=self.threads)
