"""Plug-ins and extra passes, from Python and in each command."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import teal_xdsl as teal
from teal_xdsl.driver.extensions import Extensions, Placement
from tests.support.shell import run

pytestmark = pytest.mark.usefixtures("scratch")

PRODUCT = "\ny(i) = a(i) * b(i)"
A, B = np.random.default_rng(0).random((2, 9)) + 1
PLUGIN = """\
from dataclasses import dataclass

from xdsl.dialects.builtin import StringAttr
from xdsl.passes import ModulePass


@dataclass(frozen=True)
class Swap(ModulePass):
    name = "swap"

    def apply(self, ctx, op):
        for each in op.walk():
            if each.name == "teal.apply":
                each.operator = StringAttr("add")
"""
SWAP = {"load": "swap.py", "before": {"teal-plan": "swap"}}
OPTIONS = "--load", "swap.py", "--before", "teal-plan:swap"
RULES = """\
pdl.pattern : benefit(1) {
  %type = pdl.type
  %a = pdl.operand
  %b = pdl.operand
  %old = pdl.operation "arith.mulf" (%a, %b : !pdl.value, !pdl.value) -> (%type : !pdl.type)
  pdl.rewrite %old {
    %new = pdl.operation "arith.addf" (%a, %b : !pdl.value, !pdl.value) -> (%type : !pdl.type)
    pdl.replace %old with %new
  }
}
"""


@pytest.fixture(autouse=True)
def files(scratch):
    Path("swap.py").write_text(PLUGIN)
    np.save("a.npy", A)
    np.save("b.npy", B)


def edit(old, new):
    Path("swap.py").write_text(PLUGIN.replace(old, new))


def test_a_pass_runs_only_where_it_is_placed():
    np.testing.assert_array_equal(teal.compile(PRODUCT, **SWAP)(a=A, b=B), A + B)
    np.testing.assert_array_equal(teal.compile(PRODUCT, load=["swap.py"])(a=A, b=B), A * B)
    too_late = teal.compile(PRODUCT, load=[Path("swap.py")], after={"teal-lower-operators": "swap"})
    np.testing.assert_array_equal(too_late(a=A, b=B), A * B)


def test_a_changed_plugin_makes_new_code_and_leaves_old_kernels_alone():
    np.testing.assert_array_equal(teal.compile(PRODUCT, **SWAP)(a=A, b=B), A + B)
    old = teal.compile(PRODUCT, schedule="none", **SWAP)
    edit('"add"', '"div"')
    np.testing.assert_array_equal(teal.compile(PRODUCT, **SWAP)(a=A, b=B), A / B)
    Path("swap.py").unlink()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(old))(a=A, b=B), A + B)


@pytest.mark.parametrize(
    "options",
    [{"load": "my_rules.mlir", "after": {"teal-to-affine": "my-rules"}},
     {"before": {"lower-affine": 'apply-pdl{pdl_file="my_rules.mlir"}'}}],
)  # fmt: skip
def test_rewrites_in_pdl_apply_as_their_file_changes(options):
    for name, expected in (("addf", A + B), ("subf", A - B)):
        Path("my_rules.mlir").write_text(RULES.replace("addf", name))
        np.testing.assert_array_equal(teal.compile(PRODUCT, **options)(a=A, b=B), expected)


def test_a_rewrite_that_fails_is_located_in_its_file():
    Path("rules.mlir").write_text(RULES.replace("addf", "nothing"))
    with pytest.raises(teal.TealError, match=r"rules.mlir:6:3: error: .*arith.nothing"):
        teal.compile(PRODUCT, load="rules.mlir", after={"teal-to-affine": "rules"})(a=A, b=B)


def test_an_installed_plugin_is_found_and_its_version_counts(scratch, monkeypatch):
    seen = []
    for version in "12":
        (info := scratch / version / f"swaps-{version}.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text(f"Name: swaps\nVersion: {version}\n")
        (info / "entry_points.txt").write_text("[teal_xdsl.plugins]\nswaps = installed_swaps\n")
        (scratch / version / "installed_swaps.py").write_text(PLUGIN)
        monkeypatch.syspath_prepend(scratch / version)
        seen.append(Extensions(placements=(Placement("before", "teal-plan", "swap"),)))
    assert seen[0] != seen[1]
    np.testing.assert_array_equal(teal.compile(PRODUCT, before=SWAP["before"])(a=A, b=B), A + B)


def test_every_command_places_a_pass():
    run("teal", "run", PRODUCT, "a=a.npy", "b=b.npy", "-o", "y.npy", *OPTIONS)
    np.testing.assert_array_equal(np.load("y.npy"), A + B)
    assert "a(i) + b(i)" in run("teal", "explain", PRODUCT, "a=a.npy", "b=b.npy", *OPTIONS).out
    assert "arith.addf" in run("tealc", "-emit=mlir-scf", "-", *OPTIONS, stdin=PRODUCT).out
    ir = run("tealc", "-emit=mlir", "-", stdin=PRODUCT).out
    assert "arith.addf" in run("teal-opt", "-p", "teal-to-affine", *OPTIONS, stdin=ir).out
    assert "does not run teal-plan" in run("teal-opt", "-p", "cse", *OPTIONS, stdin=ir, status=1).err


def test_passes_keep_their_order_around_passes_and_pipelines():
    places = [
        "--after",
        "teal-to-affine:cse",
        "--before",
        "lower-affine:dce",
        "--before",
        "teal-to-llvm:swap",
    ]
    ir = run("tealc", "-emit=mlir", "-", stdin=PRODUCT).out
    printed = run(
        "teal-opt", "-p", "teal-to-llvm", "--load", "swap.py", *places, "--print-between-passes", stdin=ir
    )
    order = re.findall(r"// IR after (\S+):", printed.out)
    assert order[0] == "swap" and "loop-lower-checks cse dce lower-affine" in " ".join(order)


def test_a_pass_that_breaks_the_ir_is_named_with_the_line_of_the_source():
    edit('"add"', '"plus"')
    with pytest.raises(
        teal.TealError, match=r"<source>:2:\d+: error: pass swap left .*unknown operator plus"
    ):
        teal.compile(PRODUCT, **SWAP)(a=A, b=B)


def test_a_pass_that_uses_a_value_too_early_is_named():
    edit('each.operator = StringAttr("add")', "each.operands[0] = each.results[0]")
    with pytest.raises(teal.TealError, match=r"<source>:2:\d+: error: pass swap left .*defined after it"):
        teal.compile(PRODUCT, **SWAP)(a=A, b=B)


def test_an_exception_shows_the_lines_of_the_plugin_alone():
    edit('StringAttr("add")', "1 / 0")
    with pytest.raises(teal.TealError, match="ZeroDivisionError") as caught:
        teal.compile(PRODUCT, **SWAP)(a=A, b=B)
    assert re.findall(r'File "(.*)", line (\d+)', str(caught.value)) == [("swap.py", "14")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"load": "absent.py"}, "absent.py: cannot read"),
        ({"load": "a.npy"}, "a.npy: the plug-in failed to load"),
        ({"load": 3}, "expected the path"),
        ({"after": "cse"}, "expected after="),
        ({"after": {"teal-plan": ""}}, "expected the passes"),
        ({"after": {"teal-plain": "cse"}}, "no pass teal-plain; did you mean teal-plan"),
        ({"after": {"teal-plan": "swap"}}, "unknown pass swap"),
        ({"load": "swap.py", "after": {"teal-plan": "swap{size=2}"}}, "swap.*size"),
    ],
)
def test_compile_refuses_a_wrong_option_at_once(options, message):
    with pytest.raises(teal.TealError, match=message):
        teal.compile(PRODUCT, **options)


def try_pass(source, *more, status):
    return run("teal", "try", source, "a=a.npy", "b=b.npy", *more, status=status)


def test_try_shows_the_change_and_fails_if_the_answer_changes():
    done = try_pass(PRODUCT, *OPTIONS, status=1)
    changed = re.findall(r"(?m)^([-+]) .*(mul|add)\(|^[-+] ", done.out)
    assert changed == [("-", "mul"), ("+", "add")]
    assert f"y: differs in 9 of 9 entries: {A[0] + B[0]} instead of {A[0] * B[0]} at (0)" in done.out
    assert (
        re.search(r"without +[\d.]+ .?s .*\nwith +[\d.]+ .?s", done.out) and "changes the answer" in done.err
    )
    assert "y: agrees within" in try_pass(PRODUCT, *OPTIONS, "--tolerance", "2", status=0).out


def test_try_keeps_earlier_placements_in_both_runs():
    printed = try_pass(PRODUCT, *OPTIONS, "--after", "teal-plan:swap", status=0).out
    assert "swap after teal-plan changes nothing" in printed and "y: agrees exactly" in printed
    assert "which pass to try" in try_pass(PRODUCT, status=2).err


def test_try_compares_sparse_results_that_store_different_entries():
    np.save("a.npy", [0.0, 2.0, 0.0, 0.0])
    np.save("b.npy", [0.0, 2.0, 0.0, 5.0])
    printed = try_pass(f'a: "s"; b: "s"; y: "s"{PRODUCT}', *OPTIONS, status=1).out
    assert "y: differs in 1 of 2 entries: 5.0 instead of 0.0 at (3)" in printed
