"""Lines of plain numbers, read by machine code that TEAL compiles for the purpose."""

from functools import cache

import numpy as np

from teal_xdsl.backend.disk_cache import cached
from teal_xdsl.backend.native.decimal_text import POWERS, character_classes, power_of_ten
from teal_xdsl.driver.compiler import compiling, object_code
from teal_xdsl.driver.request import Request
from teal_xdsl.io.text import Block
from teal_xdsl.runtime.execution.native import NativeFunction
from teal_xdsl.runtime.tensors.memory import Array

_NAME = "scan_decimals"


class Scanner:
    """It may scan on many threads at once."""

    def __init__(self) -> None:
        request = Request("", name=_NAME, threads=False)

        def make() -> bytes:
            from teal_xdsl.backend.native.decimal_scanner import build_decimal_scanner

            return object_code(build_decimal_scanner(_NAME), request)

        with compiling():
            self._function = NativeFunction(cached(("decimal scanner", request), make), _NAME)
        self._powers = np.array([[part % 2**64 for part in power_of_ten(n)] for n in POWERS], np.uint64)

    def scan(self, block: Block, integers: int, reals: int, comments: bytes) -> tuple[Array, Array]:
        """A row of 64-bit words for each field, and each entry's line in the block, from 0.

        A line that is not plainly so many integers and reals has the complement of its number, and any words.
        """
        assert block.content.endswith(b"\n"), "the newline stops every loop"
        count, lines = np.zeros(1, np.int64), np.empty(block.line_count, np.int32)
        table = np.empty((integers + reals, block.line_count), np.int64)
        text, classes = (
            np.frombuffer(each, np.uint8) for each in (block.content.ljust(8, b"\n"), _classes(comments))
        )
        self._function.call(count, table, lines, text, classes, self._powers, np.int64(integers))
        return table[:, : count[0]], lines[: count[0]]


_classes = cache(character_classes)
shared_scanner = cache(Scanner)
