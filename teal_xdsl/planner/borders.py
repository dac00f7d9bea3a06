"""Copy a tensor with the border that a window reads, so that no tile of a convolution needs a guard.

X(h+p-1, c)   becomes   T(h+p, c),  after  T(i, j) = X(i-1, j)
"""

from dataclasses import dataclass, replace

from teal_xdsl.core.draft import indices_for
from teal_xdsl.core.extents import Extent, combine
from teal_xdsl.core.terms import Access, Index, Subscript
from teal_xdsl.planner.estimates import Estimates

_MOST_GROWTH = 3


@dataclass(frozen=True)
class Bordered:
    indices: tuple[Index, ...]
    source: Access
    """What the copy holds at its `indices`."""
    subscripts: tuple[Subscript, ...]
    """Where the window reads the copy."""


def with_border(access: Access, estimates: Estimates) -> Bordered | None:
    """None unless this is a window that moves forwards, and not far outside."""
    moving = [each for each in access.subscripts if each.coefficients]
    is_window = any(len(each.coefficients) > 1 for each in moving)
    is_forwards = all(factor > 0 for each in moving for _, factor in each.coefficients)
    if access.outside is None or access.children or not (is_window and is_forwards):
        return None
    indices = indices_for([*map(_reach, moving)])
    if estimates.size(indices) > _MOST_GROWTH * estimates.entries(access.variable):
        return None
    remaining = iter(indices)
    subscripts = tuple(_from(next(remaining), each) if each.indices else each for each in access.subscripts)
    in_copy = tuple(replace(each, constant=0) for each in moving)
    return Bordered(indices, replace(access, subscripts=subscripts), in_copy)


def _reach(subscript: Subscript) -> Extent:
    if alone := replace(subscript, constant=0).alone:
        return alone.extent
    last: Extent = 0
    for index, factor in subscript.coefficients:
        last = combine("add", combine("mul", combine("sub", index.extent, 1), factor), last)
    return combine("max", combine("add", last, 1), 0)


def _from(index: Index, subscript: Subscript) -> Subscript:
    if subscript.alone or subscript.constant:
        return Subscript(((index, 1),), subscript.constant)
    return Subscript.within(index)
