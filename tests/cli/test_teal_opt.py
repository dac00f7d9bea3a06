import re
from pathlib import Path

import pytest

from tests.support.shell import run

pytestmark = pytest.mark.usefixtures("scratch")

SQUARE = """\
func.func @f(%a: f64) -> f64 {
  %0 = arith.mulf %a, %a : f64
  %1 = arith.mulf %a, %a : f64
  %2 = arith.subf %0, %1 : f64
  func.return %2 : f64
}
"""
PLUGIN = '''\
from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects import arith
from xdsl.dialects.arith import Arith
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition
from xdsl.passes import ModulePass


@irdl_op_definition
class MarkOp(IRDLOperation):
    name = "toy.mark"
    assembly_format = "attr-dict"


Toy = Dialect("toy", [MarkOp])


@dataclass(frozen=True)
class Mark(ModulePass):
    """Leave marks."""

    name = "mark"
    times: int = 1

    def apply(self, ctx, op):
        op.body.block.add_ops([MarkOp() for _ in range(self.times)])
'''


def plugin(text=PLUGIN):
    Path("plugin.py").write_text(text)
    return "--load", "plugin.py"


def with_body(statement):
    return plugin(PLUGIN.replace("op.body.block.add_ops([MarkOp() for _ in range(self.times)])", statement))


def test_passes_repeat_and_take_lists_and_options():
    arguments = [*plugin(), "--pass", "mark{times=2}", "-p", "cse,mark", "-o", "out.mlir"]
    assert run("teal-opt", *arguments, stdin=SQUARE).out == ""
    written = Path("out.mlir").read_text()
    assert (written.count("arith.mulf"), written.count("toy.mark")) == (1, 3)


def test_a_loaded_dialect_is_parsed():
    run("teal-opt", stdin="toy.mark", status=1)
    assert "toy.mark" in run("teal-opt", *plugin(), stdin="toy.mark").out


def test_an_installed_package_adds_passes_through_its_entry_point(scratch, monkeypatch):
    Path("installed_marks.py").write_text(PLUGIN)
    Path("marks-1.dist-info").mkdir()
    Path("marks-1.dist-info/METADATA").write_text("Name: marks\nVersion: 1\n")
    Path("marks-1.dist-info/entry_points.txt").write_text("[teal_xdsl.plugins]\nmarks = installed_marks\n")
    monkeypatch.syspath_prepend(scratch)
    assert "toy.mark" in run("teal-opt", "-p", "mark", stdin=SQUARE).out


def test_every_pass_is_listed_once_and_ours_have_summaries():
    listing = run("teal-opt", *plugin(), "--list-passes").out
    names = re.findall(r"(?m)^  (\S+)", listing)
    assert len(names) == len(set(names)) and {"cse", "teal-to-affine", "teal-to-llvm"} <= set(names)
    assert re.search(r"mark +Leave marks", listing)
    own = listing[listing.index("TEAL:") : listing.index("xDSL:")].splitlines()[1:]
    assert any("lower-affine" in line for line in own)
    assert [line for line in own if len(line.split()) < 2] == []


def test_the_ir_and_the_time_are_shown_for_each_pass():
    done = run(
        "teal-opt", *plugin(), "-p", "cse,mark", "--print-between-passes", "--time-passes", stdin=SQUARE
    )
    _, after_cse, after_mark = re.split(r"// IR after \w+:", done.out)
    assert ("toy.mark" in after_cse, after_mark.count("toy.mark")) == (False, 2)
    assert re.findall(r"[0-9.]+ ms +(\w+)", done.err) == ["cse", "mark", "total"]


def test_a_named_pipeline_is_timed_pass_by_pass():
    ir = run("tealc", "-emit=mlir", "-", stdin="s = x(i)").out
    done = run("teal-opt", "-p", "teal-to-llvm", "--time-passes", stdin=ir)
    assert "llvm.func" in done.out and {"teal-to-loop", "lower-affine"} <= set(done.err.split())


def test_locations_are_printed_on_request():
    assert "loc(" not in run("teal-opt", stdin=SQUARE).out
    assert 'loc("<stdin>":4:3)' in run("teal-opt", "--print-locations", stdin=SQUARE).out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-p", "canonicalise"], "unknown pass canonicalise; did you mean canonicalize"),
        (["-p", "cse{depth=2}"], "cse.*depth"),
        (["-p", "cse{"], r"cse\{\n +\^"),
        (["absent.mlir"], "absent.mlir: cannot read"),
        (["--load", "absent.py"], "absent.py: cannot read"),
        (["-o", "absent/out.mlir"], "absent/out.mlir: cannot write"),
    ],
)
def test_a_wrong_argument_gets_a_short_message(arguments, message):
    done = run("teal-opt", *arguments, stdin=SQUARE, status=1)
    assert re.search(message, done.err) and len(done.err.splitlines()) <= 5 and not done.out


def test_malformed_ir_is_located_and_leaves_no_file():
    done = run("teal-opt", "-o", "out.mlir", stdin=SQUARE.replace("%0, %1", "%0 %1"), status=1)
    assert done.err.startswith("<stdin>:4:") and not Path("out.mlir").exists()


@pytest.mark.parametrize("statement", ["1 / 0", "return ("])
def test_a_failing_plugin_shows_its_own_lines_alone(statement):
    message = run("teal-opt", *with_body(statement), "-p", "mark", stdin=SQUARE, status=1).err
    assert re.findall(r'File "(.*)", line (\d+)', message) == [("plugin.py", "29")]


def test_a_pass_that_breaks_the_ir_is_named_with_the_line():
    arguments = with_body("list(op.walk())[-1].operands = []")
    message = run("teal-opt", *arguments, "-p", "cse,mark", stdin=SQUARE, status=1).err
    assert re.match(r"<stdin>:5:3: error: pass mark left .*func.return", message)
