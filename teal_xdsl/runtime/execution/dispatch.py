"""Finds the machine code for a call, and makes it the first time. Three caches stand behind one another:

a call       operand types and exact sizes     the shapes are checked, and the results' shapes known
a variant    operand types                     the program is typed
a routine    types and typical statistics      the program is planned and compiled

The disk cache stands behind those. It holds all that a good call needs, so only a miss or an error's place in
the source brings in the compiler.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING

from teal_xdsl.backend.disk_cache import cached, recall, remember
from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.core.extents import MAX_EXTENT, Axis, Requirement, evaluate
from teal_xdsl.core.formats import Format
from teal_xdsl.core.signature import Signature, subscript_of
from teal_xdsl.core.statistics import Statistics
from teal_xdsl.core.table import FORGETTERS
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.driver.compiler import Compilation, check, compiling, use_plugins
from teal_xdsl.driver.extensions import Extensions
from teal_xdsl.driver.programs import CheckedProgram, Program, Tree
from teal_xdsl.driver.request import Request
from teal_xdsl.errors import TealError
from teal_xdsl.runtime.execution.routine import IndicesTooNarrowError, Result, Routine, SubscriptError
from teal_xdsl.runtime.tensors.copies import kept_copy
from teal_xdsl.runtime.tensors.memory import Array
from teal_xdsl.runtime.tensors.statistics import statistics_of_call
from teal_xdsl.runtime.tensors.storage import Storage, index_bits

if TYPE_CHECKING:
    from teal_xdsl.runtime.execution.narrowing import Narrowing

Outputs = Sequence[Array | None]
"""The caller's array for each result, or nothing at all."""

MAX_CALLS = 512


@dataclass(frozen=True)
class Typing:
    """What calls need to know of a typed program."""

    signature: Signature
    requirements: tuple[Requirement, ...]
    narrowings: "tuple[Narrowing, ...]"
    needs_skew: bool
    """Skew tells how often the entries of two accesses meet, and how a GPU should share out rows."""

    @staticmethod
    def of(compilation: Compilation) -> "Typing":
        from teal_xdsl.runtime.execution.narrowing import find_narrowings

        program = compilation.specialization.program
        accesses = [access for statement in program.statements for access in statement.body.accesses]
        return Typing(
            compilation.signature,
            tuple(compilation.specialization.requirements),
            find_narrowings(program, compilation.request.weak),
            sum(access.variable.type.is_sparse for access in accesses) > 1
            or bool(compilation.request.device),
        )


