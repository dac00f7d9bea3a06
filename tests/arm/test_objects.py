"""Objects for AArch64, linked into C programs and run under qemu."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

from teal_xdsl.backend.c.types import element_type
from teal_xdsl.backend.llvm import embedded
from teal_xdsl.backend.targets import target_for
from teal_xdsl.core.dtypes import DType
from teal_xdsl.ir.context import make_context
from teal_xdsl.ir.text import parse_module
from teal_xdsl.passes.llvm.to_llvm import ConvertToLLVM
from tests.support.shell import run

pytestmark = pytest.mark.usefixtures("scratch")

GCC, QEMU = "aarch64-linux-gnu-gcc", "qemu-aarch64"
EMULATED = {"aarch64": "cortex-a53", "neoverse-n1": "neoverse-n1", "neoverse-v1": "max"}
rng = np.random.default_rng(64)


def run_c(source, cpu="aarch64"):
    """The bytes that a program writes, once it is linked with kernel.o."""
    assert shutil.which(GCC) and shutil.which(QEMU), "Debian has these in gcc-aarch64-linux-gnu and qemu-user"
    Path("main.c").write_text(f"#include <stdio.h>\n{source}")
    subprocess.run([GCC, "-Wall", "-Werror", "-static", "main.c", "kernel.o", "-lm", "-pthread"], check=True)
    return subprocess.check_output([QEMU, "-cpu", EMULATED[cpu], "a.out"], timeout=120)


def compile_for(cpu, program, *options):
    Path("kernel.teal").write_text(program)
    for stage, path in (("object", "kernel.o"), ("header", "kernel.h")):
        run("tealc", f"-emit={stage}", "--cpu", cpu, *options, "-o", path, "kernel.teal")


def c_array(name, array):
    """Defines `name`, a pointer to these numbers."""
    type, numbers = element_type(DType.from_numpy(array.dtype)), ",".join(map(str, array.tobytes()))
    union = f"static union {{ unsigned char bytes[{array.nbytes}]; {type} first; }}"
    return f"{union} {name}_data = {{{{{numbers}}}}}; {type} *{name} = &{name}_data.first;\n"


def call(program, expected, operands, cpu="aarch64"):
    """Check a program with one dense result. The operands are in the order of their use."""
    declarations = "".join(f"{name}: {DType.from_numpy(each.dtype)}\n" for name, each in operands.items())
    compile_for(cpu, declarations + program, "--threads")
    definitions, arguments = "", []
    for name, array in {"result": np.zeros_like(expected), **operands}.items():
        definitions += c_array(name, array)
        view = f"teal_view_{DType.from_numpy(array.dtype)}_{array.ndim}d"
        arguments.append(f"{view}({name}, {', '.join(map(str, array.shape))})" if array.ndim else f"*{name}")
    source = f"""#include "kernel.h"
    int main(void) {{
      {definitions}
      teal_set_num_threads(3);
      if (teal_get_num_threads() != 3 || teal_call_kernel({", ".join(arguments)}) != TEAL_OK) return 1;
      fwrite(result, 1, {expected.nbytes}, stdout);
    }}"""
    found = np.frombuffer(run_c(source, cpu), expected.dtype).reshape(expected.shape)
    np.testing.assert_allclose(found, expected, rtol=1e-5)


@pytest.mark.parametrize(
    "dtypes",
    [
        "c64",
        "c128 c64 f32",
        "f64 " * 6 + "c64 c64 f32 c64",  # The first complex number takes the last two registers.
        "f64 " * 7 + "c64 f32 c64 c128",  # One register is left, which nothing may take from then on.
        "f32 " * 7 + "c128 f64 c128 c64",
        "bool i8 u8 i16 u16 i32 u32 i64 i8 u8 bool i16 u16 c64 i32",  # The later integers are on the stack.
    ],
)
def test_scalars_arrive_by_value(dtypes):
    scalars = {}
    for number, dtype in enumerate(map(DType, dtypes.split()), start=1):
        value = {"b": True, "u": 200 + number, "i": -number, "f": number + 0.5, "c": number * (1 - 3j)}
        scalars[f"a{number}"] = np.array(value[dtype.kind], dtype.numpy)
    weights = rng.random((len(scalars), 5))
    terms = " + ".join(f"c128({name}) * W({row},i)" for row, name in enumerate(scalars))
    first, *others = scalars
    operands = {first: scalars[first], "W": weights} | {name: scalars[name] for name in others}
    call(f"y(i) = {terms}", np.array([complex(each) for each in scalars.values()]) @ weights, operands)


@pytest.mark.parametrize(("part", "c_part"), [("f32", "float"), ("f64", "double")])
def test_a_complex_number_is_returned(part, c_part):
    type = f"complex<{part}>"
    module = parse_module(f"""
    func.func @second(%a: {type}, %b: {type}) -> {type} attributes {{llvm.emit_c_interface}} {{
      func.return %b : {type}
    }}""")
    ConvertToLLVM("aarch64").apply(make_context(), module)
    Path("kernel.o").write_bytes(embedded.make_object(module, target_for("aarch64")))
    source = f"""typedef {c_part} _Complex Z;
    Z _mlir_ciface_second(Z, Z);
    int main(void) {{
      Z z = _mlir_ciface_second(1 + 2i, 3 + 4i);
      printf("%g %g", __real__ z, __imag__ z);
    }}"""
    assert run_c(source) == b"3 4"


@pytest.mark.parametrize("cpu", EMULATED)
def test_dense_kernels_on_vectors_and_threads(cpu):
    A, B = rng.random((150, 131), np.float32), rng.random((131, 157), np.float32)
    call("C(i,j) = A(i,k) * B(k,j)", A @ B, {"A": A, "B": B}, cpu)
    call("y(i) = max(j, exp(A(i,j)))", np.exp(A).max(1), {"A": A}, cpu)
    bytes_ = rng.integers(-128, 128, (37, 53), np.int8)
    call("y(j) = sum(i, i64(A(i,j)))", bytes_.sum(0), {"A": bytes_}, cpu)


@pytest.mark.parametrize("cpu", EMULATED)
def test_a_sparse_product(cpu):
    A = sp.random_array((300, 300), density=0.1, format="csr", rng=rng)
    compile_for(cpu, "A, C: csr; C(i,k) = A(i,j) * A(j,k)", "--threads")
    source = f"""#include "kernel.h"
    int main(void) {{
      {c_array("positions", A.indptr)}{c_array("columns", A.indices)}{c_array("values", A.data)}
      teal_csr_f64_i32 C, A = {{{{300, 300}}, positions, 301, columns, {A.nnz}, values, {A.nnz}}};
      if (teal_call_kernel(&C, &A) != TEAL_OK) return 1;
      for (int i = 0; i < 300; i++)
        for (int p = C.positions1[i]; p < C.positions1[i + 1]; p++)
          printf("%d %d %.17g ", i, C.coordinates1[p], C.values[p]);
      teal_csr_f64_i32_free(&C);
    }}"""
    rows, columns, values = np.array(run_c(source, cpu).split(), float).reshape(-1, 3).T
    found = sp.coo_array((values, (rows.astype(int), columns.astype(int))), A.shape)
    np.testing.assert_allclose(found.toarray(), (A @ A).toarray())
