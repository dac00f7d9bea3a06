"""Dialects, passes and intrinsics from outside the package: files, and installed packages' entry points."""

import sys
import traceback
from collections.abc import Callable, Generator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import TypeGuard

from xdsl.context import Context
from xdsl.ir import Dialect
from xdsl.passes import ModulePass

from teal_xdsl.core.intrinsic import Intrinsic
from teal_xdsl.driver.extensions import Extensions, PluginFile
from teal_xdsl.errors import TealError
from teal_xdsl.ir.context import make_context

_PDL_SUFFIXES = (".mlir", ".pdl")


@dataclass
class Plugins:
    dialects: dict[str, Dialect] = field(default_factory=dict[str, Dialect])
    passes: dict[str, type[ModulePass]] = field(default_factory=dict[str, type[ModulePass]])
    intrinsics: dict[str, Intrinsic] = field(default_factory=dict[str, Intrinsic])

    def add(self, module: ModuleType) -> None:
        """Take a module's intrinsics, and those of its dialects and passes that are not xDSL's or TEAL's."""
        for value in vars(module).values():
            if isinstance(value, Dialect) and not _is_built_in(*value.operations, *value.attributes):
                self.dialects[value.name] = value
            elif _is_named_pass(value) and not _is_built_in(value):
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
    for installed in extensions.installed:
        from pkgutil import resolve_name

        with _importing(installed.target):
            plugins.add(resolve_name(installed.target))
    for file in extensions.files:
        if file.path.endswith(_PDL_SUFFIXES):
            from teal_xdsl.driver.pdl import pass_from_pdl

            rewrites = pass_from_pdl(file.content.decode(errors="replace"), file.path, plugins.make_context())
            plugins.passes[rewrites.name] = rewrites
        else:
            plugins.add(_run_file(file))
    return plugins


def foreign_traceback(error: BaseException) -> str:
    """The traceback of an error without the frames of TEAL and xDSL, which led to the plug-in."""
    summary = traceback.TracebackException.from_exception(error)
    summary.stack[:] = [frame for frame in summary.stack if not _is_built_in_file(frame.filename)]
    summary.__notes__ = None  # xDSL attaches the whole module
    return "".join(summary.format(chain=False)).rstrip()


def is_from_plugin(module_pass: ModulePass) -> bool:
    return not _is_built_in(type(module_pass))


def _run_file(file: PluginFile) -> ModuleType:
    # One module for one text, so that a file which is loaded twice defines its ops once.
    name = f"teal_plugin_{file.digest[:16]}"
    if name not in sys.modules or sys.modules[name].__file__ != file.path:
        module = sys.modules[name] = ModuleType(name)  # dataclasses look their module up by name
        module.__file__ = file.path
        try:
            with _importing(file.path):
                exec(compile(file.content, file.path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


@contextmanager
def _importing(name: str) -> Generator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise TealError(f"{name}: the plug-in failed to load\n{foreign_traceback(error)}") from None


def _is_named_pass(value: object) -> TypeGuard[type[ModulePass]]:
    return isinstance(value, type) and issubclass(value, ModulePass) and hasattr(value, "name")


def _is_built_in(*classes: type) -> bool:
    return all(each.__module__.partition(".")[0] in ("xdsl", "teal_xdsl") for each in classes)


def _is_built_in_file(filename: str) -> bool:
    folders = (Path(str(sys.modules[package].__file__)).parent for package in ("xdsl", "teal_xdsl"))
    return Path(filename).name in ("contextlib.py", "pkgutil.py") or any(
        map(Path(filename).is_relative_to, folders)
    )
