"""Runs plug-ins, and enters their level formats, operators and steps in this process's tables.

Unlike a pass, these give meaning to tensors and source text, so they outlast the kernel that loaded them.
"""

import re
import sys
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import cache
from inspect import isabstract
from pathlib import Path
from types import ModuleType
from typing import Any

from teal_xdsl.core.dtypes import DTYPES
from teal_xdsl.core.formats import format_names, parse_format
from teal_xdsl.core.levels import LEVELS, LevelKind
from teal_xdsl.core.levels.views import LevelView
from teal_xdsl.core.operators import OPERATORS, REDUCTIONS, Operator
from teal_xdsl.core.steps import StepKind
from teal_xdsl.driver.blame import MODULE_PREFIX, foreign_traceback, is_built_in
from teal_xdsl.driver.extensions import Extensions, PluginFile
from teal_xdsl.errors import TealError

Definition = LevelKind | Operator | StepKind
_PDL_SUFFIXES = (".mlir", ".pdl")
_NAME = re.compile(r"[a-z][a-z0-9_]*")


def define(extensions: Extensions) -> list[ModuleType]:
    """Gives the modules of the installed plug-ins, and then those of the Python files."""
    modules: list[ModuleType] = []
    for installed in extensions.installed:
        from pkgutil import resolve_name

        with _importing(installed.target):
            modules.append(resolve_name(installed.target))
        _enter(modules[-1], installed.target, None)
    for file in extensions.files:
        if not is_pdl(file):
            modules.append(_run_file(file))
            _enter(modules[-1], file.path, file.digest)
    return modules


def is_pdl(file: PluginFile) -> bool:
    return file.path.endswith(_PDL_SUFFIXES)


def definitions_in(module: ModuleType) -> Iterator[Definition]:
    """Its operators, and one of each of its classes for a level format or a step that states a name."""
    for value in [*vars(module).values()]:
        if isinstance(value, Operator):
            if value.name not in OPERATORS.built_in or OPERATORS[value.name] is not value:
                yield value
        elif _is_own_kind(value):
            yield _instance(value)


def _is_own_kind(value: object) -> bool:
    is_kind = isinstance(value, type) and issubclass(value, LevelKind | StepKind)
    return is_kind and "name" in vars(value) and not is_built_in(value)


@cache
def _instance(kind: Any) -> Definition:
    if isabstract(kind):
        raise TealError(
            f"the class {kind.__name__} must define {', '.join(sorted(kind.__abstractmethods__))}"
        )
    return kind()


def _enter(module: ModuleType, origin: str, digest: str | None) -> None:
    for definition in definitions_in(module):
        try:
            _expect(_NAME.fullmatch(definition.name), "expected a name of small letters, digits and _")
            if isinstance(definition, LevelKind):
                _enter_level(definition, digest)
            elif isinstance(definition, Operator):
                _enter_operator(definition, digest)
            else:
                _enter_step(definition, digest)
        except TealError as error:
            raise TealError(f"{origin}: cannot define {definition.name}: {error}") from None


def _expect(holds: object, message: str) -> None:
    if not holds:
        raise TealError(message)


def _enter_level(kind: LevelKind, digest: str | None) -> None:
    others = [each for each in LEVELS.values() if each.name != kind.name]
    letters = sorted(letter for each in others for letter in each.letter + each.letter_with_repeats)
    own = getattr(kind, "letter", "") + kind.letter_with_repeats
    is_free = re.fullmatch("[a-z]", getattr(kind, "letter", "")) and set(own).isdisjoint(letters)
    _expect(is_free, f"expected a `letter` from a to z other than {', '.join(letters)}")
    _expect(hasattr(kind, "is_walked"), "expected a LocatedLevel, a WalkedLevel or a ListedLevel")
    has_first_child = type(kind).first_child is not LevelKind.first_child
    has_size = type(kind).size is not LevelKind.size
    _expect(has_first_child or not kind.is_compact, "define first_child, or set is_compact = False")
    _expect(has_first_child or has_size, "a level that is not compact must define size")
    for name in kind.arrays:
        is_free = name not in ("values", "shape", *dir(LevelView), *LevelView.__annotations__)
        _expect(is_free and _NAME.fullmatch(name), f"an array cannot be called {name!r}")
    taken = set(format_names()).difference(LEVELS.get(kind.name, kind).formats) | {*map(str, DTYPES)}
    taken |= {name for each in others for name in each.formats}
    for name in kind.formats:
        _expect(name not in taken and _NAME.fullmatch(name), f"a format cannot be called {name!r}")
    LEVELS.plug_in(kind, digest)
    for name, spelling in kind.formats.items():
        parse_format(name, len(spelling.partition(":")[0]))


def _enter_operator(operator: Operator, digest: str | None) -> None:
    _expect(operator.symbol is None, "the language's symbols are fixed; leave `symbol` out")
    _expect(operator.identity is None or operator.arity == 2, "an operator with an identity has arity=2")
    _expect(operator.name not in (*REDUCTIONS, *map(str, DTYPES)), "that name is taken")
    if name := operator.reduction:
        _expect(operator.identity, "a reduction needs an identity")
        is_free = (
            name not in (*OPERATORS, operator.name) and REDUCTIONS.get(name, operator).name == operator.name
        )
        _expect(is_free and _NAME.fullmatch(name), f"its reduction cannot be called {name!r}")
    OPERATORS.plug_in(operator, digest)
    if name:
        REDUCTIONS[name] = operator


def _enter_step(kind: StepKind, digest: str | None) -> None:
    from teal_xdsl.passes.scheduling.steps import STEPS

    _expect(hasattr(kind, "usage") and hasattr(kind, "form"), "a step states its `usage` and its `form`")
    STEPS.kinds.plug_in(kind, digest)


def _run_file(file: PluginFile) -> ModuleType:
    # One module for one text, so that a file which is loaded twice defines its ops once.
    name = MODULE_PREFIX + file.digest[:16]
    if name not in sys.modules or not _is_same_file(sys.modules[name], file):
        module = sys.modules[name] = ModuleType(name)  # dataclasses look their module up by name
        module.__file__ = file.path
        try:
            with _importing(file.path):
                exec(compile(file.content, file.path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _is_same_file(module: ModuleType, file: PluginFile) -> bool:
    return Path(str(module.__file__)).absolute() == Path(file.path).absolute()


@contextmanager
def _importing(name: str) -> Generator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise TealError(f"{name}: the plug-in failed to load\n{foreign_traceback(error)}") from None
