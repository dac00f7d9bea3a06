"""Scope, control flow, inference, parallel environments and memory."""

from pathlib import Path

import pytest

import teal_xdsl as teal
from tests.tenlab.programs import check_lines, output, shown

EXAMPLES = Path(__file__).parents[2] / "examples" / "tenlab"


def test_variables_change_their_types_along_each_path():
    cases = [
        ("x = 1; x = x + 1; x = var[x]; x = x[0] / 4; print(x);", 0.5),
        ('y = 1; for (i in 0:3:1) { if (i == 1) { y = "two"; } } print(y);', "two"),
        ("z = 0; for (i in 0:0:1) { z = [1.]; } print(z);", 0),
        (
            "w = 1; n = 0; while (w != nil) { n = n + 1; w = [1.]; if (n == 3) { w = nil; } } print(n);",
            3,
        ),
        ("i = 9; for (i in 2147483640:2147483647:5) { k = i; i = i + 1; } print(i);", 2147483646),
        ("m = [[1], [2]]; s = 0; for (r in m) { m[1, 0] = 7; s = s + r[0]; m = m; } print(s);", 8),
        ("v = var[1, 2]; s = 0; for (e in v) { v = nil; s = s + e; } print(s);", 3),
        ("if ([0, 7]) { print(1); } else { print(2); }", 2),
        ("if (0. / 0.) { print(1); }", 1),
        ("def same(a) { return a; } same(1); print(same([2.5]));", [2.5]),
        (
            "def first(v) { for (e in v) { if (e > 1) { return e; } } } first([0]); print(first([1, 5, 6]));",
            5,
        ),
        ("def nothing() { } def also() { return nothing(); } print(also());", None),
        ("def free(main) { return main; } def free(exit) { return exit + 1; } print(free(1));", 2),
    ]
    check_lines("", cases)


def test_operands_are_evaluated_from_left_to_right():
    prelude = "g = [1]; def swap() { g = [10]; return [100]; } def poke() { g[0] = 5; return [0]; }"
    cases = [("print(g + swap());", [101]), ("print((g + g) + poke());", [20]), ("print(g);", [5])]
    cases += [("def use(a) { swap(); return a; } print(use(g));", [5]), ("g[0] = swap(); print(g);", [100])]
    check_lines(prelude, cases)


def test_environments_nest_and_are_textual():
    prelude = """
        parallel_define Pair {
          overload __+__ (a, b) { map l { a = var[a]; return a; } map r { } reduce { return var[l, r, b]; } }
        }
        parallel_define Outer {
          overload __*__ (a, b) {
            map l { using Pair; return a + b; } map r { return a - b; } reduce { return var[l, r]; }
          }
        }
        def early() { return 1 + 2; }
    """
    cases = [
        ('using Pair; def late() { return "s" + 2; } print(early());', 3),
        ("using Outer; print(3 * 1 );", (((3,), None, 1), 2)),
        ("if (1) { end Pair; x = [1] * [2]; } print(1 + 1);", 2),
        ("end Outer; print(late());", (("s",), None, 2)),
    ]
    check_lines(prelude, cases)


def test_map_blocks_share_boxes_without_losing_counts():
    block = "{ n = 0; for (i in 0:200000:1) { t = var[a, b[0]]; u = t[0]; n = n + u[1]; } return n; }"
    source = f"""
        parallel_define E {{ overload __+__ (a, b) {{
          map p {block} map q {block} reduce {{ return p + q; }} }} }}
        using E; big = ones([5000]); print(big + var[big]);
    """
    assert output(source) == shown(400000)


def test_deep_recursion_and_deep_var_tensors_fit():
    source = """
        def nest(n) { if (n == 0) { return nil; } return var[nest(n - 1)]; }
        t = nest(100000);
        for (i in 0:900000:1) { t = var[t]; }
        print(t);
    """
    assert output(source) == "[" * 10**6 + "Nil\n" + "]" * 10**6 + "\n"


@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ("sort", shown([4.0, 5, 9, 15, 26, 31]) + "a million numbers are in order\n"),
        ("topological_sort", "socks\ntrousers\nshirt\nshoes\nbelt\ncoat\n"),
        ("regression", shown([3.0, -1.0, 0.5, 2.0])),
        ("binary_tree", shown([10, 20, 30, 35, 40, 70, 90]) + shown(4)),
        ("parallel_primes", shown(78498)),
    ],
    ids=lambda text: text if text.isidentifier() else "",
)
def test_the_examples_print_their_answers(name, ending):
    assert output((EXAMPLES / f"{name}.tl").read_text()).endswith(ending)


def test_map_blocks_run_at_the_same_time():
    source = """parallel_define E { overload __+__ (a, b) {
        map waits { n = 0; while (!a[0] && n < 1000000000) { n = n + 1; shape(a); } return a[0]; }
        map answers { a[0] = 1; }
        reduce { return waits; } } }
        using E; print([0] + nil);"""
    threads = teal.get_num_threads()
    teal.set_num_threads(2)
    try:
        assert output(source) == shown(1)
    finally:
        teal.set_num_threads(threads)
