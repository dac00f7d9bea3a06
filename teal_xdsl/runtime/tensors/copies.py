"""The copies in another order that a `Tensor` keeps of itself, so that a kernel transposes it just once."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

from teal_xdsl.backend.resources import memory_limit
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.runtime.tensors.storage import Storage

_SHARE_OF_MEMORY = 8
_kept: WeakKeyDictionary[Storage, dict[TensorType, Storage]] = WeakKeyDictionary()


def kept_copy(source: Storage, type: TensorType, make: Callable[[], Storage]) -> Storage:
    """A copy dies with its tensor. Once all of them take an eighth of the memory, no more are kept."""
    if copy := _kept.get(source, {}).get(type):
        return copy
    copy = make()
    if source.is_frozen and _kept_bytes() + _bytes_of(copy) <= memory_limit() // _SHARE_OF_MEMORY:
        _kept[source] = _kept.get(source, {}) | {type: copy}
    return copy


def _kept_bytes() -> int:
    """From a snapshot, since other threads add and free copies meanwhile."""
    sources = filter(None, (reference() for reference in _kept.keyrefs()))
    return sum(_bytes_of(copy) for source in sources for copy in _kept.get(source, {}).values())


def _bytes_of(storage: Storage) -> int:
    return sum(array.nbytes for array in storage.arrays)
