"""Definitions by name: TEAL's own, and those that plug-ins have added to this process."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

from teal_xdsl.errors import TealError


class Definition(Protocol):
    @property
    def name(self) -> str: ...


DefinitionT = TypeVar("DefinitionT", bound=Definition)


class Table(dict[str, DefinitionT]):
    def __init__(self, role: str) -> None:
        super().__init__()
        self.role = role
        self.built_in: set[str] = set()

    def build_in(self, definitions: Iterable[DefinitionT]) -> None:
        for definition in definitions:
            self[definition.name] = definition
            self.built_in.add(definition.name)

    def __missing__(self, name: str) -> DefinitionT:
        raise TealError(f"unknown {self.role} {name!r}; load the plug-in that defines it")

    def name_of(self, definition: DefinitionT) -> str:
        if self.get(definition.name) is not definition:
            raise TealError(
                f"the {self.role} {definition.name} has been defined anew; make the tensors that use it again"
            )
        return definition.name
