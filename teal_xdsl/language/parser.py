"""From text to the syntax tree. lark builds a parse tree, and `_Builder` reads that from the top down."""

from dataclasses import replace
from functools import cache
from typing import Any, cast

from lark import Token, Tree, UnexpectedCharacters, UnexpectedToken

from teal_xdsl.core.dtypes import Scalar
from teal_xdsl.core.formats import are_level_letters, format_names
from teal_xdsl.core.operators import OPERATORS, REDUCTIONS
from teal_xdsl.errors import Location, suggestion
from teal_xdsl.language import syntax, vocabulary
from teal_xdsl.language.diagnostics import Mistake, Source, abridge, plural
from teal_xdsl.language.parser_tables import load_parser
from teal_xdsl.language.subscripts import to_subscript
from teal_xdsl.language.tokens import TokenStream, unexpected_character
from teal_xdsl.language.vocabulary import CONSTANTS, DTYPES, MAX_NESTING, RESERVED
from teal_xdsl.plumbing.recursion import deep_recursion

_INFIX = {each.symbol: name for name, each in OPERATORS.items() if each.arity == 2} | {"-": "add"}
_PREFIX = {"-": "neg", "not": "not"}
_MAX_PARSER_STACK = 8 * MAX_NESTING
"""No level of nesting holds 8 symbols on the parser's stack, so a deeper stack is refused at once."""
_DTYPE_SPELLINGS = {dtype.numpy.name: dtype for dtype in DTYPES.values()} | {
    "float": "f64", "double": "f64", "int": "i64", "complex": "c128", "f16": "f32",
}  # fmt: skip


@cache
def _lark() -> Any:
    return load_parser("teal_xdsl.language")


def parse(source: Source) -> syntax.Module:
    with source.reporting(), deep_recursion():
        if len(source.text.encode(errors="replace")) > vocabulary.MAX_SOURCE_BYTES:
            raise Mistake(source.start, "the source is longer than the limit of 1 MB")
        tokens = TokenStream(source)
        builder = _Builder(tokens)
        return syntax.Module(tuple(builder.line(line) for line in _parse_tree(source, tokens).children))


def _parse_tree(source: Source, tokens: TokenStream) -> Tree[Any]:
    parser = _lark().parse_interactive()
    try:
        for token in tokens.refine(_lark().lex(source.text)):
            parser.feed_token(token)
            if len(parser.parser_state.state_stack) > _MAX_PARSER_STACK:
                raise Mistake(tokens.location(token), vocabulary.TOO_DEEP)
        return parser.feed_token(Token("$END", ""))
    except UnexpectedCharacters as error:
        location = Location(source.filename, error.line, error.column)
        raise unexpected_character(location, source.text[error.pos_in_stream or 0]) from None
    except UnexpectedToken as error:
        raise tokens.unexpected(cast(Any, error).token, error.expected) from None


def _is_index_name(tree: Any) -> bool:
    """An index is never called, so it may be named like a function or a dtype, as in `T(i7,i8,i9)`."""
    return isinstance(tree, Token) and tree.type == "NAME" and tree not in CONSTANTS


def _bound_index(tree: Any) -> str | None:
    """Of `j`, or of `j < limit`."""
    if not isinstance(tree, Token) and tree.data == "comparison" and tree.children[1] == "<":
        tree = tree.children[0]
    return str(tree) if _is_index_name(tree) else None


def _looks_affine(tree: Any) -> bool:
    if isinstance(tree, Token):
        return _is_index_name(tree) or tree.isdigit() or tree in ("+", "-", "*")
    return tree.data != "call" and all(map(_looks_affine, tree.children))


