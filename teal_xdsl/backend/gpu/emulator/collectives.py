"""The instructions that threads carry out together: barriers, and those of the tensor cores.

A fragment holds its matrix row by row, an equal part in each lane. Hardware does otherwise, and says so
little of how that no kernel may rely on either.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from teal_xdsl.core.target import WARP
from teal_xdsl.errors import TealError

Slots = NDArray[np.uint64]
"""For each thread, its operands and then its results, one to a word."""
Memory = Callable[[int, int], NDArray[np.uint8]]
"""Gives so many bytes from an address, if they lie in a buffer."""

_DTYPES = {
    "f64": np.float64,
    "tf32": np.float32,
    "f32": np.float32,
    "s8": np.int8,
    "u8": np.uint8,
    "s32": np.int32,
}
_SUMS = {"f64": "f64", "tf32": "f32", "s8": "s32", "u8": "s32"}


def carry_out(name: str, slots: Slots, is_here: NDArray[np.bool_], memory: Memory) -> NDArray[np.intp]:
    """For the threads that wait at one instruction. Gives those of them that may go on."""
    if name.startswith("barrier"):
        return np.flatnonzero(is_here & is_here.all())
    if name.startswith(("shfl", "bar.warp")):  # Some lane has not come, or they would have met.
        return np.empty(0, np.intp)
    if not name.startswith("wmma"):
        raise TealError(f"the emulator has no instruction {name}")
    warps = np.flatnonzero(is_here[: len(is_here) // WARP * WARP].reshape(-1, WARP).all(1))
    threads = (WARP * warps[:, None] + np.arange(WARP)).ravel()
    if len(threads):
        _on_matrices(name, registers := slots[threads], memory)
        slots[threads] = registers
    return threads


@cache
def _parse(name: str) -> tuple[dict[str, tuple[int, int]], list[str], str]:
    _, shape, *words, type = name.removesuffix(".p0").split(".")
    m, n, k = map(int, re.findall(r"\d+", shape))
    return {"a": (m, k), "b": (k, n), "d": (m, n)}, words, type


def _registers(shape: tuple[int, int], type: str) -> int:
    return shape[0] * shape[1] * np.dtype(_DTYPES[type]).itemsize // WARP // (8 if type == "f64" else 4)


def _matrices(registers: Slots, shape: tuple[int, int], type: str) -> NDArray[Any]:
    """One for each warp."""
    return registers.astype(np.uint64 if type == "f64" else np.uint32).view(_DTYPES[type]).reshape(-1, *shape)


def _give(slots: Slots, matrices: NDArray[Any]) -> None:
    registers = np.ascontiguousarray(matrices).reshape(len(slots), -1)
    registers = registers.view(np.uint64 if matrices.itemsize == 8 else np.uint32)
    slots[:, : registers.shape[1]] = registers


def _on_matrices(name: str, slots: Slots, memory: Memory) -> None:
    shapes, (action, *options), type = _parse(name)
    if action == "mma":
        parts, first = list[NDArray[Any]](), 0
        for role, own in zip("abd", (type, type, _SUMS[type]), strict=True):
            count = _registers(shapes[role], own)
            parts.append(_matrices(slots[:, first : first + count], shapes[role], own))
            first += count
        a, b, sums = parts
        with np.errstate(all="ignore"):
            _give(slots, sums + (a.astype(sums.dtype)[..., None] * b[:, None]).sum(2, sums.dtype))
        return
    shape, size = shapes[options[0]], np.dtype(_DTYPES[type]).itemsize
    count = _registers(shape, type)
    addresses = slots[:, 0].astype(np.int64).reshape(-1, WARP)
    strides = slots[:, 1 if action == "load" else 1 + count].astype(np.int32)
    stride, first = int(strides[0]) * size, int(addresses.min())
    if (
        (addresses != addresses[:, :1]).any()
        or (strides != strides[0]).any()
        or (addresses % 16).any()
        or stride % 16
    ):
        raise TealError(f"{name} needs one address and one stride for the warp, both multiples of 16 bytes")
    steps = (stride // size, 1) if options[1] == "row" else (1, stride // size)
    inside = steps[0] * np.arange(shape[0])[:, None] + steps[1] * np.arange(shape[1])
    places = (addresses[:, :1, None] - first) // size + inside
    entries = memory(first, (int(places.max()) + 1) * size).view(_DTYPES[type])
    if action == "load":
        _give(slots, entries[places])
    else:
        entries[places] = _matrices(slots[:, 1 : 1 + count], shape, type)
