"""lark's tables for a grammar. Making them takes longer than compiling a small program, so they are kept."""

import pkgutil
from typing import Any

from lark import Lark
from lark.grammar import Rule
from lark.lexer import TerminalDef

from teal_xdsl.backend.disk_cache import cached


def load_parser(package: str) -> Any:
    """For the package's `grammar.lark`."""

    def make_tables() -> dict[str, Any]:
        """What `Lark.save` would pickle, since the cache holds only plain data."""
        grammar = (pkgutil.get_data(package, "grammar.lark") or b"").decode()
        parser: Any = Lark(grammar, parser="lalr", lexer="basic", maybe_placeholders=True)
        data, memo = parser.memo_serialize([TerminalDef, Rule])
        return {"data": data, "memo": memo}

    return Lark.load(cached(("parser", package), make_tables))  # pyright: ignore[reportUnknownMemberType]
