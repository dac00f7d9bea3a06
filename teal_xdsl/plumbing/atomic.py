"""Output files that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Generator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import Self

from teal_xdsl.errors import TealError


class Outputs:
    """Files that are written under temporary names, and take their own together if the block succeeds."""

    def __init__(self) -> None:
        self._drafts: dict[Path, Path] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            if error_type is None:
                for target, draft in self._drafts.items():
                    with _blaming(target):
                        draft.replace(target)
        finally:
            for draft in self._drafts.values():
                draft.unlink(missing_ok=True)

    @contextmanager
    def open(self, path: Path) -> Generator[BufferedIOBase]:
        with _blaming(path):
            # A device or a pipe, such as /dev/null, must be written to rather than replaced.
            is_special = path.exists() and not path.is_file()
            with path.open("wb") if is_special else self._open_draft(path) as file:
                yield file

    def _open_draft(self, path: Path) -> BufferedIOBase:
        target = Path(os.path.realpath(path))
        if target in self._drafts:
            raise TealError(f"{path}: cannot write two results to one file")
        draft = target.with_name(f".teal-{secrets.token_hex(8)}.tmp")
        file = draft.open("xb")
        self._drafts[target] = draft
        if target.exists():
            shutil.copymode(target, draft)
        return file


def write_bytes(path: Path, content: bytes) -> None:
    with Outputs() as outputs, outputs.open(path) as file:
        file.write(content)


@contextmanager
def _blaming(path: Path) -> Generator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise TealError(f"{path}: cannot write: {error.strerror or error}") from None
