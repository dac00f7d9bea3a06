"""What the compiler made, kept between processes. Whatever goes wrong here costs only time.

An entry is the file `user-UID/SHELF/DIGEST`, and holds a checksum and then JSON. Each shelf has an equal
share of the size limit, so that making room looks at few files.
"""

import hashlib
import os
import re
import stat
import sys
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from teal_xdsl.backend.targets import host_target
from teal_xdsl.plumbing.plain_data import from_json, to_json
from teal_xdsl.plumbing.recursion import deep_recursion

T = TypeVar("T")

MAX_BYTES = 256 * 2**20
SHELVES = 64
_DISK_BLOCK = 4096
_CHECKSUM_BYTES = 32
_OWN_FILE = re.compile(r"[0-9a-f]{64}(\.[0-9a-f]{16})?")
_LIBRARIES = ("lark", "llvmlite", "numpy", "xdsl")
_PACKAGE = Path(__file__).parent.parent


def cached(key: object, make: Callable[[], T]) -> T:
    """What `make` returns, or returned for this key with the same compiler on the same kind of processor.

    The key and the value are plain data: numbers, text, bytes, containers and TEAL's own dataclasses.
    The key starts with a word for the kind of entry, as in `cached(("tenlab", source), compile_it)`.
    """
    with deep_recursion():
        digest = _digest(key)
        with suppress(OSError, ValueError):
            return from_json(_read(digest))
        value = make()
        with suppress(OSError):
            _write(digest, to_json(value))
        return value


def recall(key: object) -> Any:
    """What `remember` was last given for this key, or None."""
    with deep_recursion(), suppress(OSError, ValueError):
        return from_json(_read(_digest(key)))


def remember(key: object, value: object) -> None:
    with deep_recursion(), suppress(OSError):
        _write(_digest(key), to_json(value))


def _digest(key: object) -> bytes:
    return hashlib.sha256(fingerprint() + to_json(key)).digest()


@cache
def fingerprint() -> bytes:
    """Of all that decides the code besides the key: the target, the libraries and TEAL's own source."""
    digest = hashlib.sha256(to_json((host_target(), sys.version, list(map(_versions, _LIBRARIES)))))
    for folder, folders, names in os.walk(_PACKAGE):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        for name in sorted(names):
            with suppress(OSError), open(os.path.join(folder, name), "rb", buffering=0) as file:
                digest.update(os.fsencode(name) + file.read())
    return digest.digest()


def _versions(library: str) -> list[str]:
    """The names of its metadata folders. Importing it, or `importlib.metadata`, costs more than a hit."""
    spec = find_spec(library)
    with suppress(OSError):
        names = os.listdir(Path(spec.origin).parent.parent) if spec and spec.origin else []
        if found := sorted(name for name in names if name.startswith(f"{library}-")):
            return found
    return [str(getattr(__import__(library), "__version__", ""))]


def cache_folder() -> Path:
    """This user's part of the cache."""
    folder = os.environ.get("TEAL_CACHE_DIR")
    if not folder:
        caches = os.environ.get("XDG_CACHE_HOME", "")
        folder = os.path.join(caches if os.path.isabs(caches) else os.path.expanduser("~/.cache"), "teal")
        if not os.path.isabs(folder):
            raise FileNotFoundError("this user has no home")
    return Path(folder, f"user-{os.geteuid()}")


@contextmanager
def _shelf(digest: bytes, *, create: bool = False) -> Generator[int]:
    """An open folder, so that nobody can swap it for another after the check."""
    path = cache_folder() / f"{digest[0] % SHELVES:02}"
    if create:
        for folder in (path.parent, path):
            folder.mkdir(0o700, parents=True, exist_ok=True)
    shelf = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        _require_private(os.fstat(shelf))
        yield shelf
    finally:
        os.close(shelf)


def _require_private(status: os.stat_result) -> None:
    if status.st_uid != os.geteuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        raise PermissionError("another user could have written this")


def _open_in(shelf: int, name: str, flags: int) -> int:
    return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600, dir_fd=shelf)


def _checksum(digest: bytes, content: bytes) -> bytes:
    return hashlib.sha256(digest + content).digest()


def _read(digest: bytes) -> bytes:
    with _shelf(digest) as shelf, open(digest.hex(), "rb", opener=partial(_open_in, shelf)) as file:
        status = os.fstat(file.fileno())
        _require_private(status)
        entry = file.read(min(status.st_size, MAX_BYTES // SHELVES))
        if entry[:_CHECKSUM_BYTES] != _checksum(digest, entry[_CHECKSUM_BYTES:]):
            raise ValueError("the entry is damaged")
        with suppress(OSError):
            os.utime(file.fileno())  # recently used entries are the last to go
    return entry[_CHECKSUM_BYTES:]


def _write(digest: bytes, content: bytes) -> None:
    entry, draft = _checksum(digest, content) + content, f"{digest.hex()}.{os.urandom(8).hex()}"
    room = MAX_BYTES // SHELVES - _on_disk(len(entry))
    if room < 0:
        return
    with _shelf(digest, create=True) as shelf:
        _evict(shelf, room)
        try:
            with open(draft, "xb", opener=partial(_open_in, shelf)) as file:
                file.write(entry)
            os.replace(draft, digest.hex(), src_dir_fd=shelf, dst_dir_fd=shelf)
        finally:
            with suppress(OSError):
                os.unlink(draft, dir_fd=shelf)


def _evict(shelf: int, room: int) -> None:
    """Keep the most recently used files that fit."""
    files: dict[str, os.stat_result] = {}
    for name in filter(_OWN_FILE.fullmatch, os.listdir(shelf)):
        with suppress(OSError):
            files[name] = os.stat(name, dir_fd=shelf, follow_symlinks=False)
    for name in sorted(files, key=lambda name: -files[name].st_mtime_ns):
        room -= _on_disk(files[name].st_size)
        if room < 0:
            with suppress(OSError):
                os.unlink(name, dir_fd=shelf)


def _on_disk(size: int) -> int:
    return -(-size // _DISK_BLOCK) * _DISK_BLOCK
