"""What code that runs inside Python tells it, and asks it. An object for a C program has none of this."""

from xdsl.ir import Operation

from teal_xdsl.ir.analysis import ancestors

HOSTED = "teal.hosted"
"""On a module that is compiled for this process."""
BRIEF = "teal.brief"
"""On a function whose nests are expected to end in a moment."""
POLLED = "teal.polled"
"""On a module whose loops must look out for an interrupt."""
FOR_GPU = "gpu.container_module"
"""On a module whose loops run on a GPU."""
IS_STOPPED = "teal_is_stopped"


def is_for_gpu(op: Operation) -> bool:
    return any(FOR_GPU in each.attributes for each in (op, *ancestors(op)))


def is_hosted(op: Operation) -> bool:
    return any(HOSTED in each.attributes for each in (op, *ancestors(op)))
