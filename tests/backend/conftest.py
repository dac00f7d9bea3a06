import pytest

from teal_xdsl.backend.llvm import embedded, upstream


@pytest.fixture(
    params=[embedded, pytest.param(upstream, marks=pytest.mark.upstream)], ids=["embedded", "upstream"]
)
def backend(request):
    return request.param
