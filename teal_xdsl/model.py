"""Pickles from version 0.1 name classes in the modules `teal_xdsl.model.dtypes` and `.formats`."""

import sys
from types import ModuleType

from teal_xdsl.core import dtypes
from teal_xdsl.core.formats import Format, Level
from teal_xdsl.core.levels import LEVELS, LevelKind


class _LevelKinds:
    """They were an enum, which Python pickles by a member's letter or by its name."""

    def __call__(self, letter: str) -> LevelKind:
        return Format.of(letter).levels[0].kind

    def __getattr__(self, name: str) -> LevelKind:
        if name.lower() not in LEVELS:
            raise AttributeError(name)
        return LEVELS[name.lower()]


_formats = ModuleType(f"{__name__}.formats")
vars(_formats).update(Format=Format, Level=Level, LevelKind=_LevelKinds())
sys.modules |= {f"{__name__}.dtypes": dtypes, _formats.__name__: _formats}
