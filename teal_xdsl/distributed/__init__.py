"""Sharded tensors on a Dask cluster. A program that has one as an operand runs on the workers.

A = distributed.read("huge.mtx", parts=64)
y = distributed.gather(teal.evaluate("y(i) = A(i,j) * x(j)", A=A, x=x))
"""

from teal_xdsl.distributed.reading import read
from teal_xdsl.distributed.sharded import Sharded, gather, shard
from teal_xdsl.distributed.writing import write

__all__ = ["Sharded", "gather", "read", "shard", "write"]
