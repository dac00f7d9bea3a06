"""What to call before a name counts as unknown. The package adds what loads the installed plug-ins."""

from collections.abc import Callable

FINDERS: list[Callable[[], object]] = []


def find_more() -> None:
    for finder in FINDERS:
        finder()
