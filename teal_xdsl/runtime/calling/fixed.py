"""A function that is given as IR. Its signature is fixed, so the operands are converted to fit it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

from teal_xdsl.core.extents import Axis, Requirement, evaluate
from teal_xdsl.core.interface import Declaration, Interface
from teal_xdsl.core.signature import Parameter
from teal_xdsl.core.statistics import Statistics
from teal_xdsl.driver.request import Request
from teal_xdsl.driver.resume import Resumption
from teal_xdsl.errors import TealError
from teal_xdsl.runtime.calling.operands import as_operand
from teal_xdsl.runtime.execution.conversion import convert
from teal_xdsl.runtime.execution.routine import IndicesTooNarrowError, Result, Routine
from teal_xdsl.runtime.tensor import Tensor
from teal_xdsl.runtime.tensors.statistics import typical_statistics
from teal_xdsl.runtime.tensors.storage import Storage


class FixedFunction:
    """A result whose shape only the caller can tell counts as an operand, of which just the shape is used."""

    def __init__(self, request: Request) -> None:
        self.compilation = Resumption(request)
        self.request = request
        self._routines: dict[Hashable, Routine] = {}
        self.signature = signature = self.compilation.signature
        if signature.is_blocked:
            raise self.error_at("", "a function with the blocked layout can only be called from C")
        given = {axis.tensor for axis in signature.given_axes}
        self._parameters = {each.name: each for each in signature.results if each.name in given}
        self._parameters |= {each.name: each for each in signature.operands}
        self.interface = Interface(
            tuple(self._parameters),
            tuple(each.name for each in signature.results),
            {each.name: each.type.order for each in (*signature.results, *signature.operands)},
            {name: _declaration(each) for name, each in self._parameters.items()},
        )
        self.requirements = [
            Requirement(Axis(each.name, n), extent)
            for each in signature.operands
            for n, extent in enumerate(each.shape)
        ]

    def error_at(self, name: str, message: str) -> TealError:
        return TealError(f"{self.request.filename}: error: {message}")

    def planned_for(self, values: Mapping[str, object]) -> Resumption:
        return self._planned_for(self._bind(values)[0])

    def prepare(self, values: Mapping[str, object]) -> "FixedCall":
        operands, shapes = self._bind(values)
        results = list(map(Result, self.signature.results, shapes))
        key = tuple(self._statistics(operands).values())
        if key not in self._routines:
            compilation = self._planned_for(operands)
            self._routines[key] = Routine(compilation.object_code(), compilation.request.name)
        return FixedCall(self, self._routines[key], operands, results)

    def _planned_for(self, operands: Sequence[Storage]) -> Resumption:
        if self.compilation.is_planned:
            return self.compilation
        return Resumption(replace(self.request, statistics=self._statistics(operands)))

    def _statistics(self, operands: Sequence[Storage]) -> dict[str, Statistics]:
        named = () if self.compilation.is_planned else zip(self.signature.operands, operands, strict=True)
        return {each.name: typical_statistics(operand, with_skew=True) for each, operand in named}

    def _bind(self, values: Mapping[str, object]) -> tuple[list[Storage], list[tuple[int, ...]]]:
        """The operands in order, and the shapes of the results."""
        storages = {name: self._fitted(each, values[name]) for name, each in self._parameters.items()}
        axes = {
            Axis(name, n, of_result): extent
            for name, storage in storages.items()
            for n, extent in enumerate(storage.shape)
            for of_result in (False, True)
        }
        for each in self.signature.operands:
            found, expected = (
                storages[each.name].shape,
                tuple(evaluate(extent, axes) for extent in each.shape),
            )
            if found != expected:
                message = f"operand {each.name} has shape {found}, but the function needs {expected}"
                others = {axis.tensor for axis in each.shape if isinstance(axis, Axis)} - {each.name}
                reasons = " and ".join(f"{name} has shape {storages[name].shape}" for name in sorted(others))
                raise self.error_at(each.name, f"{message}, since {reasons}" if others else message)
        shapes = [tuple(evaluate(extent, axes) for extent in each.shape) for each in self.signature.results]
        for result, shape in zip(self.signature.results, shapes, strict=True):
            if min(shape, default=0) < 0:
                raise self.error_at(result.name, f"{result.name} would have shape {shape}")
        return [storages[each.name] for each in self.signature.operands], shapes

    def _fitted(self, parameter: Parameter, value: object) -> Storage:
        name, type = parameter.name, parameter.type
        try:
            storage = as_operand(value, type.order, self.interface.declarations[name])
            storage = convert(storage, type.dtype, type.format, None)
        except TealError as error:
            raise self.error_at(name, f"operand {name}: {error}") from None
        if not type.is_sparse:
            return storage
        if (
            storage.type.position_bits > type.position_bits
            or storage.type.coordinate_bits > type.coordinate_bits
        ):
            raise self.error_at(name, f"operand {name} is too large for the function's 32-bit indices")
        return storage.with_indices_of(type)


class FixedCall:
    """Machine code and converted operands, ready to run any number of times."""

    def __init__(
        self, function: FixedFunction, routine: Routine, operands: list[Storage], results: list[Result]
    ):
        self._function, self._routine, self._operands, self._results = function, routine, operands, results

    def __call__(self) -> list[object]:
        written = [result.allocate() for result in self._results]
        try:
            self._routine(written, self._operands)
        except IndicesTooNarrowError:
            raise self._function.error_at(
                "", "a result is too large for the function's 32-bit indices"
            ) from None
        except TealError as error:
            named = zip(self._function.signature.operands, self._operands, strict=True)
            shapes = ", ".join(f"{each.name} has shape {operand.shape}" for each, operand in named)
            raise self._function.error_at("", f"{error}; {shapes}") from None
        results = map(Result.collect, self._results, written)
        return [Tensor(each) if isinstance(each, Storage) else each[()] for each in results]


def _declaration(parameter: Parameter) -> Declaration:
    type = parameter.type
    return Declaration(type.dtype, type.format, type.fill if type.is_sparse else None)
