"""The kinds of file. A new kind is a module and a row here."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from io import BufferedIOBase
from pathlib import Path

from teal_xdsl.errors import TealError, suggestion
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
from teal_xdsl.io.contents import Contents
from teal_xdsl.io.hints import Hints
from teal_xdsl.io.source import Source, suffixes_of
from teal_xdsl.runtime.tensor import Tensor

Writer = Callable[[BufferedIOBase, Tensor], None]


@dataclass(frozen=True)
class Kind:
    name: str
    suffixes: tuple[str, ...]
    read: Callable[[Source, Hints], Contents]
    write: Writer | None = None
    recognizes: Callable[[Source], bool] = lambda _: False
    """Whether the content alone shows that a file is of this kind."""
    ignores: tuple[str, ...] = ("header", "labels")
    """The hints that do not apply."""


_OF_ARRAYS = ("header", "labels", "base")
KINDS = (
    Kind("npy", (".npy",), npy.read, npy.write, npy.recognizes, _OF_ARRAYS),
    Kind("npz", (".npz",), npz.read, npz.write, npz.recognizes, _OF_ARRAYS),
    Kind(
        "mtx",
        (".mtx", ".ttx", ".mm"),
        matrix_market.read,
        matrix_market_writer.write,
        matrix_market.recognizes,
    ),
    Kind("tns", (".tns",), frostt.read, frostt.write, frostt.recognizes),
    Kind("rb", (".rb", ".hb"), rutherford_boeing.read, rutherford_boeing.write, rutherford_boeing.recognizes),
    Kind("table", (".csv",), table.read, partial(table.write, b","), ignores=()),
    Kind("table", (".tsv",), table.read, partial(table.write, b"\t"), ignores=()),
    Kind("edges", (".edges", ".el", ".edgelist"), edge_list.read, ignores=()),
    Kind("txt", (".txt",), edge_list.read_edges_or_table, ignores=()),
)
KIND_NAMES = tuple(dict.fromkeys(kind.name for kind in KINDS if kind.name != "txt"))
_BY_SUFFIX = {suffix: kind for kind in KINDS for suffix in kind.suffixes}
_WRITERS = {suffix: kind.write for suffix, kind in _BY_SUFFIX.items() if kind.write}
_FOREIGN = {
    (257, b"ustar"): "a tar archive; unpack it, and name the file inside",
    (0, b"\xd0\xcf\x11\xe0"): "an Office document; save it as .csv",
    (0, b"MATLAB "): "a MATLAB file; load it with scipy.io.loadmat, and pass the matrix to teal.tensor",
    (0, b"\x28\xb5\x2f\xfd"): "compressed with Zstandard; unpack it first",
    (0, b"version https://git-lfs"): "a pointer of Git LFS; fetch the file with git lfs pull",
}


def kind_to_read(source: Source, hints: Hints) -> Kind:
    """By its content, or else as the caller says, or else by its extension."""
    for (offset, magic), what in _FOREIGN.items():
        if source.head.startswith(magic, offset):
            raise source.error(f"this is {what}")
    # Harwell-Boeing files are also named for the type of their matrix, such as .rua.
    suffix = re.sub(r"^\.[rcip][ushzr][ae]$", ".rb", suffixes_of(source.path)[0])
    stated = _BY_SUFFIX.get(suffix) if hints.kind is None else _named(hints.kind)
    if not source.head and (stated is None or stated.name != "tns"):
        raise source.error("the file is empty")
    kind = next((kind for kind in KINDS if kind.recognizes(source)), stated)
    if kind is None:
        advice = f"end its name in one of {', '.join(_BY_SUFFIX)}, or pass kind= (--kind)"
        raise source.error(f"unknown kind of file; {advice}")
    if hints.kind is not None and kind is not stated:
        source.warn(f"kind={hints.kind!r} is ignored, since the content shows that the kind is {kind.name!r}")
    for option in kind.ignores:
        if getattr(hints, option) is not None:
            source.warn(f"{option}= is ignored, since it does not apply to a file of the kind {kind.name!r}")
    return kind


def _named(name: str) -> Kind:
    """An extension serves too."""
    spelling = name.lower().removeprefix(".")
    if kind := next((kind for kind in KINDS if kind.name == spelling), _BY_SUFFIX.get(f".{spelling}")):
        return kind
    advice = suggestion(name, KIND_NAMES, f"expected one of {', '.join(KIND_NAMES)}")
    raise TealError(f"unknown kind {name!r}{advice}")


def writer_for(path: Path) -> Writer:
    if writer := _WRITERS.get(suffixes_of(path)[0]):
        return writer
    raise TealError(
        f"{path}: error: unknown kind of file to write; end its name in one of {', '.join(_WRITERS)}"
    )
