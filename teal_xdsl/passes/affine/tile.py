"""Tile each outermost band of perfectly nested affine loops.

    for i = 0 to n { for j = 0 to i { ... } }

becomes

    for I = 0 to n step 32 { for J = 0 to I + 31 step 32 {
      for i = I to min(I + 32, n) { for j = max(J, 0) to min(J + 32, i) { ... } } } }

That is legal if no dependence runs forwards along one loop of the band and backwards along another.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineExpr
from xdsl.pattern_rewriter import PatternRewriter

from teal_xdsl.dialects import affine
from teal_xdsl.ir.analysis import enclosing, find
from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.rewriting import ByType, apply_patterns
from teal_xdsl.passes.affine.dependence import meetings
from teal_xdsl.passes.affine.formulas import Leaf, slope, starts, stops, substitute
from teal_xdsl.passes.affine.loops import (
    AffinePass,
    Values,
    body_of,
    build_for,
    counter_of,
    move_body,
    name_of,
    step_of,
)

Band = Sequence[affine.ForOp]


def _band_from(op: affine.ForOp) -> Band:
    match body_of(op):
        case [affine.ForOp() as inner] if not inner.inits:
            return [op, *_band_from(inner)]
        case _:
            return [op]


def _follows_band(formulas: Sequence[AffineExpr], band: Band) -> bool:
    return any(slope(formula, counter_of(op)) != 0 for formula in formulas for op in band)


def _obstacle(band: Band) -> str | None:
    if band[0].inits:
        return f"{name_of(band[0])} has iter_args"
    for op in band:
        if any(slope(bound, counter_of(each)) is None for bound in starts(op) + stops(op) for each in band):
            return f"the bounds of {name_of(op)} are not linear in the counters around it"
        if step_of(op) > 1 and _follows_band(starts(op), band):
            return f"{name_of(op)} has a step, and a start that moves"
    for meeting in meetings(band[-1], band[-1], band[0]) if len(band) > 1 else ():
        distances = [meeting.distance(op) for op in band]
        for outer, inner in combinations(range(len(band)), 2):
            if meeting.facts.allow(distances[:outer], [distances[outer] - 1, distances[inner] * -1 - 1]):
                return (
                    f"{meeting}, forwards in {name_of(band[outer])} but backwards in {name_of(band[inner])}"
                )
    return None


def _tile(rewriter: PatternRewriter, band: Band, sizes: Sequence[int]) -> None:
    build, ragged = Builder(rewriter), {op for op in band if _follows_band(starts(op), band)}
    tiles: dict[SSAValue, tuple[AffineExpr, AffineExpr]] = {}  # a counter's first and last value in its tile

    def extreme(bound: AffineExpr, sign: int) -> AffineExpr:
        """The greatest or least value that a bound takes in the tiles around it."""
        ends: dict[AffineExpr, AffineExpr] = {
            Leaf(counter): span[sign * (slope(bound, counter) or 0) > 0] for counter, span in tiles.items()
        }
        return substitute(bound, ends)

    def over_tiles(depth: int) -> Values:
        if depth == len(band):
            return over_points(0)
        op = band[depth]
        span = sizes[depth] * step_of(op)

        def body(first: SSAValue, _: Values) -> Values:
            tiles[counter_of(op)] = Leaf(first), Leaf(first) + (span - step_of(op))
            return over_tiles(depth + 1)

        bounds = [extreme(each, -1) for each in starts(op)], [extreme(each, 1) for each in stops(op)], span
        return build_for(build, f"{counter_of(op).name_hint or 'i'}_tile", bounds, [], body)

    def over_points(depth: int) -> Values:
        op = band[depth]
        first, last = tiles[counter_of(op)]

        def body(counter: SSAValue, _: Values) -> Values:
            if op is band[-1]:
                return move_body(build, op, [counter])
            counter_of(op).replace_all_uses_with(counter)
            return over_points(depth + 1)

        bounds = [first, *(starts(op) if op in ragged else [])], [last + 1, *stops(op)], step_of(op)
        return build_for(build, counter_of(op).name_hint, bounds, [], body)

    over_tiles(0)
    rewriter.erase(band[0])


@dataclass(frozen=True)
class TileLoops(AffinePass):
    name = "affine-loop-tile"
    tile_size: int = 4
    tile_sizes: tuple[int, ...] = ()
    """From the outermost loop inwards. Loops beyond the list take `tile_size`."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for size in (self.tile_size, *self.tile_sizes):
            self.expect_range("a tile size", size, 1, 2**31)
        outermost = {each for each in find(op, affine.ForOp) if not enclosing(each, affine.ForOp)}

        def tile(root: affine.ForOp, rewriter: PatternRewriter) -> None:
            if root not in outermost:
                return
            if reason := _obstacle(band := _band_from(root)):
                return self.decline(root, reason)
            _tile(rewriter, band, [*self.tile_sizes, *[self.tile_size] * len(band)])

        apply_patterns(op, ByType({affine.ForOp: tile}))
