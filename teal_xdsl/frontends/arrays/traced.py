"""A finished graph as a program for the driver."""

import hashlib
import linecache
import typing
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, fields, is_dataclass, replace

from teal_xdsl.core import terms
from teal_xdsl.core.extents import Axis, Requirement
from teal_xdsl.core.interface import Declaration, Interface
from teal_xdsl.core.relabelling import Relabelling
from teal_xdsl.core.signature import Signature
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.driver.programs import CheckedProgram, Program, Specialization
from teal_xdsl.errors import Location, TealError
from teal_xdsl.plumbing.recursion import deep_recursion


@dataclass(frozen=True)
class Typed:
    """Its shapes were checked as it was traced."""

    program: terms.Program
    signature: Signature
    requirements: Sequence[Requirement] = ()

    def check_shapes(self, axes: Mapping[Axis, int]) -> None:
        pass


class Terms(Program):
    """Its key is its terms, so graphs for other shapes share its code wherever they come to the same."""

    def __init__(
        self,
        title: str,
        program: terms.Program,
        sizes: Iterable[str] = (),
        declarations: Mapping[str, Declaration] | None = None,
        results: Sequence[str] = (),
    ) -> None:
        """`sizes` are the operands that only tell an extent."""
        self._title, self.terms = title, program
        names, results = (
            tuple(each.name for each in program.operands),
            results or _result_names(len(program.results)),
        )
        variables = [*program.operands, *program.results]
        orders = {name: each.type.order for name, each in zip([*names, *results], variables, strict=True)}
        integers = tuple(name for name in sizes if name in names)
        self.interface = Interface(
            names, tuple(results), orders, declarations or {}, extent_operands=integers
        )
        with deep_recursion():
            self._key = "terms", _digest(program), *results, *(declarations or ())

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
        """Operands differ from those that it was traced with only in storage order and index width."""
        program = self.terms
        types = {each: operands.get(each.name, each.type) for each in program.operands}
        for each in terms.defined_in(program.lines):
            types[each] = replace(each.type, position_bits=index_bits, coordinate_bits=index_bits)
        if changed := {each: replace(each, type=type) for each, type in types.items() if type != each.type}:
            program = Relabelling(changed).program(program)
        return Typed(program, program.signature(self.interface.results))

    def error_at(self, name: str | Location, message: str) -> TealError:
        if not isinstance(name, Location):
            return TealError(f"{self}: {message}")
        return error_at_line(name, message) if name.line else TealError(f"{name.file}: {message}")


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
            hashed.update(f"{typing.cast(object, part).__class__.__name__}{description}".encode())
        return numbers[key]

    number_of(program)
    hashed.update(repr([each.location for each in program.statements if each.check]).encode())
    return hashed.hexdigest()
