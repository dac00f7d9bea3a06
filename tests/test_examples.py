"""The scripts in examples/ agree with SciPy and NumPy, and run on a user's file."""

import os
import runpy
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csgraph

import teal_xdsl as teal
from tests.support.shell import run

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture(autouse=True)
def beside_the_examples(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)


def load(name):
    return SimpleNamespace(**runpy.run_path(str(EXAMPLES / f"{name}.py")))


@pytest.fixture
def main(scratch, monkeypatch, capsys):
    """Runs a script on a file that holds a tensor, and gives what it printed."""

    def run_script(name, file, tensor, *options):
        teal.write(file, tensor)
        monkeypatch.setattr(sys, "argv", [name, file, *options])
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    return run_script


def test_conjugate_gradients_solves_the_system(main):
    example = load("conjugate_gradients")
    A, b = example.poisson(12), np.arange(144.0)
    x, iterations = example.solve(A, b)
    assert_allclose(x, np.linalg.solve(A.to_numpy(), b), rtol=1e-8)
    assert iterations < 60
    assert float(main("conjugate_gradients", "A.mtx", A).split()[-1]) < 1e-9


def test_finite_elements_agree_with_scipy_and_the_series():
    example = load("finite_elements")
    mesh = example.square(41)
    assert_allclose(u := example.poisson(**mesh), example.poisson_in_scipy(**mesh), atol=1e-8)
    assert u.max() == pytest.approx(0.0736714, rel=1e-3)


def test_k_means_finds_scipys_centres(main):
    printed = main("k_means", "X.npy", load("k_means").random_points(500, 4), "--clusters=4", "--passes=5")
    assert float(printed.split()[-1]) < 1e-12


def test_the_recommender_agrees_with_numpy():
    example = load("recommender")
    R, V = example.random_ratings(70, 50).to_scipy(), np.random.default_rng(0).random((50, 5))
    job = {"R": R, "V": V, "ridge": 0.1, "sweeps": 3}
    for ours, usual in zip(example.alternate(**job), example.alternate_in_numpy(**job), strict=True):
        assert_allclose(ours, usual, atol=1e-9)


def test_the_factorizations_gradient_is_the_one_by_hand():
    example, random = load("factorization"), np.random.default_rng(0)
    job = random.random(70 * 4), sp.random_array((40, 30), density=0.1, format="csr", rng=random), 4
    expected = example.loss_and_gradient_by_hand(*job)
    for ours, usual in zip(teal.value_and_grad(example.loss)(*job), expected, strict=True):
        assert_allclose(ours, usual)


@pytest.mark.filterwarnings("ignore:Sparse CSR tensor support")
def test_graph_networks_learn_as_in_pytorch():
    pytest.importorskip("torch")
    example = load("graph_training")
    data = example.communities(200, 4, 8)
    for name, shapes in [("convolve", [(8, 8), (8, 4)]), ("attend", [(8, 4), 4, 4])]:
        ours, usual = (
            example.train(getattr(example, name + end), shapes, *data, 9) for end in ("", "_in_torch")
        )
        assert ours == pytest.approx(usual, rel=1e-4)
        assert ours < np.log(4)
        assert getattr(example, name).__name__ == name


def test_pagerank_is_the_surfers_stationary_distribution(main):
    example = load("pagerank")
    A = teal.tensor(example.random_web(200).to_numpy() != 0, "csr", dtype=float)
    degree = A.to_numpy().sum(axis=1, keepdims=True)
    assert not degree.all()
    follow = np.where(degree > 0, A.to_numpy() / np.maximum(degree, 1), 1 / 200)
    expected = np.linalg.solve(np.eye(200) - 0.85 * follow.T, np.full(200, 0.15 / 200))
    assert_allclose(example.pagerank(A), expected, rtol=1e-7)
    assert main("pagerank", "A.mtx", A).startswith(f"page {expected.argmax()}: {expected.max():.6f}")


