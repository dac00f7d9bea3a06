"""A program that a front end is writing. It names the variables, and adds checks and conversions."""

from collections import Counter
from collections.abc import Container, Generator, Sequence
from contextlib import contextmanager
from itertools import count

from teal_xdsl.core.defaults import default_fill, default_format
from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.core.extents import Extent
from teal_xdsl.core.formats import Format
from teal_xdsl.core.recurrences import counted_loop, overwrites, steers_its_reads
from teal_xdsl.core.subscript_checks import SubscriptChecker
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.core.terms import Index, Line, Literal, Statement, Term, Variable, cast, read, with_statements
from teal_xdsl.errors import Location

_MAX_PRIMES = 3


class Draft:
    def __init__(self, index_bits: int, taken: Container[str] = ()) -> None:
        """`taken` are the names of the variables that the program has already."""
        self._taken = taken
        self.lines: list[Line] = []
        self._bits = index_bits
        self._versions: Counter[str] = Counter()
        self._checks = count()
        self._checker = SubscriptChecker(self.fresh, self.check_number)

    def fresh(self, name: str) -> str:
        """x, x', x'', x''', then x'4 and so on, so that names stay short in a long program."""
        version = self._versions[name]
        self._versions[name] += 1
        versioned = name + ("'" * version if version <= _MAX_PRIMES else f"'{version}")
        return self.fresh(name) if versioned in self._taken else versioned

    def check_number(self) -> int:
        return next(self._checks)

    def like(self, variable: Variable, type: TensorType | None = None) -> Variable:
        return Variable(self.fresh(variable.name.partition("'")[0]), type or variable.type, variable.shape)

    def type(self, dtype: DType, format: Format, fill: Scalar = 0) -> TensorType:
        return TensorType(dtype, format, fill, self._bits, self._bits)

    def statement(
        self,
        name: str,
        indices: tuple[Index, ...],
        body: Term,
        at: Location | None,
        format: Format | None = None,
        fill: Scalar | None = None,
    ) -> Statement:
        """Without a format, the planner may choose another than the default."""
        keeps_format, format = format is not None, format or default_format(indices, body)
        if fill is None:
            fill = 0 if format.is_dense else default_fill(body)
        type = self.type(body.dtype, format, fill)
        target = Variable(self.fresh(name), type, tuple(index.extent for index in indices))
        return Statement(target, indices, body, at, keeps_format)

    def add(self, statement: Statement, with_fill: Container[Variable] = ()) -> Variable:
        """Subscripts from data are checked, but for those of the tensors `with_fill`."""
        is_checked_in_steps = overwrites(statement) and steers_its_reads(statement)
        lines = counted_loop(statement, self.fresh) if is_checked_in_steps else [statement]
        self.lines += with_statements(lines, lambda each: self._checker.checked(each, with_fill))
        return statement.target

    def copy(self, source: Variable, type: TensorType, at: Location | None) -> Variable:
        indices = indices_for(source.shape)
        body = cast(read(source, indices), type.dtype)
        return self.add(Statement(self.like(source, type), indices, body, at, keeps_format=True))

    def converted(self, source: Variable, type: TensorType, at: Location | None) -> Variable:
        return source if source.type == type else self.copy(source, type, at)

    def common_type(self, first: TensorType, second: TensorType, dtype: DType) -> TensorType:
        """Of a variable that may hold either. It is sparse only if both are, with one fill."""
        is_alike = first.is_sparse == second.is_sparse and Literal(first.fill, dtype) == Literal(
            second.fill, dtype
        )
        return (
            self.type(dtype, first.format, first.fill)
            if is_alike
            else self.type(dtype, Format.dense(first.order))
        )

    @contextmanager
    def writing(self, lines: list[Line]) -> Generator[list[Line]]:
        """To the body of a block."""
        outer, self.lines = self.lines, lines
        try:
            yield lines
        finally:
            self.lines = outer

    @contextmanager
    def trial(self) -> Generator[None]:
        """What is written meanwhile is forgotten."""
        versions = self._versions.copy()
        with self.writing([]):
            yield
        self._versions = versions


def indices_for(shape: Sequence[Extent]) -> tuple[Index, ...]:
    return tuple(Index("ijkl"[n] if len(shape) <= 4 else f"i{n}", extent) for n, extent in enumerate(shape))
