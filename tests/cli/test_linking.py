"""C and C++ programs link tealc's objects, and print what NumPy computes."""

import platform
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

from teal_xdsl.core.signature import Status
from tests.support.shell import run

pytestmark = [pytest.mark.cxx, pytest.mark.usefixtures("scratch")]

MATVEC = "y(i) = A(i,j) * x(j)"
A = np.array([[1.0, 0, 2, 0], [0, 0, 0, 0], [0, 3, 4, 5]])
X = np.array([1.0, 10, 100, 1000])
FOR_VALGRIND = "--cpu=x86-64-v2" if platform.machine() == "x86_64" else "--cpu=native"  # it lacks AVX-512
PRELUDE = r"""
#include <stdio.h>
#define SHOW(array, count) for (intptr_t n = 0; n < (count); n++) printf("%.17g ", (double)(array)[n])
#define CHECK(call) if ((call) != TEAL_OK) return 1
"""


class Program:
    def __init__(self, backend, compiler):
        self.backend, self.compiler, self.names = backend, compiler, []

    def add(self, name, source, *flags):
        self.names.append(name)
        for stage, file in (("object", f"{name}.o"), ("header", f"{name}.h")):
            options = ["--name", name, "--backend", self.backend, "-o", file, *flags]
            run("tealc", f"-emit={stage}", *options, "-", stdin=source)

    def run(self, body, *, link=(), under=()):
        includes = "".join(f'#include "{name}.h"\n' for name in self.names)
        Path("main.c").write_text(f"{includes}{PRELUDE}int main(void) {{\n{body}\nreturn 0;\n}}\n")
        objects = [f"{name}.o" for name in self.names]
        flags = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-Wl,--fatal-warnings"]
        run(self.compiler, *flags, "main.c", *objects, "-o", "program", "-lm", *link)
        return [float(word) for word in run(*under, Path("program").resolve()).out.split()]


@pytest.fixture(
    params=[("embedded", "cc"), pytest.param(("mlir", "c++"), marks=pytest.mark.upstream)], ids="-".join
)
def program(request):
    return Program(*request.param)


def array(type, name, values):
    return f"{type} {name}[] = {{{', '.join(map(str, np.ravel(values)))}}};\n"


def csr(name, dense, bits=32):
    matrix, (rows, columns) = scipy.sparse.csr_array(dense), dense.shape
    return (
        array(f"int{bits}_t", f"{name}p", matrix.indptr)
        + array(f"int{bits}_t", f"{name}c", matrix.indices)
        + array("double", f"{name}v", matrix.data)
        + f"teal_csr_f64_i{bits} {name} = {{{{{rows}, {columns}}}, {name}p, {rows + 1}, "
        + f"{name}c, {matrix.nnz}, {name}v, {matrix.nnz}}};\n"
    )


def test_dense_operands_may_have_offsets_and_strides(program):
    program.add("f", "y(i) = a * A(i,j) * x(j); s = y(i); return y, s")
    body = """
        double y[2] = {-7, -7}, s = -7;
        teal_memref_f64_2d part = {a, a, 1, {2, 3}, {8, 1}};
        CHECK(teal_call_f(teal_view_f64_1d(y, 2), teal_view_f64_0d(&s), 0.5, part, teal_view_f64_1d(x, 3)));
        SHOW(y, 2); SHOW(&s, 1);"""
    y = 0.5 * A[::2, 1:] @ X[:3]
    assert program.run(array("double", "a", A) + array("double", "x", X) + body) == [*y, y.sum()]


def test_scalars_of_every_kind_go_by_value(program):
    program.add("f", "a: c64; b: i8; c: bool; d: c128; e: u16; g: f32; s = (a * b + c) * d + e + g")
    body = """
        teal_c64 a = {1, 2}; teal_c128 d = {3, -4}, s = {0, 0};
        CHECK(teal_call_f(teal_view_c128_0d(&s), a, -5, true, d, 65535, 0.25f));
        SHOW(&s.real, 1); SHOW(&s.imag, 1);"""
    expected = ((1 + 2j) * -5 + 1) * (3 - 4j) + 65535.25
    assert program.run(body) == [expected.real, expected.imag]


def test_the_blocked_layout_takes_its_block_sizes_at_run_time(program):
    program.add("f", "y(i) = T(i,j,k) * A(j,k)", "--layout=blocked")
    tensor, matrix = np.arange(240.0).reshape(6, 4, 10), np.arange(40.0).reshape(4, 10) % 7
    body = array("double", "t", tensor.reshape(2, 3, 1, 4, 5, 2).transpose(4, 2, 0, 5, 3, 1))
    body += array("double", "a", matrix.reshape(1, 4, 5, 2).transpose(2, 0, 3, 1))
    body += """
        double y[6];
        CHECK(teal_call_f(teal_view_f64_2d(y, 2, 3), teal_view_f64_6d(t, 5, 1, 2, 2, 4, 3),
                          teal_view_f64_4d(a, 5, 1, 2, 4)));
        SHOW(y, 6);"""
    assert program.run(body) == np.einsum("ijk,jk", tensor, matrix).tolist()


def test_a_dense_format_with_another_order_has_its_memref_in_that_order(program):
    program.add("f", MATVEC, "-f", "A:dd:1,0")
    body = """
        double y[3];
        CHECK(teal_call_f(teal_view_f64_1d(y, 3), teal_view_f64_2d(a, 4, 3), teal_view_f64_1d(x, 4)));
        SHOW(y, 3);"""
    assert program.run(array("double", "a", A.T) + array("double", "x", X) + body) == (A @ X).tolist()


