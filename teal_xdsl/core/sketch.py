"""A sketch of a loop nest: all that a step needs to know to tell whether it applies.

The planner draws one from terms, and `loop-schedule` from IR, so both get the same answer from a step.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.tensor_type import TensorType


@dataclass(frozen=True)
class Loop:
    name: str
    index: str
    """The index that it runs over, or that it was split from."""
    dimension: int | None
    """The dimension of the target that this index picks; None for a reduction."""
    step: int = 1
    is_sequential: bool = False
    """Whether its iterations are the steps of a recurrence."""
    is_within_step: bool = False
    """Whether it reads what earlier steps wrote at other coordinates of its index."""
    span: int | None = None
    """For the inner part of a split, how many coordinates it runs over at most."""
    tile_of: str | None = None
    marks: Mapping[str, int | None] = field(default_factory=dict[str, int | None])
    """The kinds of the steps that have been applied to it, with their numbers."""


@dataclass(frozen=True)
class Chain:
    """The loops around one update, from the outermost."""

    loops: tuple[Loop, ...]
    operator: str | None
    """By which the update reduces, if it does."""
    dtype: DType
    around: frozenset[str] = frozenset()
    """The indices of the chains that this one lies in."""

    @property
    def is_single_precision_sum(self) -> bool:
        return self.operator == "add" and self.dtype.real is DType.F32

    @property
    def trailing_reductions(self) -> tuple[Loop, ...]:
        """The loops whose sum stays in a register."""
        free = [place for place, loop in enumerate(self.loops) if loop.dimension is not None]
        return self.loops[max(free, default=-1) + 1 :]


@dataclass(frozen=True)
class Read:
    tensor: str
    indices: tuple[str | None, ...]
    """For each subscript its index, where it is nothing more and stays inside the tensor."""
    around: frozenset[str]
    """The indices of the loops that it lies in."""
    fused_at: str | None = None
    """The loop at whose start it stands, if it came in with a temporary."""


@dataclass(frozen=True)
class Sketch:
    name: str
    type: TensorType
    chains: tuple[Chain, ...]
    """The target's, and then those of the inner reductions."""
    reads: tuple[Read, ...]
    widest: int
    """The bits of its widest dtype."""
    temporaries: Mapping[str, "Sketch"] = field(default_factory=dict[str, "Sketch"])
    """The nests, after their steps, that come before this one."""
    is_update: bool = False
    """Whether the target starts as another tensor, or is read as it is written."""
    is_copied: bool = False
    """Whether its loops fill another buffer, from which the target is copied."""
    is_shared: bool = False
    """Whether its sparse target has an operand's positions, so that its loops just store values."""

    @property
    def loops(self) -> list[Loop]:
        return [loop for chain in self.chains for loop in chain.loops]

    def named(self, name: str) -> list[tuple[Chain, Loop]]:
        """Reductions that stand side by side may share an index, and a step applies to each."""
        return [(chain, loop) for chain in self.chains for loop in chain.loops if loop.name == name]

    def lacks(self, *names: str) -> str | None:
        """What to say if one of these is not a loop."""
        known = dict.fromkeys(loop.name for loop in self.loops)
        for name in names:
            if name not in known:
                listed = f"its loops are {', '.join(known)}" if known else "it has none"
                return f"{self.name} has no loop {name}; {listed}"
        return None

    def needs_order(self, name: str) -> str | None:
        """What to say if the iterations of a loop cannot run together."""
        if any(loop.is_sequential for _, loop in self.named(name)):
            return f"each step of the recurrence over {name} needs the one before"
        return None

    def with_loops(self, change: Callable[[tuple[Loop, ...]], list[Loop]]) -> "Sketch":
        return replace(
            self, chains=tuple(replace(each, loops=(*change(each.loops),)) for each in self.chains)
        )
