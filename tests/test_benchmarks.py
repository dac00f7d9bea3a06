"""The benchmarks race programs that agree, and notice when one does not. No time is asserted."""

import os
from dataclasses import replace

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from onnx.reference import ReferenceEvaluator

import teal_xdsl.onnx
from benchmarks import everyday, networks
from benchmarks.answers import disagreement
from benchmarks.contenders import PEERS, SCIPY, TEAL, TEAL_RAW, versions, ways_of
from benchmarks.inputs import Sizes
from benchmarks.options import parse_options
from benchmarks.race import Outcome, Track
from benchmarks.sections import cliffs
from benchmarks.sections.kernels import mean_ratio
from benchmarks.sections.planning import PROGRAMS
from benchmarks.sections.scaling import HYPERSPARSE, LONG_SUM
from benchmarks.worker import Worker, WorkerError
from benchmarks.workloads import WORKLOADS, Case

TINY = Sizes(extent=27, width=5, degree=3)
CASES = [
    Case(workload, kind, replace(TINY, extent=5) if workload.group == "dense" else TINY)
    for workload in (*WORKLOADS.values(), *PROGRAMS, *HYPERSPARSE, LONG_SUM)
    for kind in workload.kinds
]


def disagreements(contender, case):
    operands, _ = case.draw()
    ways = [ways_of(SCIPY, case, operands)[0], *ways_of(contender, case, operands)]
    expected, *answers = (way.export(way.run()) for way in ways)
    return [disagreement(answer, expected, case.dtype) for answer in answers]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_teal_agrees_with_scipy(case):
    assert disagreements(TEAL, case) == [None]


@pytest.mark.parametrize("name", ["spmv", "min_plus"])
def test_teal_agrees_on_raw_scipy_operands(name):
    assert disagreements(TEAL_RAW, Case(WORKLOADS[name], "rmat", TINY)) == [None]


def all_disagreements(peer):
    return {str(case): disagreements(peer, case) for case in CASES}


@pytest.mark.parametrize("peer", PEERS)
def test_every_way_of_a_peer_agrees_with_scipy(peer):
    if not versions(peer):
        pytest.skip(f"needs {peer}")
    # In a process of its own, since a peer's threads would not survive the forks of other tests.
    with Worker(dict(os.environ)) as worker:
        found = worker.call(all_disagreements, peer)
    assert found["spmm rmat"]
    assert {case: ways for case, ways in found.items() if any(ways)} == {}


@pytest.mark.parametrize("workload", everyday.WORKLOADS, ids=lambda workload: workload.name)
def test_teal_agrees_with_numpy_on_everyday_programs(workload):
    assert disagreements(TEAL, Case(workload, "uniform", Sizes(extent=9, degree=3))) == [None]


@pytest.mark.parametrize(
    "make", [lambda: networks.encoder(1, 5, 2, kept=0.1), lambda: networks.residual_network(2, 9)]
)
def test_the_networks_agree_with_the_reference_evaluator(make):
    model, x = make()
    (expected,) = ReferenceEvaluator(model).run(None, {"x": x})
    np.testing.assert_allclose(teal_xdsl.onnx.load(model)(x=x), expected, atol=1e-5)


def test_a_cliff_is_a_jump_in_either_direction():
    assert cliffs.jumps({1: 9.0, 2: 4.0, 3: 3.0, 4: 5.9, 5: 12.0}) == [(1, 2), (4, 5)]


def test_a_sweep_sizes_each_operand_by_its_subscripts():
    operands = cliffs.operands_of("t(i) = x(i+k) * w(k); y(i) = exp(t(i))", {"i": 5, "k": 3}, "f32")
    assert {name: each.shape for name, each in operands.items()} == {"x": (7,), "w": (3,)}


def test_a_file_gives_the_pattern_even_if_it_is_not_square(tmp_path):
    matrix = sp.random_array((7, 4), density=0.5, rng=0)
    scipy.io.mmwrite(tmp_path / "A.mtx", matrix)
    cases = parse_options(["--file", str(tmp_path / "A.mtx")]).cases
    assert np.array_equal(cases[0].draw()[0]["A"].toarray() != 0, matrix.toarray() != 0)
    assert not any(any(disagreements(SCIPY, case)) for case in cases)


def test_wrong_values_shapes_and_unsorted_entries_are_noticed():
    A = sp.csr_array([[1.0, 2.0]])
    assert disagreement(A.copy(), A, "f64") is None
    assert "values differ" in disagreement(A * 1.000001, A, "f64")
    assert "values differ" in disagreement(np.array([np.nan, 1]), np.ones(2), "f32")
    assert "shape" in disagreement(np.ones(1), np.ones(2), "f64")
    assert "unsorted" in disagreement(sp.csr_array(([2.0, 1.0], [1, 0], [0, 2])), A, "f64")


def test_a_wrong_answer_gets_no_time():
    wrong = replace(WORKLOADS["spmv"], program="y(i) = 2 * A(i,j) * x(j)")
    with Track(threads=1, rounds=1) as track:
        outcome = track.race(Case(wrong, "mesh", TINY), [TEAL, SCIPY])
    assert list(outcome.seconds) == [SCIPY]
    assert "wrong answer" in outcome.failures[TEAL]


def test_a_worker_that_dies_is_reported_and_replaced():
    with Worker(dict(os.environ)) as worker:
        with pytest.raises(WorkerError, match="status 3"):
            worker.call(os._exit, 3)
        assert worker.call(abs, -1) == 1


def test_each_kernel_counts_once_in_the_mean():
    def outcome(name, peers):
        return Outcome(Case(WORKLOADS[name], "", TINY), 0, 0, {TEAL: 1} | peers)

    outcomes = [
        outcome("spmv", {SCIPY: 1}),
        outcome("spmv", {SCIPY: 9, "MKL": 4}),
        outcome("ttv", {SCIPY: 8}),
    ]
    assert mean_ratio(outcomes) == pytest.approx(4)