def test_triangles_are_counted_once(main):
    A = load("triangles").random_graph(200)
    edges = ((A.to_numpy() + A.to_numpy().T != 0) & ~np.eye(200, dtype=bool)).astype(int)
    assert main("triangles", "A.mtx", A) == f"{np.trace(edges @ edges @ edges) // 6:,} triangles\n"


def test_paths_are_scipys(main):
    example = load("paths")
    A = example.random_graph(60)
    steps, distance = (csgraph.dijkstra(A.to_scipy(), indices=1, unweighted=each) for each in (True, False))
    assert 10 < np.isfinite(steps).sum() < 60
    assert_array_equal(example.breadth_first(A, 1), np.where(np.isfinite(steps), steps, -1))
    assert_allclose(example.shortest_paths(A, 1), distance)
    assert main("paths", "A.mtx", A).endswith(f" {distance[np.isfinite(distance)].max():.6g}\n")


def test_cp_decomposition_recovers_a_tensor_of_low_rank(main):
    example = load("cp_decomposition")
    X = example.random_tensor(30, 3)
    assert_allclose(np.einsum("ir,jr,kr", *example.decompose(X, 3, 50)), X.to_numpy(), atol=1e-6)
    rough = np.einsum("ir,jr,kr", *example.decompose(X, 3, 1))
    error = np.linalg.norm(rough - X.to_numpy()) / np.linalg.norm(X.to_numpy())
    assert main("cp_decomposition", "X.tns", X, "--rank=3", "--sweeps=1").endswith(f" {error:.4f}\n")


def test_graph_attention_is_a_softmax_over_neighbours(main):
    example = load("graph_attention")
    A, layer = teal.tensor(example.random_graph(200), dtype=float), example.random_layer(200, 64, 16)
    Z = layer["H"].astype(float) @ layer["W"]
    score = (Z @ layer["a"])[:, None] + Z @ layer["b"]
    weight = A.to_numpy() * np.exp(np.maximum(score, 0.2 * score))
    total = weight.sum(axis=1, keepdims=True)
    assert not total.all()
    expected = weight @ Z / np.where(total, total, 1)
    assert_allclose(example.attend(A=A, **layer), expected, atol=1e-3)
    mean = float(main("graph_attention", "A.mtx", A).split()[-1])
    assert mean == pytest.approx(abs(expected).mean(), abs=1e-3)


def test_heat_follows_the_five_point_stencil():
    example = load("heat")
    plate = example.hot_ring(40)
    line = sp.diags_array([1.0, -2.0, 1.0], offsets=[-1, 0, 1], shape=(40, 40))
    expected = plate
    for _ in range(25):
        expected = expected + 0.2 * (line @ expected + expected @ line)
    assert_allclose(example.diffuse(plate, 25), expected, atol=1e-10)


def test_heat_is_plotted(main):
    pytest.importorskip("matplotlib")
    assert "fell from 100 to 40;" in main("heat", "u.npy", np.diag([100.0] * 40), "--steps=1")
    assert Path("heat.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.cxx
def test_cpp_finds_the_largest_eigenvalue(scratch):
    shutil.copytree(EXAMPLES / "cpp", scratch, dirs_exist_ok=True)
    run("make", "--always-make", f"PATH={Path(sys.executable).parent}:{os.environ['PATH']}")
    assert (
        run(scratch / "power").out == "largest eigenvalue: 11.000000\n"
    )  # a wheel's is 1 + sqrt(1 + spokes)
    edges = np.random.default_rng(0).integers(30, size=(100, 2))
    np.savetxt("edges.txt", edges, "%d", header="from to")
    A = np.zeros((30, 30))
    A[*edges.T] = A[*edges.T[::-1]] = 1
    assert run(scratch / "power", "edges.txt").out.endswith(f" {np.linalg.eigvalsh(A)[-1]:.6f}\n")
