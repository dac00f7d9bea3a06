"""Checks all that a program's text decides: its names, orders, declarations and results."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from teal_xdsl.core.formats import Format, parse_format
from teal_xdsl.core.interface import Declaration, Interface
from teal_xdsl.errors import Location, TealError, suggestion
from teal_xdsl.language import hints, syntax
from teal_xdsl.language.diagnostics import Mistake, Source, abridge, plural
from teal_xdsl.language.extent_formulas import declared_extent
from teal_xdsl.language.promotion import check_fill
from teal_xdsl.language.specialization import CheckedProgram
from teal_xdsl.language.statements import explicit_condition, make_explicit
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
        self._first_uses: dict[str, syntax.Access] = {}
        self._operands: dict[str, None] = {}
        self._computed: dict[str, bool] = {}
        """What the lines so far leave assigned, the latest last, each with whether a block assigned it."""
        self._declared: list[syntax.Declaration] = []
        self._declarations: dict[str, Declaration] = {}
        self._warnings: list[str] = []

    def check(self, module: syntax.Module, formats: Mapping[str, str]) -> CheckedProgram:
        returned: syntax.Return | None = None
        lines: list[syntax.Line] = []
        for line in module.lines:
            if returned and not isinstance(line, syntax.Declaration):
                message = (
                    f"expected nothing but declarations after the return on line {returned.location.line}"
                )
                raise Mistake(line.location, message)
            if isinstance(line, syntax.Return):
                returned = line
            else:
                lines += self._lines([line])
        if not lines:
            raise Mistake(self._source.start, "expected a statement such as y(i) = A(i,j) * x(j), found none")
        results = self._results(returned or self._last_assigned(lines[-1]))
        lines += [self._copy(name) for name in results if self._computed.get(name.name, True)]
        self._declare(self._declared)
        for name, text in formats.items():
            self._override_format(name, text)

        orders = {name: len(use.subscripts) for name, use in self._first_uses.items()}
        names = tuple(name.name for name in results)
        interface = Interface(tuple(self._operands), names, orders, self._declarations, tuple(self._warnings))
        locations = {name: use.location for name, use in self._first_uses.items()}
        shapes = {name.name: line.extents for line in self._declared if line.extents for name in line.names}
        program = CheckedProgram(
            replace(interface, hints=self._hints()), tuple(lines), shapes, self._source, locations
        )
        return program.with_extent_operands()

    def _warn(self, location: Location, message: str) -> None:
        if len(self._warnings) < _MAX_WARNINGS:
            self._warnings.append(self._source.warning(location, message))

    def _lines(self, lines: Sequence[syntax.Line]) -> tuple[syntax.Line, ...]:
        checked: list[syntax.Line] = []
        for line in lines:
            match line:
                case syntax.Declaration():
                    self._declared.append(line)
                case syntax.Return():
                    raise Mistake(
                        line.location, "return stands at the end of the program, outside all blocks"
                    )
                case syntax.Block():
                    checked.append(self._block(line))
                case syntax.Assignment():
                    checked.append(self._statement(line))
        return tuple(checked)

    def _statement(self, written: syntax.Assignment) -> syntax.Assignment:
        statement, name = make_explicit(written, self._computed, self._warn), written.target.tensor
        self._read(statement.value, name if statement.sweeps else None)
        self._use(statement.target)
        self._computed.pop(name, None)
        self._computed[name] = False
        return statement

    def _block(self, block: syntax.Block) -> syntax.Block:
        condition = explicit_condition(block.condition, self._computed)
        self._read(condition)
        before, bodies = self._computed, list[tuple[syntax.Line, ...]]()
        endings = [before] if block.is_loop else []
        for body in block.bodies:
            self._computed = dict(before)
            bodies.append(self._lines(body))
            endings.append(self._computed)
        lasting = [n for n in block.assigned if n in self._operands or all(n in each for each in endings)]
        self._computed = {name: before[name] for name in before if name not in block.assigned}
        self._computed |= dict.fromkeys(lasting, True)
        return replace(block, condition=condition, bodies=tuple(bodies))

    def _read(self, value: syntax.Expression, recurring: str | None = None) -> None:
        for part in value.walk():
            if not isinstance(part, syntax.Access):
                continue
            if part.tensor != recurring:
                if part.tensor not in self._first_uses:
                    self._operands[part.tensor] = None
                self._check_exists(part.tensor, part.location)
            self._use(part)

    def _check_exists(self, name: str, at: Location) -> None:
        if name not in self._operands and name not in self._computed:
            first = self._first_uses[name].location.line
            message = f"{name} does not exist here: it is first assigned in a block, on line {first}"
            raise Mistake(at, f"{message}; assign it before the block, or in both branches")

    def _hints(self) -> dict[str, str]:
        undeclared = [self._first_uses[name] for name in self._operands if name not in self._declarations]
        for use in undeclared:
            if use.children and (message := hints.foreign_function(use)):
                raise Mistake(use.location, f"{message}, or declare {use.tensor} if it is a tensor")
        return {use.tensor: hint for use in undeclared if (hint := hints.about_operand(use))}

    def _use(self, access: syntax.Access) -> None:
        first = self._first_uses.setdefault(access.tensor, access)
        if len(first.subscripts) != len(access.subscripts):
            raise Mistake(
                access.location,
                f"{access.tensor} has {plural(len(access.subscripts), 'subscript')} here, "
                f"but {len(first.subscripts)} at {first.location.line}:{first.location.column}; "
                "a tensor has one order throughout a program",
            )

    def _last_assigned(self, last: syntax.Line) -> syntax.Return:
        lasting = [
            name for name in self._computed if not isinstance(last, syntax.Block) or name in last.assigned
        ]
        if isinstance(last, syntax.Block) and len(lasting) != 1:
            raise Mistake(last.location, "expected a return after this block, to name the results")
        return syntax.Return(last.location, (syntax.Name(last.location, lasting[-1]),))

    def _results(self, returned: syntax.Return) -> tuple[syntax.Name, ...]:
        seen: set[str] = set()
        for name in returned.names:
            if name.name not in self._first_uses:
                message = f"cannot return {name.name}, which the program does not use"
                raise Mistake(name.location, message + suggestion(name.name, self._first_uses))
            if name.name in seen:
                raise Mistake(name.location, f"{name.name} is returned twice")
            self._check_exists(name.name, name.location)
            seen.add(name.name)
        return returned.names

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
        declared = (declared_extent(each, name.location) for each in line.extents or ())
        extents = None if line.extents is None else tuple(declared)
        if line.dtype and line.fill is not None:
            check_fill(name.name, line.fill, line.dtype, name.location)
        format = line.format and self._format(name.name, line.format)
        return Declaration(line.dtype, format, line.fill, extents)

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
