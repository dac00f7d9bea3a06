"""Turns checked lines into typed ones, binding each name to its latest value."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace

from teal_xdsl.core.draft import Draft
from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.extents import Extent
from teal_xdsl.core.formats import Format
from teal_xdsl.core.interface import Declaration, Interface
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.core.terms import Body, Branch, Index, Line, Literal, Statement, Sweep, Variable, While
from teal_xdsl.errors import Location
from teal_xdsl.language import syntax
from teal_xdsl.language.diagnostics import Mistake, plural
from teal_xdsl.language.expressions import Binding, TermBuilder
from teal_xdsl.language.extents import StatementExtents
from teal_xdsl.language.promotion import Value, Weak, check_fill, common_dtype, convert

_SINGLE = {DType.F64: DType.F32, DType.C128: DType.C64}


class LineBuilder:
    def __init__(
        self, interface: Interface, extents: Mapping[int, StatementExtents], index_bits: int
    ) -> None:
        """`extents` are those of each statement and condition, by the id of its line."""
        self.draft = Draft(index_bits)
        self.tensors: dict[str, Binding] = {}
        self._declarations, self._extents = interface.declarations, extents
        self._carried: dict[Hashable, dict[str, TensorType]] = {}
        """By a loop and the types before it, so that the loops around it do not repeat the search."""

    def _declared(self, name: str) -> Declaration:
        return self._declarations.get(name, Declaration())

    def _bind(self, name: str, variable: Variable, is_weak: bool = False) -> None:
        fill = self._declared(name).fill
        self.tensors[name] = Binding(variable, fill or 0, is_weak, fill is not None)

    def operand(
        self, name: str, type: TensorType, shape: tuple[Extent, ...], is_weak: bool, at: Location
    ) -> Variable:
        declared = self._declared(name)
        if type.order != len(shape):
            raise Mistake(
                at, f"{name} is used with {plural(len(shape), 'subscript')}, but has order {type.order}"
            )
        if declared.fill is not None:
            check_fill(name, declared.fill, type.dtype, at)
        variable = Variable(self.draft.fresh(name), type, shape)
        self._bind(name, variable, is_weak and not declared.dtype and not shape)
        outside = type.fill if declared.fill is None else declared.fill
        self.tensors[name] = replace(self.tensors[name], outside=outside, is_operand=True)
        return variable

    def lines(self, lines: Iterable[syntax.Line]) -> None:
        for line in lines:
            if isinstance(line, syntax.Block):
                (self._loop if line.is_loop else self._branch)(line)
            elif isinstance(line, syntax.Assignment):
                statement = self._recurrence(line) if line.sweeps else self._statement(line)
                self._bind(line.target.tensor, self._add(statement))

    def _add(self, statement: Statement) -> Variable:
        named = (self.tensors.get(each.variable.name.partition("'")[0]) for each in statement.body.accesses)
        return self.draft.add(statement, {each.variable for each in named if each and each.has_fill})

    def _indices(self, line: syntax.Assignment, names: Iterable[str]) -> tuple[Index, ...]:
        return tuple(Index(name, self._extents[id(line)].of(name).extent) for name in names)

    def _right_side(self, line: syntax.Assignment) -> Value:
        free = [*line.target.indices, *(sweep.index for sweep in line.sweeps)]
        return TermBuilder(self.tensors, self._extents[id(line)], free).right_side(line.value)

    def _statement(self, line: syntax.Assignment) -> Statement:
        name, value = line.target.tensor, self._right_side(line)
        declared, indices = self._declared(name), self._indices(line, line.target.indices)
        body, format = convert(value, declared.dtype or value.dtype), declared.format
        if self._extents[id(line)].has_callers_shape:
            format = format or Format.dense(len(indices))
        if declared.fill is not None:
            check_fill(name, declared.fill, body.dtype, line.location)
        if format or not isinstance(line.value, syntax.Scatter):
            return self.draft.statement(name, indices, body, line.location, format, declared.fill)
        format = self.tensors[name].variable.type.format if line.value.old else Format.dense(len(indices))
        statement = self.draft.statement(name, indices, body, line.location, format, declared.fill)
        return replace(statement, keeps_format=False)

    def _recurrence(self, line: syntax.Assignment) -> Statement:
        name, at, indices = line.target.tensor, line.location, self._indices(line, line.target.indices)
        declared, earlier = self._declared(name), self.tensors.get(name)
        format = declared.format or Format.dense(len(indices))
        if not format.is_dense:
            raise Mistake(at, f"the target of a recurrence is dense, but {name} is declared {format}")
        target = Variable(
            self.draft.fresh(name), TensorType(DType.BOOL, format), tuple(i.extent for i in indices)
        )

        def gives(dtype: DType, is_weak: bool = False) -> Value:
            self._bind(name, replace(target, type=TensorType(dtype, format)), is_weak)
            return self._right_side(line)

        dtype = declared.dtype or _least_fixed_dtype(gives, earlier)
        if declared.fill is not None:
            check_fill(name, declared.fill, dtype, at)
        body, target = convert(gives(dtype), dtype), self.tensors[name].variable
        start = earlier and self.draft.converted(earlier.variable, target.type, at)
        if not start and declared.fill:  # Reads outside it differ from the zeros inside.
            start = self.draft.add(self.draft.statement(name, indices, Literal(0, dtype), at, format))
        swept = self._indices(line, (sweep.index for sweep in line.sweeps))
        sweeps = tuple(
            Sweep(index, each.is_descending) for index, each in zip(swept, line.sweeps, strict=True)
        )
        return Statement(target, indices, body, at, keeps_format=True, start=start, sweeps=sweeps)

    def _condition(self, block: syntax.Block) -> Variable:
        value = TermBuilder(self.tensors, self._extents[id(block)], ()).right_side(block.condition)
        return self._add(self.draft.statement("condition", (), convert(value, DType.BOOL), block.location))

    def _common_type(self, name: str, first: Binding, second: Binding) -> TensorType:
        declared, dtype = self._declared(name), common_dtype(_sample(first), _sample(second))
        type = self.draft.common_type(first.variable.type, second.variable.type, declared.dtype or dtype)
        if declared.format and not declared.format.is_dense:
            return self.draft.type(type.dtype, declared.format, first.variable.type.fill)
        return type

    def _converted(self, types: Mapping[str, TensorType], at: Location) -> tuple[Variable, ...]:
        for name, type in types.items():
            self._bind(name, self.draft.converted(self.tensors[name].variable, type, at))
        return tuple(self.tensors[name].variable for name in types)

    def _new_values(
        self, types: Mapping[str, TensorType], like: Mapping[str, Binding]
    ) -> tuple[Variable, ...]:
        for name, type in types.items():
            self._bind(name, self.draft.like(like[name].variable, type))
        return tuple(self.tensors[name].variable for name in types)

    def _branch(self, block: syntax.Block) -> None:
        condition, before = self._condition(block), self.tensors
        ways: list[tuple[list[Line], dict[str, Binding]]] = []
        for body in block.bodies:
            self.tensors = dict(before)
            with self.draft.writing([]) as lines:
                self.lines(body)
            ways.append((lines, self.tensors))
        (_, first), (_, second) = ways
        lasting = [name for name in block.assigned if name in first and name in second]
        types = {name: self._common_type(name, first[name], second[name]) for name in lasting}
        bodies: list[Body] = []
        for lines, self.tensors in ways:
            with self.draft.writing(lines):
                yielded = self._converted(types, block.location)
            bodies.append(Body(tuple(lines), yielded))
        self.tensors = before
        results = self._new_values(types, first)
        self.draft.lines.append(Branch(condition, tuple(bodies), results, location=block.location))

    def _loop(self, block: syntax.Block) -> None:
        types = self._carried_types(block)
        initial, condition, before = (
            self._converted(types, block.location),
            self._condition(block),
            self.tensors,
        )
        self.tensors = dict(before)
        arguments = self._new_values(types, before)
        with self.draft.writing([]) as lines:
            self.lines(block.bodies[0])
            following = self._converted(types, block.location)
            yielded = self._condition(block), *following
        self.tensors = before
        results = self._new_values(types, before)
        body = Body(tuple(lines), yielded)
        self.draft.lines.append(While(condition, (body,), results, initial, arguments, block.location))

    def _carried_types(self, block: syntax.Block) -> dict[str, TensorType]:
        """Type the body again and again, until a pass leaves every name's type as it found it."""
        before = self.tensors
        carried = {name: before[name] for name in block.assigned if name in before}
        key = id(block), tuple((each.variable.type, each.is_weak) for each in before.values())
        while key not in self._carried:
            self.tensors = before | carried
            with self.draft.trial():
                self.lines(block.bodies[0])
            types = {
                name: self._common_type(name, each, self.tensors[name]) for name, each in carried.items()
            }
            if all(each.variable.type == types[name] and not each.is_weak for name, each in carried.items()):
                self._carried[key] = types
            carried = {
                name: replace(each, variable=replace(each.variable, type=types[name]), is_weak=False)
                for name, each in carried.items()
            }
        self.tensors = before
        return self._carried[key]


def _sample(binding: Binding) -> Value:
    """A value that promotes as the tensor does."""
    term = Literal(0, binding.variable.type.dtype)
    return Weak(term, Location("", 0, 0)) if binding.is_weak else term


def _least_fixed_dtype(gives: Callable[..., Value], earlier: Binding | None) -> DType:
    """The dtype of a recurrence's target. `gives` is its right side, if the target has some dtype."""
    held = [_sample(earlier)] if earlier else []

    def after_a_step(value: Value) -> DType:
        return common_dtype(value, *held)

    first = gives(earlier.variable.type.dtype, earlier.is_weak) if earlier else gives(DType.BOOL, True)
    dtype = after_a_step(first)
    # Zeros of no dtype may have counted as integers, which would make single precision double.
    reads = convert(first, first.dtype).accesses
    single = _SINGLE.get(dtype)
    if single and any(each.dtype is single for each in reads) and after_a_step(gives(single)) is single:
        return single
    while (wider := common_dtype(gives(dtype), Literal(0, dtype))) is not dtype:
        dtype = wider
    return dtype
