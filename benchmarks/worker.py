"""A process of its own for each contender, stopped while it waits.

An idle library's threads spin for a while, which would slow whichever contender runs next.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ParamSpec, Self, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_THREAD_VARIABLES = ("TEAL_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_HANDICAPS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
ROOT = Path(__file__).parent.parent


class WorkerError(Exception):
    """The function raised an error, or its process died."""


def environment_for(threads: int, cache: Path) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if name not in _HANDICAPS}
    return kept | dict.fromkeys(_THREAD_VARIABLES, str(threads)) | {"TEAL_CACHE_DIR": str(cache)}


class Worker:
    """Runs functions in a child process, which starts at the first call, and again if it has died."""

    def __init__(self, environment: dict[str, str]) -> None:
        self._environment = environment
        self._process: Any = None

    def call(self, function: Callable[P, T], *arguments: P.args, **keywords: P.kwargs) -> T:
        process = self._process = self._process or self._start()
        process.send_signal(signal.SIGCONT)
        try:
            pickle.dump((function, arguments, keywords), process.stdin, pickle.HIGHEST_PROTOCOL)
            process.stdin.flush()
            error, result = pickle.load(process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            status = process.wait()
            self.close()
            cause = signal.Signals(-status).name if status < 0 else f"status {status}"
            raise WorkerError(f"the process ended with {cause}") from None
        process.send_signal(signal.SIGSTOP)
        if error:
            raise WorkerError(error)
        return result

    def _start(self) -> Any:
        command, pipe = [sys.executable, "-m", __name__], subprocess.PIPE
        # In a group of its own, a stopped process is hung up by the system if its parent is killed.
        return subprocess.Popen(
            command, stdin=pipe, stdout=pipe, cwd=ROOT, env=self._environment, process_group=0
        )

    def close(self) -> None:
        if self._process:
            with suppress(BrokenPipeError), self._process:
                self._process.kill()
            self._process = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _serve() -> None:
    requests, replies = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not pass for a reply
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # nor stop it, for printing from the background
    while requests.peek(1):
        function, arguments, keywords = pickle.load(requests)
        try:
            reply = None, function(*arguments, **keywords)
        except Exception as error:
            reply = f"{type(error).__name__}: {error}", None
        pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()
        del arguments, keywords, reply


if __name__ == "__main__":
    _serve()
