"""Loop orders, and how they agree with the order in which tensors are stored."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from itertools import combinations, pairwise, permutations

from teal_xdsl.core.recurrences import batch_indices
from teal_xdsl.core.statistics import SHORT
from teal_xdsl.core.terms import Access, Index, Reduce, Statement, Term, read

Order = tuple[Index, ...]
_MOST_FACTORS = 4


def stored_order(access: Access) -> Order:
    """The indices of the levels, from the top."""
    dimensions = access.variable.type.format.dimensions
    return tuple(dict.fromkeys(index for each in dimensions for index in access.subscripts[each].indices))


def follow_storage(indices: Sequence[Index], accesses: Iterable[Access]) -> Order:
    """An order that agrees with as many accesses as it can, sparse ones first, and then with `indices`."""
    before: dict[Index, set[Index]] = {index: set() for index in indices}
    for access in sorted(accesses, key=lambda each: not each.variable.type.is_sparse):
        stored = stored_order(access)
        for outer, inner in pairwise(stored):
            before.setdefault(outer, set())
            before.setdefault(inner, set())
            if inner not in before[outer] and outer not in before[inner]:
                for index, earlier in before.items():
                    if index == inner or inner in earlier:
                        earlier |= {outer, *before[outer]}
    order: list[Index] = []
    while left := [index for index in indices if index not in order]:
        order.append(next(index for index in left if not before[index].intersection(left)))
    return tuple(order)


def batches_first(order: Order, body: Term) -> Order:
    """For a batch of dense matrix products, an order in which each product lies together."""
    reduction = next((term for term in body.walk() if isinstance(term, Reduce)), None)
    if not reduction or any(each.variable.type.is_sparse for each in reduction.accesses):
        return order
    sides = [each.indices.intersection(order) for each in reduction.accesses]
    for left, right in combinations(sides[:_MOST_FACTORS], 2):
        if left - right and right - left:
            return tuple(sorted(order, key=lambda index: index not in left & right))
    return order


def is_walkable(access: Access, order: Sequence[Index]) -> bool:
    """Whether each sparse level is reached before the loop that picks its coordinate."""
    depth = {index: n for n, index in enumerate(order)}
    reached = -1
    for level in access.variable.type.format.levels:
        own = max((depth[index] for index in access.subscripts[level.dimension].indices), default=-1)
        if level.kind.is_walked and 0 <= own < reached:
            return False
        reached = max(reached, own)
    return True


def dimensions_in(order: Sequence[Index], access: Access) -> tuple[int, ...]:
    """The order of dimensions in which a copy would be walkable."""
    depth = {index: n for n, index in enumerate(order)}
    deepest = [
        max((depth[index] for index in subscript.indices), default=-1) for subscript in access.subscripts
    ]
    return tuple(sorted(range(len(deepest)), key=deepest.__getitem__))


def is_contiguous(access: Access, index: Index) -> bool:
    """Whether successive values of the index read neighbouring entries of a dense tensor."""
    *others, last = (access.subscripts[each] for each in access.variable.type.format.dimensions)
    is_elsewhere = index in last.computed_from or any(index in other.indices for other in others)
    return (index, 1) in last.coefficients and not is_elsewhere


def with_steps_in_order(order: Order, statement: Statement) -> Order:
    """The nearest order in which a recurrence may run."""
    if not statement.sweeps:
        return order
    batch, swept = batch_indices(statement), [sweep.index for sweep in statement.sweeps]
    constrained = iter([*swept, *(index for index in order if index not in {*batch, *swept})])
    return tuple(index if index in batch else next(constrained) for index in order)


def after_sources(order: Order, picked: Index, sources: Container[Index]) -> Order:
    """With the index that a scatter picks inside the loops that its coordinate depends on."""
    last = max(n for n, index in enumerate(order) if index in sources or index == picked)
    return (*(index for index in order[: last + 1] if index != picked), picked, *order[last + 1 :])


def is_interleaved(access: Access, index: Index) -> bool:
    """Whether they read entries so near each other that whole vectors can be loaded and shuffled."""
    *others, last = (access.subscripts[each] for each in access.variable.type.format.dimensions)
    stride = dict(last.coefficients).get(index, 0)
    is_elsewhere = index in last.computed_from or any(index in other.indices for other in others)
    return 2 <= stride <= SHORT and not is_elsewhere


def fills_vectors(access: Access, index: Index) -> bool:
    return is_contiguous(access, index) or is_interleaved(access, index)


def has_short_rows(access: Access, index: Index, is_short: Callable[[Index], object]) -> bool:
    """Whether successive values of the index read successive rows, as in A(i,k) for a short k, or A(i,0)."""
    *others, last = (access.subscripts[each] for each in access.variable.type.format.dimensions)
    if not others or others[-1].alone != index or any(index in each.indices for each in (*others[:-1], last)):
        return False
    return (
        bool(is_short(last.alone))
        if last.alone
        else not (last.indices or last.computed) and 0 <= last.constant < SHORT
    )


def run_together(statement: Statement, order: Order) -> Order:
    """The innermost loops that step through each dense tensor as one loop would."""
    terms = [read(statement.target, statement.indices), *statement.body.walk()]
    accesses = [term for term in terms if isinstance(term, Access)]
    if not statement.is_formula or any(isinstance(term, Reduce) for term in terms):
        return ()
    if any(each.variable.type.is_sparse or each.children for each in accesses):
        return ()

    def ends_with(access: Access, loops: Order) -> bool:
        subscripts = [access.subscripts[each] for each in access.variable.type.format.dimensions]
        is_elsewhere = any(index in loops for each in subscripts[: -len(loops)] for index in each.indices)
        return tuple(each.alone for each in subscripts[-len(loops) :]) == loops and not is_elsewhere

    for first in range(len(order) - 1):
        leaves = [term for term in terms if not term.children and not term.indices.isdisjoint(order[first:])]
        if all(
            isinstance(each, Access) and not each.outside and ends_with(each, order[first:])
            for each in leaves
        ):
            return order[first:]
    return ()


def rearrangements(order: Order) -> Iterator[Order]:
    """All orders of a few loops; of more, those that move one loop to either end or past a neighbour."""
    if len(order) <= 4:
        yield from permutations(order)
        return
    yield order
    for place, index in enumerate(order if len(order) <= 8 else ()):
        rest = order[:place] + order[place + 1 :]
        for to in {0, place + 1, len(rest) - 1, len(rest)}:
            yield (*rest[:to], index, *rest[to:])
