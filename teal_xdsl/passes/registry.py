"""Every pass by its name. A pass is imported when it is first asked for."""

from collections.abc import Callable
from functools import partial
from importlib import import_module

from xdsl.passes import ModulePass

_PLACES = {
    "teal-to-affine": "pipelines.TealToAffine",
    "teal-to-llvm": "pipelines.TealToLLVM",
    "teal-partition": "partition.PartitionProgram",
    "linalg-to-teal": "linalg.LinalgToTeal",
    "teal-to-linalg": "linalg.TealToLinalg",
    "teal-plan": "plan.PlanProgram",
    "teal-find-support": "find_support.FindSupport",
    "teal-to-loop": "teal_to_loop.TealToLoop",
    "loop-schedule": "schedule.ScheduleLoops",
    "loop-outline-nests": "outline_nests.OutlineNests",
    "loop-parallelize": "parallelize.ParallelizeLoops",
    "sparse-locate": "sparse.locate.LocateEntries",
    "loop-hoist": "hoist.HoistInvariants",
    "sparse-iterate": "sparse.iterate.IterateFibers",
    "sparse-assemble": "sparse.assemble.AssembleResults",
    "sparse-lower-assembly": "sparse.lower_assembly.LowerAssembly",
    "sparse-lower-iteration": "sparse.lower_iteration.LowerIteration",
    "loop-bufferize": "bufferize.Bufferize",
    "loop-tensorize": "tensorize.TensorizeLoops",
    "loop-sum-in-runs": "sum_in_runs.SumInRuns",
    "teal-lower-operators": "lower_operators.LowerOperators",
    "teal-lower-pairs": "lower_pairs.LowerPairs",
    "loop-vectorize": "vectorize.VectorizeLoops",
    "loop-prefetch": "prefetch.PrefetchReads",
    "loop-unroll": "unroll.UnrollLoops",
    "loop-to-affine": "loop_to_affine.LoopToAffine",
    "loop-lower-checks": "lower_checks.LowerChecks",
    "affine-loop-tile": "affine.tile.TileLoops",
    "affine-loop-fusion": "affine.fusion.FuseLoops",
    "affine-loop-unroll": "affine.unroll.UnrollAffineLoops",
    "affine-super-vectorize": "affine.vectorize.SuperVectorize",
    "affine-loop-invariant-code-motion": "affine.invariants.MoveInvariants",
    "normalize-memrefs": "affine.normalize.NormalizeMemRefs",
    "cse": "affine.cse.EliminateCommonSubexpressions",
    "lower-affine": "down.lower_affine.LowerAffine",
    "outline-parallel": "down.outline_parallel.OutlineParallel",
    "convert-scf-to-cf": "down.scf_to_cf.ConvertScfToCf",
    "convert-to-llvm": "down.to_llvm.ConvertToLLVM",
    "add-packed-entry": "down.packed_entry.AddPackedEntry",
    "link-thread-pool": "down.link_thread_pool.LinkThreadPool",
    "tenlab-fuse": ".tenlab.passes.fuse.FuseOperations",
    "tenlab-count-references": ".tenlab.passes.references.CountReferences",
    "tenlab-lower": ".tenlab.passes.lower.LowerTENLab",
}


def _load(place: str) -> type[ModulePass]:
    module, _, name = place.rpartition(".")
    return getattr(import_module(f".{module}", "teal_xdsl.passes"), name)


PASSES: dict[str, Callable[[], type[ModulePass]]] = {
    name: partial(_load, place) for name, place in _PLACES.items()
}
