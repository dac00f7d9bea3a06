"""The kinds of schedule step, one to a file. The planner picks steps, and asks these whether they apply."""

from teal_xdsl.model.steps import StepTable
from teal_xdsl.passes.steps.fuse import Fuse
from teal_xdsl.passes.steps.parallelize import Parallelize
from teal_xdsl.passes.steps.prefetch import Prefetch
from teal_xdsl.passes.steps.reorder import Reorder
from teal_xdsl.passes.steps.split import Split
from teal_xdsl.passes.steps.stage import Stage
from teal_xdsl.passes.steps.tensorize import Tensorize
from teal_xdsl.passes.steps.unroll import Unroll
from teal_xdsl.passes.steps.vectorize import Vectorize
from teal_xdsl.passes.steps.widen import Widen
from teal_xdsl.passes.steps.workspace import Workspace

STEPS = StepTable(
    kind()
    for kind in (
        Reorder,
        Split,
        Unroll,
        Vectorize,
        Prefetch,
        Parallelize,
        Stage,
        Tensorize,
        Fuse,
        Workspace,
        Widen,
    )
)