@pytest.mark.parametrize("bits", [32, 64])
def test_a_sparse_operand_is_a_struct_of_arrays(program, bits):
    program.add("f", MATVEC, "-f", "A:csr", f"--index-width={bits}")
    body = """
        double y[3];
        CHECK(teal_call_f(teal_view_f64_1d(y, 3), &A, teal_view_f64_1d_const(x, 4)));
        SHOW(y, 3);"""
    assert program.run(csr("A", A, bits) + array("const double", "x", X) + body) == (A @ X).tolist()


@pytest.mark.valgrind
def test_a_sparse_result_feeds_the_next_kernel_and_is_freed_whole(program):
    program.add("gram", "C(i,k) = A(j,i) * A(j,k)", "-f", "A:csr", "-f", "C:coo", FOR_VALGRIND)
    program.add("compress", "D(i,j) = 2 * C(i,j)", "-f", "C:coo", "-f", "D:csr", FOR_VALGRIND)
    body = """
        teal_coo2_f64_i32 C;
        teal_csr_f64_i32 D;
        CHECK(teal_call_gram(&C, &A));
        CHECK(teal_call_compress(&D, &C));
        SHOW(D.shape, 2); SHOW(D.positions1, D.positions1_length);
        SHOW(D.coordinates1, D.coordinates1_length); SHOW(D.values, D.values_length);
        teal_coo2_f64_i32_free(&C);
        teal_csr_f64_i32_free(&D);
        teal_csr_f64_i32_free(&D);"""
    valgrind = ["valgrind", "-q", "--leak-check=full", "--errors-for-leak-kinds=all", "--error-exitcode=9"]
    expected = scipy.sparse.csr_array(2 * A.T @ A)
    printed = program.run(csr("A", A) + body, under=valgrind)
    assert printed == [4, 4, *expected.indptr, *expected.indices, *expected.data]


def test_threaded_objects_link_together_and_share_their_threads(program):
    program.add("product", MATVEC, "--threads", "-s", "parallelize(i)")
    program.add("total", "s = x(i)", "--threads")
    body = """
        enum { N = 1001 };
        static double a[N * N], x[N], y[N];
        for (int n = 0; n < N * N; n++) a[n] = n % 7, x[n % N] = n % N;
        for (int threads = 1; threads <= 3; threads++) {
          double s;
          teal_set_num_threads(threads);
          CHECK(teal_call_product(teal_view_f64_1d(y, N), teal_view_f64_2d(a, N, N), teal_view_f64_1d(x, N)));
          CHECK(teal_call_total(teal_view_f64_0d(&s), teal_view_f64_1d(y, N)));
          SHOW(&s, 1);
        }"""
    expected = ((np.arange(1001**2) % 7).reshape(1001, 1001) @ np.arange(1001)).sum()
    assert program.run(body, link=["-pthread"]) == [expected] * 3


def test_a_function_may_have_the_name_of_one_in_libc(program):
    program.add("exp", "s = exp(a)")
    program.add("main", "s = 2 * a")
    body = """
        double s[2];
        CHECK(teal_call_exp(teal_view_f64_0d(s), 1)); CHECK(teal_call_main(teal_view_f64_0d(s + 1), 4));
        SHOW(s, 2);"""
    assert program.run(body) == pytest.approx([np.e, 8])


def test_a_refused_call_returns_its_status_and_writes_nothing(program):
    program.add("f", MATVEC)
    program.add("widen", "D(i,j) = x(i) * x(j)", "-f", "x:s", "-f", "D:csr", "--index-width=64")
    body = """
        double y[3] = {-7, -7, -7};
        teal_memref_f64_1d out = teal_view_f64_1d(y, 3), spaced = {a, a, 0, {4}, {2}};
        teal_memref_f64_2d matrix = teal_view_f64_2d(a, 3, 4);
        int64_t none[] = {0, 0};
        teal_s_f64_i64 enormous = {{(intptr_t)1 << 55}, none, 2, none, 0, a, 0};
        teal_csr_f64_i64 D;
        int32_t statuses[] = {
          teal_call_f(out, matrix, teal_view_f64_1d(a, 5)),
          teal_call_f(teal_view_f64_1d(y, 2), matrix, teal_view_f64_1d(a, 4)),
          teal_call_f(out, matrix, spaced),
          teal_call_widen(&D, &enormous),
        };
        int32_t named[] = {
          TEAL_EXTENTS_DISAGREE, TEAL_EXTENTS_DISAGREE, TEAL_LAST_STRIDE_NOT_ONE, TEAL_OUT_OF_MEMORY
        };
        SHOW(statuses, 4); SHOW(named, 4); SHOW(y, 3);"""
    statuses = [*[Status.EXTENTS_DISAGREE] * 2, Status.LAST_STRIDE_NOT_ONE, Status.OUT_OF_MEMORY]
    assert program.run(array("double", "a", A) + body) == [*statuses, *statuses, -7, -7, -7]


def test_an_object_for_threads_defines_what_its_header_declares_even_if_it_is_serial():
    program = Program("embedded", "cc")
    program.add("twice", "s = 2 * a", "--threads")
    body = 'teal_set_num_threads(3); printf("%d", teal_get_num_threads());'
    assert program.run(body, link=["-pthread"]) == [3]
