"""Memory at fixed places, for a function that never calls `malloc`: its weights, and one scratchpad."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any

from xdsl.dialects import func
from xdsl.dialects.builtin import IntegerAttr, StringAttr, i64
from xdsl.ir import Operation

EMBEDDED = "teal.embedded"
"""On such a function. As JSON: the size of its weights, and where the arrays of each lie."""
SCRATCHPAD_BYTES = "teal.scratchpad_bytes"
"""On its module, once every allocation has a place."""
SYMBOL, OFFSET = "teal.symbol", "teal.offset"
"""On an allocation that has a place."""
ALIGNMENT = 64


@dataclass(frozen=True)
class Weight:
    shape: Sequence[int]
    arrays: Sequence[tuple[int, Sequence[int]]]
    """The offset and the extents of each."""


def embed(function: Operation, size: int, weights: Mapping[int, Weight]) -> None:
    """`weights` are by the numbers of the arguments that they replace."""
    function.attributes[EMBEDDED] = StringAttr(
        json.dumps([size, [[n, *astuple(w)] for n, w in weights.items()]])
    )


def embedded_in(function: func.FuncOp) -> tuple[int, dict[int, Weight]]:
    text = function.attributes.get(EMBEDDED)
    listed: Any = json.loads(text.data) if isinstance(text, StringAttr) else [0, []]
    return listed[0], {number: Weight(shape, arrays) for number, shape, arrays in listed[1]}


def weights_symbol(function_name: str) -> str:
    return f"teal_weights_{function_name}"


def put_at(allocation: Operation, symbol: str, offset: int) -> None:
    allocation.attributes |= {SYMBOL: StringAttr(symbol), OFFSET: IntegerAttr(offset, i64)}


def aligned(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT
