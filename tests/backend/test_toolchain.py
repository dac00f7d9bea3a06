"""Targets, the two code generators, and the loader."""

import ctypes
import gc
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from teal_xdsl.backend.elf import global_symbols
from teal_xdsl.backend.llvm import embedded, upstream
from teal_xdsl.backend.llvm.text import to_llvm_text
from teal_xdsl.backend.loader import load_object
from teal_xdsl.backend.targets import CPUS, host_target, target_for
from teal_xdsl.errors import TealError
from teal_xdsl.ir.text import parse_module, print_module
from teal_xdsl.passes.llvm.link_thread_pool import LinkThreadPool
from tests.backend.harness import Program, check_text, function, lower

DOUBLE = function(
    "%a: memref<64xf64>",
    """affine.for %i = 0 to 64 {
      %x = affine.load %a[%i] : memref<64xf64>
      %y = arith.mulf %x, %x : f64
      affine.store %y, %a[%i] : memref<64xf64>
    }""",
)
FMA = function(
    "%a: memref<8xf64>",
    """%x = vector.load %a[%c0] : memref<8xf64>, vector<8xf64>
    %y = vector.fma %x, %x, %x : vector<8xf64>
    vector.store %y, %a[%c0] : memref<8xf64>, vector<8xf64>""",
)


def test_the_table_of_cpus_agrees_with_llvm(capfd):
    module = lower(FMA)
    for cpu in CPUS:
        target = target_for(cpu)
        assembly = embedded.make_assembly(module, replace(target, features=""))
        assert ("vfmadd" in assembly or "fmla" in assembly) == target.has_fma, cpu
        assert ("zmm" in assembly) == target.has_masks == (target.vector_bits == 512), cpu
    assert capfd.readouterr().err == ""


def test_features_count_rather_than_the_name():
    target = replace(target_for("haswell"), features="+avx,+avx2,+avx512f,+serialize,-sse4a")
    assert (target.vector_bits, target.vector_registers, target.has_fast_gather) == (512, 32, True)
    assert not target_for("znver3").has_fast_gather


def test_an_unknown_cpu_is_refused():
    with pytest.raises(TealError, match=r"unknown CPU 'pentium9'.*haswell"):
        target_for("pentium9")


def test_llvm_neither_vectorizes_nor_unrolls(backend):
    assembly = backend.make_assembly(lower(DOUBLE), target_for("x86-64-v4"))
    assert re.findall(r"vmul\w+", assembly) == ["vmulsd"]


def test_only_the_c_interface_is_exported(backend):
    assert global_symbols(backend.make_object(lower(DOUBLE), host_target())) == (["_mlir_ciface_f"], [])


def test_llvm_text_is_the_same_after_a_round_trip():
    module = lower("func.func private @teal_get_num_threads() -> i32\n" + FMA, LinkThreadPool())
    assert to_llvm_text(parse_module(print_module(module)), host_target()) == to_llvm_text(
        module, host_target()
    )


@pytest.mark.upstream
def test_upstream_accepts_the_pool():
    check_text(lower("func.func private @teal_get_num_threads() -> i32", LinkThreadPool()))


def test_upstream_tools_of_another_version_are_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("TEAL_MLIR_BIN", str(tmp_path))
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(upstream, "_USUAL_FOLDERS", ())
    with pytest.raises(TealError, match=r"(?s)mlir-opt 22, but it was not found.*apt install"):
        upstream.make_object(lower(DOUBLE), host_target())
    (tmp_path / "mlir-opt").write_text("#!/bin/sh\necho LLVM version 19.1.7")
    (tmp_path / "mlir-opt").chmod(0o755)
    with pytest.raises(TealError, match="mlir-opt is version 19"):
        upstream.make_object(lower(DOUBLE), host_target())
    assert not upstream.is_installed()


def test_an_unresolved_symbol_is_an_error():
    with pytest.raises(TealError, match="'nowhere'"):
        Program("func.func private @nowhere()\n" + function("", "func.call @nowhere() : () -> ()"))


def test_compiler_helpers_resolve():
    body = """%x = affine.load %a[0] : memref<2xi128>
        %y = affine.load %a[1] : memref<2xi128>
        %z = arith.divsi %x, %y : i128
        affine.store %z, %a[0] : memref<2xi128>"""
    a = np.array([0, 6, 0, 2])
    Program(function("%a: memref<2xi128>", body)).f(a)
    assert a.tolist() == [3, 0, 0, 2]


def test_damaged_objects_and_missing_symbols_are_errors():
    code = embedded.make_object(lower(DOUBLE), host_target())
    for damaged in (b"", b"not an object", code[:100], code[:-40]):
        with pytest.raises(TealError, match="cannot load"):
            load_object(damaged)
    with pytest.raises(TealError, match="does not define 'g'"):
        load_object(code).address("g")


def test_code_is_freed_with_its_object():
    def is_executable(address):
        areas = re.findall(r"(?m)^(\w+)-(\w+) ..x", Path("/proc/self/maps").read_text())
        return any(int(start, 16) <= address < int(end, 16) for start, end in areas)

    loaded = load_object(embedded.make_object(lower(DOUBLE), host_target()))
    address = loaded.address("_mlir_ciface_f")
    assert is_executable(address)
    del loaded
    gc.collect()
    assert not is_executable(address)


def test_threads_can_compile_and_load_at_once():
    def square(value):
        a = np.full(64, float(value))
        Program(DOUBLE).f(a)
        return a[63]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(square, range(12))) == [value**2 for value in range(12)]


def test_compiling_and_loading_give_their_memory_back():
    libc = ctypes.CDLL(None)
    if not hasattr(libc, "mallinfo2"):
        pytest.skip("needs glibc 2.33")

    class Usage(ctypes.Structure):
        _fields_ = [
            ("before", ctypes.c_size_t * 7),
            ("in_use", ctypes.c_size_t),
            ("after", ctypes.c_size_t * 2),
        ]

    def in_use_after(rounds):
        for _ in range(rounds):
            load_object(embedded.make_object(module, host_target()))
        gc.collect()
        return libc.mallinfo2().in_use

    libc.mallinfo2.restype, module = Usage, lower(DOUBLE)
    before = in_use_after(3)
    assert in_use_after(20) - before < 20 * 10_000
