"""Gather each tree of entrywise operations on tensors of known kinds into one `tenlab.fused`.

    sum((X * t - y) .^ 2)   becomes   fused "sum"(X * t, y) { (p - q) squared }
    X' * r                  becomes   apply "'*"(X, r), which reads X where it lies

Each different tree costs a kernel, which takes as long to compile as a plain loop takes over millions of
entries. So a program gets a limited number, of which trees that run only once may take half.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from teal_xdsl.frontends.tenlab.dialect import (
    PROGRAM,
    ApplyOp,
    FusedOp,
    MapOp,
    WriteOp,
    YieldOp,
    ir_type,
    type_of,
)
from teal_xdsl.frontends.tenlab.signatures import ARITHMETIC, ENTRYWISE, EQUALITIES, REDUCTIONS
from teal_xdsl.frontends.tenlab.types import Kind, Type
from teal_xdsl.ir.builder import constant_value
from teal_xdsl.ir.rewriting import apply_patterns

_LARGEST_TREE = 24
_CHAINS = ({"+", "-", "neg"}, {".*", "square", "neg"})


def _can_move(producer: Operation, consumer: Operation) -> bool:
    """Whether the producer may run at its only consumer: nothing between them changes or prints a tensor."""
    op = producer.next_op
    while op is not None and op is not consumer:
        if isinstance(op, func.CallOp | MapOp | WriteOp) or (
            isinstance(op, ApplyOp) and "print" in op.label.data
        ):
            return False
        op = op.next_op
    return op is consumer and producer.results[0].has_one_use()


def _is_fusible(op: Operation | Block) -> bool:
    """Whether its types tell that each operand is a scalar or must have the result's shape."""
    if not isinstance(op, ApplyOp) or op.label.data not in (*ENTRYWISE, *REDUCTIONS):
        return False
    first, last = op.types[0], op.types[-1]
    if not (first.has_known_entries and last.has_known_entries) or (first.is_scalar and last.is_scalar):
        return False
    if op.label.data in EQUALITIES:
        return first.kinds == last.kinds and (first.is_scalar or last.is_scalar)
    return op.label.data not in ARITHMETIC or last.rank is not None


def _would_regroup(producer: ApplyOp, consumer: ApplyOp) -> bool:
    """A kernel takes `(a + b) + (c + d)` from left to right, which rounds floats differently."""
    left, right = (each.owner for each in (consumer.arguments[0], consumer.arguments[-1]))
    if (
        right is not producer
        or left is right
        or not isinstance(left, ApplyOp)
        or producer.types[0].kinds == Kind.INT
    ):
        return False
    return any({op.label.data for op in (left, producer, consumer)} <= chain for chain in _CHAINS)


class _Tree:
    def __init__(self, root: ApplyOp) -> None:
        self.root, self.steps, self.leaves = root, list[ApplyOp](), list[SSAValue]()
        self.size = 0
        self.key = self._grow(root)

    def _grow(self, op: ApplyOp) -> Hashable:
        self.size += 1
        parts: list[Hashable] = [op.label.data]
        for operand in op.arguments:
            if isinstance(producer := operand.owner, ApplyOp) and self._takes(producer, op):
                parts.append(self._grow(producer))
            else:
                self.leaves.append(operand)
                parts.append((type_of(operand.type).kinds, type_of(operand.type).is_scalar))
        self.steps.append(op)
        return tuple(parts)

    def _takes(self, producer: ApplyOp, consumer: ApplyOp) -> bool:
        if producer.label.data in REDUCTIONS or self.size >= _LARGEST_TREE or not _is_fusible(producer):
            return False
        return _can_move(producer, self.root) and not _would_regroup(producer, consumer)

    def fused(self) -> FusedOp:
        def entry(value: SSAValue) -> Attribute:
            return ir_type(Type(type_of(value.type).kinds, 0))

        body, reduction = Block(arg_types=map(entry, self.leaves)), ""
        inner: dict[SSAValue, SSAValue] = dict(zip(self.leaves, body.args, strict=True))
        last = body.args[0]
        for step in self.steps:
            if step.label.data in REDUCTIONS:
                reduction = step.label.data
                continue
            body.add_op(
                op := ApplyOp(step.label.data, [inner[each] for each in step.arguments], entry(step.result))
            )
            op.location, inner[step.result], last = step.location, op.result, op.result
        body.add_op(YieldOp(last))
        return FusedOp(reduction, self.leaves, self.root.result.type, Region(body))


def _repeated_blocks(function: func.FuncOp) -> set[Block]:
    """All blocks of a function that may be called often; of the program, those inside loops."""
    blocks = list(function.body.blocks)
    if function.sym_name.data != PROGRAM:
        return set(blocks)
    places = {block: place for place, block in enumerate(blocks)}
    branches = ((target, block) for block in blocks if block.last_op for target in block.last_op.successors)
    return {each for target, source in branches for each in blocks[places[target] : places[source] + 1]}


def _trees(function: func.FuncOp) -> Iterator[_Tree]:
    taken: set[Operation] = set()
    for op in reversed([op for block in function.body.blocks for op in block.ops]):
        if isinstance(op, ApplyOp) and op not in taken and _is_fusible(op):
            taken.update((tree := _Tree(op)).steps)
            yield tree


class ReplaceTree(RewritePattern):
    def __init__(self, module: ModuleOp, most_kernels: int) -> None:
        functions = [op for op in module.ops if isinstance(op, func.FuncOp)]
        repeated = {block for function in functions for block in _repeated_blocks(function)}
        trees = [tree for function in functions for tree in _trees(function)]
        trees.sort(key=lambda tree: (tree.root.parent not in repeated, -tree.size))
        chosen: set[Hashable] = set()
        for tree in trees:
            if len(chosen) < (most_kernels if tree.root.parent in repeated else most_kernels / 2):
                chosen.add(tree.key)
        self.trees = {tree.root: tree for tree in trees if tree.key in chosen}

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ApplyOp, rewriter: PatternRewriter) -> None:
        if op in self.trees:
            tree = _Tree(op)  # afresh, since a leaf may have been replaced
            rewriter.replace(op, tree.fused())
            for step in reversed(tree.steps[:-1]):
                rewriter.erase(step)


class SquareByProduct(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ApplyOp, rewriter: PatternRewriter) -> None:
        if op.label.data == ".^" and constant_value(op.arguments[1]) == 2:
            rewriter.replace(op, ApplyOp("square", op.arguments[:1], op.result.type))


class TransposeInProduct(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ApplyOp, rewriter: PatternRewriter) -> None:
        if op.label.data != "*" or [each.rank for each in op.types] != [2, 1]:
            return
        if (
            isinstance(left := op.arguments[0].owner, ApplyOp)
            and left.label.data == "'"
            and _can_move(left, op)
        ):
            rewriter.replace(op, ApplyOp("'*", [left.arguments[0], op.arguments[1]], op.result.type))
            rewriter.erase(left)


@dataclass(frozen=True)
class FuseOperations(ModulePass):
    """Gather trees of entrywise operations, each of which becomes one kernel."""

    name = "tenlab-fuse"
    kernels: int = 8

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, SquareByProduct(), TransposeInProduct())
        apply_patterns(op, ReplaceTree(op, self.kernels))
