"""Boxes: how they lie in memory, and how they are made, shared and freed.

A box is one block from `malloc`: a header, the extents, then the entries in row-major order. A var-tensor is
a vector whose entries are boxes. There is one nil, which is not counted.
"""

from collections.abc import Generator, Iterator
from contextlib import contextmanager

from xdsl.dialects.builtin import f64, i8, i32, i64
from xdsl.ir import Attribute

from teal_xdsl.frontends.tenlab.support.code import (
    as_long_as,
    cold_routine,
    external,
    loop,
    return_,
    routine,
    small_routine,
    when,
)
from teal_xdsl.frontends.tenlab.support.context import builder, unit
from teal_xdsl.frontends.tenlab.support.errors import Site, fail, require
from teal_xdsl.frontends.tenlab.support.values import (
    I64,
    Array,
    Operand,
    Pointer,
    Value,
    Variable,
    array_of,
    select,
    static,
    value,
)
from teal_xdsl.frontends.tenlab.types import MAX_RANK, Kind
from teal_xdsl.ir.llvm_types import POINTER
from teal_xdsl.passes.control.huge_pages import HUGE_PAGES_FROM, ask_for_huge_pages

ENTRY_TYPES: dict[Kind, Attribute] = {Kind.INT: i32, Kind.FLOAT: f64, Kind.VAR: POINTER}
_HEADER_WORDS = 7
_LARGE_BYTES = 4096
_MUTEX_WORDS = 8
_SC_PAGESIZE, _SC_PHYS_PAGES = 30, 85


class _Field:
    def __init__(self, word: int, type: Attribute = i64) -> None:
        self.word, self.type = word, type

    def __get__(self, box: Value, owner: object) -> Value:
        return Array(box, self.type)[self.word]

    def __set__(self, box: Value, content: Operand) -> None:
        Array(box, self.type)[self.word] = content


class Box(Value):
    references, kind, rank, size, data = _Field(0), _Field(1), _Field(2), _Field(3), _Field(4, POINTER)
    previous, next = _Field(5, POINTER), _Field(6, POINTER)

    @property
    def extents(self) -> Array:
        return Array(Array(self).address(_HEADER_WORDS))

    def entries(self, kind: Kind) -> Array:
        return Array(self.data, ENTRY_TYPES[kind])

    def item(self, index: Operand) -> "Box":
        return as_box(self.entries(Kind.VAR)[index])

    def has_kind(self, kinds: Kind) -> Value:
        return (self.kind & kinds) != 0

    @property
    def width(self) -> Value:
        """The bytes of an entry."""
        return select(self.kind == Kind.INT, 4, 8)

    def address(self, index: Operand) -> Value:
        return Array(self.data, i8).address(self.width * index)

    def each_kind(self, kinds: Kind) -> Iterator[Kind]:
        """The body of a `for` over this is built for each of these kinds, and runs for the box's own."""
        if len(kinds) == 1:
            yield kinds
            return
        for kind in kinds:
            with when(self.kind == kind):
                yield kind


def as_box(pointer: Value) -> Box:
    return Box(pointer.ssa)


def nil() -> Box:
    """It is also the head of the ring of boxes, through which those that an error strands are freed."""
    return as_box(static("nil", _HEADER_WORDS).start)


def copy_bytes(target: Value, source: Value, count: Value) -> None:
    external("memcpy", POINTER, target, source, count)


@cold_routine
def _reserve_much(size: I64) -> Pointer:
    """The system may promise more than it has, and kill the process that takes it at its word."""
    pages, page = (external("sysconf", i64, value(name, i32)) for name in (_SC_PHYS_PAGES, _SC_PAGESIZE))
    with when(size > pages * page):
        return_(0)
    memory, build = external("malloc", POINTER, size), builder()
    with when(memory != 0):
        ask_for_huge_pages(build, build.index_cast(memory.to(i64).ssa), build.index_cast(size.ssa))
    return memory


@small_routine
def reserve(site: Site, size: I64) -> Pointer:
    memory = Variable(value(0, POINTER))
    with when(size < HUGE_PAGES_FROM) as otherwise:
        memory.value = external("malloc", POINTER, size)
        otherwise()
        memory.value = _reserve_much(size)
    require(memory.value != 0, site, "out of memory: cannot allocate %ld bytes", size)
    return memory.value


