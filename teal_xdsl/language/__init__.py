"""The front end: from source text to typed terms.

    text -> parser -> syntax tree -> checker -> CheckedProgram -> specialize -> model.terms.Program

Checking needs the text alone. Specializing needs the operands' types, and happens once for each set of them.
Imports wait for a call, so that a front end whose code is cached pays only for `syntax`.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from teal_xdsl.language.specialization import CheckedProgram


def check(
    source: str, filename: str = "<program>", formats: Mapping[str, str] | None = None
) -> "CheckedProgram":
    """`formats` takes precedence over the formats that the text declares."""
    from teal_xdsl.language.checker import check_module
    from teal_xdsl.language.diagnostics import Source
    from teal_xdsl.language.parser import parse

    text = Source(source, filename)
    return check_module(parse(text), text, formats)


def dump_syntax(source: str, filename: str = "<program>") -> str:
    from teal_xdsl.language.diagnostics import Source
    from teal_xdsl.language.parser import parse
    from teal_xdsl.language.printing import outline

    return outline(parse(Source(source, filename)))
