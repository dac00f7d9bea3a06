import pytest

import teal_xdsl as teal


@pytest.fixture
def read(scratch):
    """Reads a file with this name and content."""

    def read(name, content, **options):
        (scratch / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return teal.read(name, **options)

    return read