def free(memory: Value) -> None:
    external("free", None, memory)


@small_routine
def count_entries(site: Site, rank: I64, extents: Pointer) -> I64:
    require(rank <= MAX_RANK, site, f"a tensor may have at most {MAX_RANK} axes, found %ld", rank)
    count, estimate = Variable(1), Variable(1.0)
    with loop(rank) as axis:
        extent = Array(extents)[axis]
        require(
            extent.is_in_range(2**31), site, f"expected an extent from 0 to {2**31 - 1}, found %ld", extent
        )
        count.value *= extent
        estimate.value *= extent
    with when(estimate.value > 2.0**56):
        fail(site, "out of memory: this tensor has too many entries")
    return count.value


@contextmanager
def _changing_ring(is_member: Value) -> Generator[None]:
    if not unit().has_map_blocks:
        yield
        return
    with when(is_member):
        external("pthread_mutex_lock", i32, mutex := static("ring_mutex", _MUTEX_WORDS).start)
        yield
        external("pthread_mutex_unlock", i32, mutex)


@routine
def allocate(site: Site, kind: I64, rank: I64, extents: Pointer) -> Box:
    """A box whose entries are not yet set."""
    size = count_entries(site, rank, extents)
    header, payload = (rank + _HEADER_WORDS) * 8, size * select(kind == Kind.INT, 4, 8)
    is_large = payload >= _LARGE_BYTES
    slack = select(is_large, 63, 0)
    box = as_box(reserve(site, header + slack + payload))
    box.references, box.kind, box.rank, box.size = 1, kind, rank, size
    box.data = Array(box, i8).address(((box.to(i64) + header + slack) & ~slack) - box)
    with loop(rank) as axis:
        box.extents[axis] = Array(extents)[axis]
    # Map blocks would queue for the lock, so with them only large boxes join the ring.
    with _changing_ring(is_large):
        box.previous, box.next = nil(), nil().next
        as_box(nil().next).previous = box
        nil().next = box
    return box


def allocate_like(site: Value, model: Box, kind: Operand) -> Box:
    return allocate(site, kind, model.rank, model.extents.start)


def allocate_shaped(site: Value, kind: Operand, *extents: Operand) -> Box:
    return allocate(site, kind, len(extents), array_of(extents).start)


def box_scalar(site: Value, scalar: Value) -> Box:
    kind = Kind.INT if scalar.type == i32 else Kind.FLOAT
    box = allocate(site, kind, 0, nil())
    box.entries(kind)[0] = scalar
    return box


def _count(box: Box, change: int) -> Value:
    """Changes the number of references, and gives the old one."""
    if unit().has_map_blocks:
        return Array(box).update_atomically(0, "add", change)
    old = box.references
    box.references = old + change
    return old


@small_routine
def retain(box: Box) -> None:
    with when(box != nil()):
        _count(box, 1)


@routine
def release(box: Box) -> None:
    """Without recursion, so that a list of any length can go: dead boxes link through their counts."""
    dead = Variable(value(0, POINTER))

    def drop(box: Box) -> None:
        with when(box != nil()), when(_count(box, -1) == 1):
            box.references, dead.value = dead.value, box

    drop(box)
    with as_long_as(lambda: dead.value != 0):
        box = as_box(dead.value)
        dead.value = box.references
        with when(box.kind == Kind.VAR), loop(box.size) as index:
            drop(box.item(index))
        with _changing_ring(box.size * box.width >= _LARGE_BYTES):
            as_box(box.previous).next, as_box(box.next).previous = box.next, box.previous
        free(box)


def start_ring() -> None:
    nil().kind, nil().previous, nil().next = Kind.NIL, nil(), nil()


def free_ring() -> Value:
    """Frees the boxes that an error or a cycle has left, and gives their number."""
    count, box = Variable(0), Variable(nil().next)
    with as_long_as(lambda: box.value != nil()):
        left = box.value
        box.value = as_box(left).next
        free(left)
        count.value += 1
    return count.value
