"""Random chains of array operations agree with NumPy, and their gradients with finite differences."""

import numpy as np
import scipy.sparse as sp
from hypothesis import note

import teal_xdsl as teal
from tests.property.budget import examples

# Each takes a matrix `a` to a matrix, and may use the second argument `b`, a square one of side 6.
SMOOTH = [
    "a.T",
    "a[::-1]",
    "a[::2, -3:]",
    "a.reshape(a.shape[::-1])",
    "a.reshape(-1, 1)[:7]",
    "a[np.array([0, -1, 0])]",
    "np.roll(a, 2, axis=1)",
    "np.pad(a, ((1, 0), (0, 2)), constant_values=0.5)",
    "np.concatenate([a, 2 * a[:1]])",
    "np.stack([a[0], a[-1] ** 2], axis=1)",
    "np.cumsum(a, axis=0)",
    "np.diff(np.pad(a, 1), axis=1)",
    "np.tril(a) + 0.1",
    "np.outer(a[:, 0], b.diagonal())",
    "a[:6, :6] @ b[: min(a.shape[1], 6)]",
    "np.einsum('ij,kj->ik', a, a) / 4",
    "a - a.mean(axis=0, keepdims=True)",
    "np.exp(a) / np.exp(a).sum(axis=1)[:, None]",
    "np.tanh(a) * a[0]",
    "np.sqrt(1 + a**2) + np.trace(b)",
    "a / (1 + np.linalg.norm(a))",
    "np.tile(a, (1, 2))[:, :7]",
]
ROUGH = [
    "np.where(a > 0.21, a, -a.max(axis=0))",
    "np.clip(a, -0.3, 0.6)",
    "a + np.arange(a.shape[1]) // 2",
    "np.maximum(a, a[::-1, ::-1])",
]


def drawn(random, steps):
    note(lines := [random.choice(steps) for _ in range(random.randint(2, 5))])

    def function(a, b):
        for line in lines:
            a = eval(line, {"np": np, "a": a, "b": b})
        return a

    numbers = np.random.default_rng(random.randint(0, 99))
    a = numbers.uniform(-1, 1, (random.choice([1, 4, 6]), random.choice([1, 3, 6])))
    return function, a, numbers.uniform(-1, 1, (6, 6)) * (numbers.random((6, 6)) < 0.5)


@examples(16)
def test_a_chain_of_operations_agrees_with_numpy(random):
    function, a, b = drawn(random, SMOOTH + ROUGH)
    first, second = (random.choice([np.asarray, sp.csr_array, sp.csc_array]) for _ in range(2))
    note((first, second, a.shape))
    found = np.asarray(teal.jit(function)(first(a), second(b)))
    np.testing.assert_allclose(found, function(a, b), rtol=1e-9, atol=1e-11, strict=True)


@examples(8)
def test_a_gradient_agrees_with_finite_differences(random):
    function, a, b = drawn(random, SMOOTH)

    def loss(a, b):
        return np.sin(function(a, b)).sum()

    stored = random.choice([np.asarray, sp.csr_array])
    note((stored, a.shape))
    by_a, by_b = map(np.asarray, teal.grad(loss, (0, 1))(a, stored(b)))
    numbers = np.random.default_rng(0)
    da, db = 1e-6 * numbers.random(a.shape), 1e-6 * numbers.random(b.shape) * (b != 0)
    change = (loss(a + da, b + db) - loss(a - da, b - db)) / 2
    np.testing.assert_allclose((by_a * da).sum() + (by_b * db).sum(), change, rtol=1e-5, atol=1e-12)
