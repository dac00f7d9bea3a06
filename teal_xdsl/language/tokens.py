"""The tokens between lark's lexer and its parser, and what to say about one that does not belong."""

import re
from collections.abc import Collection, Iterable, Iterator

from lark import Token

from teal_xdsl.errors import Location
from teal_xdsl.language import vocabulary
from teal_xdsl.language.diagnostics import Mistake, Source, abridge
from teal_xdsl.language.keywords import with_keywords

_OPERATORS = {"OR", "AND", "NOT", "COMPARISON", "PLUS", "MINUS", "STAR", "SLASH", "WHOLE_DIVISION", "POWER"}
_CONTINUES_LINE = _OPERATORS | {"ASSIGN", "UPDATE", "COMMA"}
_DESCRIPTIONS = {
    "NAME": "a name", "NUMBER": "a number", "ASSIGN": "'='", "UPDATE": "'+='", "COLON": "':'",
    "LPAR": "'('", "COMMA": "','", "RPAR": "')'", "RSQB": "']'", "DTYPE": "a dtype", "LSQB": "a shape",
    "STRING": "a format", "_FILL": "'fill'", "RETURN": "'return'", "_SEPARATOR": "the end of the line",
    "LBRACE": "'{'", "IF": "'if'", "DOWN": "'down'",
}  # fmt: skip
_FOREIGN_OPERATORS = {
    "^": "a power is written **",
    "&": "write 'and'",
    "|": "write 'or'",
    "!": "write 'not'",
    "~": "write 'not'",
    "@": "a matrix product is written A(i,j) * B(j,k)",
    "?": "a choice is written where(condition, a, b)",
    '"': "the quotation mark is not closed",
    "\\": "a line goes on inside parentheses and after a trailing operator",
    "\N{MINUS SIGN}": "write '-'",
    "\N{MULTIPLICATION SIGN}": "write '*'",
}
_BRACKETED = re.compile(r"\[([^][\n]{0,60})\]")


