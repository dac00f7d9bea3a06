"""TEAL, which needs only the program."""

from functools import partial
from typing import Any

import teal_xdsl as teal
from benchmarks.contenders import Way, Ways
from benchmarks.everyday import TABLE
from benchmarks.inputs import Entries, sparse
from benchmarks.workloads import Operands, Workload


def as_tensors(workload: Workload, operands: Operands) -> Operands:
    def convert(operand: Any) -> Any:
        if isinstance(operand, Entries):
            return teal.from_coo(*operand, "csf")
        if sparse.issparse(operand):
            return teal.tensor(operand, "csr" if operand.format == "csr" else "dcsr", fill=workload.fill)
        return operand

    return {name: convert(operand) for name, operand in operands.items()}


def ways(workload: Workload, operands: Operands, schedule: str | None, *, raw: bool) -> Ways:
    """On `Tensor`s, or on raw SciPy matrices, which TEAL checks at every call."""
    matrices = [name for name, operand in operands.items() if sparse.issparse(operand)]
    if not workload.program:
        yield Way(partial(teal.jit(TABLE[workload.name].numpy), **as_tensors(workload, operands)))
    elif not raw:
        kernel = teal.compile(workload.program, schedule=schedule)
        yield Way(partial(kernel, **as_tensors(workload, operands)), export)
    elif matrices:
        declaration = f"{', '.join(matrices)}: fill {workload.fill}\n" if workload.fill else ""
        kernel = teal.compile(declaration + workload.program, schedule=schedule)
        yield Way(partial(kernel, **operands), export)


def explain(workload: Workload, operands: Operands, schedule: str | None) -> str:
    return teal.compile(workload.program, schedule=schedule).explain(**as_tensors(workload, operands))


def load_compiler() -> None:
    """Import the compiler and start the threads, so that no kernel is charged for that."""
    teal.evaluate("s = A(i,j)", A=teal.tensor(sparse.eye_array(2**18, format="csr")))


def export(result: Any) -> Any:
    return result.to_scipy() if isinstance(result, teal.Tensor) else result
