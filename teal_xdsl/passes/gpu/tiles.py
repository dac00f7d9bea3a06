"""Let a block of threads compute a tile of the loops marked `side`, from values staged in shared memory.

    for i, j { for k { sum += f(a(i,k), b(k,j)) };  y[i,j] = g(sum) }
    becomes   for each tile { for each slab of k { stage a and b; barrier; multiply; barrier }; y = ... }

What is staged is whatever depends on only one of the two loops, so it may be any expression. The multiplying
is in `products.py`. A nest of another shape gets a thread for each entry of its result.
"""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise

from xdsl.context import Context
from xdsl.dialects import gpu
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from teal_xdsl.backend.targets import target_for
from teal_xdsl.dialects import loop
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.analysis import erase, erase_unused, find, is_top_level, top_level
from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.entries import to_memory
from teal_xdsl.ir.walking import walk
from teal_xdsl.passes.gpu.contractions import TILE, Contraction, Place, Staged
from teal_xdsl.passes.gpu.products import Product, product_for
from teal_xdsl.passes.gpu.spread import spread_flat
from teal_xdsl.passes.gpu.threads import BLOCK, X, launch

_MOST_BLOCKS = 2**20


class _Tiler:
    def __init__(self, nest: Contraction, has_tf32: bool) -> None:
        self.nest, self.has_tf32 = nest, has_tf32
        self.build = Builder(InsertPoint.before(nest.free[0]))

    def run(self) -> None:
        build, nest = self.build, self.nest
        counts = [build.ceildiv(each.stop, TILE if each in nest.sides else 1) for each in nest.free]
        tiles = reduce(build.mul, counts)
        blocks = build.max(build.min(tiles, _MOST_BLOCKS), 1)
        with launch(build, blocks), build.loop(build.value(gpu.BlockIdOp(X)), tiles, blocks) as rest:
            self.thread, self.corner = build.value(gpu.ThreadIdOp(X)), Place()
            for each, count in reversed([*zip(nest.free, counts, strict=True)]):
                self.corner[each.counter] = build.mul(
                    build.rem(rest, count), TILE if each in nest.sides else 1
                )
                rest = build.div(rest, count)
            product = product_for(build, nest, self.thread, self.has_tf32)
            self.reduce(product)
            product.finish()
            build.insert(gpu.BarrierOp())
            self.write_results(product)
            build.insert(gpu.BarrierOp())
        erase(nest.free[0])

    def reduce(self, product: Product) -> None:
        build, (*outer, last), place = self.build, self.nest.reductions, Place(self.corner)
        with ExitStack() as loops:
            for each in outer:
                place[each.counter] = loops.enter_context(build.loop(0, each.stop))
            place[last.counter] = loops.enter_context(build.loop(0, last.stop, product.depth))
            for staged in product.staged:
                self.stage(staged, place, product.depth)
            build.insert(gpu.BarrierOp())
            product.multiply(place)
            build.insert(gpu.BarrierOp())

    def stage(self, staged: Staged, corner: Place, depth: int) -> None:
        """Neighbouring threads read neighbouring addresses. Beyond an extent, they read its last entry."""
        build, along, across = self.build, self.nest.reductions[-1], self.nest.sides[staged.side]
        with build.loop(self.thread, TILE * depth, BLOCK) as number:
            if self.nest.is_contiguous(staged.sources, along):
                step, offset = build.rem(number, depth), build.div(number, depth)
            else:
                step, offset = build.div(number, TILE), build.rem(number, TILE)
            place = self.nest.moved(build, corner, {along: step, across: offset})
            values = [self.nest.value_at(build, each, place) for each in staged.sources]
            is_inside = build.compare("slt", build.add(corner[along.counter], step), along.stop)
            build.store(to_memory(build, staged.prepare(values, is_inside)), staged.memory, step, offset)

    def write_results(self, product: Product) -> None:
        build, nest = self.build, self.nest
        with build.loop(self.thread, TILE * TILE, BLOCK) as number:
            offsets, place = (build.div(number, TILE), build.rem(number, TILE)), Place(self.corner)
            for each, offset in zip(nest.sides, offsets, strict=True):
                place[each.counter] = build.add(place[each.counter], offset)
            with build.when(
                build.all(*(build.compare("slt", place[each.counter], each.stop) for each in nest.sides))
            ):
                place[nest.total] = product.result(*offsets)
                for operand in nest.result.operands:
                    nest.value_at(build, operand, place)
                build.insert(nest.result.clone(place))


@dataclass(frozen=True)
class TileBlocks(ModulePass):
    name = "gpu-tile-blocks"
    cpu: str = "sm_80"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for root in dict.fromkeys(top_level(each) for each in find(op, loop.ForOp) if each.has(Mark.SIDE)):
            loops = [each for each in walk(root) if isinstance(each, loop.ForOp)]
            if nest := Contraction.of(loops):
                _Tiler(nest, target_for(self.cpu).has("tf32")).run()
                continue
            for each in loops:
                Mark.SIDE.take(each)
            free = [each for each in loops if not each.has(Mark.REDUCTION)]
            is_plain = all(is_top_level(each.start) and is_top_level(each.stop) for each in free)
            if is_plain and all(outer.is_ancestor(inner) for outer, inner in pairwise(free)):
                spread_flat(Builder(InsertPoint.before(root)), free)
        erase_unused(op)
