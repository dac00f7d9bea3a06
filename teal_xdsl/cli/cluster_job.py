"""A job whose operands the workers read, and whose results stay with them until they are written."""

import math
from functools import cache
from pathlib import Path
from typing import Any

from teal_xdsl.cli.job import Operands, SourceJob
from teal_xdsl.cli.operands import fitted, make_operands, with_declared_fill
from teal_xdsl.cli.summary import summarize
from teal_xdsl.core.dtypes import DType
from teal_xdsl.distributed import Sharded, gather, shard
from teal_xdsl.distributed.reading import read_any_order
from teal_xdsl.distributed.sharded import with_fill
from teal_xdsl.distributed.writing import write_among
from teal_xdsl.plumbing.atomic import Outputs
from teal_xdsl.runtime.kernel import Kernel
from teal_xdsl.runtime.tensor import tensor as as_tensor

_MOST_SUMMARIZED = 2**24


class ClusterJob(SourceJob):
    def operands(self) -> Operands:
        read = cache(read_any_order)

        def load(name: str, path: str) -> Any:
            found = read(path, self.hints[name])
            if isinstance(found, Sharded) and found.ndim == self.program.interface.orders[name]:
                return with_declared_fill(self.program, name, found, path, with_fill)
            return fitted(self.program, name, as_tensor(gather(found)), path)

        operands = make_operands(self.program, self.values, self.hints, self.requirements, load)
        tensors = [name for name, value in operands.items() if getattr(value, "shape", ())]
        if tensors and not any(isinstance(value, Sharded) for value in operands.values()):
            largest = max(tensors, key=lambda name: math.prod(operands[name].shape))
            operands[largest] = shard(operands[largest])
        return operands

    def run(self) -> dict[str, object]:
        results = Kernel(self.dispatcher)(**self.operands())
        return dict(zip(self.result_names, results if len(self.result_names) > 1 else [results], strict=True))

    def explain(self) -> str:
        return Kernel(self.dispatcher).explain(**self.operands())

    def write(self, outputs: Outputs, path: Path, result: object) -> None:
        write_among(outputs, path, result)

    def summarize(self, name: str, result: object) -> str:
        if not isinstance(result, Sharded) or result.nnz <= _MOST_SUMMARIZED:
            return summarize(name, gather(result))
        declaration = f"{name}: {DType.from_numpy(result.dtype)}[{','.join(map(str, result.shape))}]"
        return f"{declaration} {result.format}, {result.nnz} stored in {len(result.cuts) - 1} parts\n"
