"""Complete one of xDSL's dialects without changing it."""

from xdsl.ir import Dialect, Operation


def amend(dialect: Dialect, *operations: type[Operation]) -> Dialect:
    """A dialect of the same name, where `operations` join xDSL's or take the place of their namesakes."""
    by_name = {operation.name: operation for operation in (*dialect.operations, *operations)}
    return Dialect(dialect.name, list(by_name.values()), list(dialect.attributes), dialect._interfaces)  # pyright: ignore[reportPrivateUsage]
