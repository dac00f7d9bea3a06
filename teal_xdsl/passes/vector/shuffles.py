"""Moving lanes between vectors: picking any of them, and transposing a square."""

from collections.abc import Sequence

from xdsl.dialects.builtin import DenseArrayBase, VectorType, i64
from xdsl.ir import SSAValue

from teal_xdsl.dialects import vector
from teal_xdsl.ir.builder import Builder, element_type
from teal_xdsl.ir.llvm_types import lanes_of


def shuffle(build: Builder, first: SSAValue, second: SSAValue, lanes: Sequence[int]) -> SSAValue:
    """The lanes of the second vector are counted after those of the first."""
    mask, type = DenseArrayBase.from_list(i64, lanes), VectorType(element_type(first.type), [len(lanes)])
    return build.value(vector.ShuffleOp(first, second, mask, result_type=type))


def pick(build: Builder, sources: Sequence[SSAValue], picks: Sequence[tuple[int, int]]) -> SSAValue:
    """A vector like the sources, with the given lane of the given source in each of its own."""
    width, (first, *others) = len(picks), sorted({source for source, _ in picks})
    result, places = sources[first], [lane for _, lane in picks]
    for other in others or [first]:
        lanes = [width + lane if source == other else places[n] for n, (source, lane) in enumerate(picks)]
        result, places = shuffle(build, result, sources[other], lanes), range(width)
    return result


def transposed(build: Builder, rows: Sequence[SSAValue]) -> list[SSAValue]:
    """Of a square whose side is a power of two. Each round swaps the blocks beside the diagonal."""
    rows, side = list(rows), lanes_of(rows[0].type)
    for block in (1 << bit for bit in reversed(range(side.bit_length() - 1))):
        upper = [side + lane - block if lane & block else lane for lane in range(side)]
        lower = [side + lane if lane & block else lane + block for lane in range(side)]
        for row in (row for row in range(side) if not row & block):
            pair = rows[row], rows[row + block]
            rows[row], rows[row + block] = shuffle(build, *pair, upper), shuffle(build, *pair, lower)
    return rows
