"""Tells `for`, `while`, `if` and `else` from tensors of those names, by the tokens around them.

while (k < 3) {     begins a loop        while(i) = x(i)     assigns a tensor
"""

from collections import deque
from collections.abc import Iterable, Iterator

from lark import Token

_BEFORE_A_LINE = (None, "_SEPARATOR", "LBRACE", "_ELSE")
_AFTER_A_TARGET = ("ASSIGN", "UPDATE", "COLON", "COMMA")


class _Lookahead:
    """Reads no further than it must, so that mistakes are still found in order."""

    def __init__(self, tokens: Iterable[Token]) -> None:
        self._tokens, self._ahead = iter(tokens), deque[Token]()

    def peek(self, distance: int) -> Token:
        while len(self._ahead) <= distance:
            self._ahead.append(next(self._tokens, None) or Token("$END", ""))
        return self._ahead[distance]

    def take(self) -> Token:
        self.peek(0)
        return self._ahead.popleft()

    def after_parentheses(self) -> Token:
        depth, distance = 0, 0
        while (token := self.peek(distance)).type == "LPAR" or (depth and token.type != "$END"):
            depth += {"LPAR": 1, "RPAR": -1}.get(token.type, 0)
            distance += 1
            if not depth:
                break
        return self.peek(distance)


def with_keywords(tokens: Iterable[Token]) -> Iterator[Token]:
    ahead, previous = _Lookahead(tokens), None
    while (token := ahead.take()).type != "$END":
        if token.type == "NAME" and previous in _BEFORE_A_LINE:
            if token == "for" and ahead.peek(0).type == "NAME":
                token.type = "FOR"
            elif token in ("while", "if") and ahead.after_parentheses().type not in _AFTER_A_TARGET:
                token.type = token.upper()
        yield token
        previous = token.type
        if token.type == "RBRACE" and (keyword := _take_else(ahead)):
            yield keyword
            previous = keyword.type


def _take_else(ahead: _Lookahead) -> Token | None:
    """It may stand on a line of its own."""
    breaks = 0
    while ahead.peek(breaks) == "\n":
        breaks += 1
    if ahead.peek(breaks) != "else" or ahead.peek(breaks + 1) not in ("{", "if"):
        return None
    *_, keyword = (ahead.take() for _ in range(breaks + 1))
    keyword.type = "_ELSE"
    return keyword
