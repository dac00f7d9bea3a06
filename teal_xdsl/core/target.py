"""What the compiler knows about a machine. `backend/targets/` has a file for each kind."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

WARP = 32
"""The threads of a GPU that run in step."""


@dataclass(frozen=True)
class Costs:
    """Rough nanoseconds on one core. They need only rank plans, and most of all tell n from n squared."""

    nest: float = 300
    loop_start: float = 2
    read: float = 0.4
    strided_read: float = 3
    merge_step: float = 3
    search: float = 15
    dense_entry: float = 1
    append: float = 3
    accumulate: float = 4
    sort: float = 30
    transpose: float = 12
    cycle: float = 0.4
    thread_start: float = 3000
    double_double: float = 1.2
    """Of each operation, beyond what it costs in doubles."""
    vector_gain: float = 4
    tile_gain: float = 6
    thread_gain: float = 1.5


@dataclass(frozen=True)
class Streaming:
    """Stores that pass the cache by."""

    least_bytes: int
    """Of a target for which they pay."""
    fence: str
    """The intrinsic of LLVM that orders them before later stores."""


@dataclass(frozen=True)
class Target(ABC):
    """Everything is read from feature flags: virtual machines often report the wrong CPU name."""

    triple: str
    cpu: str
    features: str
    """In LLVM's notation: `+avx2,+fma,-avx512f`."""
    cores: int = 4
    """How many threads to plan for. The code runs with any number."""

    is_device: ClassVar[bool] = False
    """Whether it has memory of its own, and runs kernels that a host launches."""
    costs: ClassVar[Costs] = Costs()
    cached_entries: ClassVar[int] = 20_000
    """A dense tensor with fewer is as quick to read in any order."""
    cache_bytes: ClassVar[int] = 2**21
    """Of the largest cache that a core has to itself."""
    streamed_bytes: ClassVar[int] = 2**23
    """An operand with more comes from main memory each time."""
    splits_complex: ClassVar[bool]
    """Whether C passes and returns each half of a `float _Complex` in a register of its own."""

    def has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")

    def lanes(self, bits: int) -> int:
        """How many entries of this width fill a register."""
        return max(self.vector_bits // bits, 1)

    @property
    @abstractmethod
    def vector_bits(self) -> int: ...

    @property
    @abstractmethod
    def vector_registers(self) -> int: ...

    @property
    @abstractmethod
    def has_fma(self) -> bool: ...

    @property
    def has_masks(self) -> bool:
        """Whether any vector instruction can be predicated, at no cost."""
        return False

    def can_mask(self, bits: int) -> bool:
        """Whether it has masked loads and stores for entries of this width."""
        return False

    @property
    def has_fast_gather(self) -> bool:
        """Whether a gather beats scalar loads."""
        return False

    @property
    def streaming(self) -> Streaming | None:
        return None

    @property
    def llvm_features(self) -> str:
        """`features`, with the tuning flags that make LLVM agree with the properties above."""
        return self.features
