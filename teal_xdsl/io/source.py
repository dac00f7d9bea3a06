"""The bytes of a file, unpacked if they are compressed. A file is read once, so it may be a pipe."""

import bz2
import gzip
import lzma
import os
import warnings
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path
from typing import Any

from teal_xdsl.errors import TealError, TealWarning

CHUNK_BYTES = 2**23
MAX_EXPANSION = 200
"""A compressed file may unpack to this many times its size, or to `ALWAYS_UNPACKED` bytes."""
ALWAYS_UNPACKED = 2**28


@dataclass(frozen=True)
class Compression:
    suffix: str
    magic: bytes
    open: Callable[[Any, str], BufferedIOBase]


COMPRESSIONS = (
    # Neither a name nor a time goes into the file, so equal tensors give equal bytes.
    Compression(".gz", b"\x1f\x8b", lambda file, mode: gzip.GzipFile("", mode, 6, file, mtime=0)),
    Compression(".bz2", b"BZh", lambda file, mode: bz2.BZ2File(file, "r" if mode == "rb" else "w")),
    Compression(".xz", b"\xfd7zXZ\0", lzma.LZMAFile),
)


def suffixes_of(path: Path) -> tuple[str, Compression | None]:
    """The extension that names the kind of file, in lower case, and the compression named after it."""
    compression = next((each for each in COMPRESSIONS if each.suffix == path.suffix.lower()), None)
    return (Path(path.stem) if compression else path).suffix.lower(), compression


class Source:
    def __init__(self, path: Path, stream: BufferedIOBase, limit: int | None) -> None:
        self.path, self._stream, self._limit = path, stream, limit
        self.head = self._read(2**16)
        """The start of the content, by which its kind is recognized."""

    def chunks(self) -> Iterator[bytes]:
        """All of the content, from its start."""
        chunk, total = self.head, 0
        while chunk:
            total += len(chunk)
            if self._limit is not None and total > self._limit:
                limit = f"{ALWAYS_UNPACKED >> 20} MiB and {MAX_EXPANSION} times its size"
                raise self.error(f"the file unpacks to more than the limit of {limit}; unpack it first")
            yield chunk
            chunk = self._read(CHUNK_BYTES)

    def error(self, message: str, line: int | None = None) -> TealError:
        return TealError(f"{self.path}{f':{line}' if line else ''}: error: {message}")

    def warn(self, message: str, line: int) -> None:
        warnings.warn(f"{self.path}:{line}: warning: {message}", TealWarning, stacklevel=2)

    def _read(self, count: int) -> bytes:
        try:
            return self._stream.read(count)
        except EOFError:
            raise self.error("the compressed data ends early: the file is cut short") from None
        except (OSError, zlib.error, lzma.LZMAError) as error:
            raise self.error(f"the file is damaged: {error}") from None


@contextmanager
def open_source(path: Path) -> Generator[Source]:
    try:
        file = path.open("rb")
    except (OSError, ValueError) as error:
        raise TealError(f"{path}: cannot read: {getattr(error, 'strerror', error)}") from None
    with file:
        start = file.peek(6)
        compression = next((each for each in COMPRESSIONS if start.startswith(each.magic)), None)
        if compression is None:
            yield Source(path, file, limit=None)
            return
        limit = max(ALWAYS_UNPACKED, MAX_EXPANSION * os.fstat(file.fileno()).st_size)
        with compression.open(file, "rb") as stream:
            yield Source(path, stream, limit)
