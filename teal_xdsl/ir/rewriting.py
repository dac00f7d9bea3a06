"""Applying rewrite patterns."""

from collections.abc import Callable, Mapping

from xdsl.dialects.builtin import UnknownLoc
from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.rewriter import InsertPoint

Patterns = Mapping[type[Operation], Callable[..., None]]


class ByType(RewritePattern):
    """Many patterns in one, chosen by a look-up of the op's type rather than by trying each."""

    def __init__(self, patterns: Patterns) -> None:
        self.patterns = patterns

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        if pattern := self.patterns.get(type(op)):
            pattern(op, rewriter)


def apply_patterns(
    root: Operation, *patterns: RewritePattern, inner_first: bool = False, top_level_only: bool = False
) -> None:
    """Offer each op beneath `root`, once, to the patterns in turn until one of them acts.

    Unlike xDSL's walker, this gives new ops the location of the op that they replace, lets a TealError
    through as it is, and does not visit the ops that the patterns create.
    """
    rewriter = PatternRewriter(InsertPoint.at_end(root.regions[0].blocks[0]))
    erased: set[Operation] = set()
    matched = root

    def inherit_location(new: Operation) -> None:
        for op in new.walk() if new.regions else (new,):
            if isinstance(op.location, UnknownLoc):
                op.location = matched.location

    rewriter.operation_insertion_handler.append(inherit_location)
    rewriter.operation_removal_handler.append(lambda op: erased.update(op.walk()))
    for matched in list(root.regions[0].ops if top_level_only else root.walk(region_first=inner_first)):
        if matched is root or matched in erased or matched.parent is None:
            continue
        rewriter.has_done_action = False
        for pattern in patterns:
            rewriter.insertion_point = InsertPoint.before(matched)
            pattern.match_and_rewrite(matched, rewriter)
            if rewriter.has_done_action:
                break
