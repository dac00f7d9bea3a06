"""Runs a TENLab program on the client, and each of its map blocks as a task.

A worker compiles the whole program, and runs the one block in its place. What the block prints, returns and
assigns in its operands comes back.
"""

import ctypes
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial

from teal_xdsl.backend.loader import LoadedObject
from teal_xdsl.distributed.boxes import Change, Heap, Node, changes, retained
from teal_xdsl.distributed.cluster import Cluster
from teal_xdsl.distributed.worker import share_threads
from teal_xdsl.errors import TealError
from teal_xdsl.frontends.tenlab.report import HOOKS_SYMBOL, REPORT_SYMBOL, Hooks, MapCall, Report, Task
from teal_xdsl.frontends.tenlab.running import compile_program, execute


@dataclass(frozen=True)
class _Outcome:
    output: str
    error: TealError | None = None
    result: int = 0
    """The number of its box. Those of the operands come first, and then the new ones."""
    new: Sequence[Node] = ()
    changes: Sequence[Change] = ()


class _Host:
    """Runs a program with one of its hooks set. An exception in the hook stops the program, and is raised."""

    hook: str
    program: LoadedObject

    def __init__(self, source: str, filename: str) -> None:
        self.source, self.filename = source, filename
        self.strings: dict[bytes, bytes] = {}

    def called(self, context: int) -> None:
        raise NotImplementedError

    def run(self, output: list[str] | None = None) -> int:
        errors: list[BaseException] = []

        @Task
        def hook(context: int, _: int) -> None:
            try:
                self.called(context)
            except BaseException as error:
                errors.append(error)
                Report.from_address(self.program.address(REPORT_SYMBOL)).is_stopped = 1

        def attach(program: LoadedObject) -> None:
            self.program = program
            setattr(Hooks.from_address(program.address(HOOKS_SYMBOL)), self.hook, hook)

        code = compile_program(self.source, self.filename)
        has_map_blocks = HOOKS_SYMBOL.encode() in code
        try:
            return execute(code, self.source, self.filename, attach if has_map_blocks else None, output)
        except TealError as error:
            raise errors[0] if errors else error from None


def run(source: str, filename: str) -> int:
    """Gives the number of boxes that counting did not free."""
    return _Client(source, filename).run()


class _Client(_Host):
    hook = "map"

    def __init__(self, source: str, filename: str) -> None:
        super().__init__(source, filename)
        self.client = Cluster().client

    def called(self, context: int) -> None:
        call, cluster, heap = (
            MapCall.from_address(context),
            Cluster(self.client),
            Heap(self.program, self.strings),
        )
        operands = heap.number(call.boxes[0]), heap.number(call.boxes[1])
        nodes, homes = heap.read(), cluster.homes(call.blocks)
        sent = cluster.send(homes[0], tuple(nodes))
        blocks = (
            _Block(self.source, self.filename, call.entry.decode(), n, operands) for n in range(call.blocks)
        )
        tasks = [
            cluster.submit("map", home, partial(block.perform, homes.count(home)), sent)
            for block, home in zip(blocks, homes, strict=True)
        ]
        outcomes: list[_Outcome] = cluster.fetch(tasks)
        output = "".join(each.output for each in outcomes).encode()
        ctypes.CDLL(None).fwrite(
            output, ctypes.c_size_t(1), ctypes.c_size_t(len(output)), ctypes.c_void_p(call.stream)
        )
        for number, outcome in enumerate(outcomes):
            if outcome.error:
                raise outcome.error
            heap.write(outcome.new)
            for change in outcome.changes:
                heap.apply(change)
            call.boxes[2 + number] = retained(heap.boxes[outcome.result])
            heap.close(kept=len(nodes))
        heap.close()


class _Block(_Host):
    hook = "serve"

    def __init__(
        self, source: str, filename: str, entry: str, number: int, operands: tuple[int, int]
    ) -> None:
        super().__init__(source, filename)
        self.entry, self.number, self.operands = entry, number, operands
        self.given: Sequence[Node] = ()
        self.found: Sequence[Node] = ()
        self.result = 0

    def perform(self, siblings: int, given: Sequence[Node]) -> _Outcome:
        share_threads(siblings)
        block, output = copy(self), list[str]()  # the task outlasts the call, but not its data
        block.given = given
        try:
            block.run(output)
        except TealError as error:
            return _Outcome("".join(output), error)
        return _Outcome(
            "".join(output), None, block.result, block.found[len(given) :], changes(given, block.found)
        )

    def called(self, context: int) -> None:
        heap = Heap(self.program, self.strings)
        heap.write(self.given)
        boxes = (ctypes.c_uint64 * (3 + self.number))(*(heap.boxes[each] for each in self.operands))
        Task(self.program.address(self.entry))(boxes, self.number)
        if result := boxes[2 + self.number]:
            self.result = heap.number(result)
            self.found = heap.read()
            heap.release(result)
        heap.close()
