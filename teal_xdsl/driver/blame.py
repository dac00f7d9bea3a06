"""Telling a plug-in's failures from TEAL's own."""

from collections.abc import Generator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from teal_xdsl.errors import TealError

MODULE_PREFIX = "teal_plugin_"
"""Of the module that a plug-in's file is run as."""


@contextmanager
def blaming_plugins() -> Generator[None]:
    """An exception from a plug-in's code, which TEAL's own has called, shows the plug-in's lines."""
    try:
        yield
    except (TealError, MemoryError):
        raise
    except Exception as error:
        from traceback import walk_tb

        frames = walk_tb(error.__traceback__)
        if not any(frame.f_globals.get("__name__", "").startswith(MODULE_PREFIX) for frame, _ in frames):
            raise
        raise TealError(f"a plug-in failed\n{foreign_traceback(error)}") from None


def foreign_traceback(error: BaseException) -> str:
    """The traceback of an error without the frames of TEAL and xDSL, which led to the plug-in."""
    from traceback import TracebackException

    summary = TracebackException.from_exception(error)
    summary.stack[:] = [frame for frame in summary.stack if not _is_built_in_file(frame.filename)]
    summary.__notes__ = None  # xDSL attaches the whole module
    return "".join(summary.format(chain=False)).rstrip()


def cause_of(error: Exception) -> str:
    """The error and the line that raised it, since an assertion often says nothing else."""
    from traceback import extract_tb

    frame = extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} (at {frame.filename}:{frame.lineno})"


def is_built_in(*classes: Any) -> bool:
    return all(each.__module__.partition(".")[0] in ("xdsl", "teal_xdsl") for each in classes)


def _is_built_in_file(filename: str) -> bool:
    specs = filter(None, map(find_spec, ("xdsl", "teal_xdsl")))
    folders = (Path(str(spec.origin)).parent for spec in specs)
    return Path(filename).name in ("contextlib.py", "pkgutil.py") or any(
        map(Path(filename).is_relative_to, folders)
    )
