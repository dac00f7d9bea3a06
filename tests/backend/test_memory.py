"""memref and vector ops, run on both back ends."""

import numpy as np
import pytest

from teal_xdsl.backend.targets import host_target, target_for
from tests.backend.harness import DTYPES, Program, function

STRIDED = "memref<?x?xf64, strided<[?, ?], offset: ?>>"


def store_all(names, type="index"):
    return "".join(
        f"\naffine.store %{name}, %out[{n}] : memref<?x{type}>" for n, name in enumerate(names.split())
    )


def test_strided_memrefs_follow_their_descriptors(backend):
    body = f"""%rows = memref.dim %a, %c0 : {STRIDED}
        %columns = memref.dim %a, %c1 : {STRIDED}
        affine.for %i = 0 to %rows {{
          affine.for %j = 0 to %columns {{
            %x = affine.load %a[%i, %j] : {STRIDED}
            affine.store %x, %out[%i, %j] : memref<?x?xf64>
          }}
        }}"""
    a = np.arange(48.0).reshape(6, 8).T[::-2, 1:4]
    out = np.zeros(a.shape)
    Program(function(f"%out: memref<?x?xf64>, %a: {STRIDED}", body), backend).f(out, a)
    np.testing.assert_array_equal(out, a)


def test_views_compose(backend):
    row = "memref<?xindex, strided<[2], offset: ?>>"
    body = f"""%any = memref.cast %a : memref<24xindex> to memref<?xindex>
        %cube = memref.reinterpret_cast %any to offset: [1], sizes: [2, %c2, 5], strides: [12, 6, 1]
            : memref<?xindex> to memref<2x?x5xindex, strided<[12, 6, 1], offset: 1>>
        %row = memref.subview %cube[1, %c1, 1] [1, 1, %c2] [1, 1, 2]
            : memref<2x?x5xindex, strided<[12, 6, 1], offset: 1>> to {row}
        %x = memref.load %row[%c1] : {row}
        %base, %offset, %size, %stride = memref.extract_strided_metadata %row
            : {row} -> memref<index>, index, index, index
        %first = memref.load %base[] : memref<index>
        %address = memref.extract_aligned_pointer_as_index %row : {row} -> index
        memref.prefetch %row[%address], read, locality<2>, data : {row}
        memref.prefetch %row[%c0], write, locality<3>, data : {row}"""
    a, out = np.arange(100, 124), np.zeros(6, int)
    body += store_all("x offset size stride first address")
    Program(function("%out: memref<?xindex>, %a: memref<24xindex>", body), backend).f(out, a)
    assert out.tolist() == [122, 20, 2, 2, 100, a.ctypes.data]


@pytest.mark.parametrize("attributes", ["", "{alignment = 256 : i64}"])
def test_an_allocation_is_null_exactly_when_it_fails(backend, attributes):
    text = f"""func.func @f(%m: index, %n: index) -> i32 attributes {{llvm.emit_c_interface}} {{
      %zero = arith.constant 0 : index
      %buffer = memref.alloc(%m, %n) {attributes} : memref<?x?xf64>
      %address = memref.extract_aligned_pointer_as_index %buffer : memref<?x?xf64> -> index
      %failed = arith.cmpi eq, %address, %zero : index
      memref.dealloc %buffer : memref<?x?xf64>
      %status = arith.extui %failed : i1 to i32
      func.return %status : i32
    }}"""
    program = Program(text, backend)
    sizes = [(3, 5), (0, 7), (1 << 29, 1 << 29), (1 << 61, 1), (1 << 32, 1 << 32), (-1, 1)]
    assert [program.f(*size) for size in sizes] == [0, 0, 1, 1, 1, 1]


def test_allocations_are_aligned_and_row_major(backend):
    body = """%buffer = memref.alloc(%n) {alignment = 4096 : i64} : memref<2x?x3xvector<3xf64>>
        %address = memref.extract_aligned_pointer_as_index %buffer : memref<2x?x3xvector<3xf64>> -> index
        %b, %o, %s:3, %t0, %t1, %t2 = memref.extract_strided_metadata %buffer : memref<2x?x3xvector<3xf64>>
            -> memref<vector<3xf64>>, index, index, index, index, index, index, index
        memref.dealloc %buffer : memref<2x?x3xvector<3xf64>>"""
    out = np.zeros(4, int)
    Program(function("%out: memref<?xindex>, %n: index", body + store_all("address t0 t1 t2")), backend).f(
        out, 5
    )
    assert out[0] > 0 and out[0] % 4096 == 0
    assert out[1:].tolist() == [15, 3, 1]


