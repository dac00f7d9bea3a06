"""From text to the syntax tree."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any, cast

from lark import Token, Transformer_NonRecursive, UnexpectedCharacters, UnexpectedToken

from teal_xdsl.errors import Location
from teal_xdsl.frontends.tenlab.front import syntax
from teal_xdsl.frontends.tenlab.front.syntax import Block, Expression
from teal_xdsl.frontends.tenlab.signatures import BUILT_INS
from teal_xdsl.frontends.tenlab.types import MAX_RANK
from teal_xdsl.language.diagnostics import Mistake, Source, abridge
from teal_xdsl.language.parser_tables import load_parser

_UNUSED_WORDS = ("elif", "int", "float")
_OPERAND_ENDS = ("NAME", "NUMBER", "STRING", "NIL", "RPAR", "RSQB", "PRIME")
_PUNCTUATION = {
    "SEMICOLON": ";", "COLON": ":", "COMMA": ",", "LPAR": "(", "RPAR": ")",
    "LSQB": "[", "RSQB": "]", "LBRACE": "{", "RBRACE": "}",
}  # fmt: skip


@cache
def _lark() -> Any:
    return load_parser("teal_xdsl.frontends.tenlab.front")


def parse(source: Source) -> syntax.Program:
    builder, parser = _Builder(source), _lark().parse_interactive()
    token = Token("$END", "", line=1, column=1)
    try:
        for token in _refined(_lark().lex(source.text)):
            parser.feed_token(token)
        tree = parser.feed_token(Token.new_borrow_pos("$END", "", token))
    except UnexpectedCharacters as error:
        character = source.text[error.pos_in_stream or 0]
        unclosed = {'"': "this string is never closed", "'": "this comment is never closed"}
        message = unclosed.get(character, f"unexpected character {character!r}")
        raise Mistake(Location(source.filename, error.line, error.column), message) from None
    except UnexpectedToken as error:
        token = cast(Any, error).token
        found = repr(abridge(str(token), 30)) if token else "the end of the file"
        if token.type == "RESERVED" or (token.isalpha() and token.type != "NAME"):
            found = f"the reserved word {found}"
        raise Mistake(builder.at(token), f"expected {_wanted(error.expected)}, found {found}") from None
    return builder.transform(tree)


def _wanted(terminals: set[str]) -> str:
    if "NAME" in terminals:
        return "a statement" if "IF" in terminals else "an expression" if "NIL" in terminals else "a name"
    if "NUMBER" in terminals:
        return "a number or '[', since a literal holds only constants"
    if "PRIME" in terminals or "OR" in terminals:
        return "an operator or the end of the expression, such as ';' or ')'"
    return " or ".join(sorted(repr(_PUNCTUATION.get(each, each.lower())) for each in terminals))


def _refined(tokens: Iterable[Token]) -> Iterator[Token]:
    minus: Token | None = None
    follows_operand = False
    for token in tokens:
        if minus is not None and token.type == "NUMBER":
            token = Token.new_borrow_pos("NUMBER", f"-{token}", minus)
        elif minus is not None:
            yield minus
        minus = token if token.type == "MINUS" and not follows_operand else None
        if token.type == "NAME" and (token in BUILT_INS or token in _UNUSED_WORDS):
            token.type = "BUILTIN" if token in BUILT_INS else "RESERVED"
        follows_operand = token.type in _OPERAND_ENDS
        if minus is None:
            yield token
    if minus is not None:
        yield minus


class _Builder(Transformer_NonRecursive[Token, syntax.Program]):
    """A method for each rule of the grammar."""

    def __init__(self, source: Source) -> None:
        super().__init__(visit_tokens=False)
        self.source = source

    def _call_userfunc(self, tree: Any, new_children: Any = None) -> Any:
        """Unlike lark's, this lets a Mistake through as it is."""
        return getattr(self, tree.data)(*new_children)

    def at(self, token: Token) -> Location:
        return Location(self.source.filename, token.line or 1, token.column or 1)

    def start(self, *parts: Any) -> syntax.Program:
        environments = [part for part in parts if isinstance(part, syntax.Environment)]
        main = syntax.Function(self.source.start, "program", [], list(parts[len(environments) :]))
        return syntax.Program(self.source.start, environments, main)

    def environment(self, name: Token, *overloads: syntax.Overload) -> syntax.Environment:
        return syntax.Environment(self.at(name), str(name), list(overloads))

    def overload(self, operator: Token, left: Token, right: Token, *rest: Any) -> syntax.Overload:
        *maps, keyword, body = rest

        def function(name: Token, body: Block, *results: Token) -> syntax.Function:
            parameters = [self.name(each) for each in (left, right, *results)]
            return syntax.Function(self.at(name), str(name), parameters, body)

        reduce = function(keyword, body, *(name for name, _ in maps))
        return syntax.Overload(self.at(operator), operator[2], [function(*each) for each in maps], reduce)

    def map(self, name: Token, body: Block) -> tuple[Token, Block]:
        return name, body

    def block(self, *statements: syntax.Statement) -> Block:
        return list(statements)

    def evaluation(self, value: Expression) -> syntax.Evaluation:
        return syntax.Evaluation(value.location, value)

    def assignment(self, target: syntax.Name | syntax.Subscripted, value: Expression) -> syntax.Assignment:
        return syntax.Assignment(target.location, target, value)

    def return_(self, keyword: Token, value: Expression) -> syntax.Return:
        return syntax.Return(self.at(keyword), value)

    def if_(self, keyword: Token, condition: Expression, then: Block, otherwise: Block | None) -> syntax.If:
        return syntax.If(self.at(keyword), condition, then, otherwise or [])

    def while_(self, keyword: Token, condition: Expression, body: Block) -> syntax.While:
        return syntax.While(self.at(keyword), condition, body)

    def for_(self, keyword: Token, variable: syntax.Name, sequence: Expression, body: Block) -> syntax.For:
        return syntax.For(self.at(keyword), variable, sequence, body)

    def function(self, name: Token, *rest: Any) -> syntax.Function:
        return syntax.Function(self.at(name), str(name), list(rest[:-1]), rest[-1])

    def activation(self, keyword: Token, name: Token) -> syntax.Activation:
        return syntax.Activation(self.at(name), str(name), keyword == "using")

    def range(
        self, start: Expression, colon: Token, stop: Expression, _: Token, step: Expression
    ) -> Expression:
        return self.built_in(colon, start, stop, step)

    def infix(self, left: Expression, sign: Token, right: Expression) -> Expression:
        return self.built_in(sign, left, right)

    def negated(self, sign: Token, operand: Expression) -> Expression:
        return syntax.Operation(self.at(sign), "neg", [operand])

    def transposed(self, operand: Expression, sign: Token) -> Expression:
        return self.built_in(sign, operand)

    def built_in(self, name: Token, *operands: Expression) -> Expression:
        return syntax.Operation(self.at(name), str(name), list(operands))

    inverted = built_in

    def call(self, name: Token, *operands: Expression) -> Expression:
        return syntax.Call(self.at(name), str(name), list(operands))

    def group(self, inner: Expression) -> Expression:
        is_range = isinstance(inner, syntax.Operation) and inner.operator == ":"
        return replace(inner, is_in_parentheses=True) if is_range else inner

    def name(self, token: Token) -> syntax.Name:
        return syntax.Name(self.at(token), str(token))

    def subscripted(self, name: Token, *subscripts: Expression) -> syntax.Subscripted:
        form, operands = "", list[Expression]()
        for each in subscripts:
            if isinstance(each, syntax.Operation) and each.operator == ":" and not each.is_in_parentheses:
                form, operands = form + "s", [*operands, *each.operands]
            else:
                form, operands = form + "i", [*operands, each]
        return syntax.Subscripted(self.at(name), self.name(name), form, operands)

    def string(self, token: Token) -> Expression:
        return syntax.Constant(self.at(token), token[1:-1].encode(errors="replace").decode())

    def nil(self, token: Token) -> Expression:
        return syntax.Constant(self.at(token), None)

    def number(self, token: Token) -> syntax.Literal:
        if not token.removeprefix("-").isdigit():
            return syntax.Literal(self.at(token), (), (float(token),))
        if not -(2**31) <= float(token) < 2**31:
            raise Mistake(self.at(token), f"the int {abridge(token, 30)} does not fit in 32 bits")
        return syntax.Literal(self.at(token), (), (int(float(token)),))

    def table(self, first: syntax.Literal, *rest: syntax.Literal) -> syntax.Literal:
        for item in rest:
            if item.shape != first.shape:
                raise Mistake(item.location, "this literal is ragged: its items differ in shape")
            if type(item.entries[0]) is not type(first.entries[0]):
                raise Mistake(item.location, "this literal mixes ints and floats")
        if len(first.shape) == MAX_RANK:
            raise Mistake(first.location, f"a tensor may have at most {MAX_RANK} axes")
        entries = tuple(entry for item in (first, *rest) for entry in item.entries)
        return syntax.Literal(first.location, (1 + len(rest), *first.shape), entries)
