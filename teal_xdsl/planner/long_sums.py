"""Keep long sums in single precision from drifting.

Each addition rounds the sum so far, so n terms of one sign may be off by n / 2^25. No accumulator in single
precision therefore takes more than a few hundred terms: beyond that, the step `widen` adds them in double.
"""

from collections.abc import Callable, Iterator, Mapping
from math import ceil, prod

from teal_xdsl.core.schedule import Step
from teal_xdsl.core.sketch import Chain, Loop, Sketch

_MOST_TERMS = 512
_RUN = 256


def widenings(nest: Sketch, most: Mapping[str, float], is_counted: Callable[[str], bool]) -> Iterator[Step]:
    """`most` bounds the extent of each index. Only a counted loop can be cut into runs."""
    for chain in nest.chains:
        if chain.is_single_precision_sum:
            # In a tile of registers, each run ends with many conversions.
            is_tiled = any(each.span and "vectorize" in each.marks for each in nest.chains[0].loops)
            yield from _for_chain(chain, most, is_counted, _MOST_TERMS if is_tiled else _RUN)


def _for_chain(
    chain: Chain, most: Mapping[str, float], is_counted: Callable[[str], bool], run: int
) -> Iterator[Step]:
    def trips(loop: Loop) -> float:
        return max(ceil(min(most[loop.index], loop.span or most[loop.index]) / loop.step), 1)

    terms = 1.0
    for loop in reversed(chain.trailing_reductions):
        lanes = loop.marks.get("vectorize") or 1
        if terms * trips(loop) / lanes > _MOST_TERMS:
            has_runs = chain.dtype.kind == "f" and is_counted(loop.index)
            yield Step("widen", (loop.name,), max(int(run / terms), 1) * lanes if has_runs else None)
            terms = 1
            break
        terms *= ceil(trips(loop) / lanes)
    in_memory = [
        each for each in chain.loops if each.dimension is None and each not in chain.trailing_reductions
    ]
    if in_memory and (outer := prod(map(trips, in_memory))) > _RUN / 4 and outer + terms > _MOST_TERMS + 1:
        yield Step("widen", (in_memory[0].name,))
