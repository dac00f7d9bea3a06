import numpy as np
import pytest
from numpy.testing import assert_array_equal

import teal_xdsl as teal

pytestmark = pytest.mark.filterwarnings("ignore:Sparse .*:UserWarning")

MATVEC = "y(i) = A(i,j) * x(j)"
A = np.array([[1.0, 0, 2, 0, 0, 7], [0, 0, 0, 0, 0, 0], [3, 4, 0, 5, 0, 0], [0, 0, 6, 0, 8, 0]])
x = 10.0 ** np.arange(6)
BATCH = np.stack([A, -A])


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def sparse():
    return pytest.importorskip("sparse")


def test_every_pytorch_layout_is_an_operand(torch):
    dense, vector = torch.tensor(A), torch.tensor(x, requires_grad=True)
    sparse = [dense.to_sparse(), dense.to_sparse(1), dense.to_sparse_csr(), dense.to_sparse_csc()]
    blocked = [dense.to_sparse_bsr((2, 3)), dense.to_sparse_bsc((2, 3))]
    for matrix in (dense, dense.T.contiguous().T, dense.bfloat16(), *sparse, *blocked):
        assert_array_equal(teal.evaluate(MATVEC, A=matrix, x=vector), A @ x)
    assert [teal.tensor(each).format for each in sparse] == ["coo", "coo", "csr", "csc"]


def test_batches_duplicates_and_lazy_conjugates_keep_their_values(torch):
    batch = torch.tensor(BATCH)
    for each in (batch.to_sparse_csr(), batch.to_sparse_csr(dense_dim=1), batch.to_sparse(2)):
        assert_array_equal(teal.tensor(each).to_numpy(), BATCH)
    repeated = torch.sparse_coo_tensor([[2, 0, 2]], [1.0, 2, 3], (3,))
    assert teal.tensor(repeated).to_numpy().tolist() == [2, 0, 4]
    assert teal.evaluate("s = x(i)", x=torch.tensor([1j, 2]).conj()) == 2 - 1j


def test_a_tensor_does_not_share_pytorchs_memory(torch):
    dense = torch.tensor(A)
    matrix = dense.to_sparse_csr()
    copies = [teal.tensor(dense), teal.tensor(matrix)]
    dense.zero_(), matrix.values().zero_()
    for copy in copies:
        assert_array_equal(copy.to_numpy(), A)


def test_broken_or_distant_pytorch_tensors_are_refused(torch):
    matrix, blocks = torch.tensor(A).to_sparse_csr(), torch.tensor(A).to_sparse_bsc((2, 3))
    matrix.col_indices()[0] = blocks.row_indices()[0] = 99
    for operand, message in ((matrix, "99"), (blocks, "bsc"), (torch.empty(4, 6, device="meta"), "device")):
        with pytest.raises(teal.TealError, match=message):
            teal.evaluate(MATVEC, A=operand, x=x)


def test_every_pydata_class_is_an_operand(sparse):
    compressed = [sparse.GCXS.from_numpy(A, compressed_axes=[axis]) for axis in (0, 1)]
    for matrix in (sparse.COO.from_numpy(A), sparse.DOK.from_numpy(A), *compressed):
        assert_array_equal(teal.evaluate(MATVEC, A=matrix, x=sparse.COO.from_numpy(x)), A @ x)
    assert_array_equal(teal.tensor(sparse.GCXS.from_numpy(BATCH), "csf").to_numpy(), BATCH)


def test_a_pydata_array_keeps_its_fill(sparse):
    matrix = sparse.COO.from_numpy(A + 1, fill_value=1.0)
    assert teal.tensor(matrix).fill == 1
    assert_array_equal(teal.evaluate(MATVEC, A=matrix, x=x), (A + 1) @ x)
    with pytest.raises(teal.TealError, match="fill"):
        teal.evaluate(f"A: fill 2; {MATVEC}", A=matrix, x=x)