class Variant:
    """A program with the types of its operands."""

    def __init__(self, program: "Dispatcher", request: Request) -> None:
        self._program = program
        self.request = request
        self._compilation: Compilation | None = None
        with compiling():
            typing = cached(("typing", request.key), lambda: Typing.of(self.compilation))
        self.signature, self._requirements = typing.signature, typing.requirements
        self.narrowings, self.needs_skew = typing.narrowings, typing.needs_skew
        self._routines: dict[tuple[Statistics, ...], Routine] = {}
        self._tuned: dict[tuple[Statistics, ...], str | None] = {}

    @property
    def compilation(self) -> Compilation:
        self._compilation = self._compilation or Compilation(self.request, self._program.checked)
        return self._compilation

    def result_shapes(self, operands: Sequence[Storage], outputs: Outputs) -> list[tuple[int, ...]]:
        """Raises a located error if the shapes disagree."""
        axes: dict[Axis, int] = {}
        for parameter, operand in zip(self.signature.operands, operands, strict=True):
            axes |= {Axis(parameter.name, n): extent for n, extent in enumerate(operand.shape)}
        for parameter, output in zip(self.signature.results, outputs, strict=False):
            if output is not None:
                axes |= {Axis(parameter.name, n, True): extent for n, extent in enumerate(output.shape)}
        if not all(requirement.holds(axes) for requirement in self._requirements):
            with compiling():
                self.compilation.specialization.check_shapes(axes)
        return [tuple(evaluate(extent, axes) for extent in result.shape) for result in self.signature.results]

    def check_scalars(self, operands: Sequence[Storage]) -> None:
        named = zip(self.signature.operands, operands, strict=True)
        scalars = {parameter.name: operand.values.item() for parameter, operand in named if operand.is_weak}
        for narrowing in self.narrowings:
            if (value := narrowing.misfit(scalars)) is not None:
                name, dtype = narrowing.operand, narrowing.dtype
                message = (
                    f"operand {name}: {value} does not fit {dtype}; pass a NumPy scalar of a wider dtype"
                )
                raise self._program.error_at(name, message)

    def located(self, error: SubscriptError) -> TealError:
        for statement in self.compilation.specialization.program.statements:
            if (check := statement.check) and check.number == error.number:
                place = f"{check.tensor}, whose dimension {check.dimension} has extent {error.extent}"
                message = f"subscript {subscript_of(error.code)} is outside {place}"
                return self._program.checked.error_at(statement.location or check.tensor, message)
        return error

    def statistics(self, operands: Sequence[Storage]) -> tuple[Statistics, ...]:
        return statistics_of_call(operands, with_skew=self.needs_skew)

    def planned_for(self, statistics: Sequence[Statistics], *, is_tuned: bool = True) -> Compilation:
        request = self._tuned_request(statistics) if is_tuned else self._request_with(statistics)
        return Compilation(request, self._program.checked)

    def _request_with(self, statistics: Sequence[Statistics]) -> Request:
        names = (operand.name for operand in self.signature.operands)
        return replace(self.request, statistics=dict(zip(names, statistics, strict=True)))

    def _tuned_request(self, statistics: Sequence[Statistics]) -> Request:
        request, key = self._request_with(statistics), tuple(statistics)
        if key not in self._tuned:
            self._tuned[key] = recall(("tuned", request.key))
        return request if self._tuned[key] is None else replace(request, schedule=self._tuned[key])

    def keep_schedule(self, statistics: tuple[Statistics, ...], schedule: str | None) -> None:
        """In place of the program's own, for operands with these statistics. None goes back to that."""
        self._tuned[statistics] = schedule
        self._routines.pop(statistics, None)
        remember(("tuned", self._request_with(statistics).key), schedule)

    def routine(self, operands: Sequence[Storage]) -> Routine:
        statistics = self.statistics(operands)
        if routine := self._routines.get(statistics):
            return routine
        with compiling():
            if statistics not in self._routines:
                code, copies = self._object_code(statistics)
                self._routines[statistics] = Routine(code, self.request.name, copies)
            return self._routines[statistics]

    def _object_code(
        self, statistics: Sequence[Statistics]
    ) -> tuple[bytes, Sequence[tuple[int, TensorType]]]:
        if self.request.backend == "mlir":  # The upstream tools are no part of the cache's fingerprint.
            return self.planned_for(statistics).object_code(), ()
        key = ("kernel", self._tuned_request(statistics).key)
        return cached(key, lambda: self.planned_for(statistics).cached_object_code())


@dataclass(slots=True)
class Call:
    variant: Variant
    results: list[Result]
    routine: Routine | None
    """None where it depends on more than the sizes."""
    operand_types: object
    """Their ids are in this call's key."""

    def run(self, operands: Sequence[Storage], outputs: Outputs) -> list[Array | Storage]:
        if self.variant.narrowings:
            self.variant.check_scalars(operands)
        routine = self.routine or self.variant.routine(operands)
        if outputs:
            written = [self._place(n, operands, outputs) for n in range(len(outputs))]
        else:
            written = [result.allocate() for result in self.results]
        if routine.copies:
            operands = [*operands, *(_copy_of(operands[number], type) for number, type in routine.copies)]
        try:
            routine(written, operands)
        except SubscriptError as error:
            raise self.variant.located(error) from None
        return [result.collect(array, operands) for result, array in zip(self.results, written, strict=True)]

    def _place(self, number: int, operands: Sequence[Storage], outputs: Outputs) -> Array:
        result, output = self.results[number], outputs[number]
        if output is None or any(operand.overlaps(output) for operand in operands):
            return result.allocate()
        view = result.within(output)
        return result.allocate() if view is None else view


@dataclass(slots=True)
class Shortcut:
    """All that `shortcuts` needs to repeat a call."""

    routine: Routine
    results: Sequence[Result]
    plain_result: Result | None
    """The only result, if it is an array just as it was allocated."""
    operand_types: object
    """Their ids are in the key."""


