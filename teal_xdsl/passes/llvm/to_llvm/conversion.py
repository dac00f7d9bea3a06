"""What the conversion patterns share: the translated values, and memref descriptors."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any, cast

from xdsl.dialects import llvm
from xdsl.dialects.builtin import DYNAMIC_INDEX, IntegerAttr, MemRefType, NoneAttr, StridedLayoutAttr, i32
from xdsl.ir import Attribute, Block, SSAValue
from xdsl.utils.hints import isa

from teal_xdsl.errors import TealError
from teal_xdsl.ir.llvm_builder import Builder, ModuleBuilder, Operand
from teal_xdsl.ir.llvm_types import llvm_type

_NO_SIGNED_WRAP = IntegerAttr(1, i32)


@dataclass(frozen=True)
class Descriptor:
    """A memref, as separate values. What its type fixes is a Python integer, and costs no code."""

    allocated: SSAValue
    aligned: SSAValue
    offset: Operand
    sizes: Sequence[Operand]
    strides: Sequence[Operand]

    def typed(self, type: MemRefType) -> "Descriptor":
        """The same memref, with all that `type` knows about it."""
        rank = type.get_num_dims()
        if (len(self.sizes), len(self.strides)) != (rank, rank):
            raise TealError(f"expected a memref of rank {rank}, found rank {len(self.sizes)}")
        pairs = zip(static_fields(type), (self.offset, *self.sizes, *self.strides), strict=True)
        offset, *others = [value if known is None else known for known, value in pairs]
        return Descriptor(self.allocated, self.aligned, offset, others[:rank], others[rank:])


@lru_cache
def static_fields(type: MemRefType) -> Sequence[int | None]:
    """The offset, the sizes and the strides, where the type fixes them."""
    shape = [None if size == DYNAMIC_INDEX else size for size in type.get_shape()]
    if isinstance(type.layout, StridedLayoutAttr):
        return type.layout.get_offset(), *shape, *type.layout.get_strides()
    if isinstance(type.layout, NoneAttr):
        return 0, *shape, *_row_major_strides(shape)
    raise TealError(f"expected an identity or strided layout, found {type}")


def _row_major_strides(shape: Sequence[int | None]) -> list[int | None]:
    strides: list[int | None] = []
    stride = 1
    for size in reversed(shape):
        strides.insert(0, stride)
        stride = None if stride is None or size is None else stride * size
    return strides


Translated = SSAValue | Descriptor

Pattern = Callable[[Any, "Conversion"], Translated | Sequence[Translated] | None]
"""Emits the llvm ops for one op, and returns what stands for its results."""


class Conversion(Builder):
    """Builds the llvm twin of one function, and remembers what became of each value and block."""

    def __init__(
        self,
        module: ModuleBuilder,
        function: llvm.FuncOp,
        renamed: Mapping[str, str],
        patterns: Mapping[str, Pattern],
    ):
        super().__init__(module, function)
        self.renamed, self.patterns = renamed, patterns
        self.values: dict[SSAValue, Translated] = {}
        self.blocks: dict[Block, Block] = {}

    def translated(self, old: SSAValue) -> Translated:
        if (new := self.values.get(old)) is None:
            raise TealError("an operand is used before it is defined")
        return new

    def value(self, old: SSAValue) -> SSAValue:
        if isinstance(new := self.translated(old), Descriptor):
            raise TealError(f"expected a scalar or a vector, found {old.type}")
        return new

    def each(self, old: Iterable[SSAValue]) -> list[SSAValue]:
        return [self.value(value) for value in old]

    def memref(self, old: SSAValue) -> Descriptor:
        if not isinstance(new := self.translated(old), Descriptor):
            raise TealError(f"expected a ranked memref, found {old.type}")
        return new

    # Values cross calls and branches one by one, and come back from a function as one struct.

    def flatten(self, old: Iterable[SSAValue]) -> list[SSAValue]:
        flat: list[SSAValue] = []
        for new in map(self.translated, old):
            if isinstance(new, Descriptor):
                flat += map(self.constant, (new.allocated, new.aligned, new.offset, *new.sizes, *new.strides))
            else:
                flat.append(new)
        return flat

    def unflatten(self, types: Iterable[Attribute], flat: Iterable[SSAValue]) -> list[Translated]:
        values = iter(flat)

        def take(type: Attribute) -> Translated:
            if not isa(type, MemRefType):
                return next(values)
            allocated, aligned, offset = islice(values, 3)
            sizes, strides = (list(islice(values, type.get_num_dims())) for _ in range(2))
            return Descriptor(allocated, aligned, offset, sizes, strides).typed(type)

        return [take(type) for type in types]

    # Index arithmetic, folded where it is static.

    def plus(self, lhs: Operand, rhs: Operand) -> Operand:
        if isinstance(lhs, int):
            return lhs + rhs if isinstance(rhs, int) else self.plus(rhs, lhs)
        return lhs if rhs == 0 else self.binary(llvm.AddOp, lhs, rhs, overflowFlags=_NO_SIGNED_WRAP)

    def times(self, lhs: Operand, rhs: Operand) -> Operand:
        if isinstance(lhs, int):
            return lhs * rhs if isinstance(rhs, int) else self.times(rhs, lhs)
        if rhs in (0, 1):
            return lhs if rhs == 1 else 0
        return self.binary(llvm.MulOp, lhs, rhs, overflowFlags=_NO_SIGNED_WRAP)

    def position(self, memref: Descriptor, indices: Sequence[Operand]) -> Operand:
        """How many elements after `aligned` this one lies."""
        if len(indices) != len(memref.strides):
            raise TealError(f"expected {len(memref.strides)} indices, found {len(indices)}")
        position = memref.offset
        for index, stride in zip(indices, memref.strides, strict=True):
            position = self.plus(position, self.times(index, stride))
        return position

    def address(self, old: SSAValue, indices: Sequence[SSAValue], *, in_bounds: bool = True) -> SSAValue:
        memref, element = self.memref(old), cast(MemRefType, old.type).element_type
        position = self.position(memref, self.each(indices))
        return self.offset(memref.aligned, position, llvm_type(element), in_bounds=in_bounds)