def test_an_alloca_in_a_loop_does_not_grow_the_stack(backend):
    body = """scf.for %i = %c0 to %n step %c1 {
          %slot = memref.alloca() : memref<512xvector<4xi64>>
          %address = memref.extract_aligned_pointer_as_index %slot : memref<512xvector<4xi64>> -> index
          memref.store %address, %out[%i] : memref<?xindex>
        }"""
    out = np.zeros(3, int)
    Program(function("%out: memref<?xindex>, %n: index", body), backend).f(out, 3)
    assert out[0] == out[1] == out[2] != 0


def test_wide_vectors_accumulate_from_unaligned_memory(backend):
    body = """%sum = memref.alloca() : memref<vector<32xf64>>
        %start = arith.constant dense<0.5> : vector<32xf64>
        %scale = vector.broadcast %alpha : f64 to vector<32xf64>
        memref.store %start, %sum[] : memref<vector<32xf64>>
        affine.for %i = 0 to 3 {
          %row = vector.load %a[%i, %c0] : memref<?x32xf64>, vector<32xf64>
          %old = memref.load %sum[] : memref<vector<32xf64>>
          %new = vector.fma %row, %scale, %old : vector<32xf64>
          memref.store %new, %sum[] : memref<vector<32xf64>>
        }
        %total = memref.load %sum[] : memref<vector<32xf64>>
        vector.store %total, %out[%c0] : memref<?xf64>, vector<32xf64>
        vector.store %total, %streamed[%c0] {nontemporal = true} : memref<?xf64>, vector<32xf64>"""
    parameters = "%out: memref<?xf64>, %streamed: memref<?xf64>, %a: memref<?x32xf64>, %alpha: f64"
    a, out = np.arange(97.0)[1:].reshape(3, 32), np.zeros(65)[1:].reshape(2, 32)
    Program(function(parameters, body), backend).f(*out, a, 2.0)
    np.testing.assert_array_equal(out, [2 * a.sum(0) + 0.5] * 2)


@pytest.mark.parametrize("type", ["f64", "i1"])
@pytest.mark.parametrize("cpu", ["native", "x86-64"])
def test_masks_guard_loads_stores_gathers_and_scatters(backend, type, cpu):
    if cpu != "native" and not host_target().triple.startswith("x86_64"):
        pytest.skip("needs an x86-64 processor")
    memref, values = f"memref<?x{type}>", f"vector<6x{type}>"
    body = f"""%mask = vector.create_mask %n : vector<6xi1>
        %others = vector.load %a[%c2] : {memref}, {values}
        %where = vector.load %offsets[%c0] : memref<6xi32>, vector<6xi32>
        %loaded = vector.maskedload %a[%c1], %mask, %others : {memref}, vector<6xi1>, {values} into {values}
        %gathered = vector.gather %a[%c1] [%where], %mask, %others
            : {memref}, vector<6xi32>, vector<6xi1>, {values} into {values}
        vector.store %loaded, %r0[%c0] : {memref}, {values}
        vector.store %gathered, %r1[%c0] : {memref}, {values}
        vector.maskedstore %r2[%c0], %mask, %others : {memref}, vector<6xi1>, {values}
        vector.scatter %r3[%c1] [%where], %mask, %others : {memref}, vector<6xi32>, vector<6xi1>, {values}"""
    parameters = ", ".join(f"%{name}: {memref}" for name in ["r0", "r1", "r2", "r3", "a"])
    program = Program(
        function(f"{parameters}, %offsets: memref<6xi32>, %n: index", body), backend, target_for(cpu)
    )
    a = np.array([3, 0, 5, 7, 0, 0, 9, 4]).astype(DTYPES[type])
    for n in (-(1 << 32) + 3, 0, 4, 6, 1 << 32):
        mask, results = np.arange(6) < n, np.zeros((4, 6), a.dtype)
        offsets = np.array([4, -1, 2, 0, 3, 1], np.int32)
        program.f(*results, a, np.where(mask, offsets, np.int32(1 << 30)), n)
        scattered = np.zeros(6, a.dtype)
        scattered[1 + offsets[mask]] = a[2:][mask]
        expected = [
            np.where(mask, a[1:7], a[2:]),
            np.where(mask, a[1 + offsets], a[2:]),
            mask * a[2:],
            scattered,
        ]
        np.testing.assert_array_equal(results, expected)