class Dispatcher:
    """A checked program, and all the code made for it so far."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self._checked: CheckedProgram | None = None
        with compiling():
            if request.extensions.files:  # What they define is part of every key.
                use_plugins(request)
            self.interface = cached(("interface", request.key), lambda: self.checked.interface)
        self._variants: dict[Hashable, Variant] = {}
        self._calls: dict[Hashable, Call] = {}
        self.shortcuts: dict[Hashable, Shortcut] = {}
        self._twins: dict[Hashable, Dispatcher] = {}

    def on_device(self, device: str | None, precision: str | None = None) -> "Dispatcher":
        """The same program."""
        request = self.request.on_device(device, self.request.precision if precision is None else precision)
        if (key := (request.device, request.precision)) == (self.request.device, self.request.precision):
            return self
        return self._twins.get(key) or self._twins.setdefault(key, Dispatcher(request))

    @property
    def checked(self) -> CheckedProgram:
        self._checked = self._checked or check(self.request)
        return self._checked

    def run(self, operands: Sequence[Storage], outputs: Outputs = ()) -> list[Array | Storage]:
        """An array for each dense result, which is a view of its output where it was computed in place."""
        try:
            return self.call_for(operands, outputs).run(operands, outputs)
        except IndicesTooNarrowError:
            return self.call_for(operands, outputs, 64).run(operands, outputs)

    def call_for(self, operands: Sequence[Storage], outputs: Outputs, least_bits: int = 32) -> Call:
        given = outputs and tuple(None if output is None else output.shape for output in outputs)
        key = least_bits, given, *[operand.key for operand in operands]
        if call := self._calls.get(key):
            return call
        variant, shapes = self.variant_for(operands, outputs, least_bits)
        results = list(map(Result, variant.signature.results, shapes))
        routine = None if variant.needs_skew else variant.routine(operands)
        if len(self._calls) >= MAX_CALLS:
            self._calls.clear()
        self._calls[key] = call = Call(variant, results, routine, [operand.type for operand in operands])
        return call

    def variant_for(
        self, operands: Sequence[Storage], outputs: Outputs, least_bits: int = 32
    ) -> tuple[Variant, list[tuple[int, ...]]]:
        """The variant whose indices are wide enough for every extent, and the shapes of its results."""
        largest = max((extent for operand in operands for extent in operand.shape), default=0)
        bits = max(least_bits, index_bits(largest))
        variant = self._variant(operands, outputs, bits)
        shapes = variant.result_shapes(operands, outputs)
        for name, shape in zip(self.interface.results, shapes, strict=True):
            if not all(0 <= extent <= MAX_EXTENT for extent in shape):
                raise self.error_at(name, f"{name} would have shape {shape}; extents must be below 2^62")
            bits = max(bits, index_bits(max(shape, default=0)))
        if bits > variant.request.index_bits:
            variant = self._variant(operands, outputs, bits)
        return variant, shapes

    def forget_calls(self) -> None:
        """So that each finds its routine anew."""
        self._calls.clear()
        self.shortcuts.clear()

    def error_at(self, name: str, message: str) -> TealError:
        return self.checked.error_at(name, message)

    def _variant(self, operands: Sequence[Storage], outputs: Outputs, bits: int) -> Variant:
        named = dict(zip(self.interface.operands, operands, strict=True))
        types = {name: operand.type for name, operand in named.items()}
        weak = frozenset(name for name, operand in named.items() if operand.is_weak)
        results = zip(self.interface.results, outputs, strict=False)
        given = frozenset(name for name, output in results if output is not None)
        key = *types.values(), weak, given, bits
        if variant := self._variants.get(key):
            return variant
        request = replace(self.request, operands=types, weak=weak, given=given, index_bits=bits)
        return self._variants.setdefault(key, Variant(self, request))


@lru_cache(maxsize=256)
def dispatcher_for(
    source: str | Program,
    formats: tuple[tuple[str, str], ...] = (),
    schedule: str | None = None,
    backend: str = "auto",
    extensions: Extensions | None = None,
) -> Dispatcher:
    """Kernels for the same program share their code."""
    request = Request(source, formats=dict(formats), schedule=schedule, backend=backend)
    return Dispatcher(replace(request, extensions=extensions) if extensions else request)


def assigned(
    storage: Storage, format: Format, *, dtype: DType | None = None, fill: Scalar | None = None
) -> Array | Storage:
    """The result of `B(i,j) = A(i,j)`, where B is declared so."""
    from teal_xdsl.language import building as build

    indices = [f"i{n}" for n in range(len(storage.shape))]
    copy = build.assign(build.access("B", *indices), build.access("A", *indices))
    program = Tree(build.declare("B", dtype=dtype, fill=fill), copy)
    return dispatcher_for(program, (("B", str(format)),)).run([storage])[0]


def _copy_of(source: Storage, type: TensorType) -> Storage:
    def make() -> Storage:
        copy = assigned(source, type.format)
        assert isinstance(copy, Storage)
        if copy.type.position_bits > type.position_bits:
            raise IndicesTooNarrowError
        return copy.with_indices_of(type)

    return kept_copy(source, type, make)


FORGETTERS.append(dispatcher_for.cache_clear)
