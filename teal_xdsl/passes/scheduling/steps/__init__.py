"""The kinds of schedule step, one to a file. The planner picks steps, and asks these whether they apply."""

from teal_xdsl.core.steps import StepTable
from teal_xdsl.passes.scheduling.steps.collapse import Collapse
from teal_xdsl.passes.scheduling.steps.fuse import Fuse
from teal_xdsl.passes.scheduling.steps.on_gpu import Balance, Block, Spread
from teal_xdsl.passes.scheduling.steps.parallelize import Parallelize
from teal_xdsl.passes.scheduling.steps.prefetch import Prefetch
from teal_xdsl.passes.scheduling.steps.reorder import Reorder
from teal_xdsl.passes.scheduling.steps.share import Share
from teal_xdsl.passes.scheduling.steps.split import Split
from teal_xdsl.passes.scheduling.steps.stage import Stage
from teal_xdsl.passes.scheduling.steps.stream import Stream
from teal_xdsl.passes.scheduling.steps.tensorize import Tensorize
from teal_xdsl.passes.scheduling.steps.unroll import Unroll
from teal_xdsl.passes.scheduling.steps.vectorize import Vectorize
from teal_xdsl.passes.scheduling.steps.widen import Widen
from teal_xdsl.passes.scheduling.steps.workspace import Workspace

STEPS = StepTable(
    kind()
    for kind in (
        Reorder,
        Split,
        Unroll,
        Vectorize,
        Prefetch,
        Stream,
        Collapse,
        Parallelize,
        Stage,
        Tensorize,
        Fuse,
        Workspace,
        Share,
        Widen,
        Spread,
        Block,
        Balance,
    )
)
