"""Definitions by name: TEAL's own, and those that plug-ins have added to this process."""

from collections.abc import Callable, Iterable
from typing import Protocol, TypeVar

from teal_xdsl.core.finders import find_more
from teal_xdsl.errors import TealError

ORIGINS: dict[str, str] = {}
"""For each definition from a plug-in's file, the digest of that file. Cached code depends on these."""
FORGETTERS: list[Callable[[], object]] = []
"""What to call when a name gets a new meaning: each empties a cache."""


class Definition(Protocol):
    @property
    def name(self) -> str: ...


DefinitionT = TypeVar("DefinitionT", bound=Definition)


class Table(dict[str, DefinitionT]):
    def __init__(self, role: str, definitions: Iterable[DefinitionT] = ()) -> None:
        super().__init__()
        self.role = role
        self.built_in: set[str] = set()
        self.build_in(definitions)

    def build_in(self, definitions: Iterable[DefinitionT]) -> None:
        for definition in definitions:
            self[definition.name] = definition
            self.built_in.add(definition.name)

    def plug_in(self, definition: DefinitionT, digest: str | None) -> None:
        """It replaces an earlier plug-in's of that name."""
        name = definition.name
        if name in self.built_in:
            raise TealError("that name is taken")
        if self.get(name, definition) is not definition:
            for forget in FORGETTERS:
                forget()
        self[name] = definition
        if digest:
            ORIGINS[f"{self.role} {name}"] = digest

    def __missing__(self, name: str) -> DefinitionT:
        find_more()
        if name not in self:
            raise TealError(f"unknown {self.role} {name!r}; load the plug-in that defines it")
        return self[name]

    def name_of(self, definition: DefinitionT) -> str:
        if self.get(definition.name) is not definition:
            raise TealError(
                f"the {self.role} {definition.name} has been defined anew; make the tensors that use it again"
            )
        return definition.name
