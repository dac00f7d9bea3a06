"""A call with an operand on the cluster: checked as a local one is, then partitioned and run."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp

from teal_xdsl.core.schedule import parse_schedule
from teal_xdsl.core.sharding import Layout
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.distributed.cluster import Cluster
from teal_xdsl.distributed.executor import Driver, Value
from teal_xdsl.distributed.pieces import join
from teal_xdsl.distributed.sharded import Sharded, cluster_of, from_dask_array, gather, layout_of, spread_of
from teal_xdsl.distributed.spread import as_type
from teal_xdsl.driver.compiler import compiling
from teal_xdsl.driver.request import Request
from teal_xdsl.errors import TealError, TealWarning
from teal_xdsl.ir.analysis import find
from teal_xdsl.ir.context import make_context
from teal_xdsl.passes.teal.partition import PartitionProgram, set_layouts
from teal_xdsl.runtime.calling.operands import (
    bind_operands,
    bind_outputs,
    check_output_dtypes,
    with_expected_names,
)
from teal_xdsl.runtime.execution.dispatch import Dispatcher, Outputs, Variant
from teal_xdsl.runtime.execution.routine import IndicesTooNarrowError
from teal_xdsl.runtime.remote import is_dask_array
from teal_xdsl.runtime.tensors.storage import Storage, index_bits


def run(program: Dispatcher, out: object, operands: Mapping[str, object]) -> Any:
    try:
        results = _Call(program, out, operands).run()
    except IndicesTooNarrowError:
        results = _Call(program, out, operands, 64).run()
    return results[0] if len(results) == 1 else tuple(results)


def explain(program: Dispatcher, out: object, operands: Mapping[str, object]) -> str:
    call = _Call(program, out, operands)
    with compiling():
        (function,) = find(_module(call.variant, call.layouts), func.FuncOp)
        return PartitionProgram(len(call.cluster.threads)).explain(function)


class _Call:
    def __init__(
        self, program: Dispatcher, out: object, given: Mapping[str, Any], least_bits: int = 32
    ) -> None:
        if out is not None and "out" in program.interface.operands:
            out, given = None, {**given, "out": out}
        for name in program.interface.extent_operands:
            raise program.error_at(name, f"with sharded operands, a tensor must tell the extent {name}")
        self.cluster = _cluster_for(given)
        given = {
            name: from_dask_array(self.cluster, value) if is_dask_array(value) and value.ndim else value
            for name, value in with_expected_names(program, given).items()
        }
        # A sharded operand is checked and typed through an empty tensor like it, which stands in for it.
        stand_ins = {name: _stand_in(value) for name, value in given.items() if isinstance(value, Sharded)}
        self.storages = bind_operands(program, given | stand_ins)
        self.sharded: dict[int, Sharded] = {}
        for number, value in enumerate(map(given.get, program.interface.operands)):
            if isinstance(value, Sharded):
                self.sharded[number] = value
                type = _with_wide_indices(self.storages[number].type, value.shape, least_bits)
                self.storages[number] = Storage(type, value.shape, self.storages[number].arrays)
        self.outputs: Outputs = () if out is None else bind_outputs(program, out)
        self.variant, _ = program.variant_for(self.storages, self.outputs, least_bits)
        check_output_dtypes(program, self.variant.signature, self.outputs)
        if self.variant.narrowings:
            self.variant.check_scalars(self.storages)

    @property
    def layouts(self) -> tuple[Layout, ...]:
        """Counts are rounded, so that an iteration whose entries vary keeps its driver."""
        layouts = [
            layout_of(self.sharded[number])
            if number in self.sharded
            else Layout(each.shape, each.values.size)
            for number, each in enumerate(self.storages)
        ]
        signature = self.variant.signature
        outputs = zip(signature.results, self.outputs, strict=False)
        shapes = {result.name: output.shape for result, output in outputs if output is not None}
        layouts += [Layout((shapes[axis.tensor][axis.dimension],), 0) for axis in signature.given_axes]
        return tuple(replace(each, entries=int(float(f"{each.entries:.1e}"))) for each in layouts)

    def run(self) -> list[object]:
        cluster, values = self.cluster, list[Value](self.storages)
        for number, sharded in sorted(self.sharded.items(), key=lambda item: -item[1].nnz):
            cluster.follow(spread_of(sharded).parts)
            values[number] = as_type(cluster, spread_of(sharded), self.storages[number].type)
        spreads = _driver(self.variant, self.layouts, len(cluster.threads)).run(cluster, values)
        results: list[object] = [
            Sharded(cluster, each) if each.shape else cluster.fetch(each.parts)[0].to_numpy()[()]
            for each in spreads
        ]
        for number, output in enumerate(self.outputs):
            if output is not None:
                output[...] = gather(results[number])
                results[number] = output
        return results


def _cluster_for(operands: Mapping[str, object]) -> Cluster:
    clusters = [cluster_of(value) for value in operands.values() if isinstance(value, Sharded)]
    if any(each.client is not clusters[0].client for each in clusters):
        raise TealError("the sharded operands belong to different Dask clients; make them all with one")
    return clusters[0] if clusters else Cluster()


def _stand_in(sharded: Sharded) -> object:
    return join(spread_of(sharded).type, (1,) * sharded.ndim, {}, 0)


def _with_wide_indices(type: TensorType, shape: tuple[int, ...], least_bits: int) -> TensorType:
    return replace(type, position_bits=least_bits, coordinate_bits=max(least_bits, index_bits(max(shape))))


def _module(variant: Variant, layouts: Sequence[Layout]) -> ModuleOp:
    module = variant.compilation.module_at("mlir")
    (function,) = find(module, func.FuncOp)
    set_layouts(function, layouts)
    return module


@lru_cache(maxsize=256)
@compiling()
def _driver(variant: Variant, layouts: tuple[Layout, ...], workers: int) -> Driver:
    request = variant.request
    schedule = parse_schedule(request.schedule)
    if schedule.steps:
        message = (
            "the schedule's steps are not used on a cluster: each worker plans the loops for its own parts"
        )
        warnings.warn(message, TealWarning, stacklevel=1)
    module = _module(variant, layouts)
    PartitionProgram(workers).apply(make_context(), module)
    options = Request(
        "",
        request.filename,
        schedule="none" if schedule.is_plain else None,
        backend=request.backend,
        extensions=request.extensions,
    )
    return Driver.of(module, options)
