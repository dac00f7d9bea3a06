"""What a front end hands the driver.

    Program --check--> CheckedProgram --specialize--> Specialization, which holds the typed terms

`Text` and `Tree` leave types and extents to the language. A front end that knows them builds terms itself,
behind the same three interfaces.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence, Set
from typing import TYPE_CHECKING, Protocol

from teal_xdsl.errors import Location, TealError

if TYPE_CHECKING:
    from teal_xdsl.core import terms
    from teal_xdsl.core.extents import Axis, Requirement
    from teal_xdsl.core.interface import Interface
    from teal_xdsl.core.signature import Signature
    from teal_xdsl.core.tensor_type import TensorType
    from teal_xdsl.language import syntax


class Program(ABC):
    """Making one must be cheap, since a program whose code is cached is never checked."""

    @property
    @abstractmethod
    def key(self) -> Hashable:
        """Plain data that names the program in the caches. Programs with equal keys get the same code."""

    @abstractmethod
    def check(self, formats: Mapping[str, str]) -> CheckedProgram:
        """Raises the mistakes that do not depend on the operands. `formats` overrides the program's own."""

    @abstractmethod
    def __str__(self) -> str:
        """For people: in a kernel's `repr`, and in the comment of its header."""

    def outline(self) -> str:
        """The stage `ast`."""
        raise TealError(f"{self} has no syntax tree to emit")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)


class CheckedProgram(Protocol):
    @property
    def interface(self) -> Interface: ...

    def specialize(
        self,
        operands: Mapping[str, TensorType],
        *,
        weak: Set[str],
        given: Set[str],
        index_bits: int,
        ahead_of_time: bool,
    ) -> Specialization:
        """The program for operands of these types. The arguments are the fields of a `Request`."""
        ...

    def error_at(self, name: str | Location, message: str) -> TealError:
        """An error that points at a tensor of the program, or at a place."""
        ...


class Specialization(Protocol):
    @property
    def program(self) -> terms.Program: ...

    @property
    def signature(self) -> Signature: ...

    @property
    def requirements(self) -> Sequence[Requirement]:
        """All that the extents of a call must meet."""
        ...

    def check_shapes(self, axes: Mapping[Axis, int]) -> None:
        """Raises the error for the first requirement that these extents fail."""
        ...


class Text(Program):
    """A program in TEAL's language."""

    def __init__(self, text: str, filename: str) -> None:
        self._text, self._filename = text, filename

    @property
    def key(self) -> Hashable:
        return "text", self._text, self._filename

    def check(self, formats: Mapping[str, str]) -> CheckedProgram:
        from teal_xdsl.language import check

        return check(self._text, self._filename, formats)

    def outline(self) -> str:
        from teal_xdsl.language import dump_syntax

        return dump_syntax(self._text, self._filename)

    def __str__(self) -> str:
        return self._text


class Tree(Program):
    """Lines of the language that a front end built, with `language.building`."""

    def __init__(self, *lines: syntax.Line) -> None:
        self._lines = lines
        self._key = "tree", repr(lines)  # Equality would take 1 for 1.0, and 0.0 for -0.0.

    @property
    def key(self) -> Hashable:
        return self._key

    def check(self, formats: Mapping[str, str]) -> CheckedProgram:
        from teal_xdsl.language import syntax
        from teal_xdsl.language.checker import check_module
        from teal_xdsl.language.diagnostics import Source

        return check_module(syntax.Module(self._lines), Source("", str(self)), formats)

    def __str__(self) -> str:
        return self._lines[0].location.file
