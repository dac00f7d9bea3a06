"""Walks a driver in the cluster dialect, and submits a Dask task for each part of each step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from teal_xdsl.core.dtypes import Scalar
from teal_xdsl.core.sharding import Window
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.dialects import cluster as steps
from teal_xdsl.dialects import teal
from teal_xdsl.dialects.types import constant_of, tensor_type_of
from teal_xdsl.distributed.cluster import Cluster, Future
from teal_xdsl.distributed.pieces import Box, join
from teal_xdsl.distributed.spread import Spread, boxes_of, recut, send
from teal_xdsl.distributed.worker import LocalFunction
from teal_xdsl.driver.request import Request
from teal_xdsl.ir.analysis import find
from teal_xdsl.ir.text import print_module
from teal_xdsl.ir.to_terms import signature_of
from teal_xdsl.runtime.tensor import Tensor, tensor
from teal_xdsl.runtime.tensors.storage import Storage

Value = Spread | Storage | list[Tensor]
"""On the workers, on the client, or a small constant for each part."""


@dataclass(frozen=True)
class Driver:
    function: func.FuncOp
    local: Mapping[str, LocalFunction]

    @staticmethod
    def of(module: ModuleOp, options: Request) -> "Driver":
        """From a partitioned module, whose last function is the driver."""
        *functions, driver = find(module, func.FuncOp)
        return Driver(driver, {each.sym_name.data: _local_function(each, options) for each in functions})

    def run(self, cluster: Cluster, operands: Sequence[Value]) -> list[Spread]:
        """Returns once all tasks are submitted."""
        block = self.function.body.block
        execution = _Execution(cluster, self.local, dict(zip(block.args, operands, strict=True)))
        *steps, returned = block.ops
        for op in steps:
            execution.values[op.results[0]] = execution.step(op)
        return [execution.spread(value) for value in returned.operands]


def _local_function(function: func.FuncOp, options: Request) -> LocalFunction:
    signature, name = signature_of(function), function.sym_name.data
    assert signature
    source = print_module(ModuleOp([function.clone()]), locations=True)
    sparse = [op for op in find(function, teal.AccessOp) if tensor_type_of(op.tensor.type).is_sparse]
    return LocalFunction(replace(options, source=source, name=name, is_ir=True), signature, len(sparse) > 1)


def _type_of(value: SSAValue) -> TensorType:
    return tensor_type_of(steps.part_type(value.type))


@dataclass
class _Execution:
    cluster: Cluster
    local: Mapping[str, LocalFunction]
    values: dict[SSAValue, Value]

    def step(self, op: Operation) -> Value:
        match op:
            case steps.GatherOp() | steps.BroadcastOp():
                return self.moved(op.source, ())
            case steps.RepartitionOp():
                return self.moved(op.source, (op.sharding.window,))
            case steps.HaloOp():
                outside = constant_of(op.outside.data[0], _type_of(op.source).dtype) if op.outside else 0
                return self.moved(op.source, op.windows, outside)
            case steps.OffsetsOp():
                return [tensor(np.int64(start)) for start in op.cuts.get_values()[:-1]]
            case steps.SpanOp():
                lengths = (stop - start for start, stop in pairwise(op.cuts.get_values()))
                return [join(_type_of(op.result), (length, 0), {}, False) for length in lengths]
            case steps.RunOp():
                return self.run(op)
            case _:
                assert isinstance(op, steps.ReduceOp)
                return self.reduce(op)

    def spread(self, value: SSAValue) -> Spread:
        found = self.values[value]
        assert isinstance(found, Spread)
        return found

    def moved(self, value: SSAValue, windows: tuple[Window, ...], outside: Scalar = 0) -> Value:
        source = self.values[value]
        if isinstance(source, Storage):
            return send(self.cluster, source, windows, outside) if source.shape else source
        spread = self.spread(value)
        if not windows and len(spread.parts) == 1:
            return spread
        return spread.copy((windows, repr(outside)), lambda: recut(self.cluster, spread, windows, outside))

    def inputs(self, value: SSAValue, homes: Sequence[str]) -> Sequence[Future | Tensor]:
        """What the call on each of these workers gets for an argument."""
        if isinstance(self.values[value], Storage):
            self.values[value] = self.moved(value, ())
        match found := self.values[value]:
            case Storage():
                return [Tensor(found.copy())] * len(homes)
            case Spread() if len(homes) > 1 and not isinstance(value.type, steps.PartsType):
                return [found.at(self.cluster, home) for home in homes]
            case Spread():
                return found.parts
            case _:
                return found if len(found) > 1 else found * len(homes)

    def call(self, callee: str, home: str, siblings: int, inputs: Sequence[Future | Tensor]) -> Future:
        return self.cluster.submit(callee, home, partial(self.local[callee].run, siblings), *inputs)

    def run(self, op: steps.RunOp) -> Spread:
        cuts = (0, 1) if op.cuts is None else op.cuts.get_values()
        homes, callee = self.cluster.homes(len(cuts) - 1), op.callee.string_value()
        arguments = [self.inputs(value, homes) for value in op.arguments]
        parts = [
            self.call(callee, home, homes.count(home), [inputs[number] for inputs in arguments])
            for number, home in enumerate(homes)
        ]
        boxes: list[Box] = (
            boxes_of([Window.between(op.axis.value.data, cuts)]) if op.axis is not None else [{}] * len(parts)
        )
        return Spread(_type_of(op.result), op.shape.get_values(), boxes, parts)

    def reduce(self, op: steps.ReduceOp) -> Spread:
        partials, callee = self.spread(op.arguments[0]), op.callee.string_value()
        homes = self.cluster.homes(len(partials.parts))
        extras = [self.inputs(value, homes[:1])[0] for value in op.arguments[1:]]

        def tree(parts: Sequence[Future], homes: Sequence[str]) -> Future:
            if len(parts) == 1:
                return parts[0]
            half = len(parts) // 2
            halves = tree(parts[:half], homes[:half]), tree(parts[half:], homes[half:])
            return self.call(callee, homes[0], len(homes), [*halves, *extras])

        if op.cuts is None:
            return Spread(partials.type, partials.shape, [{}], [tree(partials.parts, homes)])
        windows = [Window.between(0, op.cuts.get_values())]
        ranges = [
            recut(
                self.cluster, Spread(partials.type, partials.shape, [{}], [part]), windows, homes=[home]
            ).parts
            for part, home in zip(partials.parts, homes, strict=True)
        ]
        boxes = boxes_of(windows)
        places = zip(zip(*ranges, strict=True), self.cluster.homes(len(boxes)), strict=True)
        return Spread(
            partials.type, partials.shape, boxes, [tree(each, [home] * len(each)) for each, home in places]
        )
