"""What the caller knows and a file may be unable to say."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from teal_xdsl.core.dtypes import DType
from teal_xdsl.errors import TealError
from teal_xdsl.runtime.tensors.numbers import as_dtype, as_shape


@dataclass(frozen=True)
class Hints:
    shape: tuple[int, ...] | None = None
    base: int | None = None
    pattern: bool = False
    dtype: DType | None = None
    header: bool | None = None
    labels: int | None = None
    """How many columns hold the labels of the rows."""
    kind: str | None = None

    @staticmethod
    def of(
        shape: Sequence[int] | None = None,
        dtype: Any = None,
        base: int | None = None,
        pattern: bool = False,
        header: Any = None,
        labels: Any = None,
        kind: Any = None,
    ) -> "Hints":
        """From the arguments of `read`."""
        if base not in (None, 0, 1):
            raise TealError(f"base must be 0 or 1, not {base!r}")
        # A number is refused because pandas' header=0 means True.
        if not isinstance(header, bool | np.bool_ | None):
            raise TealError(f"header must be True or False, not {header!r}")
        if labels is not None and not (isinstance(labels, int | np.bool_ | np.integer) and labels >= 0):
            raise TealError(f"labels must be True, False or a number of columns, not {labels!r}")
        if not isinstance(kind, str | None):
            raise TealError(f"kind must be a name such as 'edges', not {kind!r}")
        return Hints(
            None if shape is None else as_shape(shape),
            base,
            pattern,
            None if dtype is None else as_dtype(dtype),
            None if header is None else bool(header),  # pyright: ignore[reportUnknownArgumentType]
            None if labels is None else int(labels),  # pyright: ignore[reportUnknownArgumentType]
            kind,
        )

    @property
    def value_type(self) -> DType:
        """How to parse numbers whose type the file does not say. Integers above 2^53 need their own."""
        return self.dtype if self.dtype and self.dtype in (DType.I64, DType.U64) else DType.F64


# How messages spell the options, for Python and for the commands.
HEADER, NO_HEADER = "header=True (--header)", "header=False (--no-header)"
LABELS, NO_LABELS = "labels=True (--labels)", "labels=False (--no-labels)"
EDGES, TABLE = "kind='edges' (--kind edges)", "kind='table' (--kind table)"
