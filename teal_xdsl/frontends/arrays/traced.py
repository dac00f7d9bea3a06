"""A finished graph as a program for the driver."""

import hashlib
import linecache
import typing
from collections.abc import Container, Hashable, Mapping, Sequence, Set
from dataclasses import dataclass, fields, is_dataclass

from teal_xdsl.core import terms
from teal_xdsl.core.extents import Axis, Requirement
from teal_xdsl.core.interface import Declaration, Interface
from teal_xdsl.core.signature import Parameter, Signature
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.driver.programs import CheckedProgram, Program, Specialization
from teal_xdsl.errors import Location, TealError
from teal_xdsl.frontends.arrays.emitter import Emitter
from teal_xdsl.frontends.arrays.graph import Array, Scope
from teal_xdsl.plumbing.recursion import deep_recursion


@dataclass(frozen=True)
class Typed:
    """Its shapes were checked as it was traced."""

    program: terms.Program
    signature: Signature
    requirements: Sequence[Requirement] = ()

    def check_shapes(self, axes: Mapping[Axis, int]) -> None:
        pass


class Traced(Program):
    """Its key is its terms, so graphs for other shapes share its code wherever they come to the same."""

    def __init__(
        self,
        title: str,
        scope: Scope,
        operands: Mapping[Array, TensorType],
        outputs: Sequence[Array],
        fixed: Container[int] = (),
        declarations: Mapping[str, Declaration] | None = None,
    ) -> None:
        self._title, self._scope, self._outputs, self._fixed = title, scope, outputs, fixed
        self._arrays = list(operands)
        emitter = Emitter(operands, 32, fixed)
        with deep_recursion():
            self.terms = emitter.program(scope, outputs)
            self._key = "traced", _digest(self.terms), *(declarations or ())
        self.sizes = emitter.sizes
        names, results = tuple(each.name for each in self.terms.operands), _result_names(len(outputs))
        variables = [*self.terms.operands, *self.terms.results]
        orders = {name: each.type.order for name, each in zip([*names, *results], variables, strict=True)}
        self.interface = Interface(
            names, results, orders, declarations or {}, extent_operands=tuple(self.sizes)
        )

    @property
    def key(self) -> Hashable:
        return self._key

    def __str__(self) -> str:
        return self._title

    def check(self, formats: Mapping[str, str]) -> CheckedProgram:
        return self

    def specialize(
        self,
        operands: Mapping[str, TensorType],
        *,
        weak: Set[str],
        given: Set[str],
        index_bits: int,
        ahead_of_time: bool,
    ) -> Specialization:
        program, own = self.terms, self.terms.operands[: len(self._arrays)]
        types = [operands.get(each.name, each.type) for each in own]
        if index_bits != 32 or types != [each.type for each in own]:
            emitter = Emitter(dict(zip(self._arrays, types, strict=True)), index_bits, self._fixed)
            program = emitter.program(self._scope, self._outputs)
        results = zip(self.interface.results, program.results, strict=True)
        signature = Signature(
            tuple(Parameter(name, each.type, each.shape) for name, each in results),
            tuple(Parameter(each.name, each.type, each.shape) for each in program.operands),
        )
        return Typed(program, signature)

    def error_at(self, name: str | Location, message: str) -> TealError:
        return error_at_line(name, message) if isinstance(name, Location) else TealError(f"{self}: {message}")


def _result_names(count: int) -> tuple[str, ...]:
    return ("returned",) if count == 1 else tuple(f"returned{n}" for n in range(count))


def error_at_line(place: Location, message: str) -> TealError:
    line = linecache.getline(place.file, place.line).strip()
    return TealError(f"{place.file}:{place.line}: error: {message}" + (f"\n    {line}" if line else ""))


def _digest(program: terms.Program) -> str:
    """Only a check needs its place in the source, for its message."""
    numbers: dict[Hashable, int] = {}
    hashed = hashlib.sha256()

    def number_of(part: object) -> int:
        key = type(part), part
        if key not in numbers:
            if isinstance(part, terms.Term):
                description = [*map(number_of, part.key())]
            elif isinstance(part, tuple):
                description = [*map(number_of, typing.cast(tuple[object, ...], part))]
            elif is_dataclass(part) and not isinstance(part, TensorType):
                description = [number_of(getattr(part, each.name)) for each in fields(part) if each.compare]
            else:
                description = repr(part)
            numbers[key] = len(numbers)
            hashed.update(f"{type(part).__name__}{description}".encode())
        return numbers[key]

    number_of(program)
    hashed.update(repr([each.location for each in program.statements if each.check]).encode())
    return hashed.hexdigest()
