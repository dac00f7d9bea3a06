"""The gradient of any program that a front end hands the driver, as another such program."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from teal_xdsl.core.extents import Axis, Requirement, evaluate
from teal_xdsl.core.interface import Interface
from teal_xdsl.driver.programs import CheckedProgram, Program, Specialization
from teal_xdsl.errors import Location, TealError

if TYPE_CHECKING:
    from teal_xdsl.core import terms
    from teal_xdsl.core.signature import Signature
    from teal_xdsl.core.tensor_type import TensorType


class Gradient(Program):
    def __init__(self, of: Program, names: Sequence[str]) -> None:
        self.of, self.names = of, tuple(names)

    @property
    def key(self) -> Hashable:
        return "gradient", self.of.key, self.names

    def check(self, formats: Mapping[str, str]) -> CheckedProgram:
        from teal_xdsl.calculus.gradient import check_names, seeded_results

        forward = self.of.check(formats)
        own = forward.interface
        check_names(self.names, own.operands)
        typical = forward.specialize({}, weak=set(), given=set(), index_bits=32, ahead_of_time=False)
        seeded = [each.name for each in seeded_results(typical.signature)]
        interface = replace(
            own,
            operands=(*own.operands, *(f"d_{name}" for name in seeded)),
            results=tuple(f"d_{name}" for name in self.names),
            orders={**own.orders, **{f"d_{name}": own.orders[name] for name in (*seeded, *self.names)}},
        )
        return _Checked(interface, forward, self.names, seeded)

    def __str__(self) -> str:
        return f"the gradient for {', '.join(self.names)} of: {self.of}"


@dataclass(frozen=True)
class _Checked:
    interface: Interface
    forward: CheckedProgram
    names: Sequence[str]
    seeded: Sequence[str]

    def specialize(
        self,
        operands: Mapping[str, TensorType],
        *,
        weak: Set[str],
        given: Set[str],
        index_bits: int,
        ahead_of_time: bool,
    ) -> Specialization:
        from teal_xdsl.calculus.gradient import gradient_of

        forward = self.forward.specialize(
            operands, weak=weak, given=set(), index_bits=index_bits, ahead_of_time=False
        )
        seeds = {name: operands.get(f"d_{name}") for name in self.seeded}
        return _Specialized(
            *gradient_of(forward.program, forward.signature, self.names, seeds, index_bits), forward
        )

    def error_at(self, name: str | Location, message: str) -> TealError:
        is_seed = isinstance(name, str) and name not in self.forward.interface.orders
        return self.forward.error_at(str(name).removeprefix("d_") if is_seed else name, message)


@dataclass(frozen=True)
class _Specialized:
    program: terms.Program
    signature: Signature
    forward: Specialization

    @property
    def requirements(self) -> Sequence[Requirement]:
        return self.program.requirements

    def check_shapes(self, axes: Mapping[Axis, int]) -> None:
        self.forward.check_shapes(axes)
        for each in self.requirements:
            if isinstance(axis := each.left, Axis) and not each.holds(axes):
                found = f"dimension {axis.dimension} of {axis.tensor} has extent {axes[axis]}"
                raise TealError(f"{found}, but that of the result has {evaluate(each.right, axes)}")
