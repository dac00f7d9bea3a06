"""Object files, linked into C++ programs."""

import os
import subprocess

import pytest

from teal_xdsl.backend.llvm import embedded
from teal_xdsl.backend.targets import host_target
from teal_xdsl.passes.llvm.link_thread_pool import LinkThreadPool
from tests.backend.harness import function, lower

pytestmark = pytest.mark.cxx

PRELUDE = """
#include <cstdint>
#include <cstdio>
template <class T> struct Vector { T *allocated, *aligned; intptr_t offset, size, stride; };
"""
FILL = """%tasks = memref.dim %out, %c0 : memref<?xindex>
    scf.parallel (%task) = (%c0) to (%tasks) step (%c1) {
      %value = arith.muli %task, %scale : index
      memref.store %value, %out[%task] : memref<?xindex>
    }"""
TWO_KERNELS = """
extern "C" void _mlir_ciface_f(Vector<int64_t> *, int64_t), _mlir_ciface_main(Vector<int64_t> *, int64_t);
extern "C" void teal_set_num_threads(int32_t);
extern "C" int32_t teal_get_num_threads();
int main() {
  printf("%d ", teal_get_num_threads());
  teal_set_num_threads(3);
  int64_t a[9], b[9];
  Vector<int64_t> first{a, a, 0, 9, 1}, second{b, b, 0, 9, 1};
  _mlir_ciface_f(&first, 2);
  _mlir_ciface_main(&second, 3);
  int threads = 0;
  char line[256];
  for (FILE *status = fopen("/proc/self/status", "r"); fgets(line, sizeof line, status);)
    sscanf(line, "Threads: %d", &threads);
  printf("%ld %ld %d", a[8], b[8], threads);
}
"""
NO_THREADS = 'extern "C" int pthread_create(void *, void *, void *, void *) { return 11; }'


def link(folder, backend, source, *modules, flags=()):
    objects = [folder / f"{number}.o" for number in range(len(modules))]
    for path, text in zip(objects, modules, strict=True):
        path.write_bytes(backend.make_object(lower(text, LinkThreadPool()), host_target()))
    (folder / "main.cpp").write_text(PRELUDE + source)
    subprocess.run(["c++", folder / "main.cpp", *objects, *flags, "-o", folder / "main"], check=True)

    def run(**variables):
        return subprocess.check_output([folder / "main"], env=variables, text=True, timeout=120).split()

    return run


def fill(name):
    return function("%out: memref<?xindex>, %scale: index", FILL, name)


def test_two_objects_share_one_pool(backend, tmp_path):
    run = link(tmp_path, backend, TWO_KERNELS, fill("f"), fill("main"))
    assert run() == [str(len(os.sched_getaffinity(0))), "16", "24", "3"]
    assert run(TEAL_NUM_THREADS="6", OMP_NUM_THREADS="5")[0] == "6"
    assert run(TEAL_NUM_THREADS="-2", OMP_NUM_THREADS="5,2")[0] == "5"
    assert run(TEAL_NUM_THREADS="99999999999999999999")[0] == "1024"


def test_the_caller_does_the_work_when_no_thread_can_start(backend, tmp_path):
    run = link(tmp_path, backend, NO_THREADS + TWO_KERNELS, fill("f"), fill("main"))
    assert run()[1:] == ["16", "24", "1"]


def test_scalars_follow_the_c_calling_convention(backend, tmp_path):
    # %z2 finds one floating-point register left: it goes on the stack, and %d3 takes the register.
    parameters = """%out: memref<?xf64>, %flag: i1, %byte: i8, %short: i16, %single: f32, %w: complex<f32>,
        %z: complex<f64>, %d0: f64, %d1: f64, %d2: f64, %z2: complex<f64>, %d3: f64, %w2: complex<f32>"""
    body = """%0 = arith.uitofp %flag : i1 to f64
        %1 = arith.sitofp %byte : i8 to f64
        %2 = arith.sitofp %short : i16 to f64
        %3 = arith.extf %single : f32 to f64
        %w.im = complex.im %w : complex<f32>
        %4 = arith.extf %w.im : f32 to f64
        %5 = complex.im %z : complex<f64>
        %6 = complex.re %z2 : complex<f64>
        %7 = complex.im %z2 : complex<f64>
        %8 = arith.addf %d2, %d3 : f64
        %w2.im = complex.im %w2 : complex<f32>
        %9 = arith.extf %w2.im : f32 to f64"""
    body += "".join(f"\naffine.store %{n}, %out[{n}] : memref<?xf64>" for n in range(10))
    others = """func.func @same(%w: complex<f32>) -> complex<f32> attributes {llvm.emit_c_interface} {
      func.return %w : complex<f32>
    }
    func.func @odd(%n: i8) -> i1 attributes {llvm.emit_c_interface} {
      %bit = arith.trunci %n : i8 to i1
      func.return %bit : i1
    }
    func.func @pair(%n: i8, %x: f64) -> (i8, f64) attributes {llvm.emit_c_interface} {
      func.return %n, %x : i8, f64
    }"""
    source = """
    typedef float _Complex W; typedef double _Complex Z;
    struct Pair { int8_t n; double x; };
    extern "C" {
    void _mlir_ciface_f(Vector<double> *, bool, int8_t, int16_t, float, W, Z, double, double, double, Z,
                        double, W);
    W _mlir_ciface_same(W);
    bool _mlir_ciface_odd(int8_t);
    void _mlir_ciface_pair(Pair *, int8_t, double);
    }
    int main() {
      double a[10];
      Vector<double> out{a, a, 0, 10, 1};
      _mlir_ciface_f(&out, true, -2, -300, 4, W{0, 5}, Z{0, 6}, 0, 0, 100, Z{7, 8}, 9, W{0, 10});
      for (double x : a) printf("%g ", x);
      Pair pair;
      _mlir_ciface_pair(&pair, 12, 13);
      printf("%g %d %d %g", __imag__ _mlir_ciface_same(W{0, 11}), _mlir_ciface_odd(6), pair.n, pair.x);
    }"""
    run = link(tmp_path, backend, source, function(parameters, body) + others)
    assert " ".join(run()) == "1 -2 -300 4 5 6 7 8 109 10 11 0 12 13"


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_the_pool_counts_the_places_of_a_program_that_openmp_has_pinned(tmp_path):
    source = TWO_KERNELS + 'extern "C" int omp_get_proc_bind(); int binding = omp_get_proc_bind();'
    run = link(tmp_path, embedded, source, fill("f"), fill("main"), flags=["-fopenmp"])
    assert run(OMP_PROC_BIND="true")[:3] == [str(len(os.sched_getaffinity(0))), "16", "24"]