class TokenStream:
    """Joins continued lines, marks the words of declarations, and remembers enough to explain a mistake."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._previous: Token | None = None
        self._open: list[Token] = []
        self._blocks: list[Token] = []
        self._in_declaration = False
        self._header: str | None = None
        """The keyword that began this line, until its colon or brace."""
        self._accesses = 0

    def location(self, token: Token) -> Location:
        return Location(self._source.filename, token.line or 1, token.column or 1)

    def refine(self, tokens: Iterable[Token]) -> Iterator[Token]:
        for token in with_keywords(tokens):
            if token == "\n" and (self._open or self._follows(*_CONTINUES_LINE) or self._awaits_step()):
                continue
            if token.type == "NAME":
                self._classify(token)
            yield token
            self._advance(token)

    def _follows(self, *types: str) -> bool:
        return self._previous is not None and self._previous.type in types

    def _awaits_step(self) -> bool:
        return self._follows("COLON") and not self._in_declaration

    def _classify(self, name: Token) -> None:
        if not name.isidentifier():
            offset = next(n for n, each in enumerate(name) if not ("_" * (n > 0) + each).isidentifier())
            start = self.location(name)
            raise unexpected_character(Location(start.file, start.line, start.column + offset), name[offset])
        if self._in_declaration and not self._open:
            if name == "fill":
                name.type = "_FILL"
            elif name in vocabulary.DTYPES:
                name.type = "DTYPE"
        elif name == "down" and self._header == "for" and self._follows("NAME"):
            name.type = "DOWN"

    def _advance(self, token: Token) -> None:
        if token.type in ("LPAR", "LSQB"):
            self._open.append(token)
            self._count_access()
        elif token.type in ("RPAR", "RSQB"):
            self._open.pop()
        elif token.type in ("FOR", "WHILE", "IF"):
            self._header = str(token)
        elif token.type in ("COLON", "_SEPARATOR", "ASSIGN", "UPDATE", "LBRACE", "RBRACE"):
            self._in_declaration = token.type == "COLON" and not self._header
            self._header, self._accesses = None, 0
        if token.type == "LBRACE":
            self._blocks.append(token)
        elif token.type == "RBRACE":
            self._blocks.pop()
        self._previous = token

    def _count_access(self) -> None:
        """The checker counts too, but this refuses a huge statement without reading the rest of it."""
        if (name := self._previous) and name.type == "NAME" and name not in vocabulary.RESERVED:
            self._accesses += 1
            if self._accesses > vocabulary.MAX_ACCESSES:
                raise Mistake(self.location(name), vocabulary.TOO_MANY_ACCESSES)

    def unexpected(self, token: Token, expected: Collection[str]) -> Mistake:
        location, found = self.location(token), f"'{abridge(token, 40)}'"
        if token.type == "$END" and (last := self._previous):
            location = Location(location.file, last.line or 1, (last.column or 1) + len(last))
        if token.type == "$END" or token == "\n":
            found = "the end of the line"
        if token.type == "$END" and self._blocks and not self._open:
            brace = self._blocks[-1]
            return Mistake(location, f"expected '}}' to close the block at {brace.line}:{brace.column}")
        hint = self._hint(token, expected)
        return Mistake(
            location, f"expected {self._describe(expected)}, found {found}" + f"; {hint}" * bool(hint)
        )

    def _describe(self, expected: Collection[str]) -> str:
        if "RETURN" in expected:
            return "a statement or a declaration"
        if "NUMBER" in expected and "LPAR" in expected:
            return "an expression"
        if "STAR" in expected or "OR" in expected:
            if self._open and self._open[-1] == "[":
                return "',' or ']'"
            if self._header and not self._open:
                return "an operator or '{'"
            return "an operator or " + ("')'" if self._open else "the end of the line")
        *others, last = [text for type, text in _DESCRIPTIONS.items() if type in expected] or ["an operator"]
        return f"{', '.join(others)} or {last}" if others else last

    def _hint(self, token: Token, expected: Collection[str]) -> str:
        previous = self._previous
        if previous is None:
            return ""
        ends_line = token.type in ("$END", "_SEPARATOR") or token.line != previous.line
        if self._open and ends_line:
            bracket = self._open[-1]
            return f"the '{bracket}' at {bracket.line}:{bracket.column} is not closed"
        if self._in_declaration:
            if token.type == "COLON":
                return 'a level string stands in quotes, as in "ds:1,0"'
            return "a declaration reads NAME: dtype [extents] format fill constant, each part optional"
        if token.type == "LSQB" and previous.type == "NAME":
            inside = _BRACKETED.match(self._source.text, token.start_pos or 0)
            return f"subscripts stand in parentheses: {abridge(previous)}({inside[1] if inside else 'i,j'})"
        if self._header in ("while", "if") and (ends_line or token.type == "COLON"):
            return f"a block stands in braces, as in {self._header} k < 3 {{ k += 1 }}"
        if self._header == "for":
            return "a recurrence reads for i: s(i) = s(i-1) + x(i); to repeat several statements, use while"
        if "UPDATE" in expected:
            return "a statement reads y(i) = ... or y(i) += ..."
        if token.type == "COMPARISON" and "AND" in expected:
            return "comparisons do not chain: write a < b and b < c"
        if token.type == "ASSIGN" and "OR" in expected:
            return "equality is written =="
        if token.type in ("NAME", "NUMBER", "LPAR") and "STAR" in expected:
            return "a product is written with *"
        if token.type in _OPERATORS and previous == "\n":
            return "to continue a line, end the line above with the operator"
        return ""


def unexpected_character(location: Location, character: str) -> Mistake:
    hint = _FOREIGN_OPERATORS.get(character, "expected a name, a number or an operator")
    return Mistake(location, f"unexpected character {character!r}; {hint}")
