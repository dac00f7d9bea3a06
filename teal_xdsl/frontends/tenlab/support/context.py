"""Where generated code goes. The functions of `values` and `code` all write to the current place."""

from collections.abc import Callable, Generator
from contextlib import contextmanager
from contextvars import ContextVar

from xdsl.dialects.builtin import ModuleOp

from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.llvm_builder import ModuleBuilder


class Unit(ModuleBuilder):
    """The module that is being given its run-time support."""

    def __init__(self, module: ModuleOp, *, has_map_blocks: bool, has_large_tensors: bool) -> None:
        super().__init__(module)
        self.has_map_blocks, self.has_large_tensors = has_map_blocks, has_large_tensors
        self._names: dict[object, str] = {}

    def once(self, key: object, stem: str, define: Callable[[str], object]) -> str:
        """The name of the symbol for this key. The first time, `define` is called with it."""
        if key not in self._names:
            name = f"tenlab.{stem}"
            name = self._names[key] = f"{name}.{len(self._names)}" if name in self.symbols else name
            self.symbols.add(name)
            define(name)
        return self._names[key]


_place: ContextVar[tuple[Unit, Builder]] = ContextVar("place")


@contextmanager
def writing(unit: Unit, build: Builder) -> Generator[None]:
    token = _place.set((unit, build))
    try:
        yield
    finally:
        _place.reset(token)


def unit() -> Unit:
    return _place.get()[0]


def builder() -> Builder:
    return _place.get()[1]
