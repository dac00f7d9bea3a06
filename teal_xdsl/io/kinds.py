"""The kinds of file. A new kind is a module and a row here."""

from collections.abc import Callable
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path

from teal_xdsl.errors import TealError
from teal_xdsl.io import frostt, matrix_market, matrix_market_writer, npy, rutherford_boeing
from teal_xdsl.io.contents import Contents, Hints
from teal_xdsl.io.source import Source, suffixes_of
from teal_xdsl.runtime.tensor import Tensor


@dataclass(frozen=True)
class Kind:
    suffixes: tuple[str, ...]
    recognizes: Callable[[Source], bool]
    """Whether the content alone shows that a file is of this kind."""
    read: Callable[[Source, Hints], Contents]
    write: Callable[[BufferedIOBase, Tensor], None]


KINDS = (
    Kind((".npy",), npy.recognizes, npy.read, npy.write),
    Kind((".mtx", ".ttx", ".mm"), matrix_market.recognizes, matrix_market.read, matrix_market_writer.write),
    Kind((".tns",), frostt.recognizes, frostt.read, frostt.write),
    Kind(
        rutherford_boeing.SUFFIXES,
        rutherford_boeing.recognizes,
        rutherford_boeing.read,
        rutherford_boeing.write,
    ),
)
_BY_SUFFIX = {suffix: kind for kind in KINDS for suffix in kind.suffixes}


def kind_to_read(source: Source) -> Kind:
    if not source.head:
        raise source.error("the file is empty")
    if source.head[257:262] == b"ustar":
        raise source.error("this is a tar archive; unpack it, and name the file inside")
    by_content = next((kind for kind in KINDS if kind.recognizes(source)), None)
    if kind := by_content or _BY_SUFFIX.get(suffixes_of(source.path)[0]):
        return kind
    raise source.error(f"unknown kind of file; expected one of {', '.join(_BY_SUFFIX)}")


def kind_to_write(path: Path) -> Kind:
    if kind := _BY_SUFFIX.get(suffixes_of(path)[0]):
        return kind
    raise TealError(f"{path}: error: unknown kind of file; end its name in one of {', '.join(_BY_SUFFIX)}")
