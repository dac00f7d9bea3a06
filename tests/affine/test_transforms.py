"""The affine passes keep the answer, act where they may, and say why they do not."""

import random
import subprocess
from functools import cache
from itertools import islice

import numpy as np
import pytest

from teal_xdsl.backend.llvm import upstream
from teal_xdsl.errors import TealError
from tests.affine.kernels import KERNELS, M, assert_same, assign, kernel, loop, results, square, transform
from tests.backend.harness import Program

TILE, FUSE, UNROLL = (
    "affine-loop-tile{tile-size=4}",
    "affine-loop-fusion",
    "affine-loop-unroll{unroll-factor=3}",
)
VECTORIZE = "affine-super-vectorize{virtual-vector-size=4 vectorize-reductions=true}"
HOIST = "affine-loop-invariant-code-motion"
ALL = "".join(kernel(body, name) for name, body in KERNELS.items())


@cache
def untransformed():
    return results(ALL, KERNELS)


def mlir_opt(text, *options):
    done = subprocess.run(
        [upstream.find_tool("mlir-opt"), *options], input=text, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def changes(text, pipeline):
    return transform(text, pipeline) != transform(text, "")


def test_the_untransformed_kernels_compute_what_numpy_does():
    A, B, C = np.random.default_rng(0).integers(-3, 4, (5, 3, 48, 48)).astype(float)[0]
    C[0, :23] = np.tril(A)[:23].sum(1) * B[0, :23]
    np.testing.assert_array_equal(untransformed()["triangular_sums"][0], [A, B, C])


@pytest.mark.parametrize("pipeline", [f"{FUSE},{TILE}", f"{HOIST},{UNROLL},cse", VECTORIZE])
def test_a_pass_keeps_every_answer(pipeline):
    changed = transform(ALL, pipeline)
    assert_same(results(changed, KERNELS), untransformed())
    if upstream.is_installed():
        mlir_opt(changed)


@pytest.mark.parametrize(
    ("pipeline", "acts_on", "leaves"),
    [
        (
            TILE,
            "seidel mirror_triangle band even_from_odd sum_in_memory",
            "skewed transpose_in_place carried_cell prefix_sums",
        ),
        (FUSE, "producer_consumer two_sums", "consumer_looks_ahead"),
        (UNROLL, "seidel band_sums prefix_sums", ""),
        (
            VECTORIZE,
            "entrywise skewed shift_left far_recurrence band sum_in_memory band_sums two_sums",
            "seidel near_recurrence first_entry_changes prefix_sums carried_cell even_from_odd",
        ),
        ("affine-super-vectorize", "entrywise", "sum_in_memory triangular_sums"),
        (HOIST, "entrywise band_sums", "first_entry_changes sum_in_memory"),
    ],
)
def test_a_pass_acts_exactly_where_it_is_legal(pipeline, acts_on, leaves):
    names = [*acts_on.split(), *leaves.split()]
    assert [name for name in names if changes(kernel(KERNELS[name]), pipeline)] == acts_on.split()


@pytest.mark.upstream
@pytest.mark.parametrize(
    ("theirs", "ours", "names"),
    [
        ("--affine-loop-tile=tile-size=5", TILE, ["seidel", "sum_in_memory"]),
        (
            "--pass-pipeline=builtin.module(func.func(affine-loop-unroll{unroll-factor=3}))",
            UNROLL,
            ["prefix_sums", "triangular_sums"],
        ),
        ("--affine-loop-fusion", FUSE, ["producer_consumer", "consumer_looks_ahead"]),
        (f"--{HOIST}", HOIST, ["entrywise", "first_entry_changes"]),
    ],
)
def test_upstream_s_transform_agrees_and_ours_takes_its_output(theirs, ours, names):
    text, sizes = "".join(kernel(KERNELS[name], name) for name in names), ((23, 18), (4, 2))
    by_upstream, expected = mlir_opt(text, theirs), results(transform(text, ours), names, sizes)
    assert_same(results(by_upstream, names, sizes), expected)
    assert_same(results(transform(by_upstream, f"{HOIST},{VECTORIZE}"), names, sizes), expected)


def random_nests(rng, count):
    def entry(names):
        row = rng.choice([*["%i"] * 6, "%j", "%i floordiv 2", "2"])
        column = rng.choice([*["%j"] * 10, "%i", "%i + %j", "%j * 2", "%j mod 3", "3"])
        down, right = rng.choice([0, 1, 1, 1, 2]), rng.choice([0, 1, 1, 1, 5])
        return f"%{rng.choice(names)}[{row} + {down}, {column} + {right}]"

    def body():
        return [
            assign(entry("AC"), entry("A"), entry("BBC"), "subf", n) for n in range(rng.choice([1, 1, 2]))
        ]

    inner = rng.choice(["0 to %m", "0 to %m", "1 to %m step 2", "affine_map<(d0) -> (d0)>(%i) to %m"])
    return "".join(loop("%i = 0 to %n", loop(f"%j = {inner}", *body())) for _ in range(count))


@pytest.mark.parametrize(("pipeline", "count"), [(TILE, 1), (FUSE, 2), (VECTORIZE, 1)])
def test_a_pass_keeps_the_answers_of_random_nests(pipeline, count):
    rng, sizes = random.Random(0), ((11, 14),)
    drawn = ((f"f{n}", kernel(random_nests(rng, count), f"f{n}")) for n in range(100))
    accepted = dict(islice(((name, text) for name, text in drawn if changes(text, pipeline)), 5))
    assert len(accepted) == 5
    text = "".join(accepted.values())
    assert_same(results(transform(text, pipeline), accepted, sizes), results(text, accepted, sizes))


def test_arguments_may_overlap_unless_they_are_marked():
    body = square(assign("%C[%i, %j]", "%A[%i, %j]", "%B[%i, %j]"))
    for pipeline in (TILE, VECTORIZE):
        assert changes(kernel(body), pipeline)
        assert not changes(kernel(body, apart=False), pipeline)


def test_a_view_overlaps_its_source_and_no_other_allocation():
    def reading_a_view_of(source):
        return kernel(
            f"%T = memref.alloc(%n, %m) : {M}\n %V = memref.cast {source} : {M} to {M}\n"
            + square(assign("%T[%i, %j]", "%V[%i - 1, %j + 1]", "%A[%i, %j]")),
            apart=False,
        )

    assert changes(reading_a_view_of("%B"), TILE)
    assert not changes(reading_a_view_of("%T"), TILE)


def test_a_call_may_touch_anything(capsys):
    text = kernel(square("func.call @log() : () -> ()")) + "func.func private @log()"
    assert not changes(text, "affine-loop-tile{explain=true}")
    assert "func.call (line 5) may touch any memory" in capsys.readouterr().err


def test_the_reason_names_the_accesses_and_the_loops_only_on_request(capsys):
    transform(kernel(KERNELS["skewed"]), TILE)
    assert not capsys.readouterr().err
    transform(kernel(KERNELS["skewed"]), "affine-loop-tile{explain=true}")
    assert capsys.readouterr().err == (
        "test.mlir:5:7: remark: affine-loop-tile: affine.load on %A (line 6) may depend on "
        "affine.store on %A (line 9), forwards in loop %i but backwards in loop %j\n"
    )


def test_a_division_is_not_moved_out_of_a_loop_that_does_not_run():
    body = f"%q = arith.divsi %n, %m : index\n memref.store %zero, %A[%q, %j] : {M}"
    text, sizes = kernel(loop("%j = 0 to %m", body)), ((9, 0), (9, 2))
    changed = transform(text, HOIST)
    assert changed.index("affine.if") < changed.index("divsi") < changed.index("affine.for")
    assert_same(results(changed, "f", sizes), results(text, "f", sizes))


def test_a_constant_loop_is_unrolled_in_full():
    text = kernel(loop("%j = 2 to 9 step 3", assign("%A[0, %j]", "%A[0, %j - 2]", "%B[0, %j]")))
    changed = transform(text, "affine-loop-unroll{unroll-factor=-1}")
    assert "affine.for" not in changed
    assert_same(results(changed, "f"), results(text, "f"))


def test_a_normalized_memref_holds_its_entries_in_tiles():
    tiled = "memref<?xf64, affine_map<(d0) -> (d0 floordiv 4, d0 mod 4)>>"
    text = f"""func.func @f(%x: memref<?xf64>, %y: {tiled}, %n: index) attributes {{llvm.emit_c_interface}} {{
      %t = memref.alloc(%n) : {tiled}
      affine.for %i = 0 to %n {{
        %v = affine.load %x[%i] : memref<?xf64>
        affine.store %v, %t[%i] : {tiled}
      }}
      func.call @reverse(%t, %y, %n) : ({tiled}, {tiled}, index) -> ()
      memref.dealloc %t : {tiled}
      func.return
    }}
    func.func private @reverse(%t: {tiled}, %y: {tiled}, %n: index) {{
      affine.for %i = 0 to %n {{
        %v = affine.load %t[symbol(%n) - 1 - %i] : {tiled}
        affine.store %v, %y[%i] : {tiled}
      }}
      func.return
    }}"""
    x, y = np.arange(1.0, 11), np.zeros((3, 4))
    Program(transform(text, "normalize-memrefs")).f(x, y, 10)
    np.testing.assert_array_equal(y, np.pad(x[::-1], (0, 2)).reshape(3, 4))


@pytest.mark.parametrize(
    "pipeline",
    [
        "affine-loop-tile{tile-size=0}",
        "affine-loop-unroll{unroll-factor=100000}",
        "affine-super-vectorize{virtual-vector-size=-4}",
    ],
)
def test_a_size_out_of_range_is_refused(pipeline):
    with pytest.raises(TealError, match=r"affine-.*: expected .* but found"):
        transform(kernel(""), pipeline)
