"""Checks all that a program's text decides: its names, orders, declarations and results."""

from collections.abc import Mapping
from dataclasses import replace

from teal_xdsl.core.extents import MAX_EXTENT
from teal_xdsl.core.formats import Format, parse_format
from teal_xdsl.core.interface import Declaration, Interface
from teal_xdsl.errors import Location, TealError, suggestion
from teal_xdsl.language import syntax
from teal_xdsl.language.diagnostics import Mistake, Source, abridge, plural
from teal_xdsl.language.promotion import check_fill
from teal_xdsl.language.specialization import CheckedProgram
from teal_xdsl.language.statements import make_explicit
from teal_xdsl.plumbing.recursion import deep_recursion

_MAX_WARNINGS = 20


def check_module(
    module: syntax.Module, source: Source, formats: Mapping[str, str] | None = None
) -> CheckedProgram:
    """Check a syntax tree that any front end built. Messages quote the lines of `source`."""
    with source.reporting(), deep_recursion():
        return _Checker(source).check(module, formats or {})


class _Checker:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._statements: list[syntax.Assignment] = []
        self._first_uses: dict[str, syntax.Access] = {}
        self._operands: list[str] = []
        self._declarations: dict[str, Declaration] = {}
        self._warnings: list[str] = []

    def check(self, module: syntax.Module, formats: Mapping[str, str]) -> CheckedProgram:
        returned: syntax.Return | None = None
        for line in module.lines:
            if returned and not isinstance(line, syntax.Declaration):
                message = (
                    f"expected nothing but declarations after the return on line {returned.location.line}"
                )
                raise Mistake(line.location, message)
            if isinstance(line, syntax.Assignment):
                self._add_statement(line)
            elif isinstance(line, syntax.Return):
                returned = line
        if not self._statements:
            raise Mistake(self._source.start, "expected a statement such as y(i) = A(i,j) * x(j), found none")
        results = self._results(returned) if returned else (self._statements[-1].target.tensor,)
        self._declare([line for line in module.lines if isinstance(line, syntax.Declaration)])
        for name, text in formats.items():
            self._override_format(name, text)

        orders = {name: len(use.subscripts) for name, use in self._first_uses.items()}
        interface = Interface(
            tuple(self._operands), results, orders, self._declarations, tuple(self._warnings)
        )
        locations = {name: use.location for name, use in self._first_uses.items()}
        return CheckedProgram(interface, tuple(self._statements), self._source, locations)

    def _warn(self, location: Location, message: str) -> None:
        if len(self._warnings) < _MAX_WARNINGS:
            self._warnings.append(self._source.warning(location, message))

    def _add_statement(self, written: syntax.Assignment) -> None:
        statement = make_explicit(written, self._warn)
        for part in statement.value.walk():
            if isinstance(part, syntax.Access):
                if part.tensor not in self._first_uses:
                    self._operands.append(part.tensor)
                self._use(part)
        self._use(statement.target)
        self._statements.append(statement)

    def _use(self, access: syntax.Access) -> None:
        first = self._first_uses.setdefault(access.tensor, access)
        if len(first.subscripts) != len(access.subscripts):
            raise Mistake(
                access.location,
                f"{access.tensor} has {plural(len(access.subscripts), 'subscript')} here, "
                f"but {len(first.subscripts)} at {first.location.line}:{first.location.column}; "
                "a tensor has one order throughout a program",
            )

    def _results(self, returned: syntax.Return) -> tuple[str, ...]:
        assigned = {statement.target.tensor for statement in self._statements}
        results: dict[str, None] = {}
        for name in returned.names:
            if name.name not in self._first_uses:
                message = f"cannot return {name.name}, which the program does not use"
                raise Mistake(name.location, message + suggestion(name.name, self._first_uses))
            if name.name in results:
                raise Mistake(name.location, f"{name.name} is returned twice")
            if name.name not in assigned:
                self._statements.append(self._copy(name))
            results[name.name] = None
        return tuple(results)

    def _copy(self, name: syntax.Name) -> syntax.Assignment:
        at, order = name.location, len(self._first_uses[name.name].subscripts)
        whole = syntax.Access(at, name.name, tuple(syntax.Subscript.of(at, f"i{n}") for n in range(order)))
        return syntax.Assignment(at, whole, whole)

    def _declare(self, lines: list[syntax.Declaration]) -> None:
        declared: dict[str, syntax.Name] = {}
        for line in lines:
            for name in line.names:
                if (first := declared.setdefault(name.name, name)) is not name:
                    raise Mistake(
                        name.location, f"{name.name} is already declared on line {first.location.line}"
                    )
                if name.name in self._first_uses:
                    self._declarations[name.name] = self._declaration(name, line)
        undeclared = [name for name in self._first_uses if name not in declared]
        unused = [name for name in declared.values() if name.name not in self._first_uses]
        for name in unused[:_MAX_WARNINGS]:
            message = f"{name.name} is declared, but never used"
            if likely := suggestion(name.name, undeclared):
                raise Mistake(name.location, message + likely)
            self._warn(name.location, message)

    def _declaration(self, name: syntax.Name, line: syntax.Declaration) -> Declaration:
        order = len(self._first_uses[name.name].subscripts)
        if line.extents is not None and len(line.extents) != order:
            message = f"{name.name} is declared with order {len(line.extents)}"
            raise Mistake(name.location, f"{message}, but used with {plural(order, 'subscript')}")
        for extent in line.extents or ():
            if isinstance(extent, int) and not 0 <= extent <= MAX_EXTENT:
                raise Mistake(name.location, f"an extent must be below 2^62, found {abridge(str(extent))}")
        if line.dtype and line.fill is not None:
            check_fill(name.name, line.fill, line.dtype, name.location)
        format = line.format and self._format(name.name, line.format)
        return Declaration(line.dtype, format, line.fill, line.extents)

    def _override_format(self, name: str, text: str) -> None:
        if name not in self._first_uses:
            known = suggestion(name, self._first_uses) or f"; it uses {abridge(', '.join(self._first_uses))}"
            raise Mistake(
                self._source.start, f"a format is given for {name}, which the program does not use{known}"
            )
        format = self._format(name, syntax.FormatName(self._first_uses[name].location, text))
        self._declarations[name] = replace(self._declarations.get(name, Declaration()), format=format)

    def _format(self, tensor: str, format: syntax.FormatName) -> Format:
        try:
            return parse_format(abridge(format.text, 1000), len(self._first_uses[tensor].subscripts))
        except TealError as error:
            raise Mistake(format.location, f"{tensor}: {error}") from None
