"""The hardware and its two limits, measured by loops written in LLVM's IR so as to owe nothing to TEAL."""

import ctypes
import os
import platform
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.stopwatch import fastest

_STREAM_BYTES = 2**29
_STREAMS = 4
_CHAINS = 12
"""Independent multiply-adds: enough to hide their latency, and few enough for 16 registers."""
_STEPS = 5_000_000


class Limits(NamedTuple):
    bytes_per_second: float
    flops_per_second: float
    """In f64."""

    def shortest_time(self, traffic: float, flops: float, dtype: str) -> tuple[float, str]:
        """The time that no kernel can beat from memory, and the limit which sets it."""
        peak = self.flops_per_second * 64 / int(dtype[1:])
        return max((traffic / self.bytes_per_second, "memory"), (flops / peak, "FMA"))


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def describe_hardware() -> str:
    path = Path("/proc/cpuinfo")
    text = path.read_text() if path.exists() else ""
    model = re.search(r"model name\s*: (.*)", text)
    vectors = [name for flag, name in (("avx512f", "AVX-512"), ("avx2", "AVX2")) if flag in text]
    parts = [model[1] if model else platform.machine(), *vectors[:1], f"{available_cores()} cores"]
    return ", ".join([*parts, platform.system(), f"Python {platform.python_version()}"])


def seconds_used_by_others() -> float:
    """A running total of the processor time of all but this process and its ended children, on Linux."""
    path = Path("/proc/stat")
    if not path.exists():
        return 0
    user, nice, system, _, _, _, _, stolen = map(int, path.read_text().split()[1:9])
    return (user + nice + system + stolen) / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])


def _loop(name: str, lanes: int, chains: int, step: str) -> str:
    """A function that takes `count` steps on each of several vectors. `step` makes %new# from %old#."""
    template = """
        define double @{name}(ptr %data, i64 %count) "min-legal-vector-width"="512" {{
        entry:
          %seed = load VECTOR, ptr %data, align 8
          {starts}
          br label %loop
        loop:
          %i = phi i64 [0, %entry], [%next, %loop]
          {phis}
          {steps}
          %next = add i64 %i, 1
          %more = icmp ult i64 %next, %count
          br i1 %more, label %loop, label %done
        done:
          {stores}
          ret double 0.0
        }}"""
    parts = {
        "starts": "%start# = load volatile VECTOR, ptr %data, align 8",
        "phis": "%old# = phi VECTOR [%start#, %entry], [%new#, %loop]",
        "steps": step,
        "stores": "store volatile VECTOR %new#, ptr %data, align 8",
    }
    repeated = {
        key: "\n".join(text.replace("#", str(n)) for n in range(chains)) for key, text in parts.items()
    }
    return template.format(name=name, **repeated).replace("VECTOR", f"<{lanes} x double>")


_MULTIPLY_ADD = """
    %product# = fmul contract VECTOR %old#, %seed
    %new# = fadd contract VECTOR %product#, %seed"""
_READ = """
    %stream# = mul i64 %count, #
    %position# = add i64 %stream#, %i
    %address# = getelementptr VECTOR, ptr %data, i64 %position#
    %value# = load VECTOR, ptr %address#, align 8
    %new# = fadd VECTOR %old#, %value#"""


def measure_limits(threads: int, seconds: float) -> Limits:
    llvm: Any = import_module("llvmlite.binding")  # which has no type stubs
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features()
    lanes = 8 if features.get("avx512f") else 4 if features.get("avx") else 2
    text = _loop("multiply_add", lanes, _CHAINS, _MULTIPLY_ADD) + _loop("stream", lanes, _STREAMS, _READ)
    machine = llvm.Target.from_default_triple().create_target_machine(
        llvm.get_host_cpu_name(), features.flatten()
    )
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(text), machine)
    engine.finalize_object()

    def time_on_all_threads(name: str, arrays: list[Any], count: int) -> float:
        prototype = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p, ctypes.c_int64)
        loop: Callable[[int, int], float] = prototype(engine.get_function_address(name))
        addresses = [array.ctypes.data for array in arrays]
        with ThreadPoolExecutor(threads) as pool:
            return fastest(lambda: list(pool.map(loop, addresses, [count] * threads)), seconds)

    count = _STREAM_BYTES // (8 * lanes * _STREAMS * threads)
    # Written, since untouched pages all share one page of zeros.
    arrays = [np.full(count * lanes * _STREAMS, 0.0) for _ in range(threads)]
    bandwidth = sum(array.nbytes for array in arrays) / time_on_all_threads("stream", arrays, count)
    flops = 2 * lanes * _CHAINS * _STEPS * threads
    return Limits(bandwidth, flops / time_on_all_threads("multiply_add", arrays, _STEPS))
