"""Affine kernels with real dependences, and a way to run them before and after passes."""

import numpy as np

from teal_xdsl.driver.plugins import Plugins
from teal_xdsl.driver.runner import apply_pass, parse_passes
from teal_xdsl.ir.context import make_context
from teal_xdsl.ir.text import parse_module, print_module
from tests.backend.harness import Program

SIDE = 48
M = "memref<?x?xf64>"


def kernel(body, name="f", apart=True):
    """A function of the matrices %A, %B and %C and the sizes %n and %m."""
    mark = " {llvm.noalias}" * apart
    return f"""func.func @{name}(%A: {M}{mark}, %B: {M}{mark}, %C: {M}{mark}, %n: index, %m: index)
        attributes {{llvm.emit_c_interface}} {{
      %zero = arith.constant 0.0 : f64
      %cell = memref.alloca() : memref<f64>
      {body}
      func.return
    }}
    """


def assign(target, left, right, operator="addf", tag=""):
    return f"""
      %l{tag} = affine.load {left} : {M}
      %r{tag} = affine.load {right} : {M}
      %v{tag} = arith.{operator} %l{tag}, %r{tag} : f64
      affine.store %v{tag}, {target} : {M}
    """


def loop(header, *body):
    return f"affine.for {header} {{ {' '.join(body)} }}\n"


def square(*body):
    return loop("%i = 1 to %n", loop("%j = 1 to %m", *body))


UP_TO_I = "%j = 0 to affine_map<(d0) -> (d0 + 1)>(%i)"
BAND = "%j = max affine_map<(d0) -> (d0 - 5, 1)>(%i) to min affine_map<(d0)[s0] -> (d0 + 7, s0)>(%i)[%m]"


def row_sums(inner):
    return loop(
        "%i = 0 to %n",
        f"""%sum = affine.for {inner} iter_args(%s = %zero) -> (f64) {{
          %a = affine.load %A[%i, %j] : {M}
          %b = affine.load %B[0, %i] : {M}
          %p = arith.mulf %a, %b : f64
          %t = arith.addf %s, %p : f64
          affine.yield %t : f64
        }}
        affine.store %sum, %C[0, %i] : {M}""",
    )


KERNELS = {
    "entrywise": square(assign("%C[%i, %j]", "%A[%i, %j]", "%B[%i, 0]")),
    "seidel": square(assign("%A[%i, %j]", "%A[%i - 1, %j]", "%A[%i, %j - 1]", "subf")),
    "skewed": square(assign("%A[%i, %j]", "%A[%i - 1, %j + 1]", "%B[%i, %j]")),
    "shift_left": square(assign("%A[%i, %j]", "%A[%i, %j + 1]", "%B[%i, %j]")),
    "far_recurrence": square(assign("%A[%i, %j + 4]", "%A[%i, %j]", "%B[%i, %j]")),
    "near_recurrence": square(assign("%A[%i, %j + 3]", "%A[%i, %j]", "%B[%i, %j]")),
    "transpose_in_place": square(assign("%A[%i, %j]", "%A[%j, %i]", "%B[%i, %j]")),
    "mirror_triangle": loop(
        "%i = 0 to %n", loop(UP_TO_I, assign("%A[%i + 1, %j]", "%A[%j, %i + 1]", "%B[%i, %j]"))
    ),
    "band": loop("%i = 0 to %n", loop(BAND, assign("%A[%i, %j]", "%A[%i, %j]", "%B[%i, %j]"))),
    "even_from_odd": loop(
        "%i = 1 to %n", loop("%j = 0 to %m step 2", assign("%A[%i, %j]", "%A[%i - 1, %j + 1]", "%B[%i, %j]"))
    ),
    "sum_in_memory": square(assign("%C[%i, 0]", "%C[%i, 0]", "%A[%i, %j]")),
    "first_entry_changes": loop("%j = 0 to %m", assign("%A[0, %j]", "%A[0, 0]", "%B[0, %j]")),
    "triangular_sums": row_sums(UP_TO_I),
    "band_sums": row_sums(BAND),
    "prefix_sums": f"""%last = affine.for %j = 0 to %m iter_args(%s = %zero) -> (f64) {{
        %a = affine.load %A[0, %j] : {M}
        %t = arith.addf %s, %a : f64
        affine.store %t, %C[0, %j] : {M}
        affine.yield %t : f64
      }}""",
    "carried_cell": "affine.store %zero, %cell[] : memref<f64>"
    + square(
        f"""%old = affine.load %cell[] : memref<f64>
        %a = affine.load %A[%i, %j] : {M}
        affine.store %old, %C[%i, %j] : {M}
        affine.store %a, %cell[] : memref<f64>"""
    ),
    "producer_consumer": square(assign("%B[%i, %j]", "%A[%i, %j]", "%A[%i, %j]"))
    + square(assign("%C[%i, %j]", "%B[%i, %j]", "%B[%i - 1, %j - 1]")),
    "consumer_looks_ahead": square(assign("%B[%i, %j]", "%A[%i, %j]", "%A[%i, %j]"))
    + square(assign("%C[%i, %j]", "%B[%i + 1, %j]", "%B[%i, %j]")),
    "two_sums": row_sums("%j = 0 to %m").replace(
        "affine.store %sum,",
        f"""%most = affine.for %j = 0 to %m iter_args(%s = %zero) -> (f64) {{
          %a = affine.load %A[%i, %j] : {M}
          %t = arith.maximumf %s, %a : f64
          affine.yield %t : f64
        }}
        %both = arith.subf %sum, %most : f64
        affine.store %both,""",
    ),
}


def transform(text, pipeline):
    context = make_context()
    module = parse_module(text, "test.mlir", context)
    for each in parse_passes([pipeline] if pipeline else [], Plugins()):
        apply_pass(each, context, module)
    return print_module(module)


def results(text, names, sizes=((23, 18), (8, 9), (3, 2), (0, 5), (5, 0))):
    """The matrices after each function has run on small integers, whose sums are exact in any order."""
    program, found = Program(text), {}
    for name in names:
        found[name] = np.random.default_rng(0).integers(-3, 4, (len(sizes), 3, SIDE, SIDE)).astype(float)
        for matrices, (n, m) in zip(found[name], sizes, strict=True):
            getattr(program, name)(*matrices, n, m)
    return found


def assert_same(found, expected):
    for name in expected:
        np.testing.assert_array_equal(found[name], expected[name], err_msg=name)
