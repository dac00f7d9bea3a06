"""Wrong programs are reported at their line, and leave the process as it was."""

import re
import sys
import threading

import pytest

from teal_xdsl import TealError, tenlab
from teal_xdsl.frontends.tenlab import running
from tests.tenlab.programs import HIDE, shown

ENVIRONMENT = "parallel_define E {{ overload __+__ (a, b) {{ map m {{ {} }} reduce {{ }} }} }}"
STATIC = {
    "x = 1 @ 2;": "unexpected character '@'",
    'x = "open;': "string is never closed",
    "''' open": "comment is never closed",
    "x = 1": "found the end of the file",
    "x = [1]; y = [x, 2];": "only constants",
    "x = [[1]]; x[0][0];": "found '\\['",
    "x = 1:2;": "found ';'",
    "x = 1:2:3:4;": "found ':'",
    "sum = 1;": "expected '\\('",
    "int = 1;": "reserved word 'int'",
    "if (1) { } else if (2) { }": "reserved word 'if'",
    "x = 2147483648;": "32 bits",
    f"x = {'9' * 5000};": "32 bits",
    "x = [[1], [2, 3]];": "ragged",
    "x = [1, 2.];": "mixes",
    f"x = {'[' * 70}1{']' * 70};": "at most 64 axes",
    f"x = {'-' * 20000}y;": "nested more than",
    "if (1) {" * 5000 + "}" * 5000: "nested more than",
    "x = x;": "no variable x",
    "for (i in [1]) { } print(i);": "no variable i",
    "def f() { return later; } later = 1;": "no variable later",
    "if (1) { def f() { } } f();": "no function f",
    "def f(a) { } f();": "f takes 1 argument, found 0",
    "cat(1, 2);": "cat takes 3 arguments",
    "return 1;": "return must be",
    "while (0) { if (1) { def f() { } } }": "def cannot",
    "def f(a, a) { }": "a is defined twice",
    "end E;": "no environment E",
    ENVIRONMENT.format("using E;"): "no environment E",
    ENVIRONMENT.format("") * 2: "E is defined twice",
    ENVIRONMENT.format("").replace("map m", "map b"): "b is defined twice",
}
AT_RUN_TIME = {
    "1 + 2.;": "expected an int scalar for \\+, found a float scalar",
    "1 + v;": "found an int tensor of shape \\{3\\}",
    "hide(v) - hide(1.);": "one element type",
    "sum(v .* 2 + [1, 2]);": "one shape for \\+",
    "hide(v) < hide(1);": "one shape for <",
    "v == [1, 2];": "broadcast",
    '"a" == "a";': "can compare",
    "-nil;": "numeric tensor for -, found nil",
    "1 // 0;": "division by zero",
    "v % 0;": "division by zero",
    "hide(v) .^ -1;": "negative power",
    "[[1]] ^ -1;": "negative power",
    "2 * 3;": "vectors or matrices",
    "v * [1, 2];": "inner extents",
    "inverse([[1, 2, 3], [4, 5, 6], [7, 8, 9]]);": "singular",
    "inverse([[1, 2]]);": "square",
    "cat(v, v, 1);": "axis 1",
    "cat([[1]], [[1, 2]], 0);": "other extents",
    "v[3];": "position 3 is out of range for extent 3",
    "v[[0, -4]] = 1;": "position -4",
    "v[0, 0];": "at most 1 subscripts",
    "v[0.];": "int",
    "v[0:3:-1];": "positive step",
    "v[0:2:1] = v;": "broadcasts to shape \\{2\\}",
    "v[0] = nil;": "numeric value",
    "s = 1; s[0] = 2;": "for subscripting|can be subscripted",
    "t = var[1]; t[[[0]]];": "var-tensor takes",
    "t = var[1]; t[0:1:1] = [1];": "var-tensor as long",
    "for (i in 3) { }": "for a loop",
    "for (i in 0:3:0) { }": "step",
    "if (v[0:0:1]) { }": "not empty",
    'while ("s") { }': "for a condition",
    "zeros([-1]);": "extent from 0",
    "zeros(ones([65]));": "at most 64 axes",
    "ones([2000000, 2000000]);": "out of memory",
    "rand([2000000000, 2000000000, 2000000000]);": "out of memory",
    "def f() { return f(); } f();": "recursion is too deep",
}


@pytest.mark.parametrize(("source", "message"), STATIC.items(), ids=lambda text: text[:30])
def test_a_static_error_shows_its_line(source, message):
    with pytest.raises(TealError, match=rf"^t\.tl:2:\d+: error: .*{message}.*\n.*\n *\^$"):
        tenlab.run(f"# first\n{source}", "t.tl")


def test_run_time_errors_stop_the_program_at_their_line(capsys):
    """One program holds them all, and a patched constant picks which runs: compiling each would be slow."""
    mark = 0x5EED5EED
    lines = [f"if (which == {n}) {{ {statement} }}\n" for n, statement in enumerate(AT_RUN_TIME)]
    start = f'w = hide([{mark}, 0]); which = 0 + w[0]; v = [1, 2, 3]; print("before");\n'
    source = HIDE + start + "".join(lines) + "print(0);"
    code = running.compile_program(source, "t.tl")
    assert code.count(mark.to_bytes(4, "little")) == 1
    for number, message in enumerate(AT_RUN_TIME.values()):
        with pytest.raises(TealError) as caught:
            running.execute(
                code.replace(mark.to_bytes(4, "little"), number.to_bytes(4, "little")), source, "t.tl"
            )
        assert re.match(rf"t\.tl:{number + 3}:\d+: error: .*({message})", str(caught.value))
        assert capsys.readouterr().out == "before\n"


def test_an_error_in_a_map_block_ends_its_siblings(capsys):
    source = """parallel_define E { overload __+__ (a, b) {
        map wrong { return a // b; }
        map endless { while (b == 0) { } }
        reduce { return wrong; } } }
        using E; print(6 + 3); print(1 + 0);"""
    for _ in range(3):
        with pytest.raises(TealError, match=r":2:30: error: integer division by zero"):
            tenlab.run(source)
        assert capsys.readouterr().out == shown(2)


def test_a_cycle_is_freed_when_the_program_ends():
    source = "t = var[nil]; t[0] = var[t];"
    assert running.execute(running.compile_program(source, "t.tl"), source, "t.tl") == 2


def test_an_interrupt_ends_an_endless_program(monkeypatch):
    class Interrupting:
        def write(self, text):
            raise KeyboardInterrupt

    monkeypatch.setattr(sys, "stdout", Interrupting())
    with pytest.raises(KeyboardInterrupt):
        tenlab.run('print("started"); while (1) { }')
    for thread in threading.enumerate():
        if thread.name == "tenlab":
            thread.join(60)
            assert not thread.is_alive()
