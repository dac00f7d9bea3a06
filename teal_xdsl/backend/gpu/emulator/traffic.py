"""How a kernel's warps use global memory, which decides the speed of most kernels on hardware."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from teal_xdsl.core.target import WARP

SECTOR = 32
"""The bytes that one transaction moves."""


def _distinct(rows: NDArray[np.int64]) -> NDArray[np.int64]:
    rows = rows[np.lexsort(rows.T)]
    return rows[np.diff(rows, axis=0, prepend=-1).any(1)]


@dataclass
class Traffic:
    """Of one launch. A warp's lanes make a request together, each the nth time that it comes to an access."""

    threads: int
    accesses: int = 0
    requests: list[int] = field(default_factory=list[int])
    transactions: list[int] = field(default_factory=list[int])
    """Both have a number for each warp."""

    def add_block(self, log: NDArray[np.int64], threads: int) -> None:
        """The log has a row of a site, a thread and an address for each access, in the order of time."""
        site, thread, address = log[np.lexsort((log[:, 1], log[:, 0]))].T
        places = np.arange(len(log))
        is_first = np.diff(site * threads + thread, prepend=-1) != 0
        turn = places - np.maximum.accumulate(np.where(is_first, places, 0))
        transactions = _distinct(np.stack([thread // WARP, site, turn, address // SECTOR], 1))
        self.accesses += len(log)
        for counts, rows in (
            (self.transactions, transactions),
            (self.requests, _distinct(transactions[:, :3])),
        ):
            counts += np.bincount(rows[:, 0], minlength=-(-threads // WARP)).tolist()
