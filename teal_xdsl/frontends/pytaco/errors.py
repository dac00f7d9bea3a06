"""PyTACO and MLIR-PyTACO raise different exceptions for the same mistake, so each of these is both."""

from collections.abc import Generator
from contextlib import contextmanager

from teal_xdsl.errors import TealError


class UsageError(TealError, ValueError, RuntimeError):
    """A mistake in an argument, an expression or a file."""


class SubscriptError(UsageError, IndexError):
    """A coordinate outside a tensor, or a subscript of the wrong kind."""


@contextmanager
def as_usage_errors() -> Generator[None]:
    try:
        yield
    except UsageError:
        raise
    except TealError as error:
        raise UsageError(str(error)) from None
