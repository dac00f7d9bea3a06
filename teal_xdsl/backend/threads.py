"""How many threads the kernels of this process use."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import SupportsIndex

from teal_xdsl.backend.binding import lock
from teal_xdsl.backend.resources import usable_cores
from teal_xdsl.errors import TealError
from teal_xdsl.plumbing.environment import users_variable
from teal_xdsl.plumbing.system import require_supported_system

MAX_THREADS = 1024
MAX_PROCESSORS = 8192
VARIABLES = ("TEAL_NUM_THREADS", "OMP_NUM_THREADS")
POOL_SYMBOLS = ("teal_parallel_run", "teal_get_num_threads", "teal_set_num_threads")
ADD_PROCESSOR = "teal_pool_add_processor"


@dataclass
class _State:
    count: int | None = None
    tell_pool: Callable[[int], None] | None = None


_state = _State()


def _default_count() -> int:
    """OpenMP allows a list, of which the first counts."""
    require_supported_system()
    for variable in VARIABLES:
        if (number := re.match(r"\s*\+?0*([1-9][0-9]{0,18})", users_variable(variable))) is not None:
            return int(number[1])
    return usable_cores()


def get_num_threads() -> int:
    """How many threads a kernel may use, the caller included."""
    if _state.count is None:
        with lock:
            _state.count = _state.count or min(_default_count(), MAX_THREADS)
    return _state.count


def set_num_threads(count: SupportsIndex) -> None:
    """Let kernels use `count` threads from now on, the caller included."""
    try:
        number = operator.index(count)
    except TypeError:
        number = 0
    if isinstance(count, bool) or not 1 <= number <= MAX_THREADS:
        raise TealError(f"the number of threads must be an integer from 1 to {MAX_THREADS}, not {count!r}")
    with lock:
        _state.count = number
        if _state.tell_pool is not None:
            _state.tell_pool(number)


def keep_pool_told(tell: Callable[[int], None]) -> None:
    """Call `tell` with the count, now and whenever it changes."""
    with lock:
        _state.tell_pool = tell
        tell(get_num_threads())
