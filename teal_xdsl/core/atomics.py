"""The reductions that memory can carry out by itself, so that threads may update one entry together."""

from teal_xdsl.core.dtypes import DType

_KINDS = {
    "f": {"add": "addf", "minimum": "minimumf", "maximum": "maximumf"},
    "i": {"add": "addi", "minimum": "mins", "maximum": "maxs", "or": "ori", "and": "andi"},
}
_KINDS["i"] |= {"minimum_unsigned": "minu", "maximum_unsigned": "maxu"}


def atomic_kind(kind: str, dtype: DType) -> str | None:
    """From a kind of `loop.update` to one of `memref.atomic_rmw`."""
    if dtype.bits > 64 or dtype is DType.DOUBLE_DOUBLE:
        return None
    return _KINDS.get("i" if dtype.kind in "biu" else dtype.kind, {}).get(kind)


def has_atomic(kind: str, dtype: DType) -> bool:
    return atomic_kind(kind, dtype) is not None
