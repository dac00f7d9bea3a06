import pytest

from teal_xdsl.distributed.starting import local_cluster


@pytest.fixture(scope="package")
def client():
    with local_cluster(2, threads_per_worker=1) as client:
        yield client
