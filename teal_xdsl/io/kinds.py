"""The kinds of file. A new kind is a module and a row here."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from io import BufferedIOBase
from pathlib import Path

from teal_xdsl.errors import TealError
from teal_xdsl.io import (
    edge_list,
    frostt,
    matrix_market,
    matrix_market_writer,
    npy,
    npz,
    rutherford_boeing,
    table,
)
from teal_xdsl.io.contents import Contents, Hints
from teal_xdsl.io.source import Source, suffixes_of
from teal_xdsl.runtime.tensor import Tensor

Writer = Callable[[BufferedIOBase, Tensor], None]


@dataclass(frozen=True)
class Kind:
    suffixes: tuple[str, ...]
    read: Callable[[Source, Hints], Contents]
    write: Writer | None = None
    recognizes: Callable[[Source], bool] = lambda _: False
    """Whether the content alone shows that a file is of this kind."""


KINDS = (
    Kind((".npy",), npy.read, npy.write, npy.recognizes),
    Kind((".npz",), npz.read, npz.write, npz.recognizes),
    Kind((".mtx", ".ttx", ".mm"), matrix_market.read, matrix_market_writer.write, matrix_market.recognizes),
    Kind((".tns",), frostt.read, frostt.write, frostt.recognizes),
    Kind((".rb", ".hb"), rutherford_boeing.read, rutherford_boeing.write, rutherford_boeing.recognizes),
    Kind((".csv",), table.read, partial(table.write, b",")),
    Kind((".tsv",), table.read, partial(table.write, b"\t")),
    Kind((".edges", ".el", ".edgelist"), edge_list.read),
    Kind((".txt",), edge_list.read_edges_or_table),
)
_BY_SUFFIX = {suffix: kind for kind in KINDS for suffix in kind.suffixes}
_WRITERS = {suffix: kind.write for suffix, kind in _BY_SUFFIX.items() if kind.write}
_FOREIGN = {
    (257, b"ustar"): "a tar archive; unpack it, and name the file inside",
    (0, b"\xd0\xcf\x11\xe0"): "an Office document; save it as .csv",
    (0, b"MATLAB "): "a MATLAB file; load it with scipy.io.loadmat, and pass the matrix to teal.tensor",
    (0, b"\x28\xb5\x2f\xfd"): "compressed with Zstandard; unpack it first",
    (0, b"version https://git-lfs"): "a pointer of Git LFS; fetch the file with git lfs pull",
}


def kind_to_read(source: Source) -> Kind:
    for (offset, magic), what in _FOREIGN.items():
        if source.head.startswith(magic, offset):
            raise source.error(f"this is {what}")
    # Harwell-Boeing files are also named for the type of their matrix, such as .rua.
    suffix = re.sub(r"^\.[rcip][ushzr][ae]$", ".rb", suffixes_of(source.path)[0])
    if not source.head and suffix != ".tns":
        raise source.error("the file is empty")
    if kind := next((kind for kind in KINDS if kind.recognizes(source)), _BY_SUFFIX.get(suffix)):
        return kind
    raise source.error(f"unknown kind of file; expected one of {', '.join(_BY_SUFFIX)}")


def writer_for(path: Path) -> Writer:
    if writer := _WRITERS.get(suffixes_of(path)[0]):
        return writer
    raise TealError(
        f"{path}: error: unknown kind of file to write; end its name in one of {', '.join(_WRITERS)}"
    )
