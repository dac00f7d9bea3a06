"""Dialects, passes and intrinsics from outside the package: files, and installed packages' entry points."""

from collections.abc import Callable
from dataclasses import dataclass, field
from types import ModuleType
from typing import TypeGuard

from xdsl.context import Context
from xdsl.ir import Dialect
from xdsl.passes import ModulePass

from teal_xdsl.core.intrinsic import Intrinsic
from teal_xdsl.driver.blame import is_built_in
from teal_xdsl.driver.definitions import define, is_pdl
from teal_xdsl.driver.extensions import Extensions
from teal_xdsl.errors import TealError
from teal_xdsl.ir.context import make_context


@dataclass
class Plugins:
    dialects: dict[str, Dialect] = field(default_factory=dict[str, Dialect])
    passes: dict[str, type[ModulePass]] = field(default_factory=dict[str, type[ModulePass]])
    intrinsics: dict[str, Intrinsic] = field(default_factory=dict[str, Intrinsic])

    def add(self, module: ModuleType) -> None:
        """Take a module's intrinsics, and those of its dialects and passes that are not xDSL's or TEAL's."""
        for value in vars(module).values():
            if isinstance(value, Dialect) and not is_built_in(*value.operations, *value.attributes):
                self.dialects[value.name] = value
            elif _is_named_pass(value) and not is_built_in(value):
                self.passes[value.name] = value
            elif isinstance(value, Intrinsic):
                self.intrinsics[value.name] = value

    def make_context(self) -> Context:
        context = make_context()
        for name, dialect in self.dialects.items():
            if name in context.registered_dialect_names:
                raise TealError(f"a plug-in defines the dialect {name}, but that name is taken")
            context.load_dialect(dialect)
        return context

    def pass_factories(self) -> dict[str, Callable[[], type[ModulePass]]]:
        return {name: lambda found=found: found for name, found in self.passes.items()}


def load_plugins(extensions: Extensions) -> Plugins:
    """The installed plug-ins, then the files. Of two passes with one name, the later wins."""
    plugins = Plugins()
    modules = iter(define(extensions))
    for _ in extensions.installed:
        plugins.add(next(modules))
    for file in extensions.files:
        if is_pdl(file):
            from teal_xdsl.driver.pdl import pass_from_pdl

            rewrites = pass_from_pdl(file.content.decode(errors="replace"), file.path, plugins.make_context())
            plugins.passes[rewrites.name] = rewrites
        else:
            plugins.add(next(modules))
    return plugins


def is_from_plugin(module_pass: ModulePass) -> bool:
    return not is_built_in(type(module_pass))


def _is_named_pass(value: object) -> TypeGuard[type[ModulePass]]:
    return isinstance(value, type) and issubclass(value, ModulePass) and hasattr(value, "name")
