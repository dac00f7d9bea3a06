"""Applying rewrite patterns."""

from collections.abc import Callable, Mapping, Sequence

from xdsl.dialects.builtin import UnknownLoc
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.rewriter import InsertPoint

from teal_xdsl.ir.walking import walk

Patterns = Mapping[type[Operation], Callable[..., None]]
Constants = dict[Block, dict[Attribute, SSAValue]]
"""For each function's first block, the constants with which it starts."""


class ByType(RewritePattern):
    """Many patterns in one, chosen by a look-up of the op's type rather than by trying each."""

    def __init__(self, patterns: Patterns) -> None:
        self.patterns = patterns

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        if pattern := self.patterns.get(type(op)):
            pattern(op, rewriter)


class Matching(PatternRewriter):
    """A rewriter whose new ops stand before the matched op, unless told otherwise, and get its location."""

    def __init__(self, root: Operation) -> None:
        self.matched = root
        self._point: InsertPoint | None = None
        self.constants: Constants = {}
        """Shared by the builders of all patterns."""
        super().__init__(InsertPoint.at_end(root.regions[0].blocks[0]))
        self.operation_insertion_handler.append(self._locate)

    def offer(self, op: Operation, patterns: Sequence[RewritePattern]) -> None:
        self.matched, self.has_done_action = op, False
        for pattern in patterns:
            self._point = None
            pattern.match_and_rewrite(op, self)
            if self.has_done_action:
                return

    @property
    def insertion_point(self) -> InsertPoint:
        """Made only when it is asked for, since most ops match no pattern."""
        self._point = self._point or InsertPoint.before(self.matched)
        return self._point

    @insertion_point.setter
    def insertion_point(self, point: InsertPoint) -> None:  # pyright: ignore[reportIncompatibleVariableOverride]
        self._point = point

    def _locate(self, new: Operation) -> None:
        for op in walk(new) if new.regions else (new,):
            if type(op.location) is UnknownLoc:
                op.location = self.matched.location


def apply_patterns(
    root: Operation, *patterns: RewritePattern, inner_first: bool = False, top_level_only: bool = False
) -> None:
    """Offer each op beneath `root`, once, to the patterns in turn until one of them acts.

    Unlike xDSL's walker, this gives new ops the location of the op that they replace, lets a TealError
    through as it is, and does not visit the ops that the patterns create.
    """
    ops = list(root.regions[0].ops) if top_level_only else walk(root, inner_first=inner_first)
    if len(patterns) == 1 and isinstance(only := patterns[0], ByType):
        ops = [op for op in ops if type(op) in only.patterns]
    rewriter = Matching(root)
    for op in ops:
        if op is not root and op.parent is not None:  # Erasing an op leaves all within it without a parent.
            rewriter.offer(op, patterns)
