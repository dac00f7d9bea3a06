"""The IR of each stage goes through other tools and comes back, with all that passes have put on it."""

import subprocess

import pytest
from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import UnitAttr
from xdsl.parser import Parser

from teal_xdsl.backend.llvm import upstream
from teal_xdsl.driver.compiler import Compilation
from teal_xdsl.driver.pipelines import passes_to
from teal_xdsl.driver.request import Request
from teal_xdsl.ir.context import make_context
from teal_xdsl.ir.text import parse_module, print_module

SOURCE = """A: csr; B: dia; F: csr fill 1
C(i,k) = A(i,j) * A(j,k); y(i) = B(i,j) * F(i,j); return C, y"""
STOPS = ("teal-plan", "teal-to-loop", "sparse-assemble", "loop-bufferize", "loop-lower-checks")


@pytest.fixture(scope="module")
def stages():
    module, texts = Compilation(Request(SOURCE)).module_at("mlir"), {}
    for each in passes_to("mlir-llvm"):
        each.apply(make_context(), module)
        if each.name in STOPS:
            texts[each.name] = print_module(module, generic=True)
    return texts


def through_xdsl(text):
    context = Context(allow_unregistered=True)
    for name, load in get_all_dialects().items():
        context.register_dialect(name, load)
    module = Parser(context, text).parse_module()
    if "vector<" not in text:  # xDSL's own arith and llvm ops refuse vectors of conditions.
        module.verify()
    return print_module(module, generic=True)


def through_upstream(text):
    if not upstream.is_installed():
        pytest.skip("needs upstream's tools")
    command = [upstream.find_tool("mlir-opt"), "--allow-unregistered-dialect", "--mlir-print-op-generic"]
    process = subprocess.run(command, input=text, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr[:2000]
    return process.stdout


def outline(text):
    return [(op.name, op.result_types, sorted(op.attributes)) for op in parse_module(text).walk()]


@pytest.mark.parametrize("stop", STOPS)
@pytest.mark.parametrize("tool", [through_xdsl, through_upstream])
def test_the_generic_form_comes_back(stages, tool, stop):
    assert outline(tool(stages[stop])) == outline(stages[stop])


@pytest.mark.parametrize("stop", STOPS)
def test_every_op_prints_what_a_pass_put_on_it(stages, stop):
    def with_work(module):
        return [op for op in module.walk() if op.operands or op.results or op.regions]

    module = parse_module(stages[stop])
    for op in with_work(module):
        op.attributes["my.tag"] = UnitAttr()
    assert {
        op.name for op in with_work(parse_module(print_module(module))) if "my.tag" not in op.attributes
    } == set()
