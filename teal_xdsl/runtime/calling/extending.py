"""A kernel's plug-ins and extra passes: from the arguments of `compile`, and in and out of pickles."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from teal_xdsl.driver.extensions import Extensions, Placement, PluginFile, Side
from teal_xdsl.errors import TealError
from teal_xdsl.runtime.tensors.numbers import describe

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def extensions_from(load: Any, before: object, after: object) -> Extensions | None:
    """None where only the installed plug-ins apply."""
    is_several = isinstance(load, Iterable) and not isinstance(load, str | bytes)
    paths: list[Any] = [*load] if is_several else [load]
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            raise TealError(f"expected the path of a plug-in to load, but found {describe(path)}")
    placements = [*_placements("before", before), *_placements("after", after)]
    return Extensions.of(paths, placements) if paths or placements else None


def _placements(side: Side, table: Any) -> list[Placement]:
    if table is None:
        return []
    pairs: list[tuple[Any, Any]] = [*table.items()] if hasattr(table, "items") else [(None, None)]
    if not all(isinstance(anchor, str) and isinstance(passes, str) for anchor, passes in pairs):
        raise TealError(
            f"expected {side}={{'teal-plan': 'my-pass'}} or the like, but found {describe(table)}"
        )
    return [Placement.of(side, anchor, passes) for anchor, passes in pairs]


def extensions_state(extensions: Extensions) -> dict[str, Any]:
    """Plain values, with each plug-in's text, since the process that unpickles may not have the file."""
    state = {
        "plugins": [(file.path, file.digest, file.content) for file in extensions.files],
        "placements": [(each.side, each.anchor, each.passes) for each in extensions.placements],
    }
    return {name: part for name, part in state.items() if part}


def restore_extensions(state: Mapping[str, Any]) -> Extensions | None:
    files = tuple(PluginFile(*file) for file in state.get("plugins", ()))
    placements = tuple(Placement.of(*each) for each in state.get("placements", ()))
    return Extensions(files, placements) if files or placements else None