class _Builder:
    def __init__(self, tokens: TokenStream) -> None:
        self._at = tokens.location
        self._parentheses = self._blocks = 0
        self._in_subscript = False
        self._functions, self._reductions = vocabulary.functions(), vocabulary.reductions()

    def line(self, tree: Any) -> syntax.Line:
        if tree.data == "declaration":
            return self._declaration(*tree.children)
        if tree.data == "results":
            keyword, names = tree.children
            return syntax.Return(self._at(keyword), self._names(names))
        if tree.data == "recurrence":
            _, *sweeps, step = tree.children
            return replace(
                self._assignment(step), sweeps=tuple(self._sweep(*each.children) for each in sweeps)
            )
        return self._assignment(tree) if tree.data == "assignment" else self._block(*tree.children)

    def _assignment(self, tree: Any) -> syntax.Assignment:
        target, sign, value = tree.children
        access, update = self._target(target), None if sign == "=" else str(sign)
        return syntax.Assignment(access.location, access, self._expression(value, 0), update)

    def _sweep(self, index: Token, down: Token | None) -> syntax.Sweep:
        return syntax.Sweep(self._at(index), str(index), down is not None)

    def _block(self, keyword: Token, condition: Any, *bodies: Any) -> syntax.Block:
        if self._blocks == vocabulary.MAX_BLOCK_NESTING:
            raise Mistake(self._at(keyword), f"blocks may nest at most {vocabulary.MAX_BLOCK_NESTING} deep")
        test = self._expression(condition, 0)
        self._blocks += 1
        lines = tuple(map(self._body, bodies))
        self._blocks -= 1
        return syntax.Block(self._at(keyword), keyword == "while", test, lines)

    def _body(self, tree: Any) -> tuple[syntax.Line, ...]:
        if tree is None:
            return ()
        return tuple(map(self.line, tree.children if tree.data == "block" else [tree]))

    def _name(self, token: Token, role: str) -> syntax.Name:
        if token in RESERVED:
            message = f"expected the name of {role}, found {token}, which is reserved for {RESERVED[token]}"
            raise Mistake(self._at(token), message)
        return syntax.Name(self._at(token), str(token))

    def _names(self, tree: Any) -> tuple[syntax.Name, ...]:
        return tuple(self._name(token, "a tensor") for token in tree.children)

    def _target(self, tree: Any) -> syntax.Access:
        token, *arguments = [tree] if isinstance(tree, Token) else tree.children
        return self._access(self._name(token, "a tensor"), arguments, 0)

    def _declaration(self, names: Any, dtype: Any, shape: Any, format: Any, fill: Any) -> syntax.Declaration:
        declared = self._names(names)
        return syntax.Declaration(
            declared[0].location,
            declared,
            dtype and DTYPES[dtype],
            shape and tuple(self._expression(each, 0) for each in shape.children),
            format and self._format(*format.children),
            fill and self._fill(*fill.children),
        )

    def _format(self, name: Token, *block: Token) -> syntax.FormatName:
        if name.type == "STRING":
            return syntax.FormatName(self._at(name), name[1:-1])
        if name not in format_names():
            if name in _DTYPE_SPELLINGS:
                raise Mistake(self._at(name), f"unknown dtype {name}; did you mean {_DTYPE_SPELLINGS[name]}?")
            if are_level_letters(name):
                hint = suggestion(name, format_names()) or f': "{abridge(name)}"'
                message = f"unknown format {abridge(name)}; a level string stands in quotes{hint}"
                raise Mistake(self._at(name), message)
            if name[1:].isdigit():
                raise Mistake(self._at(name), f"unknown dtype {name}; expected one of {', '.join(DTYPES)}")
        return syntax.FormatName(self._at(name), f"{name}({','.join(block)})" if block else str(name))

    def _fill(self, minus: Token | None, token: Token) -> Scalar:
        if token.type == "NAME" and token not in CONSTANTS:
            message = f"expected a constant as the fill, found {abridge(token)}"
            raise Mistake(self._at(token), message + suggestion(token, CONSTANTS))
        value = CONSTANTS[token] if token in CONSTANTS else self._number(token)
        return -value if minus else value

    def _number(self, token: Token) -> Scalar:
        if not token.isdigit():
            return complex(token) if token.endswith("j") else float(token)
        digits = token.lstrip("0") or "0"
        if len(digits) > vocabulary.MAX_INTEGER_BITS or int(digits) >> vocabulary.MAX_INTEGER_BITS:
            raise Mistake(self._at(token), vocabulary.TOO_LARGE)
        return int(digits)

    def _expression(self, tree: Any, depth: int) -> syntax.Expression:
        """`depth` counts the operators, functions and reductions around the expression."""
        if isinstance(tree, Token):
            return self._atom(tree, depth)
        match tree.data:
            case "group":
                self._parentheses += 1
                inner = self._expression(tree.children[0], depth)
                self._parentheses -= 1
                return inner
            case "call":
                return self._call(tree.children[0], tree.children[1:], depth)
            case "prefix":
                sign, operand = tree.children
                return syntax.Operation(
                    self._at(sign), _PREFIX[sign], (self._expression(operand, depth + 1),)
                )
            case _:
                return self._chain(tree.children[0::2], tree.children[1::2], depth)

    def _check_nesting(self, token: Token, depth: int) -> None:
        if max(depth, self._parentheses) > MAX_NESTING:
            raise Mistake(self._at(token), vocabulary.TOO_DEEP)

    def _atom(self, token: Token, depth: int) -> syntax.Expression:
        self._check_nesting(token, depth)
        if token.type == "NUMBER":
            return syntax.Constant(self._at(token), self._number(token))
        if token in CONSTANTS:
            return syntax.Constant(self._at(token), CONSTANTS[token])
        return syntax.Name(self._at(token), str(token))

    def _chain(self, operands: list[Any], signs: list[Token], depth: int) -> syntax.Expression:
        """`a * b * c / d` becomes `div(mul(a, b, c), d)`: a run of one associative operator is one node."""
        runs: list[list[int]] = []
        for n, sign in enumerate(signs):
            if n and OPERATORS[_INFIX[sign]].identity and _INFIX[sign] == _INFIX[signs[n - 1]]:
                runs[-1].append(n)
            else:
                runs.append([n])
        depth += len(runs)
        result = self._expression(operands[0], depth)
        for run in runs:
            rest = [self._expression(operands[n + 1], depth) for n in run]
            subtracted = frozenset(place for place, n in enumerate(run, 1) if signs[n] == "-")
            first = signs[run[0]]
            result = syntax.Operation(self._at(first), _INFIX[first], (result, *rest), subtracted)
            depth -= 1
        return result

    def _call(self, name: Token, arguments: list[Any], depth: int) -> syntax.Expression:
        self._check_nesting(name, depth)
        if name == "extent" and self._in_subscript and [*map(_is_index_name, arguments)] == [True]:
            return syntax.ExtentOf(self._at(name), str(arguments[0]))
        if name not in RESERVED and not self._is_applied(name, arguments):
            return self._access(self._name(name, "a tensor or a function"), arguments, depth)
        if name in self._reductions:
            return self._reduction(name, arguments, depth)
        if name not in self._functions:
            self._name(name, "a tensor or a function")
        if len(arguments) != self._functions[name]:
            message = f"{name} takes {plural(self._functions[name], 'argument')}, found {len(arguments)}"
            if len(arguments) == 1 and name in ("minimum", "maximum"):
                message += f"; to reduce over an index, write {name[:3]}(i, ...)"
            raise Mistake(self._at(name), message)
        operands = tuple(self._expression(argument, depth + 1) for argument in arguments)
        return syntax.Operation(self._at(name), str(name), operands)

    def _is_applied(self, name: Token, arguments: list[Any]) -> bool:
        """A function that reserves no name yields to a tensor wherever the subscripts are plain."""
        if name in self._reductions:
            fits = len(arguments) > 1 and all(map(_bound_index, arguments[:-1]))
        else:
            fits = self._functions.get(name) == len(arguments)
        return fits and not all(map(_looks_affine, arguments))

    def _reduction(self, name: Token, arguments: list[Any], depth: int) -> syntax.Reduction:
        bound = arguments[:-1]
        indices = tuple(filter(None, map(_bound_index, bound)))
        if not bound or len(indices) < len(bound):
            message = f"expected index names and then an expression, as in {name}(i, x(i))"
            if bound and name in ("min", "max"):
                message += f"; to compare two values, write {REDUCTIONS[name].name}(a, b)"
            raise Mistake(self._at(name), message)
        was_in_subscript, self._in_subscript = self._in_subscript, True
        limits = [self._expression(each, depth + 1) for each in bound if not _is_index_name(each)]
        self._in_subscript = was_in_subscript
        body = self._expression(arguments[-1], depth + 1)
        comparisons = tuple(each for each in limits if isinstance(each, syntax.Operation))
        return syntax.Reduction(self._at(name), str(name), indices, body, limits=comparisons)

    def _access(self, tensor: syntax.Name, arguments: list[Any], depth: int) -> syntax.Access:
        outer = self._parentheses, self._in_subscript
        self._parentheses, self._in_subscript = 0, True
        # An affine subscript becomes one flat form, so its nesting is its own.
        depths = [0 if _looks_affine(each) else depth + 1 for each in arguments]
        subscripts = tuple(map(to_subscript, map(self._expression, arguments, depths)))
        self._parentheses, self._in_subscript = outer
        return syntax.Access(tensor.location, tensor.name, subscripts)
