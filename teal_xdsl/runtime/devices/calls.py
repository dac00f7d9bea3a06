"""A call on a device. Operands from the host are copied in; results go back, unless an operand was there."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from teal_xdsl.core.interface import Declaration
from teal_xdsl.core.signature import Parameter
from teal_xdsl.driver.compiler import Compilation
from teal_xdsl.errors import TealError
from teal_xdsl.runtime.calling.operands import bind_operands, bind_outputs, check_output_dtypes
from teal_xdsl.runtime.devices.foreign import SURVEY, storage_on_device, stream_of
from teal_xdsl.runtime.devices.host import Host
from teal_xdsl.runtime.devices.memory import (
    Allocation,
    DeviceArray,
    arrays_of,
    driver_for,
    on_host,
    with_arrays,
)
from teal_xdsl.runtime.devices.tensor import DeviceTensor
from teal_xdsl.runtime.execution.dispatch import Dispatcher, dispatcher_for
from teal_xdsl.runtime.execution.routine import IndicesTooNarrowError, SubscriptError
from teal_xdsl.runtime.remote import device_of
from teal_xdsl.runtime.tensor import Tensor
from teal_xdsl.runtime.tensors.memory import Array, require_dense
from teal_xdsl.runtime.tensors.statistics import estimate_skew
from teal_xdsl.runtime.tensors.storage import Storage


class DeviceCall:
    def __init__(self, program: Dispatcher, out: object, operands: Mapping[str, object]) -> None:
        if out is not None and "out" in program.interface.operands:
            out, operands = None, {**operands, "out": out}
        self.out = cast(Sequence[object], out if isinstance(out, tuple) else () if out is None else (out,))
        request, values = program.request, [*operands.values(), *self.out]
        homes = set(filter(None, map(device_of, values)))
        if len(devices := homes | ({request.device} if request.device else homes)) > 1:
            raise TealError(f"a call runs on one device, but this one names {' and '.join(sorted(devices))}")
        self.device, self.stays, self.stream = devices.pop(), bool(homes), stream_of(values)
        self.program = program if request.device else program.on_device(self.device)
        stand_ins = [
            np.lib.stride_tricks.as_strided(
                np.empty(1, each.type.dtype.numpy), each.shape, [0] * len(each.shape)
            )
            if (each := device_of(value) and self.resident("out", value))
            else value
            for value in self.out
        ]
        self.outputs = bind_outputs(self.program, tuple(stand_ins)) if stand_ins else ()
        given = {
            name: self.operand(name, value) if device_of(value) else value for name, value in operands.items()
        }
        self.operands = bind_operands(self.program, given, self.outputs)

    def resident(self, name: str, value: object) -> Storage:
        try:
            return storage_on_device(value, self.survey)
        except TealError as error:
            raise TealError(f"operand {name}: {error}") from None

    def survey(self, **operands: Any) -> list[Any]:
        call = DeviceCall(dispatcher_for(SURVEY).on_device(self.device), None, operands)
        call.stream = self.stream
        return list(call.run())

    def operand(self, name: str, value: object) -> Storage:
        """A scalar is passed by value, and the host makes what a declaration asks to be converted."""
        storage = self.resident(name, value)
        wanted, type = self.program.interface.declarations.get(name, Declaration()), storage.type
        is_kept = wanted.dtype in (None, type.dtype) and wanted.format in (None, type.format)
        if not (storage.shape and is_kept and wanted.fill in (None, type.fill)):
            return on_host(storage)
        if type.is_sparse and storage.skew is None:
            storage.skew = estimate_skew(on_host(storage))
        return storage

    def compilation(self) -> Compilation:
        variant, _ = self.program.variant_for(self.operands, self.outputs)
        return variant.planned_for(variant.statistics(self.operands))

    def run(self) -> Any:
        self.driver = driver_for(self.device)
        try:
            results = self.results(32)
        except IndicesTooNarrowError:
            results = self.results(64)
        delivered = list(map(self.deliver, results, self.out or [None] * len(results)))
        return delivered[0] if len(delivered) == 1 else tuple(delivered)

    def results(self, least_bits: int) -> list[Storage]:
        variant, shapes = self.program.variant_for(self.operands, self.outputs, least_bits)
        check_output_dtypes(self.program, variant.signature, self.outputs)
        variant.check_scalars(self.operands)
        routine, parameters = variant.routine(self.operands), variant.signature.results
        with self.driver.current():
            operands = list(map(self.copied_in, self.operands))
            places = list(map(self.place, parameters, shapes, self.out or [None] * len(shapes)))
            host = Host(self.driver, self.stream, routine)
            try:
                with host.serving():
                    routine(_descriptors(places), [_described(each) for each in operands])
                    self.driver.synchronize(self.stream)
                    return_values = [
                        self.collect(*each, host, operands)
                        for each in zip(parameters, shapes, places, strict=True)
                    ]
            except SubscriptError as error:
                raise variant.located(error) from None
        return return_values

    def copied_in(self, storage: Storage) -> Storage:
        if arrays_of(storage) or not storage.type.order:
            return storage
        return with_arrays(
            storage, [DeviceArray.copy_of(self.driver, a, self.stream) for a in storage.arrays]
        )

    def place(self, result: Parameter, shape: tuple[int, ...], out: object) -> DeviceArray | Array:
        """The entries of a dense result, or the table in which a sparse one is handed over."""
        type = result.type
        if type.is_sparse:
            return np.zeros(len(shape) + 2 * len(type.arrays()), np.int64)
        extents = tuple(shape[dimension] for dimension in type.format.dimensions) or (1,)
        if not device_of(out):
            return DeviceArray.empty(self.driver, extents, type.dtype.numpy, self.stream)
        given = self.resident("out", out)
        (array, *_), others = arrays_of(given), [a for each in self.operands for a in arrays_of(each)]
        overlaps = any(
            a.address < array.address + array.span and array.address < a.address + a.span for a in others
        )
        if (
            overlaps
            or (given.type.dtype, given.type.format) != (type.dtype, type.format)
            or 0 in (array.strides or ())
        ):
            raise TealError(
                f"on a device, out for {result.name} must be {type.dtype}, in its order, and no operand"
            )
        return replace(array, shape=extents)

    def collect(
        self,
        result: Parameter,
        shape: tuple[int, ...],
        place: DeviceArray | Array,
        host: Host,
        operands: Sequence[Storage],
    ) -> Storage:
        if isinstance(place, DeviceArray):
            return Storage(result.type, shape, cast(Any, [place if shape else replace(place, shape=())]))
        fields, arrays = cast(list[int], place.tolist()[len(shape) :]), list[Any]()
        owners = {array.address: array.owner for each in operands for array in arrays_of(each)}
        for address, length, kind in zip(fields[::2], fields[1::2], result.type.arrays(), strict=True):
            if length >= 0:  # A negative one marks an operand's array.
                host.allocations.discard(address)
                owners[address] = Allocation(self.driver, address)
            extent = length if length >= 0 else -1 - length
            arrays.append(DeviceArray(self.driver, address, (extent,), kind.dtype.numpy, owners.get(address)))
        return Storage(result.type, shape, arrays)

    def deliver(self, result: Storage, out: Any) -> object:
        if device_of(out):
            return out
        if self.stays and out is None:
            return DeviceTensor(result)
        if result.type.is_sparse:
            return Tensor(on_host(result, self.stream))
        require_dense(result.shape, result.type.dtype.numpy, "the dense result")
        array = on_host(result, self.stream).dense_view()
        if out is None:
            return array[()]
        out[...] = array
        return out


def _descriptors(arrays: Sequence[Any]) -> list[Array]:
    return [each.descriptor() if isinstance(each, DeviceArray) else each for each in arrays]


def _described(storage: Storage) -> Storage:
    return with_arrays(storage, _descriptors(storage.arrays))
