"""What a user adds to the compiler: plug-ins, and the places where extra passes run.

This is plain data that changes whenever a plug-in does, so it can be part of a cache's key.
"""

import hashlib
import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

from teal_xdsl.errors import TealError

ENTRY_POINT_GROUP = "teal_xdsl.plugins"

Side = Literal["before", "after"]


@dataclass(frozen=True)
class PluginFile:
    """A kernel may compile long after it was made, so the text is kept: it is this text that runs."""

    path: str
    digest: str
    content: bytes = field(repr=False, compare=False)

    @staticmethod
    def read(path: str | os.PathLike[str]) -> "PluginFile":
        try:
            content = Path(path).read_bytes()
        except (OSError, ValueError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            raise TealError(f"{path}: cannot read the plug-in: {reason}") from None
        return PluginFile(os.fspath(path), hashlib.sha256(content).hexdigest(), content)


@dataclass(frozen=True)
class InstalledPlugin:
    target: str
    """The entry point's value, which names a module."""
    version: str
    digest: str
    """Of that module's file, since editing an editable install does not change its version."""


@dataclass(frozen=True)
class Placement:
    """Run `passes`, written as for `teal-opt --pass`, on one side of the pipeline's pass `anchor`."""

    side: Side
    anchor: str
    passes: str
    digests: tuple[str, ...] = ()
    """Of the files that options name, as in `apply-pdl{pdl_file="rules.mlir"}`."""

    @staticmethod
    def of(side: Side, anchor: str, passes: str) -> "Placement":
        values = re.findall(r'=\s*(?:"([^"]*)"|([^\s,{}]+))', passes)
        return Placement(side, anchor, passes, tuple(_digest(quoted or bare) for quoted, bare in values))

    def __str__(self) -> str:
        return f"{self.passes} {self.side} {self.anchor}"


def installed_plugins() -> tuple[InstalledPlugin, ...]:
    return _installed_on(tuple(sys.path))


@dataclass(frozen=True)
class Extensions:
    files: tuple[PluginFile, ...] = ()
    placements: tuple[Placement, ...] = ()
    installed: tuple[InstalledPlugin, ...] = field(default_factory=installed_plugins)

    @staticmethod
    def of(paths: Iterable[str | os.PathLike[str]], placements: Iterable[Placement] = ()) -> "Extensions":
        return Extensions(tuple(map(PluginFile.read, paths)), tuple(placements))


@cache
def _installed_on(folders: tuple[str, ...]) -> tuple[InstalledPlugin, ...]:
    # `importlib.metadata` takes longer than loading a cached kernel, so look first whether it will find any.
    if not any(map(_declares_plugins, folders)):
        return ()
    from importlib.metadata import entry_points

    return tuple(
        InstalledPlugin(each.value, each.dist.version if each.dist else "", _digest(_file_of(each.module)))
        for each in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda each: each.value)
    )


def _declares_plugins(folder: str) -> bool:
    with suppress(OSError):
        for name in os.listdir(folder or "."):
            if name.endswith((".dist-info", ".egg-info")):
                with suppress(OSError), open(os.path.join(folder, name, "entry_points.txt"), "rb") as file:
                    if ENTRY_POINT_GROUP.encode() in file.read():
                        return True
    return False


def _file_of(module: str) -> str:
    from importlib.util import find_spec

    with suppress(Exception):  # loading the plug-in reports what is wrong with it
        if (spec := find_spec(module)) and spec.origin:
            return spec.origin
    return ""


def _digest(path: str) -> str:
    return PluginFile.read(path).digest if os.path.isfile(path) else ""
