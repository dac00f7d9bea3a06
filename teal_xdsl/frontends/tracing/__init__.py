"""NumPy code as it is: `jit` runs a function on stand-ins, which record it as a graph of arrays."""

from teal_xdsl.frontends.tracing import arranging, computing, kernels
from teal_xdsl.frontends.tracing.control import cond, while_loop
from teal_xdsl.frontends.tracing.gradients import grad, value_and_grad
from teal_xdsl.frontends.tracing.jitted import jit
from teal_xdsl.frontends.tracing.pytorch import as_torch
from teal_xdsl.frontends.tracing.stand_in import FUNCTIONS

__all__ = ["as_torch", "cond", "grad", "jit", "value_and_grad", "while_loop"]

FUNCTIONS.update(arranging.FUNCTIONS | computing.FUNCTIONS | kernels.FUNCTIONS)