def test_lanes_can_be_numbered_read_and_replaced(backend):
    body = """%step = vector.step : vector<4xindex>
        %scales = arith.constant dense<[1, -10, 100, 1000]> : vector<4xindex>
        %scaled = arith.muli %step, %scales : vector<4xindex>
        %x = vector.extract %scaled[%lane] : index from vector<4xindex>
        %y = vector.extract %scaled[1] : index from vector<4xindex>
        %with_x = vector.insert %x, %scaled[0] : index into vector<4xindex>
        %with_y = vector.insert %y, %with_x[%lane] : index into vector<4xindex>
        %chosen = arith.select %keep, %scaled, %with_y : vector<4xindex>
        vector.store %chosen, %out[%c0] : memref<4xindex>, vector<4xindex>"""
    out = np.zeros(4, int)
    Program(function("%out: memref<4xindex>, %lane: index, %keep: i1", body), backend).f(out, 2, False)
    assert out.tolist() == [200, -10, -10, 3000]


def unsigned_extremum(choose):
    return lambda values: choose(values.view("u4")).astype("i4")


INTEGER_REDUCTIONS = {
    **{"add": np.sum, "mul": np.prod, "minsi": np.min, "maxsi": np.max},
    **{"and": np.bitwise_and.reduce, "or": np.bitwise_or.reduce, "xor": np.bitwise_xor.reduce},
    **{"minui": unsigned_extremum(np.min), "maxui": unsigned_extremum(np.max)},
}
FLOAT_REDUCTIONS = {
    **{"add": np.sum, "mul": np.prod, "minimumf": np.min, "maximumf": np.max},
    **{"minnumf": np.nanmin, "maxnumf": np.nanmax},
}


@pytest.mark.parametrize(
    ("type", "lanes", "flags"), [("i32", 6, ""), ("f64", 6, ""), ("f32", 6, "reassoc"), ("f64", 8, "reassoc")]
)
def test_reductions(backend, type, lanes, flags):
    oracles, vector = INTEGER_REDUCTIONS if type == "i32" else FLOAT_REDUCTIONS, f"vector<{lanes}x{type}>"
    body = f"%start = memref.load %a[%c0] : memref<?x{type}>"
    body += f"\n%v = vector.load %a[%c1] : memref<?x{type}>, {vector}"
    flags = flags and f"fastmath<{flags}>"
    for kind in oracles:
        body += f"\n%{kind} = vector.reduction <{kind}>, %v {flags} : {vector} into {type}"
        body += f"\n%{kind}.from = vector.reduction <{kind}>, %v, %start {flags} : {vector} into {type}"
    body += store_all(" ".join(f"{kind} {kind}.from" for kind in oracles), type)
    program = Program(function(f"%out: memref<?x{type}>, %a: memref<?x{type}>", body), backend)
    for last in [7] if type == "i32" else [7, np.nan]:
        a, out = (
            np.array([-11, 3, -5, last, 9, 13, -3, 5, 6][: lanes + 1], DTYPES[type]),
            np.zeros(18, DTYPES[type]),
        )
        program.f(out, a)
        expected = [oracle(values) for oracle in oracles.values() for values in (a[1:], a)]
        np.testing.assert_array_equal(out[: len(expected)], expected)


def test_complex_elements_and_arguments(backend):
    body = """%z = memref.load %a[%c0] : memref<?xcomplex<f32>>
        %re = complex.re %z : complex<f32>
        %im = complex.im %w : complex<f32>
        %mixed = complex.create %im, %re : complex<f32>
        memref.store %mixed, %a[%c1] : memref<?xcomplex<f32>>"""
    a = np.array([1 + 2j, 0], np.complex64)
    Program(function("%a: memref<?xcomplex<f32>>, %w: complex<f32>", body), backend).f(
        a, np.complex64(3 + 4j)
    )
    assert a[1] == 4 + 1j
