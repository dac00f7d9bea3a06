"""Complete one of xDSL's dialects without changing it."""

from collections.abc import Sequence

from xdsl.ir import Attribute, Dialect, Operation


def amend(
    dialect: Dialect, *operations: type[Operation], attributes: Sequence[type[Attribute]] = ()
) -> Dialect:
    """A dialect of the same name, where `operations` join xDSL's or take the place of their namesakes."""
    by_name = {operation.name: operation for operation in (*dialect.operations, *operations)}
    interfaces = dialect._interfaces  # pyright: ignore[reportPrivateUsage]
    return Dialect(dialect.name, list(by_name.values()), [*dialect.attributes, *attributes], interfaces)
