import os
import re
from pathlib import Path

import pytest

import teal_xdsl as teal
from tests.support.shell import run

pytestmark = pytest.mark.usefixtures("scratch")

MATVEC = "y(i) = A(i,j) * x(j)\n"


@pytest.mark.parametrize(
    ("stage", "mark"),
    [
        ("ast", "BinOp: *"),
        ("mlir", "teal."),
        ("mlir-affine", "affine.for"),
        ("mlir-scf", "scf."),
        ("mlir-llvm", "llvm.func"),
        ("llvm", "define "),
        ("asm", "_mlir_ciface_kernel:"),
        ("header", "int32_t _mlir_ciface_kernel("),
    ],
)
def test_each_stage_prints_its_text(stage, mark):
    assert mark in run("tealc", f"-emit={stage}", "-f", "A:csr", "-", stdin=MATVEC).out


def test_emit_has_several_spellings_and_o_takes_the_text():
    printed = run("tealc", "-emit=ast", "-", stdin=MATVEC).out
    assert run("tealc", "-", "--emit", "ast", "-o", "tree", stdin=MATVEC).out == ""
    assert Path("tree").read_text() == printed


@pytest.mark.parametrize(
    ("file", "function"),
    [("spmv.teal", "spmv"), ("2d heat-step.v1.teal", "f_2d_heat_step_v1"), ("größe.teal", "grou00dfe")],
)
def test_the_function_and_the_object_are_named_after_the_file(file, function):
    Path(file).write_text(MATVEC)
    run("tealc", "-emit=object", "--backend=embedded", file)
    assert f"_mlir_ciface_{function}\0".encode() in Path(f"{function}.o").read_bytes()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_program_saved_on_windows_is_read(encoding):
    Path("k.teal").write_text(MATVEC, encoding=encoding, newline="\r\n")
    assert run("tealc", "-emit=ast", "k.teal").out == run("tealc", "-emit=ast", "-", stdin=MATVEC).out


def test_a_warning_is_printed_once_and_is_no_failure():
    message = run("tealc", "-emit=header", "-", stdin="y(i) = tanh(A(i,j) * x(j))").err
    assert message.startswith("<stdin>:1:") and message.count("warning") == 1


@pytest.mark.parametrize(
    ("source", "flags", "message"),
    [
        (b"\ny(i) = A(i,j) * / x(j)", [], r"^k\.teal:2:17: error: .*\n.*\n +\^"),
        (b"\n# caf\xe9", [], r"^k\.teal:2: error: .*UTF-8"),
        (MATVEC.encode(), ["-f", "A:crs"], "did you mean csr"),
        (MATVEC.encode(), ["-f", "B:csr"], r"\bB\b"),
        (MATVEC.encode(), ["-f", "A:csr", "-f", "A:csc"], "twice"),
        (MATVEC.encode(), ["-s", "twist(i)"], "twist"),
        (MATVEC.encode(), ["--cpu", "abacus"], "abacus"),
        (MATVEC.encode(), ["-o", "k.teal"], "overwrite"),
    ],
)
def test_bad_input_gives_status_1_and_no_file(source, flags, message):
    Path("k.teal").write_bytes(source)
    assert re.search(message, run("tealc", "-emit=object", *flags, "k.teal", status=1).err)
    assert os.listdir() == ["k.teal"] and Path("k.teal").read_bytes() == source


@pytest.mark.parametrize(
    "flags", [[], ["-emit=pdf"], ["-emit=ast", "--name", "a-b"], ["-emit=ast", "-f", "csr"], ["--emi=ast"]]
)
def test_bad_usage_gives_status_2(flags):
    assert "usage:" in run("tealc", *flags, "-", stdin=MATVEC, status=2).err


@pytest.mark.parametrize("command", ["teal", "teal run", "teal explain", "tealc", "teal-opt"])
def test_every_command_has_examples_and_a_version(command):
    assert re.search(rf"(?s)examples:.*  {command} ", run(*command.split(), "--help").out)
    assert run(*command.split(), "--version").out.split()[1:] == [teal.__version__]
