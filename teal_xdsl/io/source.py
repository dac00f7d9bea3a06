"""The bytes of a file, unpacked if they are compressed. A file is read once, so it may be a pipe."""

import bz2
import gzip
import lzma
import os
import warnings
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from inspect import currentframe
from io import BufferedIOBase
from itertools import takewhile
from pathlib import Path
from traceback import walk_stack
from typing import Any

from teal_xdsl.errors import TealError, TealWarning
from teal_xdsl.plumbing.progress import ProgressBar, progress_bar

CHUNK_BYTES = 2**20
MAX_EXPANSION = 200
"""A compressed file may unpack to this many times its size, or to `ALWAYS_UNPACKED` bytes."""
ALWAYS_UNPACKED = 2**28

Warn = Callable[[str], None]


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
    def __init__(
        self, path: Path, file: BufferedIOBase, stream: BufferedIOBase, bar: ProgressBar, warn: Warn
    ) -> None:
        """`stream` is the file, or unpacks it."""
        self.path, self._file, self._stream, self._bar, self._warn = path, file, stream, bar, warn
        self.size = os.fstat(file.fileno()).st_size if file.seekable() else 0
        """Of the file as it is stored; 0 for a pipe."""
        self.head = self._read(2**16)
        """The start of the content, by which its kind is recognized."""

    def chunks(self) -> Iterator[bytes]:
        """All of the content, from its start."""
        chunk, total = self.head, 0
        while chunk:
            total += len(chunk)
            if self._stream is not self._file:
                self.limit_expansion(total)
            self._bar.show(self._file.tell() if self.size else total, self.size or None)
            yield chunk
            chunk = self._read(CHUNK_BYTES)

    def content(self) -> bytearray:
        content = bytearray()
        for chunk in self.chunks():
            content += chunk
        return content

    def fraction_read(self) -> float | None:
        """None for a pipe."""
        return min(self._file.tell() / self.size, 1) if self.size else None

    def limit_expansion(self, unpacked: int) -> None:
        if unpacked > max(ALWAYS_UNPACKED, MAX_EXPANSION * self.size):
            limit = f"{ALWAYS_UNPACKED >> 20} MiB and {MAX_EXPANSION} times its size"
            raise self.error(f"the file unpacks to more than the limit of {limit}; unpack it first")

    def error(self, message: str, line: int | None = None) -> TealError:
        return TealError(f"{self.path}{f':{line}' if line else ''}: error: {message}")

    def warn(self, message: str, line: int | None = None) -> None:
        self._bar.erase()
        self._warn(f"{self.path}{f':{line}' if line else ''}: warning: {message}")

    def _read(self, count: int) -> bytes:
        try:
            return self._stream.read(count)
        except EOFError:
            raise self.error("the compressed data ends early: the file is cut short") from None
        except (OSError, zlib.error, lzma.LZMAError) as error:
            raise self.error(f"the file is damaged: {error}") from None


def warn_caller(message: str) -> None:
    """The warning points at the call of `read`, not into the reader."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(currentframe()))
    depth = sum(1 for _ in takewhile(lambda name: name.startswith("teal_xdsl."), modules))
    warnings.warn(message, TealWarning, stacklevel=depth + 1)


@contextmanager
def open_source(path: Path, warn: Warn = warn_caller) -> Generator[Source]:
    try:
        file = path.open("rb")
    except (OSError, ValueError) as error:
        raise TealError(f"{path}: cannot read: {getattr(error, 'strerror', error)}") from None
    with file, progress_bar(path.name, "B") as bar:
        start = file.peek(6)
        compression = next((each for each in COMPRESSIONS if start.startswith(each.magic)), None)
        with compression.open(file, "rb") if compression else nullcontext(file) as stream:
            yield Source(path, file, stream, bar, warn)
