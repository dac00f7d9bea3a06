"""Random schedules and statistics, and a way to run a plan that was made for other data."""

import math
import re
from dataclasses import replace
from pathlib import Path

from teal_xdsl.core.statistics import Statistics
from teal_xdsl.driver.compiler import Compilation, compiling, object_code
from teal_xdsl.driver.pipelines import passes_to
from teal_xdsl.driver.request import Request
from teal_xdsl.ir.context import make_context
from teal_xdsl.ir.text import parse_module
from teal_xdsl.runtime.calling.operands import bind_operands
from teal_xdsl.runtime.execution.dispatch import Dispatcher
from teal_xdsl.runtime.execution.routine import Result, Routine
from teal_xdsl.runtime.tensor import Tensor
from teal_xdsl.runtime.tensors.storage import Storage
from tests.property.tensors import chance

_NEEDED_FLAG = {"haswell": "avx2", "znver3": "sse4a", "x86-64": "sse2"}
_EXTENTS = (10**6, 1, 3, 8, 16, 64, 256, 1000, 4096, 10**5, 10**9)
_NEST = re.compile(r"^(\w+'*)(?:\(.*?\))? = (.*)\n\s+# loops ([^;\n]*)", re.MULTILINE)


def can_run(cpu):
    return cpu == "native" or _NEEDED_FLAG[cpu] in Path("/proc/cpuinfo").read_text().split()


def draw_schedule(random, explanation):
    """Steps on the nests, loops and tensors that a plan names. Not all of them are legal."""
    nests = [
        (name, re.findall(r"(\w+)\(", body), list(dict.fromkeys(re.findall(r"\w+", loops))))
        for name, body, loops in _NEST.findall(explanation)
    ]
    names = set(re.findall(r"(?m)^(\w+): ", explanation)) | set(re.findall(r"\bX\d+", explanation))
    steps = []
    for number in range(random.randint(1, 4) if nests else 0):
        nest, called, loops = random.choice(nests)
        loop, tensors = random.choice(loops), [name for name in called if name in names] or [nest]
        choices = {
            "reorder": random.sample(loops, len(loops)),
            "split": [loop, f"o{number}", f"n{number}", random.choice([2, 1, 3, 4, 8, 32])],
            "unroll": [loop, random.choice([2, 3, 4])],
            "vectorize": [loop, *random.choice([[], [], [2], [3], [4], [16]])],
            "parallelize": [loop],
            "collapse": [loop],
            "stream": [loop],
            "stage": [random.choice(tensors), loop],
            "fuse": [random.choice([name for name in tensors if name[0] != "X"] or tensors), loop],
            "workspace": random.choice([["sorted"], ["hashed"], ["dense"], ["dense", 1], ["dense", 2]]),
        }
        kind = random.choice([*choices, "reorder", "split", "vectorize"])
        if kind == "split":
            loops[loops.index(loop) : loops.index(loop) + 1] = choices[kind][1:3]
        steps.append(f"{nest}: {kind}({', '.join(map(str, choices[kind]))})")
    return "; ".join(steps)


def draw_statistics(random, operands):
    """Of tensors with these formats, whose extents are equal where those of the operands are."""
    extents, statistics = {}, {}
    for name, operand in operands.items():
        shape = tuple(extents.setdefault(extent, random.choice(_EXTENTS)) for extent in operand.shape)
        format, positions = operand.type.format, [1]
        for n, level in enumerate(format.levels):
            length = level.extent(shape[level.dimension]) if not level.kind.is_branchless else 1
            if level.kind.is_walked and not level.kind.is_branchless:
                longest = length * (16 if format.has_repeats(n) else 1)
                length = min(longest, random.choice([4, 1, 16, 256, 4096, 10**6] + [1 / 16] * (n > 0)))
            positions.append(math.ceil(positions[-1] * length))
        skew = tuple(min(extent, 256.0) if chance(random, 30) else 1.0 for extent in shape)
        is_sparse = operand.type.is_sparse
        statistics[name] = Statistics(shape, tuple(positions[1:]), skew) if is_sparse else Statistics(shape)
    return statistics


class BoundCase:
    """A case with its operands in the form that a compiled function takes."""

    def __init__(self, case, **options):
        program = Dispatcher(Request(case.source, **options))
        self.operands = dict(
            zip(program.interface.operands, bind_operands(program, case.operands), strict=True)
        )
        self._variant, shapes = program.variant_for(list(self.operands.values()), ())
        self.results = list(map(Result, self._variant.signature.results, shapes))
        typical = self._variant.statistics(list(self.operands.values()))
        self.statistics = dict(zip(self.operands, typical, strict=True))

    def compilation(self, **changes):
        return Compilation(replace(self._variant.compilation.request, **changes))

    def load(self, code):
        return Routine(code, self._variant.compilation.request.name)

    def run(self, routine, place=lambda array: array):
        """`place` copies each array of the call to where the function is to find it."""
        operands = [
            Storage(each.type, each.shape, list(map(place, each.arrays))) for each in self.operands.values()
        ]
        written = [place(result.allocate()) for result in self.results]
        routine(written, operands)
        found = map(Result.collect, self.results, written)
        return tuple(Tensor(each) if isinstance(each, Storage) else each for each in found)


@compiling()
def verified_object_code(compilation):
    """Lowers the text of the first stage, and checks the IR after every pass."""
    request, context = compilation.request, make_context()
    module = parse_module(compilation.emit("mlir"), "case.mlir")
    for each in passes_to("mlir-llvm", request.cpu, request.threads):
        each.apply(context, module)
        try:
            module.verify()
        except Exception as error:
            raise AssertionError(f"the IR does not verify after {each.name}") from error
    return object_code(module, request)
