"""`read` and `write`: tensors from and to files of any kind."""

import os
from collections.abc import Generator, Sequence
from contextlib import contextmanager, nullcontext
from io import BufferedIOBase
from pathlib import Path
from typing import Any

from teal_xdsl.errors import TealError
from teal_xdsl.io.contents import to_tensor
from teal_xdsl.io.hints import Hints
from teal_xdsl.io.kinds import kind_to_read, writer_for
from teal_xdsl.io.source import Warn, open_source, suffixes_of, warn_caller
from teal_xdsl.plumbing.atomic import Outputs
from teal_xdsl.runtime.tensor import Tensor
from teal_xdsl.runtime.tensor import tensor as as_tensor


def read(
    path: str | os.PathLike[str],
    format: str | None = None,
    *,
    shape: Sequence[int] | None = None,
    dtype: Any = None,
    base: int | None = None,
    pattern: bool = False,
    header: bool | None = None,
    labels: bool | int | None = None,
    kind: str | None = None,
) -> Tensor:
    """The tensor in a file, which may be compressed with gzip, bzip2 or xz.

    It reads Matrix Market, FROSTT, Rutherford-Boeing, `.npy`, `.npz`, edge lists, `.csv` and `.tsv`.

    Args:
        format: how to store it. By default it suits the file: `csr`, `csc` or `csf` for a list of entries,
            and `dense` for an array.
        shape: of a list of entries, in place of the file's own; an array must already have it.
        dtype: the type to convert the values to.
        base: the number of the first row and column, 0 or 1.
        pattern: read every entry as 1.
        header: whether the first row of a table or an edge list names the columns.
        labels: whether its first column labels the rows, or how many columns do.
        kind: in place of the extension: `table`, `edges`, `tns`, `mtx`, `rb`, `npy` or `npz`.
    """
    return read_with(as_path(path), format, Hints.of(shape, dtype, base, pattern, header, labels, kind))


def read_with(path: Path, format: str | None, hints: Hints, warn: Warn = warn_caller) -> Tensor:
    with _naming(path), open_source(path, warn) as source:
        return to_tensor(kind_to_read(source, hints).read(source, hints), format, hints)


def write(path: str | os.PathLike[str], tensor: Any) -> None:
    """Write a Tensor, an array or a SciPy matrix exactly. The file appears whole or not at all.

    The extension chooses the kind: `.mtx`, `.ttx`, `.tns`, `.rb`, `.npy`, `.npz`, `.csv` or `.tsv`. It may go
    on with `.gz`, `.bz2` or `.xz`.
    """
    with Outputs() as outputs:
        write_among(outputs, as_path(path), tensor)


def check_destination(path: Path) -> None:
    """Before the work, so that none is lost to a misspelt name."""
    writer_for(path)
    if not path.parent.is_dir():
        raise TealError(f"{path}: cannot write: there is no folder {path.parent}")


def write_among(outputs: Outputs, path: Path, value: Any) -> None:
    writer = writer_for(path)
    tensor = value if isinstance(value, Tensor) else as_tensor(value)
    with open_among(outputs, path) as stream:
        writer(stream, tensor)


@contextmanager
def open_among(outputs: Outputs, path: Path) -> Generator[BufferedIOBase]:
    """Compressed if its name says so."""
    _, compression = suffixes_of(path)
    with (
        _naming(path),
        outputs.open(path) as file,
        compression.open(file, "wb") if compression else nullcontext(file) as stream,
    ):
        yield stream


def as_path(path: Any) -> Path:
    try:
        return Path(os.fsdecode(path))
    except TypeError:
        raise TealError(f"expected the path of a file, found a {type(path).__name__}") from None


@contextmanager
def _naming(path: Path) -> Generator[None]:
    """Add the file's name to an error that lacks it."""
    try:
        yield
    except TealError as error:
        if str(error).startswith(f"{path}:"):
            raise
        raise TealError(f"{path}: error: {error}") from None
