"""affine, scf, cf and func, run on both back ends."""

import cmath

import numpy as np

from tests.backend.harness import Program, function


def test_affine_loops_take_the_tightest_bounds_and_carry_values(backend):
    body = """%sum = affine.for %i = max affine_map<()[s0] -> (s0, 2)>()[%low]
            to min affine_map<()[s0] -> (s0, 20)>()[%high] step 3 iter_args(%so_far = %c0) -> (index) {
          %next = arith.addi %so_far, %i : index
          affine.yield %next : index
        }
        affine.store %sum, %out[] : memref<index>"""
    program, out = (
        Program(function("%out: memref<index>, %low: index, %high: index", body), backend),
        np.zeros((), int),
    )
    for low, high in [(-5, 9), (4, 99), (7, 3)]:
        program.f(out, low, high)
        assert out == sum(range(max(low, 2), min(high, 20), 3))


def test_affine_expressions_round_as_python_does(backend):
    body = """affine.for %i = -7 to 8 {
          %a = affine.apply affine_map<(d0) -> (d0 floordiv 3 * 100 + d0 mod 3)>(%i)
          %b = affine.min affine_map<(d0)[s0] -> (d0 ceildiv 4, s0)>(%i)[%c1]
          %c = affine.max affine_map<(d0)[s0] -> (d0 - s0, -2)>(%i)[%c1]
          %d = affine.if affine_set<(d0)[s0] : (d0 - s0 >= 0, d0 mod 2 == 0)>(%i)[%c1] -> index {
            affine.yield %i : index
          } else {
            affine.yield %c0 : index
          }
          affine.store %a, %out[%i + symbol(%shift), 0] : memref<?x4xindex>
          affine.store %b, %out[%i + 7, 1] : memref<?x4xindex>
          affine.store %c, %out[%i + 7, symbol(%c2)] : memref<?x4xindex>
          affine.if affine_set<(d0) : (5 - d0 >= 0)>(%i) {
            %old = affine.load %out[%i + symbol(%shift), 3] : memref<?x4xindex>
            %new = arith.addi %old, %d : index
            affine.store %new, %out[%i + 7, 3] : memref<?x4xindex>
          }
        }"""
    out = np.ones((15, 4), int)
    Program(function("%out: memref<?x4xindex>, %shift: index", body), backend).f(out, 7)
    expected = [
        [i // 3 * 100 + i % 3, min(-(-i // 4), 1), max(i - 1, -2), 1 + i * (i in (2, 4))]
        for i in range(-7, 8)
    ]
    assert out.tolist() == expected


def test_while_and_if_count_collatz_steps(backend):
    body = """%end, %steps = scf.while (%x = %start, %n = %c0) : (index, index) -> (index, index) {
          %more = arith.cmpi ne, %x, %c1 : index
          scf.condition(%more) %x, %n : index, index
        } do {
        ^body(%y: index, %m: index):
          %bit = arith.andi %y, %c1 : index
          %odd = arith.cmpi eq, %bit, %c1 : index
          %next = scf.if %odd -> (index) {
            %twice = arith.muli %y, %c2 : index
            %thrice = arith.addi %twice, %y : index
            %up = arith.addi %thrice, %c1 : index
            scf.yield %up : index
          } else {
            %down = arith.divsi %y, %c2 : index
            scf.yield %down : index
          }
          %count = arith.addi %m, %c1 : index
          scf.yield %next, %count : index, index
        }
        memref.store %steps, %out[] : memref<index>"""
    out = np.zeros((), int)
    Program(function("%out: memref<index>, %start: index", body), backend).f(out, 27)
    assert out == 111


def test_loops_can_swap_memrefs(backend):
    body = """%x, %y = scf.for %i = %c0 to %n step %c1
            iter_args(%p = %a, %q = %b) -> (memref<?xindex>, memref<?xindex>) {
          memref.store %i, %p[%i] : memref<?xindex>
          scf.yield %q, %p : memref<?xindex>, memref<?xindex>
        }
        %small = arith.cmpi slt, %n, %c2 : index
        %chosen = arith.select %small, %x, %y : memref<?xindex>
        memref.store %n, %chosen[%n] : memref<?xindex>"""
    a, b = np.zeros((2, 6), int)
    Program(function("%a: memref<?xindex>, %b: memref<?xindex>, %n: index", body), backend).f(a, b, 5)
    assert (a.tolist(), b.tolist()) == ([0, 0, 2, 0, 4, 5], [0, 1, 0, 3, 0, 0])


def test_a_parallel_loop_that_is_not_a_task_loop_runs_serially(backend):
    body = """scf.parallel (%i, %j) = (%c1, %c0) to (%n, %n) step (%c1, %c2) {
          memref.store %i, %out[%i, %j] : memref<3x3xindex>
        }"""
    out = np.zeros((3, 3), int)
    Program(function("%out: memref<3x3xindex>, %n: index", body), backend).f(out, 3)
    assert out.tolist() == [[0, 0, 0], [1, 0, 1], [2, 0, 2]]


def test_blocks_may_come_in_any_order_and_share_a_target(backend):
    text = """func.func @f(%first: i1) -> i32 attributes {llvm.emit_c_interface} {
      cf.br ^choose
    ^done(%chosen: i32):
      %sum = arith.addi %chosen, %one : i32
      func.return %sum : i32
    ^choose:
      %one = arith.constant 1 : i32
      %ten = arith.constant 10 : i32
      cf.cond_br %first, ^done(%one : i32), ^done(%ten : i32)
    }"""
    program = Program(text, backend)
    assert (program.f(True), program.f(False)) == (2, 11)


def test_calls_pass_memrefs_and_return_several_values(backend):
    callees = """func.func private @cexp(f64, f64) -> (f64, f64)
    func.func private @first(%a: memref<?xcomplex<f64>>) -> (complex<f64>, memref<?xcomplex<f64>>) {
      %z = affine.load %a[0] : memref<?xcomplex<f64>>
      func.return %z, %a : complex<f64>, memref<?xcomplex<f64>>
    }
    """
    body = """%z, %same = func.call @first(%a)
            : (memref<?xcomplex<f64>>) -> (complex<f64>, memref<?xcomplex<f64>>)
        %re = complex.re %z : complex<f64>
        %im = complex.im %z : complex<f64>
        %x, %y = func.call @cexp(%re, %im) : (f64, f64) -> (f64, f64)
        %w = complex.create %x, %y : complex<f64>
        memref.store %w, %same[%c1] : memref<?xcomplex<f64>>"""
    a = np.array([1 + 2j, 0])
    Program(callees + function("%a: memref<?xcomplex<f64>>", body), backend).f(a)
    np.testing.assert_allclose(a[1], cmath.exp(1 + 2j), rtol=1e-15)


def test_a_kernel_may_be_named_like_a_function_that_it_calls(backend):
    body = """%buffer = memref.alloc() : memref<f64>
        %e = math.exp %x : f64
        %root = math.cbrt %e : f64
        memref.store %root, %buffer[] : memref<f64>
        %loaded = memref.load %buffer[] : memref<f64>
        memref.dealloc %buffer : memref<f64>
        memref.store %loaded, %out[] : memref<f64>"""
    names = ["exp", "cbrt", "free", "malloc", "main", "llvm"]
    program = Program("".join(function("%out: memref<f64>, %x: f64", body, name) for name in names), backend)
    for name in names:
        out = np.zeros(())
        getattr(program, name)(out, 3.0)
        np.testing.assert_allclose(out, np.e)


def test_names_stay_text(backend):
    body = "memref.store %c2, %out[] : memref<index>"
    out = np.zeros((), int)
    getattr(Program(function("%out: memref<index>", body, r'"größe \22(x)\5C"'), backend), 'größe "(x)\\')(
        out
    )
    assert out == 2
