"""`--stop-after`, `--print-after` and `--verify-diagnostics`."""

from pathlib import Path

import pytest

from teal_xdsl.cli import teal, teal_opt, tealc

PROGRAM = "x: [3]; y(i) = 2 * x(i)"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.teal").write_text(PROGRAM)
    assert tealc.main(["-emit=mlir", "-o", "k.mlir", "k.teal"]) == 0


COMMANDS = [
    (teal_opt.main, ["-p", "teal-to-llvm", "k.mlir"], "llvm.func"),
    (tealc.main, ["-emit=mlir-llvm", "k.teal"], "llvm.func"),
    (teal.main, ["run", "k.teal", "x=ones"], "[2. 2. 2.]"),
]


@pytest.mark.parametrize(("main", "arguments", "result"), COMMANDS)
def test_stopping_gives_the_ir_and_warns_of_what_is_skipped(capsys, main, arguments, result):
    assert main([*arguments, "--stop-after", "teal-to-loop", "--after", "sparse-iterate:cse"]) == 0
    out, err = capsys.readouterr()
    assert "loop.for" in out and result not in out
    assert "warning: cse after sparse-iterate never runs" in err


@pytest.mark.parametrize(("main", "arguments", "result"), COMMANDS)
def test_printing_goes_on(capsys, main, arguments, result):
    assert main([*arguments, "--print-after", "teal-to-loop"]) == 0
    out, err = capsys.readouterr()
    assert result in out
    assert "// IR after teal-to-loop:" in err and "loop.for" in err


def test_a_pass_that_does_not_run_is_named(capsys):
    assert tealc.main(["--stop-after", "teal-to-lop", "k.teal"]) == 1
    assert "did you mean teal-to-loop" in capsys.readouterr().err


def test_a_stage_before_a_placement_warns(capsys):
    assert tealc.main(["-emit=mlir-affine", "--after", "convert-to-llvm:cse", "k.teal"]) == 0
    assert "never runs, since the stage mlir-affine comes before that" in capsys.readouterr().err


def test_loop_passes_can_read_the_statistics(capsys):
    assert teal.main(["run", "k.teal", "x=ones", "--stop-after", "sparse-iterate"]) == 0
    assert "teal.statistics" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("comment", "op", "status"),
    [
        ("expected-error @+1 {{unknown operation}}", "my.op", 0),
        ("expected-error-re @below {{unknown {{[a-z]+}} my}}", "my.op", 0),
        ("expected-error @+1 {{something else}}", "my.op", 1),
        ("expected-error @+2 {{unknown operation}}", "my.op", 1),
        ("expected-error @+1 {{unknown operation}}", "", 1),
        ("nothing is expected", "my.op", 0),
    ],
)
def test_expected_errors_must_happen(comment, op, status):
    Path("t.mlir").write_text(f"func.func @f() {{\n  // {comment}\n  {op}\n  func.return\n}}")
    assert teal_opt.main(["--verify-diagnostics", "t.mlir"]) == status


def test_unknown_dialects_pass_only_if_allowed(capsys):
    Path("t.mlir").write_text('%a = "my.op"() {size = #my.size<4>} : () -> !my.type')
    assert teal_opt.main(["t.mlir"]) == 1
    assert teal_opt.main(["--allow-unregistered-dialect", "t.mlir"]) == 0
    assert "#my.size<4>" in capsys.readouterr().out
