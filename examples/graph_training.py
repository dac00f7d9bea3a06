"""Train two graph networks in PyTorch, with layers and gradients from TEAL. It needs PyTorch."""

import argparse

import numpy as np
import scipy.sparse as sp
import torch
from stopwatch import side_by_side

import teal_xdsl as teal


@teal.as_torch
def convolve(A, X, W1, W2):
    return A @ np.maximum(A @ X @ W1, 0) @ W2


def convolve_in_torch(A, X, W1, W2):
    return A @ (torch.relu(A @ (X @ W1)) @ W2)


attention = teal.as_torch(
    teal.compile("""
        Z(i,g) = X(i,f) * W(f,g)
        own(i) = Z(i,g) * a(g)
        other(j) = Z(j,g) * b(g)
        weight(i,j) = stored(A(i,j)) * exp(maximum(own(i) + other(j), 0.2 * (own(i) + other(j))))
        total(i) = weight(i,j)
        result(i,g) = weight(i,j) * Z(j,g) / total(i)
    """)
)


def attend(A, X, W, a, b):
    return attention(A=A, X=X, W=W, a=a, b=b)


def attend_in_torch(A, X, W, a, b):
    Z, rows, columns = X @ W, torch.repeat_interleave(A.crow_indices().diff()), A.col_indices()
    weight = torch.exp(torch.nn.functional.leaky_relu((Z @ a)[rows] + (Z @ b)[columns], 0.2))
    total = torch.zeros(len(X)).index_add(0, rows, weight)
    return torch.zeros_like(Z).index_add(0, rows, weight[:, None] * Z[columns]) / total[:, None]


def train(model, shapes, A, X, labels, steps):
    """The loss after some steps."""
    torch.manual_seed(0)
    weights = [(0.1 * torch.randn(shape)).requires_grad_() for shape in shapes]
    optimizer = torch.optim.Adam(weights, lr=0.02)
    for _ in range(steps):
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(A, X, *weights), labels)
        loss.backward()
        optimizer.step()
    return loss.item()


def communities(nodes, classes, features):
    """A graph whose edges stay within a class, normalized by rows; noisy features; and the classes."""
    random, labels = np.random.default_rng(0), np.arange(nodes) % classes
    rows = np.arange(nodes).repeat(16)
    columns = classes * random.integers(nodes // classes, size=len(rows)) + labels[rows]
    A = sp.csr_array((np.full(len(rows), 1 / 16, np.float32), (rows, columns)), (nodes, nodes))
    X = np.eye(features, dtype=np.float32)[labels] + random.standard_normal((nodes, features), np.float32)
    graph = torch.sparse_csr_tensor(A.indptr, A.indices, A.data, A.shape, check_invariants=True)
    return graph, torch.from_numpy(X), torch.from_numpy(labels)


def compare(ours, usual, shapes, data, steps):
    losses = side_by_side(
        TEAL=lambda: train(ours, shapes, *data, steps), PyTorch=lambda: train(usual, shapes, *data, steps)
    )
    print(f"{ours.__name__}: the loss is {losses[0]:.4f}, and {losses[1]:.4f} in PyTorch alone")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=50_000)
    parser.add_argument("--steps", type=int, default=30)
    options = parser.parse_args()
    data = communities(options.nodes, classes=16, features=64)
    compare(convolve, convolve_in_torch, [(64, 32), (32, 16)], data, options.steps)
    compare(attend, attend_in_torch, [(64, 16), 16, 16], data, options.steps)
